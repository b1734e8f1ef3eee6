//! How a file is to be read.

use std::path::PathBuf;

use super::format::Format;

/// The label of a span whose type is still to be found.
pub const UNTYPED: &str = "UNTYPED";

/// What to do about the labels in a file.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub enum Labels {
    /// Read them if they are there.
    #[default]
    Optional,
    /// A record without them is an error, and a `.txt` file is columns.
    Required,
    /// Do not look at them, so that neither their faults nor their content can affect the text.
    Ignored,
}

#[derive(Debug, Default, Clone)]
pub struct Options {
    /// Overrides the extension.
    pub format: Option<Format>,
    pub labels: Labels,
    /// In columns, the one with the word, counted from 1.
    pub word_column: Option<usize>,
    /// In columns, the one with the tag, counted from 1.
    pub tag_column: Option<usize>,
    /// In JSON, CSV and Parquet, the field with the text or its words. `a.b` is `b` inside `a`.
    pub text_column: Option<String>,
    /// In JSON, CSV and Parquet, the field with the tags or spans.
    pub label_column: Option<String>,
    /// Lines of tags that go with the lines of text. Implies [`Format::Parallel`].
    pub labels_file: Option<PathBuf>,
    /// Names for integer tags. By default Parquet's metadata, or `tag_to_id.json` beside the data.
    pub tag_map: Option<PathBuf>,
    /// Reads a span that has no label as [`UNTYPED`].
    pub allows_untyped: bool,
    /// The options were given for two files at once, so one that cannot apply here is passed over.
    pub shared: bool,
    /// Files to leave out of a folder or glob, as are their copies.
    pub exclude: Vec<PathBuf>,
}

impl Options {
    pub fn new(format: Option<Format>, labels: Labels) -> Self {
        Self {
            format,
            labels,
            ..Self::default()
        }
    }

    pub(super) fn reads_labels(&self) -> bool {
        self.labels != Labels::Ignored
    }
}
