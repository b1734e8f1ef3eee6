//! One unit of input: a line, a row, a JSON object or a sentence of columns.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde_json::value::RawValue;

use crate::{ByteRange, CharRange, Span, sentences, span, words};

/// Named values in their order, each kept as JSON text so that a long id loses no digit.
pub type Fields = Vec<(String, Box<RawValue>)>;

/// Where a record came from, for messages.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Place {
    pub file: Arc<str>,
    /// Counted from 1. Parquet has no lines.
    pub line: Option<usize>,
    /// Counted from 1, and given where the line alone does not find the record.
    pub record: Option<usize>,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        if let Some(record) = self.record {
            write!(f, " (record {record})")?;
        }
        Ok(())
    }
}

#[derive(Debug, Default, Clone)]
pub struct Record {
    /// As given. For input that has only words, they are joined by single spaces.
    pub text: String,
    pub words: Vec<ByteRange>,
    /// Whether the input gave the words, in which case the record is one sentence.
    pub presplit: bool,
    /// The words that the input gave, where `words` splits the text otherwise.
    pub given_words: Option<Vec<ByteRange>>,
    /// Sorted and never overlapping; `None` if the record is unlabelled.
    pub spans: Option<Vec<Span>>,
    /// Its annotator rejected or skipped it, so it has no `spans` and is never scored.
    pub rejected: bool,
    /// The record's other fields, such as an id, which pass through to the output.
    pub fields: Fields,
    pub place: Place,
}

impl Record {
    pub fn from_text(text: impl Into<String>) -> Self {
        let text = text.into();
        Self {
            words: words::split(&text),
            text,
            ..Self::default()
        }
    }

    pub fn from_words(words: &[impl AsRef<str>]) -> Self {
        let mut record = Self {
            presplit: true,
            ..Self::default()
        };
        for word in words {
            if !record.words.is_empty() {
                record.text.push(' ');
            }
            let start = record.text.len();
            record.text.push_str(word.as_ref());
            record.words.push(ByteRange {
                start,
                end: record.text.len(),
            });
        }
        record
    }

    /// The unlabelled record that its text alone would give. Given words are kept for the output.
    #[must_use]
    pub fn into_running_text(self) -> Self {
        let given = self.presplit.then_some(self.words);
        Self {
            words: words::split(&self.text),
            presplit: false,
            given_words: self.given_words.or(given),
            spans: None,
            ..self
        }
    }

    /// Adds a field. One that the input had under this name is kept, as [`make_way`] says.
    pub(crate) fn set_field(&mut self, name: &str, value: Box<RawValue>) {
        make_way(&mut self.fields, name);
        self.fields.push((name.to_owned(), value));
    }

    /// The words as strings.
    pub fn tokens(&self) -> Vec<&str> {
        self.words.iter().map(|word| word.of(&self.text)).collect()
    }

    /// The sentences, as word ranges that cover the record. None is empty or cuts a labelled span.
    pub fn sentences(&self) -> Vec<Range<usize>> {
        self.sentences_around(self.spans.as_deref().unwrap_or_default())
    }

    pub(crate) fn sentences_around(&self, spans: &[Span]) -> Vec<Range<usize>> {
        if self.presplit && !self.words.is_empty() {
            return std::iter::once(0..self.words.len()).collect();
        }
        sentences::split(&self.text, &self.words, spans)
    }

    /// `spans` over the words that the input gave, each widened to whole words.
    pub(crate) fn on_given_words(&self, spans: &[Span]) -> Vec<Span> {
        let Some(given) = &self.given_words else {
            return spans.to_vec();
        };
        let ranges = spans
            .iter()
            .map(|span| (self.byte_range(span), &span.label));
        let covered = span::cover(given, ranges).into_iter();
        covered
            .map(|(words, label)| Span::new(words, label))
            .collect()
    }

    /// The span of whole words that covers exactly `range`, if there is one.
    pub(crate) fn words_at(&self, range: ByteRange) -> Option<Range<usize>> {
        let first = self.words.partition_point(|word| word.end <= range.start);
        let end = self.words.partition_point(|word| word.start < range.end);
        (first < end
            && self.words[first].start == range.start
            && self.words[end - 1].end == range.end)
            .then_some(first..end)
    }

    pub fn byte_range(&self, span: &Span) -> ByteRange {
        ByteRange {
            start: self.words[span.start].start,
            end: self.words[span.end - 1].end,
        }
    }

    /// The code-point offsets of each span. Sorted spans take one pass over the text.
    pub fn char_ranges(&self, spans: &[Span]) -> Vec<CharRange> {
        let (mut bytes, mut chars) = (0, 0);
        let mut advance = |to: usize| {
            if to < bytes {
                (bytes, chars) = (0, 0);
            }
            chars += self.text[bytes..to].chars().count();
            bytes = to;
            chars
        };
        let ranges = spans.iter().map(|span| self.byte_range(span));
        ranges
            .map(|range| CharRange {
                start: advance(range.start),
                end: advance(range.end),
            })
            .collect()
    }
}

/// Frees `name` for a field of ours, by putting `input_` before it in any field that has it.
pub(crate) fn make_way(fields: &mut Fields, name: &str) {
    if let Some(at) = fields.iter().position(|(field, _)| field == name) {
        let renamed = format!("input_{name}");
        make_way(fields, &renamed);
        fields[at].0 = renamed;
    }
}

/// The start of `text`, short enough to quote in a message.
pub(crate) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
