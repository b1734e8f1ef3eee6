//! Reading text and labels in every supported format.
//!
//! [`records`] gives a file's records, and [`load`] and its kin build on it to read a split. To add
//! a format, write a reader in `formats/`, and name it in [`Format`] and in `records::reader`.

mod counting;
mod detect;
mod draft;
pub(crate) mod fields;
pub(crate) mod files;
mod format;
mod formats;
mod join;
pub(crate) mod json;
mod offsets;
mod options;
pub(crate) mod python;
mod records;
pub(crate) mod rows;
mod split;
mod tag_map;
pub(crate) mod text_file;

pub use self::files::{data_among, expand, files_beside, without};
pub use self::format::Format;
pub(crate) use self::formats::parquet::{OTHER_FIELDS, ParquetRows};
pub use self::join::load_labels;
pub use self::options::{Labels, Options, UNTYPED};
pub use self::records::{Records, records};
pub use self::split::{
    MAX_SPLIT_BYTES, Split, Unreachable, load, load_as_running_text, load_evaluation,
};
pub use self::text_file::MAX_RECORD_BYTES;
