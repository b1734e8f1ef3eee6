//! Encoders, the optimiser, selection rules and the training loop. Knows no pipeline.

pub mod batch;
pub mod bench;
pub mod calibrate;
pub mod decode;
pub mod dropout;
pub mod encoder;
mod kernel;
pub mod mention;
pub mod method;
pub mod model;
pub mod noise;
pub mod optimiser;
pub mod pieces;
pub mod seed;
pub mod synthetic;
pub mod tagger;
pub mod text;
pub mod tokenizer;
pub mod train;

use dsner_device as device;
use dsner_hub as hub;
