//! A labelled record as files hold it.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::record::make_way;
use crate::{Fields, Link, Record, Span, tags};

/// The fields that we write.
#[derive(Serialize, Deserialize)]
pub(super) struct Labelled<'a> {
    pub text: &'a str,
    /// The words that the input gave, if it gave any.
    pub tokens: Vec<&'a str>,
    /// An entity that ends inside a given word tags all of it.
    pub tags: Vec<String>,
    pub spans: Vec<Entity<'a>>,
}

/// Code points into the record's text, the end exclusive.
#[derive(Serialize, Deserialize)]
pub(super) struct Entity<'a> {
    start: usize,
    end: usize,
    label: &'a str,
    text: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    score: Option<f32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id_score: Option<f32>,
}

impl<'a> Labelled<'a> {
    pub fn new(
        record: &'a Record,
        spans: &'a [Span],
        scores: Option<&[f32]>,
        links: &'a [Option<Link>],
    ) -> Result<Self> {
        let in_order = spans.iter().try_fold(0, |end, span| {
            (end <= span.start && span.start < span.end).then_some(span.end)
        });
        ensure!(
            in_order.is_some_and(|end| end <= record.words.len()),
            "{}: spans overlap or exceed the words",
            record.place
        );
        ensure!(
            scores.is_none_or(|scores| scores.len() == spans.len())
                && (links.is_empty() || links.len() == spans.len()),
            "{}: each span needs one score, and one link",
            record.place
        );
        let mut entities = Vec::new();
        for (at, (span, chars)) in spans.iter().zip(record.char_ranges(spans)).enumerate() {
            let link = links.get(at).and_then(Option::as_ref);
            entities.push(Entity {
                start: chars.start,
                end: chars.end,
                label: &span.label,
                text: record.byte_range(span).of(&record.text),
                score: scores.map(|scores| scores[at]),
                id: link.map(|link| link.id.as_str()),
                id_score: link.map(|link| link.score),
            });
        }
        let words = record.given_words.as_ref().unwrap_or(&record.words);
        Ok(Self {
            text: &record.text,
            tokens: words.iter().map(|word| word.of(&record.text)).collect(),
            tags: tags::to_iob2(&record.on_given_words(spans), words.len()),
            spans: entities,
        })
    }
}

/// The record's other fields. One that has a name of ours is renamed, so that none is lost.
pub(super) fn passing(record: &Record) -> Fields {
    let mut fields = record.fields.clone();
    for name in ["text", "tokens", "tags", "spans"] {
        make_way(&mut fields, name);
    }
    fields
}
