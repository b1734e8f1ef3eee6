//! Finding a dictionary's names in sentences, and giving mentions their ids.

mod abbreviations;
mod case;
mod find;
mod index;
mod lattice;
mod linker;
mod nearest;
mod report;
mod store;
mod trie;
mod variants;

pub use self::case::Case;
pub use self::find::{Match, Matcher, to_labels};
pub use self::linker::Linker;
pub use self::report::{Conflict, Fired, Report, TypeCoverage};
pub use self::store::Rules;
pub use self::variants::Variant;
