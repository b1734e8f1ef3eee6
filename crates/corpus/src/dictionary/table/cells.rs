//! The names or ids in one cell.

use anyhow::{Result, ensure};
use serde_json::Value;

use super::content::Content;
use super::{grid, headings};
use crate::read::python;
use crate::record::excerpt;

const WIKIDATA: &str = "http://www.wikidata.org/entity/";
/// What R, pandas, SQL and NCBI write for a missing value. Among names these are ordinary strings.
const MISSING: [&str; 9] = [
    "-", "NA", "N/A", "NaN", "nan", "null", "NULL", "None", "\\N",
];

/// A cell without the notation of SPARQL's TSV, and without the apostrophe that guards a formula.
pub fn text(cell: &str) -> &str {
    let cell = cell.trim();
    let literal = || {
        cell.strip_prefix('"')?
            .rsplit_once("\"@")
            .map(|(text, _)| text)
    };
    let iri = || {
        cell.strip_prefix('<')?
            .strip_suffix('>')
            .filter(|iri| iri.contains("://"))
    };
    let guarded = || {
        cell.strip_prefix('\'')
            .filter(|rest| rest.starts_with(['=', '+', '-', '@']))
    };
    let text = literal().or_else(iri).or_else(guarded).unwrap_or(cell);
    text.strip_prefix(WIKIDATA).unwrap_or(text)
}

pub fn id(cell: &str) -> Option<&str> {
    Some(text(cell)).filter(|id| !id.is_empty() && !MISSING.contains(id))
}

/// The items of a cell that holds a JSON or Python list. A name such as `[3H]ormol` is no list.
fn list(cell: &str) -> Option<Vec<String>> {
    if !cell.starts_with('[') || !cell.ends_with(']') {
        return None;
    }
    let json = |text: &str| serde_json::from_str::<Vec<Value>>(text).ok();
    let items = json(cell).or_else(|| json(&python::to_json(cell)?))?;
    Some(items.iter().map(grid::cell).collect())
}

/// A list's items, or else the one name.
pub fn names(cell: &str) -> Vec<String> {
    list(cell.trim()).unwrap_or_else(|| vec![text(cell).to_owned()])
}

/// How the synonyms in one column's cells are separated.
pub enum Separator<'a> {
    Given(&'a str),
    /// Bars, or else semicolons and line breaks.
    Usual,
    /// As `Usual`, but the column has shown none of them, so a comma may be meant as one.
    Unseen,
}

impl<'a> Separator<'a> {
    pub fn choose(setting: Option<&'a str>, heading: &str, content: &Content) -> Self {
        let is_seen = content
            .cells()
            .iter()
            .any(|cell| cell.contains(['|', ';', '\n']));
        match setting.or_else(|| headings::known_separator(heading)) {
            Some(separator) => Self::Given(separator),
            None if is_seen || !headings::is_plural(heading) => Self::Usual,
            None => Self::Unseen,
        }
    }

    pub fn split(&self, cell: &str) -> Result<Vec<String>> {
        if let Some(items) = list(cell.trim()) {
            return Ok(items);
        }
        let cell = text(cell);
        let parts: Vec<&str> = match self {
            Self::Given("") => vec![cell],
            Self::Given(separator) => cell.split(separator).collect(),
            _ if cell.contains('|') => cell.split('|').collect(),
            _ => cell.split([';', '\n']).collect(),
        };
        ensure!(
            !matches!((self, &parts[..]), (Self::Unseen, [whole]) if whole.contains(',')),
            "`{}` may be one synonym or several; set `separator` to `,` to split at commas, or to `|` to keep them",
            excerpt(cell)
        );
        Ok(parts
            .into_iter()
            .filter(|part| !MISSING.contains(&part.trim()))
            .map(str::to_owned)
            .collect())
    }
}
