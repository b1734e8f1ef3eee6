//! Words, tags and spans as JSON values hold them.

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::read::draft::GivenSpan;
use crate::read::fields::{self, scalar};
use crate::read::options::{Options, UNTYPED};
use crate::read::tag_map::{self, TagMap, as_id};
use crate::record::excerpt;
use crate::{CharRange, Fields, Record, Span};

/// A list of strings, or of objects with a `text`, as Prodigy's tokens are.
pub fn words(list: &Value) -> Option<Vec<String>> {
    let words = list.as_array()?.iter();
    words
        .map(|word| scalar(word.get("text").unwrap_or(word)))
        .collect()
}

pub fn require_words(list: &Value) -> Result<Vec<String>> {
    words(list).with_context(|| {
        format!(
            "not every token of {} is a string",
            excerpt(&list.to_string())
        )
    })
}

/// A list of strings or numbers.
pub fn tags(list: &Value) -> Option<Vec<String>> {
    list.as_array()?.iter().map(scalar).collect()
}

pub fn labels_under(fields: &Fields, name: &str) -> Result<Value> {
    fields::get(fields, name)?.with_context(|| {
        format!(
            "this record has no `{name}`; its fields are {}",
            names(fields)
        )
    })
}

pub fn names(fields: &Fields) -> String {
    let names: Vec<&str> = fields.iter().map(|(name, _)| name.as_str()).collect();
    format!("[{}]", excerpt(&names.join(", ")))
}

pub fn by_tag(tags: &[String], map: &TagMap, record: &Record) -> Result<Vec<Span>> {
    ensure!(
        tags.len() == record.words.len(),
        "{} tags for {} words; give each word one tag",
        tags.len(),
        record.words.len()
    );
    let names: Result<Vec<_>> = tags.iter().map(|tag| map.name(tag)).collect();
    Ok(tag_map::to_spans(&names?))
}

/// Reads a list of `{"start", "end", "label"}` under their usual names, or of `[start, end, label]`.
pub fn spans(list: &Value, options: &Options) -> Result<Vec<GivenSpan>> {
    const EXAMPLE: &str = r#"{"start": 0, "end": 4, "label": "LOC"}"#;
    let Some(items) = list.as_array() else {
        bail!(
            "{} is not a list of spans such as {EXAMPLE}",
            excerpt(&list.to_string())
        );
    };
    let mut spans = Vec::new();
    for item in items.iter().filter(|item| !is_rejection(&item["answer"])) {
        spans.extend(span(item, options).with_context(|| {
            format!(
                "{} is not a span such as {EXAMPLE}",
                excerpt(&item.to_string())
            )
        })?);
    }
    Ok(spans)
}

/// Prodigy's `answer`, for a record or for one span.
pub fn is_rejection(answer: &Value) -> bool {
    answer == "reject" || answer == "ignore"
}

/// One span for each label that the item has.
fn span(item: &Value, options: &Options) -> Option<Vec<GivenSpan>> {
    let field = |index: usize, names: &[&str]| {
        item.get(index)
            .or_else(|| names.iter().find_map(|name| item.get(name)))
    };
    let offset = |value: &Value| as_id(&scalar(value)?)?.try_into().ok();
    let offsets = CharRange {
        start: offset(field(0, &["start", "start_offset", "start_char", "begin"])?)?,
        end: offset(field(1, &["end", "end_offset", "end_char"])?)?,
    };
    let labels = match field(2, &["label", "type", "entity_group", "labels", "tag"]) {
        Some(Value::Array(labels)) if !labels.is_empty() => labels.as_slice(),
        None | Some(Value::Array(_)) => &[Value::Null],
        Some(label) => std::slice::from_ref(label),
    };
    let labelled = |label: &Value| {
        let label = if label.is_null() {
            ""
        } else {
            label.as_str()?.trim()
        };
        let label = Some(label)
            .filter(|label| !["", "?"].contains(label))
            .or(options.allows_untyped.then_some(UNTYPED))?;
        Some(GivenSpan {
            offsets,
            label: label.to_owned(),
            text: item.get("text").and_then(Value::as_str).map(str::to_owned),
        })
    };
    labels.iter().map(labelled).collect()
}

/// Spans whose offsets count words. `past_end` is 1 if the end is inclusive.
pub fn by_word_number(given: &[GivenSpan], past_end: usize, record: &Record) -> Result<Vec<Span>> {
    let mut spans = Vec::new();
    for span in given {
        let (CharRange { start, end }, count) = (span.offsets, record.words.len());
        let words = start..end + past_end;
        ensure!(
            !words.is_empty() && words.end <= count,
            "the span from word {start} to {end} does not lie within the {count} words; they count from 0"
        );
        spans.push(Span::new(words, &span.label));
    }
    spans.sort();
    spans.dedup();
    if let Some(pair) = spans.windows(2).find(|pair| pair[1].start < pair[0].end) {
        let [a, b] =
            [&pair[0], &pair[1]].map(|span| (record.byte_range(span), span.label.as_str()));
        return Err(crate::read::offsets::overlap(&record.text, a, b));
    }
    Ok(spans)
}
