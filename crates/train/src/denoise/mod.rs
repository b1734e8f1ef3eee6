//! From distant labels to the labels and weights that warm-up learns from.

mod casing;
mod weights;

pub use self::{
    casing::{SentenceSource, is_capitalised},
    weights::{DenoiseSettings, Reason, denoise},
};
