//! Finding the header among a table's first rows.

use anyhow::{Result, ensure};

use super::content::{self, Content};
use super::grid::Row;
use super::headings;
use crate::dictionary::file::{Column, Settings};
use crate::read::fields::same_name;
use crate::read::rows::HEADER_WITHIN;

/// The cells of a row, not counting empty ones at its end.
pub fn width(cells: &[String]) -> usize {
    cells
        .iter()
        .rposition(|cell| !cell.trim().is_empty())
        .map_or(0, |last| last + 1)
}

/// The index of the header. Rows above it are titles. `label` is the type that the names will get.
pub fn find(rows: &[Row], settings: &Settings, label: Option<&str>) -> Result<Option<usize>> {
    if rows.is_empty() || settings.header == Some(false) {
        return Ok(None);
    }
    let first = || rows.iter().take(HEADER_WITHIN).map(|(cells, _)| cells);
    let named = [
        &settings.name_column,
        &settings.type_column,
        &settings.id_column,
    ];
    let named = named
        .into_iter()
        .flatten()
        .chain(settings.synonym_columns.iter().flatten());
    let named: Vec<&str> = named
        .filter_map(|column| match column {
            Column::Heading(heading) if !heading.is_empty() && !content::is_number(heading) => {
                heading.split('+').next()
            }
            _ => None,
        })
        .collect();
    let has_named =
        |cells: &Vec<String>| cells.iter().any(|cell| headings::is_one_of(cell, &named));
    let has_two_known =
        |cells: &Vec<String>| cells.iter().filter(|cell| headings::is_known(cell)).count() > 1;
    let top = first().position(|cells| width(cells) > 1);
    if let Some(at) = first()
        .position(has_named)
        .or_else(|| first().position(has_two_known))
    {
        return Ok(Some(at));
    }
    if settings.header == Some(true) {
        return Ok(Some(top.unwrap_or(0)));
    }
    match top {
        Some(top) => Ok(stands_out(&rows[top].0, &rows[top + 1..]).then_some(top)),
        None => above_one_column(rows, label),
    }
}

/// Whether a row with at most one known heading is still no entry. `Word,PRODUCT` is an entry.
fn stands_out(top: &[String], below: &[Row]) -> bool {
    let columns = || {
        (0..).zip(top).map(|(at, cell)| {
            (
                cell.trim(),
                Content::of(below.iter().map(|(cells, _)| cells), at),
            )
        })
    };
    let forms: [fn(&str) -> bool; 3] =
        [content::is_number, content::is_id, content::is_in_capitals];
    let belongs = |(cell, content): (&str, Content)| {
        let is_type = |cell: &str| content::is_type_name(cell) || content::is_in_capitals(cell);
        content.cells().contains(&cell)
            || forms.iter().any(|&form| form(cell) && content.all(form))
            || (is_type(cell) && content.cells().iter().all(|cell| is_type(cell)))
    };
    let differs = |(cell, content): (&str, Content)| {
        let counts = content.cells().len() > 1;
        (counts && forms[..2].iter().any(|&form| content.all(form)) && !cell.is_empty())
            || (content.repeats() && content.all(content::is_in_capitals) && !cell.is_empty())
    };
    let is_from_pandas = top[0].is_empty()
        && below
            .first()
            .is_some_and(|(cells, _)| content::is_number(&cells[0]));
    is_from_pandas
        || (!columns().any(belongs)
            && (top.iter().any(|cell| headings::is_known(cell)) || columns().any(differs)))
}

fn above_one_column(rows: &[Row], label: Option<&str>) -> Result<Option<usize>> {
    let cell = |at: usize| rows[at].0.first().map_or("", |cell| cell.trim());
    if let Some(at) = (0..rows.len().min(HEADER_WITHIN))
        .find(|&at| same_name(cell(at), "name"))
        .filter(|&at| at < 3)
    {
        return Ok(Some(at));
    }
    let Some(label) = label else {
        return Ok(headings::is_one_of(cell(0), headings::NAME).then_some(0));
    };
    let top = cell(0);
    if headings::is_known(top) || content::is_type_name(top) || same_name(top, label) || top == "0"
    {
        return Ok(Some(0));
    }
    let are_capitalised =
        rows.len() > 2 && (1..rows.len()).all(|at| cell(at).starts_with(char::is_uppercase));
    ensure!(
        !are_capitalised || !top.chars().all(|c| c.is_lowercase() || c == '_'),
        "{}: `{top}` may be a heading or a name; set `header` to true or false",
        rows[0].1
    );
    Ok(None)
}
