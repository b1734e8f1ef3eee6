//! Writing labelled records as they come, in forms that [`read`](crate::read) reads back.

mod labelled;
mod parquet;

use std::io::{BufWriter, Write};

use anyhow::{Result, bail};

use self::labelled::{Labelled, passing};
use self::parquet::ParquetOut;
use crate::read::Format;
use crate::{Link, Record, Span};

enum Out<W: Write + Send> {
    Json(BufWriter<W>),
    Columns(BufWriter<W>),
    Parquet(Box<ParquetOut<W>>),
}

/// Writes JSON Lines, CoNLL columns or Parquet in constant memory. It buffers by itself, and if it
/// is dropped after an error, the records written until then still make a sound file.
///
/// A failure of `W`, such as a closed pipe, can be found in an error's chain as an `io::Error`.
pub struct Writer<W: Write + Send> {
    out: Out<W>,
    line: Vec<u8>,
    flushes: bool,
}

impl<W: Write + Send> Writer<W> {
    pub fn new(out: W, format: Format) -> Result<Self> {
        let out = match format {
            Format::Json => Out::Json(BufWriter::new(out)),
            Format::Columns => Out::Columns(BufWriter::new(out)),
            Format::Parquet => Out::Parquet(Box::new(ParquetOut::new(out)?)),
            other => {
                bail!("labelled text cannot be written as `{other}`; use jsonl, conll or parquet")
            }
        };
        Ok(Self {
            out,
            line: Vec::new(),
            flushes: false,
        })
    }

    /// Passes on each record at once, for a reader that waits at the end of a pipe. Parquet cannot.
    pub fn flush_each_record(&mut self) {
        self.flushes = true;
    }

    /// Writes `record` labelled with `spans`, which are sorted and count the record's words, not a
    /// sentence's. `scores` has one value for each span.
    pub fn write(&mut self, record: &Record, spans: &[Span], scores: Option<&[f32]>) -> Result<()> {
        self.write_linked(record, spans, scores, &[])
    }

    /// As [`write`](Self::write), with an entry of `links` for each span, or none at all.
    pub fn write_linked(
        &mut self,
        record: &Record,
        spans: &[Span],
        scores: Option<&[f32]>,
        links: &[Option<Link>],
    ) -> Result<()> {
        let labelled = Labelled::new(record, spans, scores, links)?;
        self.line.clear();
        let out = match &mut self.out {
            Out::Parquet(out) => return out.write(&labelled, passing(record)),
            Out::Json(out) => {
                json_line(&mut self.line, &labelled, record)?;
                out
            }
            Out::Columns(out) => {
                columns(&mut self.line, &labelled, record, spans)?;
                out
            }
        };
        out.write_all(&self.line)?;
        if self.flushes {
            out.flush()?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        match &mut self.out {
            Out::Json(out) | Out::Columns(out) => Ok(out.flush()?),
            Out::Parquet(out) => out.finish(),
        }
    }
}

fn json_line(line: &mut Vec<u8>, labelled: &Labelled, record: &Record) -> Result<()> {
    serde_json::to_writer(&mut *line, labelled)?;
    line.pop();
    for (name, value) in passing(record) {
        line.push(b',');
        serde_json::to_writer(&mut *line, &name)?;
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
    // Valid as they are, but a terminal obeys some, and Python's `splitlines` breaks the line at others.
    let is_unsafe = |c: char| matches!(c, '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}');
    if memchr::memchr3(0x7f, 0xc2, 0xe2, line).is_some() {
        for c in String::from_utf8(std::mem::take(line))?.chars() {
            match is_unsafe(c) {
                true => write!(line, "\\u{:04x}", u32::from(c))?,
                false => line.extend(c.encode_utf8(&mut [0; 4]).bytes()),
            }
        }
    }
    Ok(())
}

/// Columns have no room for the original spacing, other fields, scores or ids.
fn columns(out: &mut Vec<u8>, labelled: &Labelled, record: &Record, spans: &[Span]) -> Result<()> {
    let count = labelled.tokens.len();
    let sentences = match record.given_words {
        Some(_) => Vec::from_iter((count > 0).then_some(0..count)),
        None => record.sentences_around(spans),
    };
    for sentence in sentences {
        for at in sentence {
            let word = labelled.tokens[at].replace(char::is_control, " ");
            writeln!(out, "{word}\t{}", labelled.tags[at])?;
        }
        writeln!(out)?;
    }
    Ok(())
}
