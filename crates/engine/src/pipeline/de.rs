//! Fills a kind's parameter struct from the merged tree, so that each error keeps its line.

use std::cell::RefCell;

use dsner_files::LeftOut;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, DeserializeSeed, Deserializer, IntoDeserializer, Visitor};

use super::builtins::Builtins;
pub(crate) use super::de_error::Error;
use super::fault::{Fault, Span};
use super::paths;
use super::source::Location;
use super::tree::{FILE_KEYS, Field, Node, Table, Value};
use crate::file::{FILE_TYPE, FOLDER_TYPE, Place};
use crate::{File, suggest};

/// What reading one stage's parameters finds out besides their values.
#[derive(Default)]
pub(super) struct Findings {
    pub builtins: Builtins,
    pub files: RefCell<Vec<(File, Span)>>,
    pub left_out: RefCell<Vec<LeftOut>>,
    /// Each `false` that stands for an optional value which turned out not to be a boolean. It
    /// means "unset", but serde allows no second try, so the caller has to read again.
    pub unset: RefCell<Vec<Span>>,
}

#[derive(Clone, Copy)]
pub(crate) struct NodeDeserializer<'a> {
    node: &'a Node,
    findings: &'a Findings,
    /// Keys that the engine took out of this table, to suggest for a misspelt one.
    reserved: &'a [&'a str],
}

impl<'a> NodeDeserializer<'a> {
    pub(super) fn new(node: &'a Node, findings: &'a Findings, reserved: &'a [&'a str]) -> Self {
        Self {
            node,
            findings,
            reserved,
        }
    }

    /// A shell strips quotes, so an override such as `revision=123` may be meant as text.
    fn text(self) -> Option<&'a str> {
        match &self.node.value {
            Value::String(text) => Some(text),
            Value::Integer(_) | Value::Float(_)
                if self.node.span.source.location == Location::CommandLine =>
            {
                Some(self.node.span.text())
            }
            _ => None,
        }
    }

    fn fields<'b>(self, table: &'b Table) -> Fields<'b>
    where
        'a: 'b,
    {
        Fields {
            rest: table.fields().iter(),
            value: None,
            findings: self.findings,
        }
    }

    fn file(self) -> Result<File, Fault> {
        let Node { value, span } = self.node;
        let builtins = self.findings.builtins;
        let left_out = &mut self.findings.left_out.borrow_mut();
        let file = match (self.text(), value) {
            (Some(written), _) => paths::local(written, span, None, builtins, left_out)?,
            (_, Value::Table(table)) => paths::from_table(table, span, builtins, left_out)?,
            _ => return Err(self.node.mismatch("a file", "a path or { url, sha256 }")),
        };
        if matches!(file.place(), Place::Embedded(_) | Place::Awaited { .. }) {
            self.findings
                .files
                .borrow_mut()
                .push((file.clone(), span.clone()));
        }
        Ok(file)
    }
}

fn read<'de, S: DeserializeSeed<'de>>(
    seed: S,
    node: &Node,
    findings: &Findings,
) -> Result<S::Value, Error> {
    seed.deserialize(NodeDeserializer::new(node, findings, &[]))
        .map_err(|error| error.at(&node.span).into())
}

/// Spells out a struct that was written as its `file` alone, perhaps with more keys laid on top.
fn long_form(node: &Node) -> Table {
    let file = |node: Node| Field {
        key: "file".to_owned(),
        key_span: node.span.clone(),
        node,
    };
    let Value::Table(table) = &node.value else {
        return Table::from_iter([file(node.clone())]);
    };
    let mut long = table.under.as_deref().map(long_form).unwrap_or_default();
    let inline = table.get("file").is_none() && table.get("url").or(table.get("path")).is_some();
    let is_file_key = |field: &Field| inline && FILE_KEYS.contains(&&*field.key);
    if inline {
        long.insert(file(Node::table(table.filtered(is_file_key), &node.span)));
    }
    table
        .fields()
        .iter()
        .filter(|field| !is_file_key(field))
        .for_each(|field| long.insert(field.clone()));
    long
}

