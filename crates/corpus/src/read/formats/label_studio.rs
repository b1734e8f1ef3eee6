//! Label Studio's full JSON export. A task has its text in `data`, and each of its `annotations` has
//! the spans in `result`. A model's `predictions` are not labels.

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::values;
use crate::read::draft::Draft;
use crate::read::fields::{self, TEXT, is_among};
use crate::read::options::Options;
use crate::{Fields, Record};

/// The second is the name before version 1.0.
const ANNOTATIONS: [&str; 2] = ["annotations", "completions"];

pub fn is_task(fields: &Fields) -> bool {
    let mut lists = ANNOTATIONS.iter().chain(&["predictions"]);
    fields::has(fields, "data", '{') && lists.any(|name| fields::has(fields, name, '['))
}

pub fn draft(fields: &Fields, options: &Options) -> Result<Draft> {
    let mut record = Record::from_text(text(fields, options)?);
    if !options.reads_labels() {
        return Ok(record.into());
    }
    let annotations =
        fields::find(fields, &ANNOTATIONS, |_| true).map(|at| fields::parse(fields, at));
    let annotations = annotations.transpose()?.unwrap_or_default();
    // Of several, the one marked as the truth counts, or else the one changed last.
    let chosen = items(&annotations)
        .filter(|it| it["was_cancelled"] != true && it["skipped"] != true)
        .max_by_key(|it| (it["ground_truth"] == true, it["updated_at"].as_str()));
    let Some(annotation) = chosen else {
        record.rejected = true;
        return Ok(record.into());
    };
    let spans = items(&annotation["result"])
        .filter(|result| result["type"] == "labels" || result["value"]["labels"].is_array())
        .map(|result| result["value"].clone());
    Ok(Draft::with_offsets(
        record,
        values::spans(&spans.collect(), options)?,
    ))
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The project's template names the key that holds the text.
fn text(fields: &Fields, options: &Options) -> Result<String> {
    let data = fields::get(fields, "data")?.unwrap_or_default();
    let strings = data.as_object().into_iter().flatten();
    let strings: Vec<_> = strings
        .filter_map(|(key, value)| Some((key, value.as_str()?)))
        .collect();
    let keys = || {
        let keys: Vec<String> = strings
            .iter()
            .map(|(key, _)| format!("data.{key}"))
            .collect();
        keys.join(", ")
    };
    if let Some(name) = &options.text_column {
        let named = fields::get(fields, name)?.or(data.get(name).cloned());
        let named = named.as_ref().and_then(fields::scalar);
        return named.with_context(|| format!("this task has no `{name}`; it has [{}]", keys()));
    }
    match (
        strings.iter().find(|(key, _)| is_among(key, TEXT)),
        strings.as_slice(),
    ) {
        (Some((_, text)), _) | (None, [(_, text)]) => Ok((*text).to_owned()),
        _ => bail!(
            "name one of [{}] as the text column of this Label Studio task",
            keys()
        ),
    }
}
