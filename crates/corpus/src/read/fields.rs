//! Finding the named fields of a JSON object, a CSV row or a Parquet row.

use anyhow::{Context, Result};
use serde_json::Value;

use crate::Fields;

// The usual names of each kind of field, in order of preference.
pub(super) const TEXT: &[&str] = &["text", "sentence"];
pub(super) const WORDS: &[&str] = &["tokens", "str_words", "words", "tokenized_text"];
pub(super) const TAGS: &[&str] = &["ner_tags", "tags", "labels", "ner", "ner_labels", "label"];
pub(super) const SPANS: &[&str] = &["spans", "entities", "ents", "label", "labels", "ner"];
// In a table with a word on each row.
pub(super) const WORD: &[&str] = &["word", "words", "token", "tokens", "form"];
pub(super) const TAG: &[&str] = &[
    "ner_tag", "ner_tags", "ner", "tag", "tags", "label", "labels", "entity",
];
pub(super) const SENTENCE_ID: &[&str] = &[
    "sentence_id",
    "sent_id",
    "sentence #",
    "sentence_idx",
    "sentence_index",
    "sentence_no",
    "sentence_num",
    "sentence_number",
    "sentence",
    "sent",
    "doc_id",
    "document_id",
    "document",
    "doc",
];

/// Whether two field names are the same but for case, spaces and separators.
pub(crate) fn same_name(a: &str, b: &str) -> bool {
    // `Sentence #` is not the sentence, but `#text` heads a column of text.
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.trim_start_matches('#')
            .chars()
            .filter(|&c| c.is_alphanumeric() || c == '#')
            .flat_map(char::to_lowercase)
    }
    letters(a).eq(letters(b))
}

pub(super) fn is_among(name: &str, names: &[&str]) -> bool {
    names.iter().any(|known| same_name(name, known))
}

/// The index of the first field among `names` whose JSON text `fits`.
pub(super) fn find(fields: &Fields, names: &[&str], fits: impl Fn(&str) -> bool) -> Option<usize> {
    let position = |is_named: &dyn Fn(&str) -> bool| {
        let mut fields = fields.iter();
        fields.position(|(name, value)| is_named(name) && fits(value.get()))
    };
    names.iter().find_map(|wanted| {
        position(&|name| name == *wanted).or_else(|| position(&|name| same_name(name, wanted)))
    })
}

pub(super) fn parse(fields: &Fields, index: usize) -> Result<Value> {
    let (name, value) = &fields[index];
    serde_json::from_str(value.get()).with_context(|| format!("cannot read the field `{name}`"))
}

/// Removes and returns the first field among `names` whose JSON text starts with one of `starts`.
pub(crate) fn take(fields: &mut Fields, names: &[&str], starts: &[char]) -> Result<Option<Value>> {
    let Some(index) = find(fields, names, |json| json.starts_with(starts)) else {
        return Ok(None);
    };
    let value = parse(fields, index)?;
    fields.remove(index);
    Ok(Some(value))
}

/// Whether there is a field of exactly this name whose JSON text starts with `start`.
pub(super) fn has(fields: &Fields, name: &str, start: char) -> bool {
    let mut fields = fields.iter();
    fields.any(|(field, value)| field == name && value.get().starts_with(start))
}

/// The value that `path` names. `data.text` is `text` inside `data`, and `votes.0` the first of `votes`.
pub(super) fn get(fields: &Fields, path: &str) -> Result<Option<Value>> {
    if let Some(index) = find(fields, &[path], |_| true) {
        return parse(fields, index).map(Some);
    }
    let mut steps = path.split('.');
    let Some(index) = steps.next().and_then(|top| find(fields, &[top], |_| true)) else {
        return Ok(None);
    };
    Ok(steps.try_fold(parse(fields, index)?, |mut value, step| {
        match (&mut value, step.parse::<usize>()) {
            (Value::Array(items), Ok(at)) => items.get_mut(at).map(Value::take),
            (other, _) => other.get_mut(step).map(Value::take),
        }
    }))
}

pub(super) fn remove(fields: &mut Fields, name: &str) {
    if let Some(index) = find(fields, &[name], |_| true) {
        fields.remove(index);
    }
}

/// A string, or a number as it is written.
pub(super) fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// Whether a value such as `7`, `s12` or `Sentence: 3` numbers a sentence, and is not its text.
pub(super) fn is_sentence_id(value: &str) -> bool {
    let id = value.strip_prefix("Sentence: ").unwrap_or(value);
    id.contains(|c: char| c.is_ascii_digit()) && id.chars().all(|c| c.is_ascii_graphic())
}
