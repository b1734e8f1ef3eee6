//! Opening a file as text. Every text format and every dictionary is read through here.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use crate::Place;

/// The most bytes in one record. It bounds memory, whatever the file holds.
pub const MAX_RECORD_BYTES: usize = 16 << 20;
const HEAD_BYTES: u64 = 32 << 10;

pub(crate) fn check_size(bytes: usize, place: impl FnOnce() -> Place) -> Result<()> {
    ensure!(
        bytes <= MAX_RECORD_BYTES,
        "{}: this record is larger than {} MB; split it, or check that the format is right",
        place(),
        MAX_RECORD_BYTES >> 20
    );
    Ok(())
}

pub(crate) fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// A stream of UTF-8 that knows its name and its line.
pub(crate) struct Source {
    pub name: Arc<str>,
    /// The number of the line read last.
    pub line: usize,
    pub reader: Box<dyn BufRead + Send>,
}

impl Source {
    pub fn open(path: &Path) -> Result<Self> {
        let (name, bytes): (Arc<str>, Box<dyn Read + Send>) = if is_stdin(path) {
            ("standard input".into(), Box::new(io::stdin()))
        } else {
            let file =
                File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
            (path.to_string_lossy().into(), Box::new(file))
        };
        let mut bytes = BufReader::new(bytes);
        let gzip = bytes
            .fill_buf()
            .with_context(|| format!("cannot read {name}"))?
            .starts_with(&[0x1f, 0x8b]);
        let bytes: Box<dyn Read + Send> = if gzip {
            Box::new(MultiGzDecoder::new(bytes))
        } else {
            Box::new(bytes)
        };
        let text = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(bytes);
        Ok(Self {
            name,
            line: 0,
            reader: Box::new(BufReader::with_capacity(64 << 10, text)),
        })
    }

    pub fn place(&self) -> Place {
        Place {
            file: self.name.clone(),
            line: Some(self.line),
            record: None,
        }
    }

    /// The first lines that are not blank, to judge the layout by. They are still to be read.
    pub fn head(&mut self) -> Result<Vec<String>> {
        let mut head = Vec::new();
        (&mut self.reader)
            .take(HEAD_BYTES)
            .read_to_end(&mut head)
            .with_context(|| format!("cannot read {}", self.name))?;
        let text = String::from_utf8_lossy(&head);
        let mut lines: Vec<String> = text
            .split(['\n', '\r'])
            .filter(|line| !line.trim().is_empty())
            .map(str::to_owned)
            .collect();
        if head.len() as u64 == HEAD_BYTES && lines.len() > 1 {
            lines.pop();
        }
        let rest = std::mem::replace(&mut self.reader, Box::new(io::empty()));
        self.reader = Box::new(Cursor::new(head).chain(rest));
        Ok(lines)
    }

    /// The next line without its ending, which is LF, CRLF or CR and nothing else.
    pub fn next_line(&mut self) -> Result<Option<String>> {
        if self.buffer()?.is_empty() {
            return Ok(None);
        }
        self.line += 1;
        let mut line = Vec::new();
        loop {
            let buffer = self.buffer()?;
            let end = buffer.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
            let (length, ending) = (end.unwrap_or(buffer.len()), end.map(|at| buffer[at]));
            line.extend_from_slice(&buffer[..length]);
            self.reader.consume(length + usize::from(ending.is_some()));
            check_size(line.len(), || self.place())?;
            if ending == Some(b'\r') && self.buffer()?.starts_with(b"\n") {
                self.reader.consume(1);
            }
            if ending.is_some() || length == 0 {
                break;
            }
        }
        // Joining files with `cat` leaves their byte-order marks at the starts of lines.
        if line.starts_with("\u{feff}".as_bytes()) {
            line.drain(..3);
        }
        into_text(line, || self.place()).map(Some)
    }

    /// The bytes that come next; none at the end.
    pub fn buffer(&mut self) -> Result<&[u8]> {
        self.reader
            .fill_buf()
            .with_context(|| format!("cannot read {}", self.name))
    }
}

/// No text holds a zero byte, but binary files and UTF-16 without its mark do.
pub(crate) fn into_text(bytes: Vec<u8>, place: impl FnOnce() -> Place) -> Result<String> {
    String::from_utf8(bytes)
        .ok()
        .filter(|text| !text.contains('\0'))
        .ok_or_else(|| {
            anyhow!(
                "{}: this is not UTF-8 text; save the file as UTF-8 (in Excel, as \"CSV UTF-8\")",
                place()
            )
        })
}
