//! A record whose text, words, tags and spans are fields under their usual names. That covers our own
//! output, Hugging Face data sets, doccano, Prodigy, spaCy's pairs and Label Studio's JSON-MIN.

use anyhow::{Result, anyhow, ensure};
use serde_json::Value;

use super::values;
use crate::read::draft::{Draft, GivenSpan};
use crate::read::fields::{self, SPANS, TAGS, TEXT, WORDS, is_among, is_sentence_id};
use crate::read::options::Options;
use crate::read::tag_map::{TagMap, as_id, looks_like_tag};
use crate::record::excerpt;
use crate::{ByteRange, Fields, Record, Span, words};

/// Names that mean spans and nothing else. `label` may as well be the class of a document.
const SURELY_SPANS: &[&str] = &["spans", "entities", "ents"];

pub fn is_our_output(fields: &Fields) -> bool {
    let own = [
        ("text", '"'),
        ("tokens", '['),
        ("tags", '['),
        ("spans", '['),
    ];
    own.iter()
        .all(|&(name, start)| fields::has(fields, name, start))
}

pub fn has_usual_labels(fields: &Fields) -> bool {
    fields::find(fields, &[TAGS, SPANS].concat(), |json| {
        json.starts_with('[')
    })
    .is_some()
}

/// A file whose first `sentence` is a number has its text in some other field.
pub fn refuse_sentence_number(first: &Fields, options: &Options) -> Result<()> {
    let is_number = |json: &str| as_id(json.trim_matches('"')).is_some();
    ensure!(
        fields::find(first, &["sentence"], is_number).is_none()
            || options.text_column.is_some()
            || fields::find(first, &[&["text"], WORDS].concat(), |_| true).is_some(),
        "`sentence` holds a number; name the text column among {}",
        values::names(first)
    );
    Ok(())
}

/// A field's name and value.
type Found<T> = Option<(String, T)>;

/// Takes what it reads out of `fields`.
pub fn draft(fields: &mut Fields, options: &Options, map: &TagMap) -> Result<Draft> {
    let ours = is_our_output(fields);
    let (text, tokens) = text_and_tokens(fields, options)?;
    let rejected = options.reads_labels()
        && fields::get(fields, "answer")?.is_some_and(|answer| values::is_rejection(&answer));
    let (mut tags, spans) = match options.reads_labels() && !rejected {
        true => tags_and_spans(fields, options, ours)?,
        false => (None, None),
    };

    let plainly_tags = tags
        .as_ref()
        .is_some_and(|(_, tags)| are_plainly_tags(tags));
    let mut record = match (&text, &tokens) {
        (None, Some((_, tokens))) => Record::from_words(&values::require_words(tokens)?),
        (Some(text), tokens) => {
            let words = tokens
                .as_ref()
                .and_then(|(_, tokens)| values::words(tokens));
            let spelt = words.as_ref().and_then(|words| spelt_by(text, words));
            // Tags have no other words to go with, so there the tokens win even against the text.
            let needs_words = plainly_tags && spans.is_none();
            match (spelt, words) {
                (Some(record), _) => record,
                (None, Some(words)) if needs_words => Record::from_words(&words),
                (None, None) if needs_words => {
                    Record::from_words(&text.split_whitespace().collect::<Vec<_>>())
                }
                (None, _) => Record::from_text(text),
            }
        }
        (None, None) => return Err(no_text(fields, options)),
    };
    record.rejected = rejected;
    // Tokens that are objects say more than their text, so they pass through as well.
    if let Some((name, _)) = tokens.filter(|(_, list)| record.presplit && !list[0].is_object()) {
        fields::remove(fields, &name);
    }
    // A list such as `["news"]` beside spans is about the document.
    tags.take_if(|(_, tags)| {
        let misfit = !plainly_tags && tags.len() != record.words.len();
        !record.presplit || (misfit && spans.is_some())
    });
    if let Some((name, tags)) = &tags {
        record.spans = Some(values::by_tag(tags, map, &record)?);
        fields::remove(fields, name);
    }
    let Some((name, spans)) = spans else {
        return Ok(record.into());
    };
    let given = match values::spans(&spans, options) {
        Err(_) if record.spans.is_some() && !ours => return Ok(record.into()),
        given => given?,
    };
    fields::remove(fields, &name);
    match &record.spans {
        // Offsets into a text that is not there cannot be checked.
        Some(tagged)
            if repeats(&given, tagged, &record) || (text.is_none() && !given.is_empty()) =>
        {
            Ok(record.into())
        }
        _ => {
            ensure!(
                text.is_some() || given.is_empty(),
                "spans count characters of `text`, which is missing; give `text` or `tags`, or put spans by word number in GLiNER's form"
            );
            Ok(Draft::with_offsets(record, given))
        }
    }
}

