//! Which column of a CoNLL file holds what, as its first lines show.

use anyhow::{Result, bail, ensure};

use crate::read::fields::{TAG, WORD, is_among};
use crate::read::options::{Labels, Options};
use crate::read::tag_map::{TagMap, as_id, looks_like_tag};
use crate::record::excerpt;
use crate::tags::OUTSIDE;

pub const DOCUMENT_START: &str = "-DOCSTART-";

/// What the first column holds.
#[derive(Clone, Copy, PartialEq)]
pub enum FirstColumn {
    Text,
    WordNumber,
    SentenceNumber,
}

pub struct Layout {
    /// The number of the first line of words, which sets the width.
    pub line: usize,
    pub width: usize,
    pub tabs: bool,
    pub first: FirstColumn,
    pub word: usize,
    /// The index of the cell with the tag, if tags are read.
    pub tag: Option<usize>,
    /// A column of tags with prefixes, whether or not it is read.
    prefixed: Option<usize>,
}

/// Splits at tabs if there are any, so that a word may hold spaces or be empty. In a file of tabs, a
/// line without one is split only if it ends in a tag: `12 000` is a word that lacks its tag.
pub fn cells(line: &str, file_has_tabs: bool) -> Vec<&str> {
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

/// Whether a line ends a sentence.
pub fn is_break(line: &str) -> bool {
    line.trim().is_empty() || line.split_ascii_whitespace().next() == Some(DOCUMENT_START)
}

pub fn has_sentence(lines: &[String]) -> bool {
    let ends =
        |pair: &[String]| !is_break(&pair[0]) && !pair[0].starts_with('#') && is_break(&pair[1]);
    lines.windows(2).any(ends)
}

/// The columns that a header names for the word and the tag.
fn header(cells: &[&str]) -> Option<(usize, usize)> {
    let find = |names: &[&str]| {
        let column = |name: &&str| cells.iter().position(|cell| is_among(cell, &[name]));
        names.iter().find_map(column)
    };
    find(WORD)
        .zip(find(TAG))
        .filter(|_| !cells.iter().any(|cell| looks_like_tag(cell)))
}

pub fn is_header(cells: &[&str]) -> bool {
    header(cells).is_some()
}

/// A comment such as `# sent_id = 1`.
pub fn is_setting(line: &str) -> bool {
    let mut words = line.split(' ');
    words.next() == Some("#") && words.take(2).any(|word| word == "=")
}

/// The lines that surely hold words, with their numbers. One that starts with `#` may be a comment.
fn rows(lines: &[String]) -> Vec<(usize, Vec<&str>)> {
    let all = (1..).zip(lines).filter(|(_, line)| !is_break(line));
    let only_hashes = all.clone().all(|(_, line)| line.starts_with('#'));
    all.filter(|(_, line)| only_hashes || !line.starts_with('#'))
        .map(|(number, line)| (number, cells(line, false)))
        .collect()
}

/// Whether these lines are beyond doubt words with their tags: nearly all have the same number of
/// cells, and one column holds tags. A single sentence that mentions `L-dopa` does not pass.
pub fn is_plain(head: &[String]) -> bool {
    let mut lines: Vec<_> = rows(head).into_iter().map(|(_, cells)| cells).collect();
    lines.retain(|cells| !is_header(cells));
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

/// The cells of the first lines of words.
struct Sample<'a>(Vec<Vec<&'a str>>);

impl Sample<'_> {
    fn column(&self, at: usize) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .filter_map(move |cells| cells.get(at).copied())
    }

    fn holds_numbers(&self, at: usize) -> bool {
        self.column(at).all(|cell| as_id(cell).is_some())
    }

    /// Tags of phrases, such as `B-NP`, do not count.
    fn holds_tags(&self, at: usize) -> bool {
        let tags = self.column(at).filter(|cell| looks_like_tag(cell)).count();
        2 * tags >= self.0.len() && !self.column(at).any(|cell| matches!(cell, "B-NP" | "I-NP"))
    }

    /// A title of two words would pass for a word with a bare type.
    fn refuse_title(&self, tag_column: usize, map: &TagMap) -> Result<()> {
        let tags: Vec<String> = self
            .column(tag_column)
            .filter_map(|cell| map.name(cell).ok())
            .collect();
        ensure!(
            tags.len() < self.0.len()
                || looks_like_tag(&tags[0])
                || !tags[1..].iter().all(|tag| looks_like_tag(tag))
                || tags[1..].iter().all(|tag| tag == OUTSIDE),
            "`{}` has no tag like those below it; if it is a title, remove it",
            excerpt(&self.0[0].join(" "))
        );
        Ok(())
    }

    fn first_column(&self) -> FirstColumn {
        // CoNLL-U numbers a contraction `3-4`, and a word that is only understood `3.1`.
        let numbers = self.column(0).filter(|cell| !is_extra_number(cell));
        let numbers: Option<Vec<u64>> = numbers.map(|cell| cell.parse().ok()).collect();
        let Some(numbers) = numbers.filter(|numbers| numbers.len() > 1) else {
            return FirstColumn::Text;
        };
        let all_steps =
            |fits: fn(u64, u64) -> bool| numbers.windows(2).all(|it| fits(it[0], it[1]));
        let (width, repeats) = (self.0[0].len(), !all_steps(|a, b| a != b));
        if width < 2 || self.holds_tags(1) || (width == 2 && self.holds_numbers(1)) {
            FirstColumn::Text
        } else if repeats && all_steps(|a, b| a <= b) {
            FirstColumn::SentenceNumber
        } else if all_steps(|a, b| b <= 1 || b - 1 == a) {
            FirstColumn::WordNumber
        } else {
            FirstColumn::Text
        }
    }
}

