//! A dictionary as a Parquet table with a row for each entry, which stages hand to one another.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use serde::Deserialize;

use super::entries::{Details, Dictionary, Entry, Kind, Meaning, Rank};
use crate::table::Table;

#[derive(Deserialize)]
struct Row<'a> {
    name: &'a str,
    #[serde(rename = "type")]
    label: Option<&'a str>,
    never: bool,
    id: Option<&'a str>,
    preferred: bool,
    prominence: u32,
    any_case: &'a str,
}

impl Dictionary {
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        self.table(|_| true).write(path)
    }

    pub(crate) fn table(&self, keep: fn(&&Entry) -> bool) -> Table {
        let rows = || self.entries.iter().filter(keep);
        let label = |entry: &Entry| match self.meaning(entry.kind) {
            Meaning::Type(label) => Some(label),
            Meaning::Unknown | Meaning::Never => None,
        };
        let digits = |entry: &Entry| -> String {
            entry
                .any_case
                .iter()
                .map(|&free| if free { '1' } else { '0' })
                .collect()
        };
        Table::new()
            .with("name", rows().map(|entry| &*entry.name))
            .with("type", rows().map(label))
            .with("never", rows().map(|entry| entry.kind == Kind::Never))
            .with("id", rows().map(|entry| entry.id.as_deref()))
            .with("preferred", rows().map(|entry| entry.rank.preferred))
            .with("prominence", rows().map(|entry| entry.rank.prominence))
            .with("any_case", rows().map(digits))
    }

    /// Adds the entries that [`Dictionary::write`] stored.
    pub fn add_stored(&mut self, path: impl AsRef<Path>) -> Result<()> {
        Table::each_part(path, None, |table| self.add_rows(table))
    }

    pub(crate) fn add_rows(&mut self, table: &Table) -> Result<()> {
        let mut id: Option<Arc<str>> = None;
        for row in table.to_rows::<Row>()? {
            // A concept's names follow one another, and can share their id.
            if id.as_deref() != row.id {
                id = row.id.map(Arc::from);
            }
            let untyped = if row.never {
                Meaning::Never
            } else {
                Meaning::Unknown
            };
            let details = Details {
                id: id.clone(),
                rank: Rank {
                    prominence: row.prominence,
                    preferred: row.preferred,
                },
                any_case: row.any_case.bytes().map(|digit| digit == b'1').collect(),
            };
            self.push(row.name, row.label.map_or(untyped, Meaning::Type), details)?;
        }
        Ok(())
    }
}