/// The text, which is taken out of `fields`, and the list that may hold its words.
fn text_and_tokens(
    fields: &mut Fields,
    options: &Options,
) -> Result<(Option<String>, Found<Value>)> {
    let list_among = |fields: &Fields, names: &[&str]| -> Result<Found<Value>> {
        let at = fields::find(fields, names, |json| json.starts_with('['));
        at.map(|at| Ok((fields[at].0.clone(), fields::parse(fields, at)?)))
            .transpose()
    };
    let tokens = list_among(fields, WORDS)?;
    // A null, which is how pandas writes an empty cell, is a record without words.
    let as_text = |value: &Value| fields::scalar(value).or(value.is_null().then(String::new));
    if let Some(name) = &options.text_column {
        let value = fields::get(fields, name)?;
        let Some(text) = value.as_ref().and_then(as_text) else {
            return Ok((
                None,
                value
                    .filter(Value::is_array)
                    .map(|list| (name.clone(), list)),
            ));
        };
        fields::remove(fields, name);
        return Ok((Some(text), tokens.filter(|_| options.reads_labels())));
    }
    let is_string = |json: &str| json.starts_with(['"', 'n']);
    let at = fields::find(fields, TEXT, is_string)
        .or_else(|| fields::find(fields, &["text"], |json| json.parse::<f64>().is_ok()))
        // doccano's name for it, before version 1.6.
        .or_else(|| {
            fields::find(fields, &["data"], |json| {
                json.starts_with('"') && tokens.is_none()
            })
        });
    let Some(at) = at else {
        return Ok((
            None,
            tokens.map_or_else(|| list_among(fields, TEXT), |it| Ok(Some(it)))?,
        ));
    };
    let text = as_text(&fields::parse(fields, at)?).unwrap_or_default();
    let is_id = is_among(&fields[at].0, &["sentence"]) && is_sentence_id(&text);
    let has_words = tokens.as_ref().is_some_and(|(_, list)| !list[0].is_null());
    let spells = |(_, list): &(String, Value)| {
        values::words(list)
            .and_then(|it| spelt_by(&text, &it))
            .is_some()
    };
    if has_words && (text.is_empty() || is_id) && !tokens.as_ref().is_some_and(spells) {
        return Ok((None, tokens));
    }
    fields.remove(at);
    Ok((Some(text), tokens))
}

