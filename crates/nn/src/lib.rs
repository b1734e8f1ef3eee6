//! Neural networks. An [`Encoder`] turns a [`Batch`] into hidden states, and a [`Head`] turns those into
//! scores. A [`Network`] is one of each, with all their [`Parameters`] in one flat buffer. A [`Model`]
//! adds the tokenizer and the tags, and a [`Tagger`] the decoder.
//!
//! This crate knows nothing of training methods or pipelines.

mod batch;
mod config;
mod dropout;
mod encoder;
mod encoders;
mod head;
mod heads;
mod import;
mod layers;
mod layout;
mod memory;
pub mod mentions;
mod model;
mod network;
pub mod noise;
mod optimiser;
mod parameters;
pub mod seed;
pub mod synthetic;
mod tagger;
mod tape;
mod tensor_file;

pub use self::{
    batch::Batch,
    config::Config,
    dropout::{Dropout, MaskPool},
    encoder::{Dimensions, Encoder},
    encoders::kernels_apply,
    head::Head,
    heads::{HeadKind, cross_entropy},
    model::{MODEL_FILES, Model, ModelPlan},
    network::{HiddenStates, Network},
    optimiser::{AdamW, Update},
    parameters::{Module, Parameters},
    tagger::{DECODER_FILE, Tagged, Tagger},
    tape::Tape,
    tensor_file::TensorFile,
};
