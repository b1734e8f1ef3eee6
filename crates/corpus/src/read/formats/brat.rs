//! brat's standoff format: a document in a `.txt` file, and its annotations in the `.ann` file
//! beside it, each entity on a line such as `T1<tab>LOC 0 8<tab>Zorn Bay`.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::read::draft::{Draft, FormatReader, GivenSpan};
use crate::read::files;
use crate::read::options::Options;
use crate::read::text_file::TextFile;
use crate::record::excerpt;
use crate::{CharRange, Record};

/// The whole document is one record.
pub struct Brat(Option<Draft>);

impl Brat {
    /// `file` is either of the two.
    pub fn open(path: &Path, file: TextFile, options: &Options) -> Result<Self> {
        let [text, annotations] = files::brat_pair(path).with_context(|| {
            format!(
                "{}: a brat document is a .txt and an .ann file of the same name",
                file.name
            )
        })?;
        let mut text = TextFile::open(&text)?;
        let record = Record::from_text(text.whole()?);
        if !options.reads_labels() {
            return Ok(Self(Some(Draft::from(record).at(text.place()))));
        }
        let (mut annotations, mut spans) = (TextFile::open(&annotations)?, Vec::new());
        while let Some(line) = annotations.next_line()? {
            // Other lines hold relations, events, attributes and notes.
            if line.starts_with('T') {
                spans.push(entity(&line).with_context(|| annotations.place())?);
            }
        }
        Ok(Self(Some(
            Draft::with_offsets(record, spans).at(text.place()),
        )))
    }
}

impl FormatReader for Brat {
    fn read(&mut self) -> Result<Option<Draft>> {
        Ok(self.0.take())
    }
}

fn entity(line: &str) -> Result<GivenSpan> {
    let parse = || {
        let mut cells = line.splitn(3, '\t').skip(1);
        let (label, fragments) = cells.next()?.split_once(' ')?;
        let offsets = fragments
            .split([' ', ';'])
            .map(|offset| offset.parse().ok());
        Some((
            label,
            offsets.collect::<Option<Vec<usize>>>()?,
            cells.next(),
        ))
    };
    let (label, offsets, text) = parse()
        .filter(|(_, offsets, _)| offsets.len() % 2 == 0)
        .with_context(|| {
            format!(
                "`{}` is not an entity such as `T1<tab>LOC 0 8<tab>Zorn Bay`",
                excerpt(line)
            )
        })?;
    // brat breaks an entity at each line ending. Its text then shows that nothing else lies between.
    ensure!(
        offsets[1..]
            .chunks_exact(2)
            .all(|gap| gap[1].abs_diff(gap[0]) <= 2),
        "`{}` is discontinuous, which tags cannot express; make it one stretch of text, or delete it",
        excerpt(text.unwrap_or(line))
    );
    Ok(GivenSpan {
        offsets: CharRange {
            start: offsets[0],
            end: offsets[offsets.len() - 1],
        },
        label: label.to_owned(),
        text: text.map(str::to_owned),
    })
}
