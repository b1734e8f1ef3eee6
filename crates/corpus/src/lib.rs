//! Text and labels: reading them, matching dictionaries against them, scoring and storing them.
//!
//! This crate knows nothing of tensors or pipelines.

pub mod score;
mod span;
pub mod store;
pub mod table;
pub mod tags;
mod tagset;

pub use span::{ByteRange, CharRange, Span};
pub use store::WordLabel;
pub use tagset::TagSet;
