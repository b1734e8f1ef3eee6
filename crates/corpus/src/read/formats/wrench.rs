//! The WRENCH benchmark's JSON: `{"0": {"data": {"text": [words]}, "label": …, "weak_labels": …}}`.
//!
//! `label` has a tag for each word. In CHMM's copies it has spans by word number, the end exclusive,
//! and `weak_labels` has such a list for each labelling function.

use anyhow::Result;

use super::values;
use crate::read::draft::Draft;
use crate::read::fields;
use crate::read::options::Options;
use crate::read::tag_map::TagMap;
use crate::{Fields, Record};

pub fn is_record(fields: &Fields) -> bool {
    let has_words =
        || fields::get(fields, "data.text").is_ok_and(|it| it.is_some_and(|it| it.is_array()));
    fields::has(fields, "data", '{') && has_words()
}

pub fn draft(fields: &mut Fields, options: &Options, map: &TagMap) -> Result<Draft> {
    let words = fields::get(fields, "data.text")?.unwrap_or_default();
    let mut record = Record::from_words(&values::require_words(&words)?);
    if options.reads_labels() {
        let name = options.label_column.as_deref().unwrap_or("label");
        let labels = values::labels_under(fields, name)?;
        record.spans = Some(
            match values::tags(&labels).filter(|tags| !tags.is_empty()) {
                Some(tags) => values::by_tag(&tags, map, &record)?,
                None => values::by_word_number(&values::spans(&labels, options)?, 0, &record)?,
            },
        );
        fields::remove(fields, name);
    }
    Ok(record.into())
}
