//! CoNLL columns. Quotes and `#` mean nothing here, because both are also words.

use anyhow::{Context, Result, bail, ensure};

use super::source::{Source, check_size};
use super::tag_map::{TagMap, as_id};
use super::{Labels, Options, Reader};
use crate::record::excerpt;
use crate::{Record, tags};

pub(super) const DOCUMENT_START: &str = "-DOCSTART-";

/// Whether these lines are beyond doubt words with their tags: nearly all have the same number of
/// cells, and one column holds tags. A single sentence that mentions `L-dopa` does not pass.
pub(super) fn plainly(head: &[String]) -> bool {
    let lines = head.iter().map(|line| cells(line, false));
    let lines: Vec<_> = lines
        .filter(|cells| !is_header(cells) && cells[0] != DOCUMENT_START)
        .collect();
    let mut widths: Vec<usize> = lines.iter().map(Vec::len).collect();
    widths.sort_unstable();
    let Some(&width) = widths.get(widths.len() / 2) else {
        return false;
    };
    let regular = || lines.iter().filter(|cells| cells.len() == width);
    let holds_tags = |column: usize| {
        let tags = regular()
            .filter(|cells| looks_like_tag(cells[column]))
            .count();
        // Bare types look like any word, but even among them many tags are `O`.
        if width == 2 {
            3 * tags >= lines.len()
        } else {
            tags > 1 && 2 * tags > lines.len()
        }
    };
    3 * regular().count() >= 2 * lines.len() && (1..width).any(holds_tags)
}

pub(super) fn looks_like_tag(cell: &str) -> bool {
    matches!(
        cell.as_bytes(),
        b"O" | [b'B' | b'I' | b'E' | b'S' | b'L' | b'U', b'-', _, ..]
    )
}

fn is_header(cells: &[&str]) -> bool {
    let among =
        |cell: &str, names: &[&str]| names.iter().any(|name| cell.eq_ignore_ascii_case(name));
    matches!(cells, [word, .., tag] if among(word, &["word", "words", "token", "tokens"])
        && among(tag, &["tag", "tags", "label", "labels", "ner", "ner_tag", "ner_tags"]))
}

/// Splits at tabs if there are any, so that a word may hold spaces or be empty. In a file of tabs, a
/// line without one is split only if it ends in a tag: `12 000` is a word that lacks its tag.
fn cells(line: &str, file_has_tabs: bool) -> Vec<&str> {
    let line = line.trim_end_matches([' ', '\t']);
    if line.contains('\t') {
        let cells = line
            .split('\t')
            .map(|cell| cell.trim_matches(' '))
            .enumerate();
        return cells
            .filter(|(index, cell)| *index == 0 || !cell.is_empty())
            .map(|(_, cell)| cell)
            .collect();
    }
    let cells: Vec<&str> = line.split(' ').filter(|cell| !cell.is_empty()).collect();
    if file_has_tabs && cells.last().is_some_and(|last| !looks_like_tag(last)) {
        vec![line]
    } else {
        cells
    }
}

/// What the first line of words sets for the rest of the file.
struct Layout {
    line: usize,
    width: usize,
    tabs: bool,
    /// The index of the cell with the tag, if tags are read.
    tag: Option<usize>,
}

pub(super) struct Columns {
    source: Source,
    options: Options,
    map: TagMap,
    layout: Option<Layout>,
    /// The first tag with a prefix and the first without one, each with its place.
    first_tags: [Option<String>; 2],
}

impl Columns {
    pub fn new(source: Source, options: &Options, map: TagMap) -> Self {
        Self {
            source,
            options: options.clone(),
            map,
            layout: None,
            first_tags: [None, None],
        }
    }

    fn tag_index(&self, cells: &[&str]) -> Result<Option<usize>> {
        let width = cells.len();
        match (self.options.labels, self.options.tag_column, cells) {
            (Labels::Ignored, ..) | (Labels::Optional, None, [_]) => Ok(None),
            (_, _, [word]) => bail!(
                "`{}` has no tag; put one after it, such as O",
                excerpt(word)
            ),
            (_, Some(column), _) => {
                ensure!(
                    (2..=width).contains(&column),
                    "the tag column is {column}, but must be from 2 to {width} here"
                );
                Ok(Some(column - 1))
            }
            (_, None, [_, .., tag, last])
                if self.map.is_empty() && as_id(last).is_some() && looks_like_tag(tag) =>
            {
                let (name, column) = (&self.source.name, width - 1);
                tracing::warn!(
                    "the last column of {name} holds numbers, so its tags are read from column {column}"
                );
                Ok(Some(width - 2))
            }
            (_, None, [_, middle @ .., last])
                if !looks_like_tag(last) && middle.iter().any(|it| looks_like_tag(it)) =>
            {
                let place = self.source.place();
                tracing::warn!(
                    "{place}: taking the last column, `{last}`, as the tag; if it is not, name the tag column"
                );
                Ok(Some(width - 1))
            }
            _ => Ok(Some(width - 1)),
        }
    }

    /// One bare type among prefixed tags is usually a title or a header that was read as a word.
    fn notice_mixed_tags(&mut self, tag: &str) {
        let bare = !looks_like_tag(tag);
        let first = &mut self.first_tags[usize::from(bare)];
        if tag == tags::OUTSIDE || first.is_some() {
            return;
        }
        *first = Some(format!("`{tag}` at {}", self.source.place()));
        if let [Some(prefixed), Some(bare)] = &self.first_tags {
            tracing::warn!(
                "{bare} has no prefix, unlike {prefixed}; if that line is a heading, remove it"
            );
        }
    }

    /// The word on a line, and its tag if tags are read.
    fn entry(&mut self, line: &str, cells: &[&str]) -> Result<(String, Option<String>)> {
        let layout = match &self.layout {
            Some(layout) => layout,
            None => self.layout.insert(Layout {
                line: self.source.line,
                width: cells.len(),
                tabs: line.trim_end().contains('\t'),
                tag: self.tag_index(cells)?,
            }),
        };
        ensure!(
            cells.len() == layout.width,
            "`{}` has {} column(s), but line {} has {}; give every word a tag, and separate the columns by tabs if a word holds a space",
            excerpt(line),
            cells.len(),
            layout.line,
            layout.width
        );
        Ok((
            cells[0].to_owned(),
            layout
                .tag
                .map(|index| self.map.name(cells[index]))
                .transpose()?,
        ))
    }
}

impl Reader for Columns {
    fn read(&mut self) -> Result<Option<Record>> {
        let (mut words, mut tags, mut bytes) = (Vec::new(), Vec::new(), 0);
        let mut place = self.source.place();
        while let Some(line) = self.source.next_line()? {
            let cells = cells(
                &line,
                self.layout.as_ref().is_some_and(|layout| layout.tabs),
            );
            if line.trim().is_empty()
                || line.split_ascii_whitespace().next() == Some(DOCUMENT_START)
            {
                if words.is_empty() {
                    continue;
                }
                break;
            }
            if self.layout.is_none() && is_header(&cells) {
                continue;
            }
            if words.is_empty() {
                place = self.source.place();
            }
            bytes += line.len();
            check_size(bytes, || place.clone())?;
            let (word, tag) = self
                .entry(&line, &cells)
                .with_context(|| self.source.place())?;
            if let Some(tag) = &tag {
                self.notice_mixed_tags(tag);
            }
            words.push(word);
            tags.extend(tag);
        }
        let spans = (!tags.is_empty()).then(|| tags::to_spans(&tags));
        Ok((!words.is_empty()).then(|| Record {
            spans,
            place,
            ..Record::from_words(&words)
        }))
    }
}
