//! CSV and TSV under a header.

use anyhow::{Result, bail, ensure};
use serde_json::value::{RawValue, to_raw_value};

use crate::read::fields::{SPANS, TAGS, TEXT, WORD, WORDS, is_among};
use crate::read::options::Options;
use crate::read::python;
use crate::read::rows::{self, DELIMITERS, DelimitedRows, HEADER_WITHIN, ONE_COLUMN};
use crate::read::tag_map::looks_like_tag;
use crate::read::text_file::TextFile;
use crate::record::excerpt;
use crate::{Fields, Place};

pub struct CsvRows {
    rows: DelimitedRows,
    columns: Vec<Column>,
}

struct Column {
    name: String,
    /// Without a heading, only its filled cells are fields.
    headed: bool,
    may_hold_lists: bool,
}

impl CsvRows {
    pub fn new(mut file: TextFile, options: &Options) -> Result<Self> {
        let mut wanted: Vec<&str> = options.text_column.as_deref().into_iter().collect();
        if wanted.is_empty() || options.shared {
            wanted.extend([TEXT, WORDS, WORD].concat());
        }
        let is_header = |cells: &[String]| cells.iter().any(|cell| is_among(cell, &wanted));

        // The delimiter is the one that brings out the header, which holds no prose to mislead.
        let header_width = |lines: &[String], delimiter: char| {
            let filled = lines.iter().filter(|line| !line.trim().is_empty());
            let mut rows = filled
                .take(HEADER_WITHIN)
                .filter_map(|line| rows::split(line, delimiter));
            rows.find(|cells| is_header(cells)).map(|cells| cells.len())
        };
        let head = file.first_lines(|lines| {
            DELIMITERS
                .iter()
                .any(|&it| header_width(lines, it).is_some())
        })?;
        let has_header = DELIMITERS
            .iter()
            .any(|&it| header_width(&head, it).is_some());
        if let Some(delimiter) = DELIMITERS
            .into_iter()
            .find(|&it| !has_header && are_tagged_words(&head, it))
        {
            return Ok(Self {
                rows: DelimitedRows {
                    source: file,
                    delimiter,
                },
                columns: columns(&["word", "tag"].map(String::from), options),
            });
        }
        let delimiter = DELIMITERS
            .into_iter()
            .find(|&it| header_width(&head, it).is_some_and(|width| width > 1))
            .unwrap_or(ONE_COLUMN);

        let mut rows = DelimitedRows {
            source: file,
            delimiter,
        };
        for _ in 0..HEADER_WITHIN {
            match rows.read()? {
                Some((cells, _)) if is_header(&cells) => {
                    let columns = columns(&cells, options);
                    return Ok(Self { rows, columns });
                }
                Some(_) => {}
                None => break,
            }
        }
        match head.iter().find(|line| !line.trim().is_empty()) {
            None => Ok(Self {
                rows,
                columns: Vec::new(),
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
        let width = self.columns.len();
        ensure!(
            cells.iter().skip(width).all(|cell| cell.trim().is_empty()),
            "{place}: this row has {} cells, but the header has {width}; put quotes around a cell that holds {:?}",
            cells.len(),
            self.rows.delimiter
        );
        cells.resize(width, String::new());
        let mut fields = Fields::new();
        for (column, cell) in self.columns.iter().zip(cells) {
            if column.headed || !cell.trim().is_empty() {
                let list = column.may_hold_lists.then(|| list(&cell)).flatten();
                fields.push((
                    column.name.clone(),
                    list.map_or_else(|| to_raw_value(&cell), Ok)?,
                ));
            }
        }
        Ok(Some((fields, place)))
    }
}

/// Whether each line is a word and its tag, which need no header.
fn are_tagged_words(lines: &[String], delimiter: char) -> bool {
    let rows = lines.iter().filter_map(|line| rows::split(line, delimiter));
    let mut rows = rows
        .filter(|cells| cells.iter().any(|cell| !cell.trim().is_empty()))
        .peekable();
    rows.peek().is_some()
        && rows.all(|cells| matches!(&cells[..], [_, tag] if looks_like_tag(tag.trim())))
}

/// A column without a heading, or with another's, is named by its number, so that none is lost.
fn columns(header: &[String], options: &Options) -> Vec<Column> {
    let named = [&options.text_column, &options.label_column];
    let mut lists = [WORDS, TAGS, SPANS].concat();
    lists.extend(named.into_iter().flatten().map(String::as_str));
    lists.retain(|name| !is_among(name, TEXT));
    let column = |(at, heading): (usize, &String)| {
        let heading = heading.trim();
        let name = match heading {
            "" => format!("column_{}", at + 1),
            _ if header[..at].iter().any(|it| it.trim() == heading) => {
                format!("{heading}_{}", at + 1)
            }
            _ => heading.to_owned(),
        };
        Column {
            headed: !heading.is_empty(),
            may_hold_lists: is_among(&name, &lists),
            name,
        }
    };
    header.iter().enumerate().map(column).collect()
}

/// A cell that holds a list, in JSON or as Python prints it.
fn list(cell: &str) -> Option<Box<RawValue>> {
    let cell = Some(cell.trim()).filter(|cell| cell.starts_with('['))?;
    let json = RawValue::from_string(cell.to_owned()).ok();
    json.or_else(|| RawValue::from_string(python::to_json(cell)?).ok())
}
