//! The three ways to point into text, as types that cannot stand in for one another.

use std::ops::Range;

/// An entity, as word indices with an exclusive end.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub start: usize,
    pub end: usize,
    pub label: String,
}

impl Span {
    pub fn new(words: Range<usize>, label: impl Into<String>) -> Self {
        Self {
            start: words.start,
            end: words.end,
            label: label.into(),
        }
    }

    pub fn words(&self) -> Range<usize> {
        self.start..self.end
    }
}

/// The entry of a vocabulary that an entity names.
#[derive(Debug, Clone, PartialEq)]
pub struct Link {
    pub id: String,
    /// From 0 to 1.
    pub score: f32,
}

/// UTF-8 byte offsets with an exclusive end. They slice strings and never reach a user.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ByteRange {
    pub start: usize,
    pub end: usize,
}

impl ByteRange {
    /// The part of `text` that this range covers.
    pub fn of(self, text: &str) -> &str {
        &text[self.start..self.end]
    }
}

/// Code-point offsets with an exclusive end, as Python indexes a string. Files hold these.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CharRange {
    pub start: usize,
    pub end: usize,
}

/// The words that each of the sorted `ranges` touches. A word that two touch goes to the first.
pub(crate) fn cover<T>(
    words: &[ByteRange],
    ranges: impl IntoIterator<Item = (ByteRange, T)>,
) -> Vec<(Range<usize>, T)> {
    let mut taken = 0;
    let covered = ranges.into_iter().filter_map(|(range, value)| {
        let start = taken.max(words.partition_point(|word| word.end <= range.start));
        let end = words.partition_point(|word| word.start < range.end);
        taken = taken.max(end);
        (start < end).then_some((start..end, value))
    });
    covered.collect()
}
