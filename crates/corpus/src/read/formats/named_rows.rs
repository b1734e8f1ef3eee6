//! Rows of named fields, from JSON, CSV or Parquet. Their fields tell which tool wrote them.

use std::collections::VecDeque;

use anyhow::{Context, Result};

use super::word_rows::{self, NextRow, WordRows};
use super::{gliner, label_studio, plain_fields, spacy, wrench};
use crate::read::draft::{Draft, FormatReader};
use crate::read::fields;
use crate::read::format::Format;
use crate::read::options::Options;
use crate::read::tag_map::TagMap;
use crate::{Fields, Place};

/// Makes records of whatever `next` yields.
pub fn reader(
    mut next: impl FnMut() -> Result<Option<(Fields, Place)>> + Send + 'static,
    format: Format,
    options: &Options,
    map: TagMap,
) -> Result<Box<dyn FormatReader>> {
    let first = next()?;
    let mut options = options.clone();
    if let Some((fields, _)) = first.as_ref().filter(|_| options.shared) {
        pass_over_absent_columns(fields, &mut options)?;
    }
    let word_columns = first
        .as_ref()
        .and_then(|(fields, _)| word_rows::columns(fields, &options));
    if let Some((fields, place)) = first.as_ref().filter(|_| word_columns.is_none()) {
        plain_fields::refuse_sentence_number(fields, &options).context(place.clone())?;
    }
    let mut first = Some(first);
    let rows = Box::new(move || first.take().map_or_else(&mut next, Ok));
    Ok(match word_columns {
        Some(columns) => Box::new(WordRows::new(rows, columns, format, map)?),
        None => Box::new(RecordRows {
            rows,
            waiting: VecDeque::new(),
            options,
            map,
        }),
    })
}

/// Our own output carries its input's fields along, so names given for both files never apply to it.
fn pass_over_absent_columns(first: &Fields, options: &mut Options) -> Result<()> {
    if plain_fields::is_our_output(first) {
        options.label_column = None;
    }
    if let Some(name) = &options.text_column
        && (plain_fields::is_our_output(first)
            || (fields::get(first, name)?.is_none() && !label_studio::is_task(first)))
    {
        options.text_column = None;
    }
    if let Some(name) = &options.label_column
        && fields::get(first, name)?.is_none()
        && plain_fields::has_usual_labels(first)
    {
        options.label_column = None;
    }
    Ok(())
}

/// A record in each row.
struct RecordRows {
    rows: NextRow,
    waiting: VecDeque<(Fields, Place)>,
    options: Options,
    map: TagMap,
}

impl RecordRows {
    fn draft(&self, fields: &mut Fields) -> Result<Draft> {
        let (options, map) = (&self.options, &self.map);
        if plain_fields::is_our_output(fields) && options.label_column.is_none() {
            plain_fields::draft(fields, options, map)
        } else if label_studio::is_task(fields) {
            label_studio::draft(fields, options)
        } else if wrench::is_record(fields) {
            wrench::draft(fields, options, map)
        } else if gliner::is_record(fields) {
            gliner::draft(fields, options)
        } else {
            plain_fields::draft(fields, options, map)
        }
    }
}

impl FormatReader for RecordRows {
    fn read(&mut self) -> Result<Option<Draft>> {
        loop {
            let row = match self.waiting.pop_front() {
                Some(row) => Some(row),
                None => (self.rows)()?,
            };
            let Some((mut fields, place)) = row else {
                return Ok(None);
            };
            if let Some(pairs) = spacy::annotator_pairs(&fields).with_context(|| place.clone())? {
                let at = |record| Place {
                    record: Some(record),
                    ..place.clone()
                };
                self.waiting.extend(pairs.into_iter().zip((1..).map(at)));
                continue;
            }
            let mut draft = self.draft(&mut fields).with_context(|| place.clone())?;
            draft.record.fields = fields;
            return Ok(Some(draft.at(place)));
        }
    }
}
