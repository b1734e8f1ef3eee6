//! The task of tagging words.

mod labels;
mod noisy_text;
mod sampler;
mod task;

pub use self::{
    labels::{DeviceLabels, DistantLabel, Labels, UNKNOWN},
    noisy_text::NoisyText,
    sampler::{BatchSampler, Order},
    task::{DevData, StudentOutput, Tagging, TaggingBatch, word_positions},
};
