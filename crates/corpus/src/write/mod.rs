//! Writing labelled records as they come, in forms that [`read`](crate::read) reads back.

mod parquet;

use std::io::{BufWriter, Write};

use anyhow::{Result, bail, ensure};
use serde::Serialize;
use serde_json::value::RawValue;

use self::parquet::ParquetOut;
use crate::read::Format;
use crate::{Record, Span, tags};

/// The fields that we write. A record's own fields of these names are replaced.
const OWN_FIELDS: [&str; 4] = ["text", "tokens", "tags", "spans"];

/// A span as files hold it: code points into the record's text, the end exclusive.
#[derive(Serialize)]
struct Entity<'a> {
    start: usize,
    end: usize,
    label: &'a str,
    text: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    score: Option<f32>,
}

fn entities<'a>(record: &'a Record, spans: &'a [Span], scores: Option<&[f32]>) -> Vec<Entity<'a>> {
    let entities = spans.iter().zip(record.char_ranges(spans)).enumerate();
    let entity = |(index, (span, chars)): (usize, (&'a Span, crate::CharRange))| Entity {
        start: chars.start,
        end: chars.end,
        label: &span.label,
        text: record.byte_range(span).of(&record.text),
        score: scores.map(|scores| scores[index]),
    };
    entities.map(entity).collect()
}

fn passing(record: &Record) -> impl Iterator<Item = (&str, &RawValue)> {
    let fields = record
        .fields
        .iter()
        .map(|(name, value)| (name.as_str(), &**value));
    fields.filter(|(name, _)| !OWN_FIELDS.contains(name))
}

enum Out<W: Write + Send> {
    Json(BufWriter<W>),
    Columns(BufWriter<W>),
    Parquet(Box<ParquetOut<W>>),
}

/// Writes JSON Lines, CoNLL columns or Parquet in constant memory. It buffers by itself.
///
/// A failure of `W`, such as a closed pipe, can be found in an error's chain as an `io::Error`.
pub struct Writer<W: Write + Send> {
    out: Out<W>,
    line: Vec<u8>,
}

impl<W: Write + Send> Writer<W> {
    pub fn new(out: W, format: Format) -> Result<Self> {
        let out = match format {
            Format::Json => Out::Json(BufWriter::new(out)),
            Format::Columns => Out::Columns(BufWriter::new(out)),
            Format::Parquet => Out::Parquet(Box::new(ParquetOut::new(out))),
            other => {
                bail!("labelled text cannot be written as `{other}`; use jsonl, conll or parquet")
            }
        };
        Ok(Self {
            out,
            line: Vec::new(),
        })
    }

    /// Writes `record` labelled with `spans`, which are sorted and count the record's words, not a
    /// sentence's. `scores` has one value for each span.
    pub fn write(&mut self, record: &Record, spans: &[Span], scores: Option<&[f32]>) -> Result<()> {
        let in_order = spans.iter().try_fold(0, |end, span| {
            (end <= span.start && span.start < span.end).then_some(span.end)
        });
        ensure!(
            in_order.is_some_and(|end| end <= record.words.len()),
            "{}: spans overlap or exceed the words",
            record.place
        );
        ensure!(
            scores.is_none_or(|scores| scores.len() == spans.len()),
            "{}: each span needs one score",
            record.place
        );
        let tags = tags::to_iob2(spans, record.words.len());
        self.line.clear();
        match &mut self.out {
            Out::Json(out) => {
                json_line(
                    &mut self.line,
                    record,
                    &tags,
                    &entities(record, spans, scores),
                )?;
                Ok(out.write_all(&self.line)?)
            }
            Out::Columns(out) => columns(out, record, spans, &tags),
            Out::Parquet(out) => out.write(record, &tags, &entities(record, spans, scores)),
        }
    }

    /// Passes on what is buffered, so that a reader at the end of a pipe sees it. Parquet waits.
    pub fn flush(&mut self) -> Result<()> {
        match &mut self.out {
            Out::Json(out) | Out::Columns(out) => Ok(out.flush()?),
            Out::Parquet(_) => Ok(()),
        }
    }

    pub fn finish(mut self) -> Result<()> {
        match self.out {
            Out::Parquet(out) => out.finish(),
            _ => self.flush(),
        }
    }
}

fn json_line(
    line: &mut Vec<u8>,
    record: &Record,
    tags: &[String],
    entities: &[Entity],
) -> Result<()> {
    #[derive(Serialize)]
    struct Line<'a> {
        text: &'a str,
        tokens: Vec<&'a str>,
        tags: &'a [String],
        spans: &'a [Entity<'a>],
    }
    serde_json::to_writer(
        &mut *line,
        &Line {
            text: &record.text,
            tokens: record.tokens(),
            tags,
            spans: entities,
        },
    )?;
    line.pop();
    for (name, value) in passing(record) {
        line.push(b',');
        serde_json::to_writer(&mut *line, name)?;
        line.push(b':');
        // Line breaks in JSON text can only be indentation.
        line.extend(
            value
                .get()
                .bytes()
                .filter(|byte| !matches!(byte, b'\n' | b'\r')),
        );
    }
    line.extend(b"}\n");
    // Valid as they are, but Python's `splitlines` and some editors would break the line at them.
    if !line.is_ascii() {
        for (separator, escape) in [
            ('\u{85}', "\\u0085"),
            ('\u{2028}', "\\u2028"),
            ('\u{2029}', "\\u2029"),
        ] {
            let text = std::str::from_utf8(line)?;
            if text.contains(separator) {
                *line = text.replace(separator, escape).into_bytes();
            }
        }
    }
    Ok(())
}

/// Columns have no room for the original spacing, other fields or scores.
fn columns(out: &mut impl Write, record: &Record, spans: &[Span], tags: &[String]) -> Result<()> {
    let words = record.tokens();
    for sentence in record.sentences_around(spans) {
        for index in sentence {
            writeln!(
                out,
                "{}\t{}",
                words[index].replace(['\t', '\n', '\r', '\0'], " "),
                tags[index]
            )?;
        }
        writeln!(out)?;
    }
    Ok(())
}
