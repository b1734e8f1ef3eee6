//! Training. One [`Trainer`] steps a list of [`TeacherStudent`] pairs. A [`Task`] holds the data and
//! makes the batches, and a [`Method`] says what each student's loss is and how its teacher follows.
//!
//! This crate knows nothing of pipelines, or of how tables are stored.

pub mod bench;
mod checkpoint;
mod decisions;
pub mod denoise;
mod log;
mod method;
pub mod methods;
mod schedule;
mod selection;
pub mod settings;
pub mod tagging;
mod teacher;
mod trainer;
pub mod typing;

pub use self::{
    decisions::{Decision, Decisions},
    log::StepLog,
    method::{Loss, Method, Step, Task},
    schedule::Schedule,
    selection::{Evaluation, Keep, ModelSelector},
    teacher::{Role, TeacherStudent, TeacherUpdate},
    trainer::{Callback, Trainer},
};
