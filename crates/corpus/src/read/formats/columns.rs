//! CoNLL columns: a word on each line. Quotes mean nothing here, because they are also words.

use anyhow::{Context, Result, ensure};

use super::layout::{self, FirstColumn, Layout};
use crate::read::draft::{Draft, FormatReader};
use crate::read::options::Options;
use crate::read::tag_map::{self, TagMap, looks_like_tag};
use crate::read::text_file::{TextFile, check_size};
use crate::record::excerpt;
use crate::{Place, Record, tags};

pub struct Columns {
    file: TextFile,
    map: TagMap,
    /// `None` if the file has no words.
    layout: Option<Layout>,
    /// The first tag with a prefix and the first without one, each with its place.
    first_tags: [Option<String>; 2],
}

impl Columns {
    pub fn new(mut file: TextFile, options: &Options, map: TagMap) -> Result<Self> {
        let lines = file.first_lines(layout::has_sentence)?;
        let layout = Layout::infer(&lines, options, &map).map(|(line, layout)| {
            layout.with_context(|| Place {
                line: Some(line),
                ..file.place()
            })
        });
        let layout = layout.transpose()?;
        if let Some(Layout {
            tag: Some(tag),
            width,
            first: FirstColumn::Text,
            ..
        }) = layout
            && options.tag_column.is_none()
            && tag + 1 != width
        {
            let (name, column) = (&file.name, tag + 1);
            tracing::warn!(
                "reading the tags of {name} from column {column}, not the last; if that is wrong, name the tag column"
            );
        }
        Ok(Self {
            file,
            map,
            layout,
            first_tags: [None, None],
        })
    }

    /// One bare type among prefixed tags is usually a title or a header that was read as a word.
    fn notice_mixed_tags(&mut self, tag: &str) {
        let bare = !looks_like_tag(tag);
        let first = &mut self.first_tags[usize::from(bare)];
        if tag == tags::OUTSIDE || first.is_some() {
            return;
        }
        *first = Some(format!("`{tag}` at {}", self.file.place()));
        if let [Some(prefixed), Some(bare)] = &self.first_tags {
            tracing::warn!(
                "{bare} has no prefix, unlike {prefixed}; if that line is a heading, remove it"
            );
        }
    }
}

impl FormatReader for Columns {
    fn read(&mut self) -> Result<Option<Draft>> {
        let (mut words, mut tags, mut bytes) = (Vec::new(), Vec::new(), 0);
        let mut place = self.file.place();
        while let Some(line) = self.file.next_line()? {
            if layout::is_break(&line) {
                if words.is_empty() {
                    continue;
                }
                break;
            }
            let cells = layout::cells(&line, self.layout.as_ref().is_some_and(|it| it.tabs));
            let before_words = self
                .layout
                .as_ref()
                .is_none_or(|it| self.file.line < it.line);
            if before_words && layout::is_header(&cells) {
                continue;
            }
            let layout = self.layout.as_ref().with_context(|| {
                format!(
                    "{}: the file has too many lines before its first word",
                    self.file.place()
                )
            })?;
            if layout.is_comment(&line, &cells, words.is_empty())
                || (layout.first == FirstColumn::WordNumber && layout::is_extra_number(cells[0]))
            {
                continue;
            }
            if words.is_empty() {
                place = self.file.place();
            }
            bytes += line.len();
            check_size(bytes, || place.clone())?;
            ensure!(
                cells.len() == layout.width,
                "{}: `{}` has {} column(s), but line {} has {}; give every word a tag, and separate the columns by tabs if a word holds a space",
                self.file.place(),
                excerpt(&line),
                cells.len(),
                layout.line,
                layout.width
            );
            words.push(cells[layout.word].to_owned());
            let first = layout.first;
            if let Some(at) = layout.tag {
                let tag = self
                    .map
                    .name(cells[at])
                    .with_context(|| self.file.place())?;
                self.notice_mixed_tags(&tag);
                tags.push(tag);
            }
            // Where lines are numbered, blank ones between the sentences may be left out.
            if first != FirstColumn::Text {
                let next = self
                    .file
                    .peek_line()?
                    .and_then(|next| next.split_whitespace().next());
                let numbers = next
                    .and_then(|next| next.parse::<u64>().ok())
                    .zip(cells[0].parse().ok());
                if numbers.is_some_and(|(next, this)| match first {
                    FirstColumn::SentenceNumber => next != this,
                    _ => next <= this,
                }) {
                    break;
                }
            }
        }
        let spans = (!tags.is_empty()).then(|| tag_map::to_spans(&tags));
        let record = Record {
            spans,
            place,
            ..Record::from_words(&words)
        };
        Ok((!words.is_empty()).then(|| record.into()))
    }
}
