//! Opening a file as text. Every text format and every dictionary is read through here.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use bzip2::bufread::MultiBzDecoder;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use crate::Place;

/// The most bytes in one record. It bounds memory, whatever the file holds.
pub const MAX_RECORD_BYTES: usize = 16 << 20;
const HEAD_BYTES: usize = 32 << 10;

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
pub(crate) struct TextFile {
    pub name: Arc<str>,
    /// The number of the line read last.
    pub line: usize,
    pub reader: Box<dyn BufRead + Send>,
    /// It is a pipe or a terminal, whose writer may wait for an answer to each line.
    pub live: bool,
    peeked: Option<String>,
}

impl TextFile {
    pub fn open(path: &Path) -> Result<Self> {
        let (name, file): (Arc<str>, _) = if is_stdin(path) {
            let stdin = io::stdin().as_fd().try_clone_to_owned();
            ("standard input".into(), stdin.map(File::from))
        } else {
            (path.to_string_lossy().into(), File::open(path))
        };
        let bytes = file.with_context(|| format!("cannot open {name}"))?;
        let live = !bytes.metadata()?.is_file();
        let mut bytes = BufReader::new(bytes);
        let start = bytes
            .fill_buf()
            .with_context(|| format!("cannot read {name}"))?;
        let bytes: Box<dyn Read + Send> = match start {
            [0x1f, 0x8b, ..] => Box::new(MultiGzDecoder::new(bytes)),
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31 | 0x17, ..] => {
                Box::new(MultiBzDecoder::new(bytes))
            }
            _ => Box::new(bytes),
        };
        let text = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(bytes);
        Ok(Self {
            name,
            line: 0,
            reader: Box::new(BufReader::with_capacity(64 << 10, text)),
            live,
            peeked: None,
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
        let mut lines = self.first_lines(|_| false)?;
        lines.retain(|line| !line.trim().is_empty());
        Ok(lines)
    }

    /// The first lines, which are still to be read. Live input gives those that have arrived, once
    /// they are `enough`.
    pub fn first_lines(&mut self, enough: impl Fn(&[String]) -> bool) -> Result<Vec<String>> {
        let mut bytes = Vec::new();
        let lines = loop {
            let arrived = self.buffer()?;
            let length = arrived.len().min(HEAD_BYTES - bytes.len());
            bytes.extend_from_slice(&arrived[..length]);
            self.reader.consume(length);
            let is_full = bytes.len() == HEAD_BYTES;
            let text = String::from_utf8_lossy(&bytes).replace("\r\n", "\n");
            let mut lines: Vec<String> = text.split(['\n', '\r']).map(str::to_owned).collect();
            // The last line is still unfinished, unless the file ends there or it is the only one.
            lines.pop_if(|last| last.is_empty() || (length > 0 && !(is_full && *last == text)));
            if length == 0 || is_full || (self.live && enough(&lines)) {
                break lines;
            }
        };
        let rest = std::mem::replace(&mut self.reader, Box::new(io::empty()));
        self.reader = Box::new(Cursor::new(bytes).chain(rest));
        Ok(lines)
    }

    /// All the rest, with its line endings as they are. It counts as one record.
    pub fn whole(&mut self) -> Result<String> {
        let mut bytes = Vec::new();
        (&mut self.reader)
            .take(MAX_RECORD_BYTES as u64 + 1)
            .read_to_end(&mut bytes)
            .with_context(|| format!("cannot read {}", self.name))?;
        self.line += 1;
        check_size(bytes.len(), || self.place())?;
        into_text(bytes, || self.place())
    }

    /// The line that [`next_line`](Self::next_line) will give.
    pub fn peek_line(&mut self) -> Result<Option<&str>> {
        self.peeked = self.next_line()?;
        self.line -= usize::from(self.peeked.is_some());
        Ok(self.peeked.as_deref())
    }

    /// The next line without its ending, which is LF, CRLF or CR and nothing else.
    pub fn next_line(&mut self) -> Result<Option<String>> {
        if let Some(line) = self.peeked.take() {
            self.line += 1;
            return Ok(Some(line));
        }
        if self.buffer()?.is_empty() {
            return Ok(None);
        }
        self.line += 1;
        let mut line = Vec::new();
        loop {
            let buffer = self.buffer()?;
            let end = memchr::memchr2(b'\n', b'\r', buffer);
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
    let fault = match String::from_utf8(bytes) {
        Ok(text) if !text.contains('\0') => return Ok(text),
        Ok(_) => "this holds a zero byte, as binary files and UTF-16 do; remove it, or",
        Err(_) => "this is not UTF-8 text;",
    };
    bail!(
        "{}: {fault} save the file as UTF-8 (in Excel, as \"CSV UTF-8\")",
        place()
    )
}
