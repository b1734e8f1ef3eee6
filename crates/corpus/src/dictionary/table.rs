//! Dictionaries in CSV or TSV.

use anyhow::{Context, Result, ensure};

use super::{Dictionary, Meaning};
use crate::read::fields::same_name;
use crate::read::rows::{self, DELIMITERS, DelimitedRows, HEADER_WITHIN, ONE_COLUMN};
use crate::read::text_file::TextFile;
use crate::record::excerpt;

/// Headings in order of preference. `entity` heads either column, depending on the other.
const NAME: &[&str] = &[
    "name",
    "names",
    "term",
    "entity name",
    "pattern",
    "phrase",
    "mention",
    "text",
    "word",
    "entry",
    "alias",
    "entity",
];
const TYPE: &[&str] = &[
    "type",
    "entity type",
    "label",
    "category",
    "class",
    "tag",
    "kind",
    "entity",
];

struct Layout {
    name: usize,
    label: Option<usize>,
    /// The cells in a row, not counting empty ones at its end.
    width: usize,
}

fn width(cells: &[String]) -> usize {
    cells
        .iter()
        .rposition(|cell| !cell.trim().is_empty())
        .map_or(0, |last| last + 1)
}

/// The layout that a row announces, if it reads as a header.
fn header(cells: &[String]) -> Option<Layout> {
    let find = |headings: &[&str], taken: Option<usize>| {
        let column = |heading: &&str| {
            (0..cells.len()).find(|&at| Some(at) != taken && same_name(&cells[at], heading))
        };
        headings.iter().find_map(column)
    };
    let name = find(NAME, None)?;
    Some(Layout {
        name,
        label: find(TYPE, Some(name)),
        width: cells.len(),
    })
}

/// The delimiter that splits the most lines. If types are expected, half of the lines will do, so
/// that the others get an error. If not, a list in which some names hold a comma has no delimiter.
fn delimiter(head: &[String], expect_types: bool) -> Option<char> {
    let splits =
        |line: &String, delimiter| rows::split(line, delimiter).filter(|cells| cells.len() > 1);
    let heads = |delimiter: &char| {
        let mut headers = head
            .iter()
            .take(HEADER_WITHIN)
            .filter_map(|line| header(&splits(line, *delimiter)?));
        headers.any(|layout| layout.label.is_some())
    };
    let count = |delimiter: &char| {
        head.iter()
            .filter_map(|line| splits(line, *delimiter))
            .count()
    };
    let needed = if expect_types {
        head.len().div_ceil(2)
    } else {
        head.len()
    };
    let commonest = DELIMITERS
        .into_iter()
        .rev()
        .max_by_key(count)
        .filter(|it| count(it) >= needed);
    DELIMITERS.into_iter().find(heads).or(commonest)
}

/// `meaning` overrides a type column, and `of_list` stands in where there is none.
pub(super) fn read(
    dictionary: &mut Dictionary,
    source: TextFile,
    head: &[String],
    meaning: Option<Meaning>,
    of_list: Meaning,
) -> Result<()> {
    let mut rows = DelimitedRows {
        source,
        delimiter: delimiter(head, meaning.is_none()).unwrap_or(ONE_COLUMN),
    };
    let first: Vec<_> = (0..HEADER_WITHIN)
        .map_while(|_| rows.read().transpose())
        .collect::<Result<_>>()?;
    let Some((top, _)) = first.first() else {
        return Ok(());
    };

    // `Word,PRODUCT` is an entry, so one known heading is enough only where no types are expected.
    let full = first.iter().enumerate().find_map(|(at, (cells, _))| {
        Some((at + 1, header(cells).filter(|it| it.label.is_some())?))
    });
    let names_only = || {
        Some((
            1,
            header(top).filter(|_| width(top) == 1 || meaning.is_some())?,
        ))
    };
    let (skip, layout) = full.or_else(names_only).unwrap_or_else(|| {
        let width = first
            .iter()
            .map(|(cells, _)| width(cells))
            .find(|&width| width > 1)
            .unwrap_or(1);
        (
            0,
            Layout {
                name: 0,
                label: (width > 1).then_some(1),
                width,
            },
        )
    });
    if skip == 0 && meaning.is_none() && layout.label.is_some() {
        ensure!(
            !top.iter().any(|cell| ["type", "entity type", "category"]
                .iter()
                .any(|it| same_name(cell, it)))
                || first[1..]
                    .iter()
                    .any(|(cells, _)| cells.get(1) == top.get(1)),
            "{}: this looks like a header, but no column is headed `name`; head the columns `name` and `type`",
            first[0].1
        );
    }

    for row in first
        .into_iter()
        .skip(skip)
        .map(Ok)
        .chain(std::iter::from_fn(|| rows.read().transpose()))
    {
        let (cells, place) = row?;
        let cell = |at: usize| cells.get(at).map_or("", |cell| cell.trim());
        ensure!(
            width(&cells) <= layout.width,
            "{place}: this row has {} cells, but the first has {}; put quotes around a name that holds a comma or semicolon",
            width(&cells),
            layout.width
        );
        let name = cell(layout.name);
        let meaning = meaning
            .or(layout.label.map(|at| Meaning::Type(cell(at))))
            .unwrap_or(of_list);
        ensure!(
            name.is_empty() || meaning != Meaning::Type(""),
            "{place}: `{}` has no type; give it one, or move it to a list of names of unknown type",
            excerpt(name)
        );
        dictionary.add(name, meaning).with_context(|| place)?;
    }
    Ok(())
}
