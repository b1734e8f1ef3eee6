//! CSV and TSV with a header that names a text column.

use anyhow::{Result, bail, ensure};
use serde_json::value::{RawValue, to_raw_value};

use super::Options;
use super::fields::{SPANS, TAGS, TEXT, WORDS, same_name};
use super::rows::{self, DELIMITERS, HEADER_WITHIN, ONE_COLUMN, Rows};
use super::source::Source;
use crate::record::excerpt;
use crate::{Fields, Place};

pub(super) struct Csv {
    rows: Rows,
    header: Vec<String>,
}

impl Csv {
    pub fn new(mut source: Source, options: &Options) -> Result<Self> {
        let wanted = options
            .text_column
            .as_deref()
            .map_or_else(|| [TEXT, WORDS].concat(), |name| vec![name]);
        let is_header = |cells: &[String]| {
            cells
                .iter()
                .any(|cell| wanted.iter().any(|name| same_name(cell, name)))
        };

        // The delimiter is the one that brings out the header, which holds no prose to mislead.
        let head = source.head()?;
        let splits_header = |delimiter: &char| {
            let mut rows = head
                .iter()
                .take(HEADER_WITHIN)
                .filter_map(|line| rows::split(line, *delimiter));
            rows.find(|cells| is_header(cells))
                .is_some_and(|cells| cells.len() > 1)
        };
        let delimiter = DELIMITERS
            .into_iter()
            .find(splits_header)
            .unwrap_or(ONE_COLUMN);

        let mut rows = Rows { source, delimiter };
        for _ in 0..HEADER_WITHIN {
            match rows.read()? {
                Some((cells, _)) if is_header(&cells) => {
                    return Ok(Self {
                        rows,
                        header: cells.iter().map(|name| name.trim().to_owned()).collect(),
                    });
                }
                Some(_) => {}
                None => break,
            }
        }
        match head.first() {
            None => Ok(Self {
                rows,
                header: Vec::new(),
            }),
            Some(first) => bail!(
                "{}: no column is headed `{}`; the first row is `{}`; name the text column, or add a header",
                rows.source.name,
                wanted[0],
                excerpt(first)
            ),
        }
    }

    pub fn read(&mut self) -> Result<Option<(Fields, Place)>> {
        let Some((mut cells, place)) = self.rows.read()? else {
            return Ok(None);
        };
        let width = self.header.len();
        ensure!(
            cells.iter().skip(width).all(|cell| cell.trim().is_empty()),
            "{place}: this row has {} cells, but the header has {width}; put quotes around a cell that holds {:?}",
            cells.len(),
            self.rows.delimiter
        );
        cells.resize(width, String::new());
        let mut fields = Fields::new();
        for (name, cell) in self
            .header
            .iter()
            .zip(cells)
            .filter(|(name, _)| !name.is_empty())
        {
            ensure!(
                !(cell.starts_with("['") && WORDS.iter().any(|it| same_name(name, it))),
                "{place}: `{name}` holds a Python list, which is not JSON; save the table as JSON Lines or Parquet"
            );
            let may_be_list = [WORDS, TAGS, SPANS]
                .iter()
                .flat_map(|names| *names)
                .any(|it| same_name(name, it));
            let list = (may_be_list && cell.trim_start().starts_with('['))
                .then(|| RawValue::from_string(cell.trim().to_owned()));
            fields.push((
                name.clone(),
                list.and_then(Result::ok)
                    .map_or_else(|| to_raw_value(&cell), Ok)?,
            ));
        }
        Ok(Some((fields, place)))
    }
}
