//! The rows of a CSV or TSV dictionary: its delimiter, and its comment lines.

use anyhow::{Result, ensure};

use super::content::{self, Content};
use super::grid::{Grid, Header};
use super::headings;
use crate::dictionary::entries::Meaning;
use crate::dictionary::file::Settings;
use crate::read::rows::{self, DelimitedRows, HEADER_WITHIN, ONE_COLUMN};
use crate::read::text_file::TextFile;
use crate::record::excerpt;

/// In order of preference: names hold commas, and cells of synonyms hold bars.
const DELIMITERS: [char; 4] = ['\t', ';', ',', '|'];

/// `#Zorn` and `#1 Bank` may be names.
fn is_comment(line: &str) -> bool {
    line.strip_prefix('#')
        .is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', '#', '!']))
}

fn cells(line: &str, delimiter: char) -> Vec<String> {
    rows::split(line, delimiter).unwrap_or_default()
}

fn known_headings(cells: &[String]) -> usize {
    cells.iter().filter(|cell| headings::is_known(cell)).count()
}

/// The lines that show the layout best: those that cannot be comments, if there are any.
fn body(head: &[String]) -> Vec<&String> {
    let lines = |keep: fn(&str) -> bool| {
        head.iter()
            .filter(|line| keep(line) && !line.starts_with("sep="))
            .collect::<Vec<_>>()
    };
    Some(lines(|line| !line.starts_with('#')))
        .filter(|it| !it.is_empty())
        .unwrap_or_else(|| lines(|line| !is_comment(line)))
}

/// Whether a `.txt` file has columns: tabs, a header, or a type at the end of every line.
pub fn is_plainly_a_table(head: &[String]) -> bool {
    let body = body(head);
    let has_columns = |delimiter: char| {
        let rows: Vec<_> = body.iter().map(|line| cells(line, delimiter)).collect();
        let second = Content::of(&rows, 1);
        // `Zorn, LLC` is a name.
        let is_tight = delimiter != ',' || body.iter().all(|line| has_tight_comma(line));
        let has_types = second.all(content::is_type_name)
            || (is_tight && second.all(content::is_in_capitals) && second.repeats());
        rows.first().is_some_and(|first| known_headings(first) > 1)
            || (has_types && rows.iter().all(|row| row.len() == 2))
    };
    2 * body
        .iter()
        .filter(|line| line.trim().contains('\t'))
        .count()
        > body.len()
        || DELIMITERS.into_iter().any(has_columns)
}

pub fn open(mut source: TextFile, settings: &Settings, meaning: Option<Meaning>) -> Result<Grid> {
    let head = source.head()?;
    let body = body(&head);
    let delimiter = match plain_delimiter(&body) {
        Some(delimiter) => delimiter,
        None if settings.name_column.is_some()
            && body.iter().all(|line| cells(line, ',').len() > 1) =>
        {
            ','
        }
        None => spaced_comma(&body, meaning, &source.name)?,
    };
    let width = body.last().map_or(0, |line| cells(line, delimiter).len());
    let mut comment = None;
    for line in head.iter().take_while(|line| line.starts_with('#')) {
        let row = cells(line.trim_start_matches('#'), delimiter);
        let has_type = row
            .iter()
            .any(|cell| content::is_type_name(cell) || content::is_in_capitals(cell));
        let is_header =
            known_headings(&row) > usize::from(has_type) || settings.header == Some(true);
        if row.len() == width && width > 1 && is_header {
            comment = Some(row);
        } else if row.len() == width && !is_comment(line) {
            break;
        }
        while source
            .next_line()?
            .is_some_and(|line| line.trim().is_empty())
        {}
    }
    let mut rows = DelimitedRows { source, delimiter };
    let rows = std::iter::from_fn(move || rows.read().transpose());
    // A header's first cell is `#` above row numbers.
    let is_note = |cells: &[String]| is_comment(&cells[0]) && (cells[0] != "#" || cells.len() == 1);
    Ok(Grid {
        header: Header::ToFind { comment },
        rows: Box::new(
            rows.filter(move |row| !row.as_ref().is_ok_and(|(cells, _)| is_note(cells))),
        ),
    })
}

/// The delimiter that brings out a header, or else that splits half of the lines.
fn plain_delimiter(body: &[&String]) -> Option<char> {
    let heads = |&delimiter: &char| {
        body.iter()
            .take(HEADER_WITHIN)
            .any(|line| known_headings(&cells(line, delimiter)) > 1)
    };
    let count = |&delimiter: &char| {
        let splits = |line: &&&String| {
            cells(line, delimiter).len() > 1 && (delimiter != ',' || has_tight_comma(line))
        };
        body.iter().filter(splits).count()
    };
    let first_splits = |&delimiter: &char| {
        body.first()
            .is_some_and(|line| cells(line, delimiter).len() > 1)
    };
    let commonest = DELIMITERS
        .into_iter()
        .rev()
        .max_by_key(|it| (count(it), first_splits(it)));
    DELIMITERS
        .into_iter()
        .find(heads)
        .or(commonest.filter(|it| count(it) >= body.len().div_ceil(2).max(1)))
}

/// A comma as programs write it between cells, unlike those of `Velm, Ana` and `1,2-diol`.
fn has_tight_comma(line: &str) -> bool {
    line.match_indices(',').any(|(at, _)| {
        let (before, after) = (&line[..at], &line[at + 1..]);
        let is_digit = |c: char| c.is_ascii_digit();
        before.ends_with('"')
            || !(after.starts_with(' ')
                || (before.ends_with(is_digit) && after.starts_with(is_digit)))
    })
}

/// Tells `Zorn, LOC`, typed by hand, from `Velm, Ana`.
fn spaced_comma(body: &[&String], meaning: Option<Meaning>, file: &str) -> Result<char> {
    let rows: Vec<_> = body
        .iter()
        .map(|line| cells(line, ','))
        .filter(|row| row.len() > 1)
        .collect();
    if rows.is_empty() || 2 * rows.len() < body.len() {
        return Ok(ONE_COLUMN);
    }
    let second = Content::of(&rows, 1);
    if second.all(content::is_type_name)
        || (meaning.is_none() && (second.repeats() || second.all(content::is_in_capitals)))
    {
        return Ok(',');
    }
    let example = excerpt(&rows[0].join(","));
    ensure!(
        !second.repeats(),
        "{file}: `{example}` may be one name or two columns; set `format` to `list` for whole lines, or `name_column` to 1"
    );
    if meaning.is_none() {
        tracing::warn!(
            "{file}: each line, such as `{example}`, is read as one name; for names and types, add the header `name,type`"
        );
    }
    Ok(ONE_COLUMN)
}