pub fn is_extra_number(cell: &str) -> bool {
    let parts = cell.split_once(['-', '.']);
    parts.is_some_and(|(a, b)| a.parse::<u32>().is_ok() && b.parse::<u32>().is_ok())
}

impl Layout {
    /// `None` if the lines hold no word. An error comes with the number of its line.
    pub fn infer(
        lines: &[String],
        options: &Options,
        map: &TagMap,
    ) -> Option<(usize, Result<Self>)> {
        let mut rows = rows(lines);
        let named = header(&rows.first()?.1);
        rows.drain(..usize::from(named.is_some()));
        let line = rows.first()?.0;
        let sample = Sample(rows.into_iter().map(|(_, cells)| cells).collect());
        let (width, first) = (sample.0[0].len(), sample.first_column());
        let mut layout = Self {
            line,
            width,
            tabs: lines[line - 1].trim_end().contains('\t'),
            first,
            word: named.map_or(usize::from(first != FirstColumn::Text), |(word, _)| word),
            tag: None,
            prefixed: (1..width).rfind(|&at| sample.column(at).all(looks_like_tag)),
        };
        let tag = named.map(|(_, tag)| tag);
        let chosen = layout.choose_columns(&sample, tag, options, map);
        Some((line, chosen.map(|()| layout)))
    }

    fn choose_columns(
        &mut self,
        sample: &Sample,
        headed_tag: Option<usize>,
        options: &Options,
        map: &TagMap,
    ) -> Result<()> {
        let width = self.width;
        // Two columns leave no choice, so numbers given for two files are meant for the other.
        let [word, tag] = [options.word_column, options.tag_column]
            .map(|column| column.filter(|_| !(options.shared && width == 2)));
        if let Some(column) = word {
            ensure!(
                (1..=width).contains(&column),
                "the word column is {column}, but must be from 1 to {width} here"
            );
            self.word = column - 1;
        }
        self.word = self.word.min(width - 1);
        if self.word == 0 {
            self.first = FirstColumn::Text;
        }
        let others = (0..width).filter(|&at| at != self.word);
        let mut others: Vec<usize> = others
            .skip(usize::from(self.first != FirstColumn::Text))
            .collect();
        if self.first != FirstColumn::WordNumber {
            // Files that number their words give the outer entities first, and others the tag last.
            others.reverse();
        }
        let is_read =
            |at: usize| sample.holds_tags(at) || (!map.is_empty() && sample.holds_numbers(at));
        self.tag = match (options.labels, tag, others.as_slice()) {
            (Labels::Ignored, ..) | (Labels::Optional, None, []) => None,
            (_, _, []) => bail!(
                "`{}` has no tag; put one after it, such as O",
                excerpt(sample.0[0][self.word])
            ),
            (_, Some(column), _) => {
                let least = if self.word == 0 { 2 } else { 1 };
                ensure!(
                    (least..=width).contains(&column) && column != self.word + 1,
                    "the tag column is {column}, but must be from {least} to {width} here, and not that of the words"
                );
                Some(column - 1)
            }
            (_, None, others) => headed_tag
                .filter(|&at| at < width)
                .or(others.iter().copied().find(|&at| is_read(at)))
                .or(others.iter().copied().max()),
        };
        self.tag.map_or(Ok(()), |at| sample.refuse_title(at, map))
    }

    /// `#` is also a word, so a comment stands before its sentence and does not fit the columns.
    pub fn is_comment(&self, line: &str, cells: &[&str], starts_sentence: bool) -> bool {
        let fits = match (cells, self.prefixed) {
            ([word], _) => !word.contains(' '),
            (_, Some(at)) if cells.len() == self.width => looks_like_tag(cells[at]),
            _ => cells.len() == self.width || cells.last().is_some_and(|it| looks_like_tag(it)),
        };
        line.starts_with('#')
            && (self.first != FirstColumn::Text || (starts_sentence && (!fits || is_setting(line))))
    }
}
