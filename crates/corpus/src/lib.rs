//! Text and labels: reading them, matching dictionaries against them, scoring and storing them.
//!
//! This crate knows nothing of tensors or pipelines.

pub mod dictionary;
pub mod labels;
pub mod matcher;
pub mod read;
mod record;
pub mod score;
mod sentences;
mod span;
pub mod store;
pub mod table;
pub mod tags;
mod tagset;
pub mod types;
pub mod vectors;
pub mod wordnet;
pub mod words;
pub mod write;

pub use record::{Fields, Place, Record};
pub use span::{ByteRange, CharRange, Link, Span};
pub use tags::WordLabel;
pub use tagset::TagSet;
