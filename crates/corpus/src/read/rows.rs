//! The rows of a CSV or TSV file.
//!
//! Prose often starts with a quotation, and hand-made files do not escape it. A lenient CSV parser
//! then drops the quotes or swallows the following rows without a word. Here a cell counts as quoted
//! only if it is well formed, and a quote that never closes is an error.

use anyhow::{Result, bail};

use super::text_file::{TextFile, check_size};
use crate::Place;

/// In order of preference: names and prose hold commas more often than semicolons or tabs.
pub(crate) const DELIMITERS: [char; 3] = ['\t', ';', ','];

/// The delimiter of a file with one column, where a comma is text. No text holds a zero byte.
pub(crate) const ONE_COLUMN: char = '\0';

/// How many rows may stand above a header, as titles do in spreadsheets.
pub(crate) const HEADER_WITHIN: usize = 10;

pub(crate) struct DelimitedRows {
    pub source: TextFile,
    pub delimiter: char,
}

impl DelimitedRows {
    /// The next row that has something in it. Excel's `sep=;` line is not a row.
    pub fn read(&mut self) -> Result<Option<(Vec<String>, Place)>> {
        while let Some(mut text) = self.source.next_line()? {
            let place = self.source.place();
            if self.source.line == 1 && text.starts_with("sep=") {
                continue;
            }
            let mut row = split(&text, self.delimiter);
            if row.is_none()
                && self.delimiter == '\t'
                && ends_unquoted(&text, self.source.peek_line()?)
            {
                row = Some(text.split('\t').map(str::to_owned).collect());
            }
            while row.is_none() {
                let Some(line) = self.source.next_line()? else {
                    break;
                };
                text.push('\n');
                text.push_str(&line);
                check_size(text.len(), || place.clone())?;
                if line.contains('"') {
                    row = split(&text, self.delimiter);
                }
            }
            match row {
                Some(cells) if cells.iter().all(|cell| cell.trim().is_empty()) => {}
                Some(cells) => return Ok(Some((cells, place))),
                None => bail!(
                    "{place}: a quote opens here and never closes; put the cell in quotes and double those inside it"
                ),
            }
        }
        Ok(None)
    }
}

/// Much TSV is written without any quoting. So a quote that `line` leaves open is only text if the
/// cell would otherwise swallow a tab, and the next line is a whole row by itself.
fn ends_unquoted(line: &str, next: Option<&str>) -> bool {
    let Some(next) = next else { return true };
    let tabs = |text: &str| text.matches('\t').count();
    let swallows_tab = [line.rsplit('"').next(), next.split('"').next()]
        .iter()
        .any(|quoted| quoted.is_some_and(|text| text.contains('\t')));
    swallows_tab && (next.is_empty() || tabs(next) == tabs(line))
}

/// The cells of a row, or `None` while a quoted cell is still open.
pub(crate) fn split(mut rest: &str, delimiter: char) -> Option<Vec<String>> {
    let mut cells = Vec::new();
    loop {
        let mut length = rest.find(delimiter).unwrap_or(rest.len());
        let mut cell = rest[..length].to_owned();
        if let Some(inner) = rest.trim_start_matches(' ').strip_prefix('"') {
            let (content, after) = inner.split_at(closing_quote(inner)?);
            let after = after[1..].trim_start_matches(' ');
            if after.is_empty() || after.starts_with(delimiter) {
                (cell, length) = (content.replace("\"\"", "\""), rest.len() - after.len());
            } else if content.contains('\n') {
                return None;
            }
        }
        cells.push(cell);
        match rest[length..].strip_prefix(delimiter) {
            Some(after) => rest = after,
            None => return Some(cells),
        }
    }
}

fn closing_quote(text: &str) -> Option<usize> {
    let mut from = 0;
    loop {
        let at = from + text[from..].find('"')?;
        if !text[at + 1..].starts_with('"') {
            return Some(at);
        }
        from = at + 2;
    }
}
