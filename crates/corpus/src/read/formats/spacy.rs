//! The NER Annotator for spaCy, which wraps spaCy's pairs of text and entities in one object:
//! `{"classes": […], "annotations": [["Zorn Bay", {"entities": [[0, 8, "LOC"]]}], null]}`.

use anyhow::{Context, Result};
use serde_json::value::RawValue;

use crate::Fields;
use crate::read::{fields, json};

/// The pairs as records, if this is such an object. A null stands for a text that was skipped.
pub fn annotator_pairs(object: &Fields) -> Result<Option<Vec<Fields>>> {
    let is_list = |json: &str| json.starts_with('[');
    let wraps = fields::has(object, "classes", '[') && !fields::has(object, "text", '"');
    let Some(at) = wraps
        .then(|| fields::find(object, &["annotations"], is_list))
        .flatten()
    else {
        return Ok(None);
    };
    let pairs: Vec<Option<&RawValue>> = serde_json::from_str(object[at].1.get())?;
    let records = pairs
        .into_iter()
        .flatten()
        .map(|pair| json::parse_record(pair.get()));
    let records: Result<_, _> = records.collect();
    records
        .map(Some)
        .context("`annotations` must hold pairs of a text and its entities")
}
