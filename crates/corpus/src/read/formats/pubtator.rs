//! PubTator: `ID|t|Title`, `ID|a|Abstract`, then a line for each mention with the ID, start, end,
//! text and type between tabs. Offsets count through the title, one space and the abstract.

use anyhow::{Context, Result, ensure};
use serde_json::value::to_raw_value;

use crate::read::draft::{Draft, FormatReader, GivenSpan};
use crate::read::options::Options;
use crate::read::text_file::{TextFile, check_size};
use crate::record::excerpt;
use crate::{CharRange, Record};

pub fn is_title(line: &str) -> bool {
    passage(line, "|t|").is_some()
}

/// The document's id and the text, if the line has this `mark` between them.
fn passage<'a>(line: &'a str, mark: &str) -> Option<(&'a str, &'a str)> {
    line.split_once(mark)
        .filter(|(id, _)| !id.is_empty() && !id.contains(char::is_whitespace))
}

pub struct Pubtator {
    file: TextFile,
    reads_labels: bool,
}

impl Pubtator {
    pub fn new(file: TextFile, options: &Options) -> Self {
        Self {
            file,
            reads_labels: options.reads_labels(),
        }
    }
}

impl FormatReader for Pubtator {
    fn read(&mut self) -> Result<Option<Draft>> {
        let first = loop {
            match self.file.next_line()? {
                None => return Ok(None),
                Some(line) if line.trim().is_empty() => {}
                Some(line) => break line,
            }
        };
        let place = self.file.place();
        let (id, title) = passage(&first, "|t|").with_context(|| {
            format!(
                "{place}: expected a title such as `123|t|Title`, but found `{}`",
                excerpt(&first)
            )
        })?;
        let (mut text, mut spans) = (title.to_owned(), Vec::new());
        while self.file.peek_line()?.is_some_and(|line| !is_title(line)) {
            let line = self.file.next_line()?.unwrap_or_default();
            if let Some((_, abstract_)) = passage(&line, "|a|") {
                text = [&text, abstract_].join(" ");
                check_size(text.len(), || place.clone())?;
            } else if self.reads_labels && !line.trim().is_empty() {
                spans.extend(mention(&line, id).with_context(|| self.file.place())?);
            }
        }
        let mut record = Record::from_text(text);
        record.set_field("id", to_raw_value(id)?);
        Ok(Some(Draft::with_offsets(record, spans).at(place)))
    }
}

/// `None` for a relation, whose second cell is its name.
fn mention(line: &str, id: &str) -> Result<Option<GivenSpan>> {
    let cells: Vec<&str> = line.split('\t').collect();
    let offset = |at: usize| cells.get(at)?.parse().ok();
    ensure!(
        cells.len() >= 4 && cells[0] == id,
        "`{}` is not an annotation of document {id}, with tabs between its cells",
        excerpt(line)
    );
    let Some(start) = offset(1) else {
        return Ok(None);
    };
    let (end, label) = offset(2)
        .zip(cells.get(4))
        .with_context(|| format!("`{}` lacks its end or its type", excerpt(line)))?;
    Ok(Some(GivenSpan {
        offsets: CharRange { start, end },
        label: label.trim().to_owned(),
        text: Some(cells[3].to_owned()),
    }))
}
