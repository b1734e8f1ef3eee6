//! What a column's cells show that it holds.

use std::collections::HashSet;

use crate::types;

const TYPE_NAMES: &str = "per person people loc location place gpe org organization organisation company misc product \
    event fac facility norp date city country disease chemical drug gene protein species symptom";

/// Whether it is one of the names that entity types usually have.
pub fn is_type_name(cell: &str) -> bool {
    let key = types::key(cell);
    TYPE_NAMES.split(' ').any(|name| name == key)
}

/// Whether it is written as a tag is: `WORK_OF_ART`.
pub fn is_in_capitals(cell: &str) -> bool {
    cell.len() > 2
        && cell.starts_with(|c: char| c.is_ascii_uppercase())
        && cell
            .chars()
            .all(|c| c.is_ascii_uppercase() || matches!(c, '_' | '-'))
}

pub fn is_number(cell: &str) -> bool {
    cell.contains(|c: char| c.is_ascii_digit())
        && cell
            .chars()
            .all(|c| c.is_ascii_digit() || ".,-+% ".contains(c))
}

/// `Q42`, `D001249`, `DOID:4` or a URL, but not `BRCA1`.
pub fn is_id(cell: &str) -> bool {
    let digits = cell.chars().filter(char::is_ascii_digit).count();
    let is_code = cell.contains(':') || digits >= 4 || (digits > 0 && digits + 1 == cell.len());
    !cell.contains(' ') && !is_number(cell) && (cell.contains("://") || (digits > 0 && is_code))
}

/// A numbered type, such as `T1` or `T047`. Wikidata's `Q42` is an id.
pub fn is_type_code(cell: &str) -> bool {
    is_id(cell) && cell.len() <= 4 && !cell.starts_with('Q')
}

/// The cells of a column that are not empty, in the first rows.
pub struct Content<'a>(Vec<&'a str>);

impl<'a> Content<'a> {
    pub fn of(rows: impl IntoIterator<Item = &'a Vec<String>>, column: usize) -> Self {
        let cells = rows.into_iter().filter_map(|row| row.get(column));
        Self(
            cells
                .map(|cell| cell.trim())
                .filter(|cell| !cell.is_empty())
                .collect(),
        )
    }

    pub fn cells(&self) -> &[&'a str] {
        &self.0
    }

    pub fn all(&self, test: fn(&str) -> bool) -> bool {
        !self.0.is_empty() && self.0.iter().all(|cell| test(cell))
    }

    pub fn distinct(&self) -> usize {
        self.0.iter().collect::<HashSet<_>>().len()
    }

    /// Whether it has few values, each in several rows.
    pub fn repeats(&self) -> bool {
        self.0.len() >= 4 && 2 * self.distinct() <= self.0.len()
    }

    /// Whether it could hold names.
    pub fn is_text(&self) -> bool {
        let is_flag = |cell: &str| {
            ["true", "false", "[]"]
                .iter()
                .any(|flag| cell.eq_ignore_ascii_case(flag))
        };
        !self.0.is_empty() && !self.all(is_number) && !self.all(is_id) && !self.all(is_flag)
    }
}
