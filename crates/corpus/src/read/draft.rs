//! What the reader of a format hands on. Offsets wait until the whole file shows how it counts them.

use anyhow::Result;

use crate::{CharRange, Place, Record};

/// One open file in one format.
pub(super) trait FormatReader: Send {
    fn read(&mut self) -> Result<Option<Draft>>;
}

/// A span as its file gives it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct GivenSpan {
    pub offsets: CharRange,
    pub label: String,
    /// What the file says that the offsets cover.
    pub text: Option<String>,
}

pub(super) struct Draft {
    /// Its `spans` are those given by word. If there are `offsets` too, the two must agree.
    pub record: Record,
    pub offsets: Option<Vec<GivenSpan>>,
    /// Its labels are a list of entities. Tools leave an empty list out, so in a file with such a
    /// record, one without labels has no entities.
    pub lists_entities: bool,
}

impl Draft {
    pub fn with_offsets(record: Record, offsets: Vec<GivenSpan>) -> Self {
        Self {
            record,
            offsets: Some(offsets),
            lists_entities: true,
        }
    }

    pub fn at(mut self, place: Place) -> Self {
        self.record.place = place;
        self
    }
}

impl From<Record> for Draft {
    fn from(record: Record) -> Self {
        Self {
            record,
            offsets: None,
            lists_entities: false,
        }
    }
}