impl<'de> Deserializer<'de> for NodeDeserializer<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match &self.node.value {
            Value::String(text) => visitor.visit_str(text),
            Value::Boolean(flag) => visitor.visit_bool(*flag),
            &Value::Integer(number) => match (i64::try_from(number), u64::try_from(number)) {
                (Ok(number), _) => visitor.visit_i64(number),
                (_, Ok(number)) => visitor.visit_u64(number),
                _ => Err(de::Error::custom("this number is too large")),
            },
            Value::Float(number) if number.is_finite() => visitor.visit_f64(*number),
            Value::Float(number) => Err(de::Error::custom(format!(
                "expected a finite number, found {number}"
            ))),
            Value::Table(table) => visitor.visit_map(self.fields(table)),
            Value::Array(items) => {
                let mut items = Items {
                    rest: items.iter(),
                    findings: self.findings,
                };
                let value = visitor.visit_seq(&mut items)?;
                items.rest.next().map_or(Ok(value), |extra| {
                    Err(extra.span.fault("the list is too long").into())
                })
            }
        }
    }

    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.node.value {
            Value::Float(number) if (number as f32).is_infinite() => {
                Err(de::Error::custom("this number is too large"))
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.text() {
            Some(text) => visitor.visit_str(text),
            None => self.deserialize_any(visitor),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let unset = &self.findings.unset;
        if unset.borrow().contains(&self.node.span) {
            return visitor.visit_none();
        }
        visitor.visit_some(self).inspect_err(|_| {
            if self.node.is_false() {
                unset.borrow_mut().push(self.node.span.clone());
            }
        })
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        let resolved = match name {
            FILE_TYPE => serde_json::to_value(self.file()?),
            FOLDER_TYPE => {
                let written = self
                    .text()
                    .ok_or_else(|| self.node.mismatch("a folder or name", "a string"))?;
                serde_json::to_value(paths::folder_or_name(written, &self.node.span)?)
            }
            _ => return visitor.visit_newtype_struct(self),
        };
        resolved
            .and_then(|value| visitor.visit_newtype_struct(value))
            .map_err(de::Error::custom)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let has_short_form =
            keys.first() == Some(&"file") && !keys.iter().any(|key| FILE_KEYS.contains(key));
        let long;
        let table = if has_short_form {
            long = long_form(self.node);
            &long
        } else {
            self.node.as_table("this value")?
        };
        if let Some(field) = table
            .fields()
            .iter()
            .find(|field| !keys.contains(&&*field.key))
        {
            let known = [keys, self.reserved].concat();
            return Err(Error::unknown("key", &field.key, &known)
                .at(&field.key_span)
                .into());
        }
        visitor.visit_map(self.fields(table))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &'static str,
        choices: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match (self.text(), &self.node.value) {
            (Some(text), _) => visitor.visit_enum(text.into_deserializer()),
            (_, Value::Table(table)) if table.fields().len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(self.fields(table)))
            }
            _ => Err(de::Error::custom(format!(
                "expected one of {}",
                suggest::listed(choices.iter().copied())
            ))),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f64 char bytes byte_buf
        unit unit_struct seq tuple tuple_struct map identifier ignored_any
    }
}

struct Items<'a> {
    rest: std::slice::Iter<'a, Node>,
    findings: &'a Findings,
}

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        self.rest
            .next()
            .map(|node| read(seed, node, self.findings))
            .transpose()
    }
}

struct Fields<'a> {
    rest: std::slice::Iter<'a, Field>,
    value: Option<&'a Node>,
    findings: &'a Findings,
}

impl<'de> de::MapAccess<'de> for Fields<'_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let Some(field) = self.rest.next() else {
            return Ok(None);
        };
        self.value = Some(&field.node);
        let key = Node {
            value: Value::String(field.key.clone()),
            span: field.key_span.clone(),
        };
        read(seed, &key, self.findings).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        read(
            seed,
            self.value.take().expect("serde asks for a key first"),
            self.findings,
        )
    }
}
