//! The objects of a JSON Lines file or a JSON array, one at a time.
//!
//! serde cannot hand out an array's items as they are asked for, nor stop at a size. So brackets are
//! counted here to find where each object ends, and serde parses that much.

use std::fmt;

use anyhow::{Result, anyhow, bail};
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};

use super::source::{Source, check_size, into_text};
use crate::record::excerpt;
use crate::{Fields, Place};

pub(crate) struct Objects {
    source: Source,
    in_array: bool,
    count: usize,
}

impl Objects {
    pub fn new(mut source: Source) -> Self {
        source.line = 1;
        Self {
            source,
            in_array: false,
            count: 0,
        }
    }

    pub fn read(&mut self) -> Result<Option<(Fields, Place)>> {
        if !self.find_object()? {
            return Ok(None);
        }
        self.count += 1;
        let record = (self.in_array || self.count != self.source.line).then_some(self.count);
        let place = Place {
            record,
            ..self.source.place()
        };
        let text = into_text(self.cut_object(&place)?, || place.clone())?;
        let fields = parse_object(&text).map_err(|error| {
            let message = error.to_string();
            let reason = message.split(" at line ").next().unwrap_or_default();
            let near = match error.line() {
                0 | 1 => String::new(),
                line => format!(", noticed on line {}", place.line.unwrap_or(1) + line - 1),
            };
            anyhow!("{place}: this is not valid JSON: {reason}{near}")
        })?;
        Ok(Some((fields, place)))
    }

    /// Skips to the next `{`, and says whether there is one.
    fn find_object(&mut self) -> Result<bool> {
        loop {
            let buffer = self.source.buffer()?;
            let mut length = 1;
            match buffer.first() {
                Some(b'{') => return Ok(true),
                None if self.in_array => bail!(
                    "{}: the array never closes; the file is cut short",
                    self.source.place()
                ),
                None => return Ok(false),
                Some(b'\n') => self.source.line += 1,
                Some(b' ' | b'\t' | b'\r' | b',') => {}
                Some(b'[') if !self.in_array => self.in_array = true,
                Some(b']') if self.in_array => self.in_array = false,
                Some(_) if buffer.starts_with("\u{feff}".as_bytes()) => length = 3,
                Some(_) => {
                    let found = excerpt(
                        String::from_utf8_lossy(buffer)
                            .lines()
                            .next()
                            .unwrap_or_default(),
                    );
                    let found = into_text(found.into_bytes(), || self.source.place())?;
                    bail!(
                        "{}: expected a JSON object such as {{\"text\": \"…\"}}, but found `{found}`",
                        self.source.place()
                    );
                }
            }
            self.source.reader.consume(length);
        }
    }

    /// The bytes up to the matching bracket, or up to where the object is plainly broken.
    fn cut_object(&mut self, place: &Place) -> Result<Vec<u8>> {
        let mut object = Vec::new();
        let (mut depth, mut in_string, mut escaped, mut last) = (0_usize, false, false, b'[');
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
