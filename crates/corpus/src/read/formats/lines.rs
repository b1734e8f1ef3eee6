//! Formats with a record on each line. A blank line is a record without words, so that output lines
//! pair up with input lines.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::layout::DOCUMENT_START;
use crate::Record;
use crate::read::draft::{Draft, FormatReader};
use crate::read::options::Options;
use crate::read::tag_map::{self, TagMap};
use crate::read::text_file::TextFile;

pub struct PlainText(pub TextFile);

impl FormatReader for PlainText {
    fn read(&mut self) -> Result<Option<Draft>> {
        let line = self.0.next_line()?;
        Ok(line.map(|line| Draft::from(Record::from_text(line)).at(self.0.place())))
    }
}

/// A file with the tags of one sentence on each line.
pub struct TagLines {
    pub source: TextFile,
    map: TagMap,
}

impl TagLines {
    pub fn open(path: &Path, options: &Options) -> Result<Self> {
        Ok(Self {
            source: TextFile::open(path)?,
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

pub struct Parallel {
    text: TextFile,
    tags: Option<TagLines>,
}

impl Parallel {
    pub fn new(text: TextFile, options: &Options) -> Result<Self> {
        let path = options
            .labels_file
            .as_ref()
            .filter(|_| options.reads_labels());
        Ok(Self {
            text,
            tags: path.map(|path| TagLines::open(path, options)).transpose()?,
        })
    }
}

impl FormatReader for Parallel {
    fn read(&mut self) -> Result<Option<Draft>> {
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
                record.spans = Some(tag_map::to_spans(&tags));
            }
            if words != [DOCUMENT_START] {
                return Ok(Some(record.into()));
            }
        }
    }
}
