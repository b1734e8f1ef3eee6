//! Entity-level precision, recall and F1.

pub mod bootstrap;
mod counts;
mod files;

pub use self::counts::{Counts, Scores, papers, papers_spans, strict, with_counts};
pub use self::files::files;
