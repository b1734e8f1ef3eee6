//! Dictionaries with a name on each line.

use std::path::Path;

use anyhow::{Context, Result};

use super::entries::{Dictionary, Meaning};
use super::file::Settings;
use super::table::{self, delimited, headings};
use crate::read::text_file::TextFile;

pub(super) fn read(
    dictionary: &mut Dictionary,
    path: &Path,
    settings: &Settings,
    meaning: Option<Meaning>,
) -> Result<()> {
    let mut source = TextFile::open(path)?;
    let head = source.head()?;
    if settings.format.is_none() && delimited::is_plainly_a_table(&head) {
        return table::read_grid(
            dictionary,
            delimited::open(source, settings, meaning)?,
            path,
            settings,
            meaning,
        );
    }
    let stem = table::stem(path);
    let meaning = meaning.unwrap_or(Meaning::Type(&stem));
    let is_quoted = head.iter().all(|line| unquoted(line).is_some());
    let is_heading =
        |first: &String| head.len() > 1 && headings::heads_a_list(unquoted(first).unwrap_or(first));
    let mut has_header = settings.header.unwrap_or_else(|| {
        matches!(meaning, Meaning::Type(_)) && head.first().is_some_and(is_heading)
    });
    while let Some(line) = source.next_line()? {
        if line.trim().is_empty() || std::mem::take(&mut has_header) {
            continue;
        }
        let name = unquoted(&line).filter(|_| is_quoted).unwrap_or(&line);
        dictionary
            .add(name, meaning)
            .with_context(|| source.place())?;
    }
    Ok(())
}

/// What is between the quotes of a line, as R writes it or as it is copied from a program's list.
fn unquoted(line: &str) -> Option<&str> {
    let line = line.trim().trim_end_matches(',');
    ['"', '\'']
        .iter()
        .find_map(|&quote| line.strip_prefix(quote)?.strip_suffix(quote))
}
