//! What the training stages share: their settings, their inputs, their log, and the run itself.

mod data;
mod log;
mod recorder;
mod run;
mod settings;
mod training_record;

pub use self::{
    data::{Data, dev_pieces, read_dev, read_labelled},
    recorder::{TaskLog, iteration_parts, train},
    run::{Plan, inputs, outputs, run},
    settings::{Length, TrainingSettings, check},
    training_record::TrainingRecord,
};