fn tags_and_spans(
    fields: &Fields,
    options: &Options,
    ours: bool,
) -> Result<(Found<Vec<String>>, Found<Value>)> {
    if let Some(name) = &options.label_column {
        // Tools leave out an empty list. If every record lacks the field, that is an error later.
        let value = fields::get(fields, name)?.filter(|value| !value.is_null() && value != "");
        let tags = value
            .as_ref()
            .and_then(tag_list)
            .filter(|tags| !tags.is_empty());
        let spans = value.filter(|_| tags.is_none());
        return Ok((
            tags.map(|it| (name.clone(), it)),
            spans.map(|it| (name.clone(), it)),
        ));
    }
    let under = |names: &[&str]| -> Result<Vec<(String, Value)>> {
        let found = names
            .iter()
            .filter_map(|name| fields::find(fields, &[name], |_| true));
        found
            .map(|at| Ok((fields[at].0.clone(), fields::parse(fields, at)?)))
            .collect()
    };
    // Our own output carries its input's labels along, under their old names.
    let tags = under(if ours { &["tags"] } else { TAGS })?
        .into_iter()
        .find_map(|(name, value)| {
            let tags =
                tag_list(&value).filter(|tags| !tags.is_empty() || !is_among(&name, SPANS))?;
            Some((name, tags))
        });
    let mut spans = under(SPANS)?.into_iter().find(|(name, value)| match value {
        Value::Array(_) if is_among(name, SURELY_SPANS) => true,
        Value::Array(items) => match items.first() {
            Some(item) => item.is_array() || item.is_object(),
            None => tags.is_none(),
        },
        // A list that a table has cut short must not pass for no entities.
        Value::String(cell) => cell.starts_with('[') && cell.len() > 1,
        _ => false,
    });
    if spans.is_none() && tags.is_none() {
        // Label Studio's JSON-MIN names the field as the project's template does.
        let quoted = |json: &str, key| json.starts_with('[') && json.contains(key);
        let at = fields.iter().position(|(_, it)| {
            quoted(it.get(), "\"start_offset\"")
                || (quoted(it.get(), "\"labels\"") && quoted(it.get(), "\"start\""))
        });
        spans = at
            .map(|at| anyhow::Ok((fields[at].0.clone(), fields::parse(fields, at)?)))
            .transpose()?;
    }
    Ok((tags, spans))
}

/// A list of tags, or a string of them with spaces between.
fn tag_list(value: &Value) -> Option<Vec<String>> {
    let Some(line) = value.as_str() else {
        return values::tags(value);
    };
    let tags: Vec<String> = line.split_whitespace().map(str::to_owned).collect();
    (!tags.is_empty() && tags.iter().all(|tag| looks_like_tag(tag))).then_some(tags)
}

fn are_plainly_tags(tags: &[String]) -> bool {
    tags.iter()
        .any(|tag| looks_like_tag(tag) || as_id(tag).is_some())
}

/// The record of `text` with these words, if they are all of it, in order, but for white space.
fn spelt_by(text: &str, given: &[String]) -> Option<Record> {
    let is_space = |gap: &str| gap.chars().all(words::is_space);
    let mut end = 0;
    let ranges = given.iter().map(|word| {
        let gap = text[end..].find(word.as_str())?;
        let start = is_space(&text[end..end + gap]).then_some(end + gap)?;
        end = start + word.len();
        Some(ByteRange { start, end })
    });
    let words = ranges.collect::<Option<_>>()?;
    is_space(&text[end..]).then(|| Record {
        words,
        text: text.to_owned(),
        presplit: true,
        ..Record::default()
    })
}

/// Whether `given` says just what the tags say, by character or by word number.
fn repeats(given: &[GivenSpan], tagged: &[Span], record: &Record) -> bool {
    let by_character = given.iter().map(|span| (span.offsets, &span.label));
    let labels = tagged.iter().map(|span| &span.label);
    by_character.eq(record.char_ranges(tagged).into_iter().zip(labels))
        || (0..=1).any(|past_end| {
            values::by_word_number(given, past_end, record).is_ok_and(|it| it == tagged)
        })
}

fn no_text(fields: &Fields, options: &Options) -> anyhow::Error {
    let has = |name, start| fields::has(fields, name, start);
    let is_by_row = |json: &str| {
        let first_key = json
            .strip_prefix('{')
            .and_then(|rest| rest.split('"').nth(1));
        first_key.is_some_and(|key| as_id(key).is_some())
    };
    let by_column = fields.iter().all(|(_, value)| is_by_row(value.get()));
    if (by_column && !fields.is_empty())
        || (has("data", '[') && (has("columns", '[') || has("schema", '{')))
    {
        return anyhow!(
            "this is a whole pandas table, not a record; save it with to_json(orient='records')"
        );
    }
    if has("paragraphs", '[') {
        return anyhow!(
            "this is spaCy 2's training format, which dsner does not read; save each Doc with to_json()"
        );
    }
    let wanted = match &options.text_column {
        Some(name) => format!("no text or list of words under `{}`", excerpt(name)),
        None => "no string `text` and no list `tokens`".to_owned(),
    };
    anyhow!(
        "this record has {wanted}; its fields are {}; name the text column, a nested one as in `data.text`",
        values::names(fields)
    )
}
