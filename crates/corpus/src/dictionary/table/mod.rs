//! Dictionaries as tables: CSV, TSV, spreadsheets, Parquet and JSON.

mod cells;
mod content;
pub(super) mod delimited;
mod grid;
mod header;
pub(super) mod headings;
mod layout;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use self::cells::Separator;
use self::content::Content;
use self::grid::{Grid, Header, Row};
use self::header::width;
use self::layout::{Columns, Layout};
use super::entries::{Details, Dictionary, Meaning, Rank};
use super::file::Settings;
use super::format::{JSON, SPREADSHEETS};
use crate::read::files;
use crate::read::text_file::TextFile;
use crate::record::excerpt;

/// The columns are judged by this many rows.
const SAMPLE_ROWS: usize = 1000;

/// The type of a list's names where none is given: its file's name without the extensions.
pub(super) fn stem(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let name = name.trim_end_matches(".gz").trim_end_matches(".bz2");
    Path::new(name)
        .file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

pub(super) fn read(
    dictionary: &mut Dictionary,
    path: &Path,
    settings: &Settings,
    meaning: Option<Meaning>,
) -> Result<()> {
    let extension = files::extension(path);
    let is_spreadsheet = SPREADSHEETS.contains(&&*extension);
    ensure!(
        is_spreadsheet || settings.sheet.is_none(),
        "{} has no sheets; remove `sheet`",
        path.display()
    );
    let grid = match &*extension {
        _ if is_spreadsheet => grid::spreadsheet(path, settings.sheet.as_deref())?,
        "parquet" => grid::parquet(path)?,
        json if JSON.contains(&json) => grid::json(path, meaning.is_some())?,
        _ => delimited::open(TextFile::open(path)?, settings, meaning)?,
    };
    read_grid(dictionary, grid, path, settings, meaning)
}

/// `meaning` overrides a type column, except for the values that `types` names.
pub(super) fn read_grid(
    dictionary: &mut Dictionary,
    Grid { header, mut rows }: Grid,
    path: &Path,
    settings: &Settings,
    meaning: Option<Meaning>,
) -> Result<()> {
    let mut sample: Vec<Row> = rows.by_ref().take(SAMPLE_ROWS).collect::<Result<_>>()?;
    let stem = stem(path);
    let of_list = meaning.unwrap_or(Meaning::Type(&stem));
    let label = match of_list {
        Meaning::Type(label) => Some(label),
        Meaning::Unknown | Meaning::Never => None,
    };
    let headings = match header {
        Header::Given(headings) => headings,
        Header::ToFind { comment } => match header::find(&sample, settings, label)? {
            Some(at) if comment.is_none() || settings.header.is_none() => {
                sample.drain(..=at).next_back().map(|(cells, _)| cells)
            }
            _ => comment,
        }
        .unwrap_or_default(),
    };
    if sample.is_empty() {
        return Ok(());
    }
    let widths = || sample.iter().map(|(cells, _)| width(cells));
    let count = match headings.len() {
        0 => widths().find(|&width| width > 1).unwrap_or(1),
        count => count,
    };
    let columns = Columns {
        headings: &headings,
        contents: (0..count)
            .map(|at| Content::of(sample.iter().map(|(cells, _)| cells), at))
            .collect(),
    };
    let fits = |(cells, place): &Row| {
        ensure!(
            width(cells) <= count,
            "{place}: this row has {} cells, but the first has {count}; put quotes around a name that holds a comma or semicolon",
            width(cells)
        );
        Ok(())
    };
    sample.iter().try_for_each(fits)?;
    let layout = Layout::choose(&columns, settings, meaning.is_none())
        .with_context(|| path.display().to_string())?;
    let unused = layout.unused(&columns);
    if label.is_some() && settings.synonym_columns.is_none() && !unused.is_empty() {
        tracing::warn!(
            "{}: the names are in {}, and {} not read; set `synonym_columns` to any that hold names too, or to none",
            path.display(),
            columns.list(layout.name.iter().chain(&layout.synonyms).copied()),
            columns.list(unused.iter().copied()) + if unused.len() == 1 { " is" } else { " are" }
        );
    }
    let separator = |&at: &usize| {
        (
            at,
            Separator::choose(
                settings.separator.as_deref(),
                columns.heading(at),
                &columns.contents[at],
            ),
        )
    };
    let reader = RowReader {
        synonyms: layout.synonyms.iter().map(separator).collect(),
        layout,
        settings,
        meaning,
        of_list,
    };
    for row in sample.iter().cloned().map(Ok).chain(rows) {
        let row = row?;
        fits(&row)?;
        reader.add(dictionary, &row.0).with_context(|| row.1)?;
    }
    Ok(())
}

struct RowReader<'a> {
    layout: Layout,
    synonyms: Vec<(usize, Separator<'a>)>,
    settings: &'a Settings,
    meaning: Option<Meaning<'a>>,
    /// Stands in where there is no type column.
    of_list: Meaning<'a>,
}

impl RowReader<'_> {
    fn add(&self, dictionary: &mut Dictionary, row: &[String]) -> Result<()> {
        let cell = |at: usize| row.get(at).map_or("", |cell| cell.trim());
        let is_set = |at| {
            ["true", "yes", "y", "1"]
                .iter()
                .any(|yes| cell(at).eq_ignore_ascii_case(yes))
        };
        if self.layout.obsolete.is_some_and(is_set) {
            return Ok(());
        }
        let id: Option<Arc<str>> = self
            .layout
            .id
            .and_then(|at| cells::id(cell(at)))
            .map(Arc::from);
        let mut names = match self.layout.name[..] {
            [at] => cells::names(cell(at)),
            _ => vec![
                self.layout
                    .name
                    .iter()
                    .map(|&at| cells::text(cell(at)))
                    .collect::<Vec<_>>()
                    .join(" "),
            ],
        };
        // Wikidata's query service gives an item's id where it has no label.
        names.retain(|name| {
            !(id.as_deref() == Some(name) && name.starts_with('Q') && content::is_id(name))
        });
        for (at, separator) in &self.synonyms {
            names.extend(separator.split(cell(*at))?);
        }
        let Some(first) = names.iter().find(|name| !name.trim().is_empty()) else {
            return Ok(());
        };
        let classes = self.layout.label.map(|at| cells::names(cell(at)));
        for meaning in self.meanings(classes.as_deref()) {
            ensure!(
                meaning != Meaning::Type(""),
                "`{}` has no type; give it one, or move it to a list of names of unknown type",
                excerpt(first)
            );
            for (at, name) in names.iter().enumerate() {
                let details = Details {
                    id: id.clone(),
                    rank: Rank {
                        prominence: 0,
                        preferred: at == 0,
                    },
                    ..Details::default()
                };
                dictionary.push(name, meaning, details)?;
            }
        }
        Ok(())
    }

    /// What a row's names mean, given the values of its type column. Nothing if it is left out.
    fn meanings<'a>(&'a self, classes: Option<&'a [String]>) -> Vec<Meaning<'a>> {
        let Some(classes) = classes else {
            return vec![self.of_list];
        };
        let is_named = |(named, _): &(&str, _)| {
            classes
                .iter()
                .any(|class| class.eq_ignore_ascii_case(named))
        };
        let chosen: Vec<Option<&str>> = self
            .settings
            .branches()
            .filter(is_named)
            .map(|(_, label)| label)
            .collect();
        if chosen.contains(&None) {
            Vec::new()
        } else if !chosen.is_empty() {
            chosen.into_iter().flatten().map(Meaning::Type).collect()
        } else if self.meaning.is_some() || !self.settings.types.is_empty() {
            self.meaning.into_iter().collect()
        } else if classes.is_empty() {
            vec![Meaning::Type("")]
        } else {
            classes.iter().map(|class| Meaning::Type(class)).collect()
        }
    }
}
