//! Formats with a record on each line. A blank line is a record without words, so that output lines
//! pair up with input lines.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::columns::DOCUMENT_START;
use super::source::Source;
use super::tag_map::TagMap;
use super::{Labels, Options, Reader};
use crate::{Record, tags};

pub(super) struct PlainText(pub Source);

impl Reader for PlainText {
    fn read(&mut self) -> Result<Option<Record>> {
        Ok(self.0.next_line()?.map(|line| Record {
            place: self.0.place(),
            ..Record::from_text(line)
        }))
    }
}

/// A file with the tags of one sentence on each line.
pub(super) struct TagLines {
    pub source: Source,
    map: TagMap,
}

impl TagLines {
    pub fn open(path: &Path, options: &Options) -> Result<Self> {
        Ok(Self {
            source: Source::open(path)?,
            map: TagMap::for_file(path, options)?,
        })
    }

    pub fn read(&mut self) -> Result<Option<Vec<String>>> {
        let Some(line) = self.source.next_line()? else {
            return Ok(None);
        };
        let tags: Result<_> = line
            .split_whitespace()
            .map(|tag| self.map.name(tag))
            .collect();
        tags.map(Some).with_context(|| self.source.place())
    }
}

pub(super) struct Parallel {
    text: Source,
    tags: Option<TagLines>,
}

impl Parallel {
    pub fn new(text: Source, options: &Options) -> Result<Self> {
        let path = options
            .labels_file
            .as_ref()
            .filter(|_| options.labels != Labels::Ignored);
        Ok(Self {
            text,
            tags: path.map(|path| TagLines::open(path, options)).transpose()?,
        })
    }
}

impl Reader for Parallel {
    fn read(&mut self) -> Result<Option<Record>> {
        loop {
            let Some(line) = self.text.next_line()? else {
                while let Some(lines) = &mut self.tags
                    && let Some(tags) = lines.read()?
                {
                    let (place, text) = (lines.source.place(), &self.text.name);
                    ensure!(
                        tags.is_empty(),
                        "{place}: these tags have no words, because {text} has fewer lines"
                    );
                }
                return Ok(None);
            };
            let words: Vec<&str> = line.split_ascii_whitespace().collect();
            let mut record = Record {
                place: self.text.place(),
                ..Record::from_words(&words)
            };
            if let Some(lines) = &mut self.tags {
                let tags = match lines.read()? {
                    Some(tags) => tags,
                    None if words.is_empty() => continue,
                    None => bail!(
                        "{}: these words have no tags, because {} has fewer lines",
                        record.place,
                        lines.source.name
                    ),
                };
                ensure!(
                    tags.len() == words.len(),
                    "{}: {} tags for the {} words of {}; give each word one tag",
                    lines.source.place(),
                    tags.len(),
                    words.len(),
                    record.place
                );
                record.spans = Some(tags::to_spans(&tags));
            }
            if words != [DOCUMENT_START] {
                return Ok(Some(record));
            }
        }
    }
}
