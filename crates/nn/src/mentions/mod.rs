//! Networks that type given mentions: a [`MentionEncoder`] under a [`MentionClassifier`].

mod bilstm;
mod classifier;
mod data;
mod frozen;
mod vectors;

pub use self::{
    bilstm::BiLstms,
    classifier::{MentionClassifier, MentionEncoder},
    data::{Gaussian, Mention, Mentions, Noise},
    frozen::FrozenEncoder,
    vectors::Vectors,
};
