//! The records of a JSON Lines file or a JSON array, one at a time.
//!
//! serde cannot hand out an array's items as they are asked for, nor stop at a size. So brackets are
//! counted here to find where each record ends, and serde parses that much.

use std::fmt;
use std::io::{BufRead, Read};

use anyhow::{Result, anyhow, bail};
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::{RawValue, to_raw_value};

use super::python;
use super::text_file::{TextFile, check_size, into_text};
use crate::record::excerpt;
use crate::{Fields, Place};

const NOT_A_RECORD: &str = r#"expected a JSON object such as {"text": "…"}"#;

/// A record is an object, or a pair `["text", {…}]` as spaCy's training data has them.
pub(crate) struct JsonObjects {
    source: TextFile,
    /// The bracket that will close the array or object around the records.
    closer: Option<u8>,
    /// The records are the values of one object, as in `{"0": {…}, "1": {…}}`.
    numbered: bool,
    key: Option<String>,
    count: usize,
}

impl JsonObjects {
    pub fn new(mut source: TextFile) -> Self {
        source.line = 1;
        Self {
            source,
            closer: None,
            numbered: false,
            key: None,
            count: 0,
        }
    }

    /// For a file that is one object with a record under each number, which becomes its `id`.
    pub fn numbered(source: TextFile) -> Self {
        Self {
            numbered: true,
            ..Self::new(source)
        }
    }

    pub fn read(&mut self) -> Result<Option<(Fields, Place)>> {
        let Some(opener) = self.open_record()? else {
            return Ok(None);
        };
        self.count += 1;
        let record =
            (self.closer.is_some() || self.count != self.source.line).then_some(self.count);
        let place = Place {
            record,
            ..self.source.place()
        };
        let text = into_text(self.cut_record(opener, &place)?, || place.clone())?;
        let mut fields = parse_record(&text).map_err(|error| {
            let message = error.to_string();
            let reason = message.split(" at line ").next().unwrap_or_default();
            let near = match error.line() {
                0 | 1 => String::new(),
                line => format!(", noticed on line {}", place.line.unwrap_or(1) + line - 1),
            };
            match error.is_data() {
                true => anyhow!("{place}: {NOT_A_RECORD}, but found `{}`", excerpt(&text)),
                false => anyhow!("{place}: this is not valid JSON: {reason}{near}"),
            }
        })?;
        if let Some(key) = self.key.take()
            && fields.iter().all(|(name, _)| name != "id")
        {
            fields.push(("id".to_owned(), to_raw_value(&key)?));
        }
        Ok(Some((fields, place)))
    }

    /// Skips past the bracket that opens the next record, and returns it.
    fn open_record(&mut self) -> Result<Option<u8>> {
        loop {
            let Some(byte) = self.skip_space()? else {
                return match self.closer {
                    None => Ok(None),
                    Some(_) => bail!(
                        "{}: the list of records never closes; the file is cut short",
                        self.source.place()
                    ),
                };
            };
            if !matches!(byte, b'{' | b'[' | b',') && Some(byte) != self.closer {
                match byte {
                    b'"' if self.numbered && self.key.is_none() => self.read_key()?,
                    _ => return Err(self.not_a_record()?),
                }
                continue;
            }
            self.source.reader.consume(1);
            match byte {
                b',' => {}
                b'{' if self.numbered && self.closer.is_none() => self.closer = Some(b'}'),
                b'{' => return Ok(Some(byte)),
                b'[' if self.closer.is_some() || self.skip_space()? == Some(b'"') => {
                    return Ok(Some(byte));
                }
                b'[' => self.closer = Some(b']'),
                _ => self.closer = None,
            }
        }
    }

    /// The next byte that is not white space. It is still to be read.
    fn skip_space(&mut self) -> Result<Option<u8>> {
        loop {
            let buffer = self.source.buffer()?;
            let mut length = 1;
            match buffer.first() {
                Some(b'\n') => self.source.line += 1,
                Some(b' ' | b'\t' | b'\r') => {}
                Some(_) if buffer.starts_with("\u{feff}".as_bytes()) => length = 3,
                other => return Ok(other.copied()),
            }
            self.source.reader.consume(length);
        }
    }

    fn read_key(&mut self) -> Result<()> {
        let mut key = Vec::new();
        let mut reader = (&mut self.source.reader).take(256);
        reader.read_until(b':', &mut key)?;
        key.pop();
        let place = self.source.place();
        let key = serde_json::from_slice(&key)
            .map_err(|_| anyhow!("{place}: this is not valid JSON: expected a record's number"))?;
        self.key = Some(key);
        Ok(())
    }

    fn not_a_record(&mut self) -> Result<anyhow::Error> {
        let place = self.source.place();
        let rest = String::from_utf8_lossy(self.source.buffer()?);
        let found = excerpt(rest.lines().next().unwrap_or_default());
        let found = into_text(found.into_bytes(), || place.clone())?;
        Ok(anyhow!("{place}: {NOT_A_RECORD}, but found `{found}`"))
    }

    /// The bytes up to the matching bracket, or up to where the record is plainly broken.
    fn cut_record(&mut self, opener: u8, place: &Place) -> Result<Vec<u8>> {
        let mut object = vec![opener];
        let (mut depth, mut in_string, mut escaped, mut last) = (1_usize, false, false, opener);
        loop {
            let buffer = self.source.buffer()?;
            let mut lines = 0;
            let end = buffer.iter().position(|&byte| {
                lines += usize::from(byte == b'\n');
                if in_string {
                    in_string = escaped || byte != b'"';
                    escaped = !escaped && byte == b'\\';
                    return byte == b'\n';
                }
                // A bracket after a value is the next record, following one that was never closed.
                let unclosed = byte == b'{' && !matches!(last, b'[' | b',' | b':');
                match byte {
                    b'"' => in_string = true,
                    b'{' | b'[' => depth += 1,
                    b'}' | b']' => depth -= 1,
                    _ => {}
                }
                last = if byte.is_ascii_whitespace() {
                    last
                } else {
                    byte
                };
                depth == 0 || unclosed
            });
            let length = end.map_or(buffer.len(), |at| at + 1);
            object.extend_from_slice(&buffer[..length]);
            self.source.reader.consume(length);
            self.source.line += lines;
            check_size(object.len(), || place.clone())?;
            if end.is_some() || length == 0 {
                return Ok(object);
            }
        }
    }
}

pub(super) fn parse_record(text: &str) -> serde_json::Result<Fields> {
    let parse = |text: &str| {
        if !text.starts_with('[') {
            return parse_object(text);
        }
        let (first, Object(mut fields)): (Box<RawValue>, _) = serde_json::from_str(text)?;
        fields.insert(0, ("text".to_owned(), first));
        Ok(fields)
    };
    // Python's `json` writes these for numbers that JSON lacks, such as an empty cell of pandas.
    parse(text).or_else(|error| {
        let from_python = text.contains("NaN") || text.contains("Infinity");
        let mended = from_python.then(|| python::to_json(text)).flatten();
        mended.and_then(|json| parse(&json).ok()).ok_or(error)
    })
}

pub(super) fn parse_object(text: &str) -> serde_json::Result<Fields> {
    serde_json::from_str(text).map(|Object(fields)| fields)
}

struct Object(Fields);

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Fields::new()))
    }
}

impl<'de> Visitor<'de> for Object {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(field) = map.next_entry()? {
            self.0.push(field);
        }
        Ok(self)
    }
}
