//! Loading dictionaries: name lists, tables and published vocabularies.

mod entries;
mod file;
mod format;
mod list;
mod load;
mod patterns;
mod store;
mod table;
mod vocabulary;

pub use self::entries::{Dictionary, MAX_ENTRY_WORDS, Meaning};
pub(crate) use self::entries::{Entry, Kind};
pub use self::file::DictionaryFile;
pub use self::load::dictionaries_among;
pub use self::vocabulary::files_beside;
