//! TOML values that remember where they were written, through any number of merges.

use std::collections::HashMap;
use std::sync::Arc;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::fault::{Fault, Span};
use super::source::PipelineText;

pub(super) const BACKSLASH_HELP: &str = "write paths with forward slashes, as in \"data/train.txt\"; in double quotes a backslash starts an escape";

/// The keys of a table that stands for a file.
pub(super) const FILE_KEYS: [&str; 4] = ["url", "sha256", "path", "hint"];

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub value: Value,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) enum Value {
    String(String),
    Integer(i128),
    Float(f64),
    Boolean(bool),
    Array(Vec<Node>),
    Table(Table),
}

/// Keeps its keys in the order in which they first appeared.
#[derive(Clone, Debug, Default)]
pub(crate) struct Table {
    fields: Vec<Field>,
    positions: HashMap<String, usize>,
    /// The value that this table was laid over. It counts if it is the short form of the table.
    pub under: Option<Box<Node>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Field {
    pub key: String,
    pub key_span: Span,
    pub node: Node,
}

impl Field {
    /// The `kind` that a stage's table names.
    pub fn kind(&self) -> Option<&str> {
        let kind = self.node.as_table("a stage").ok()?.get("kind")?;
        kind.as_str("`kind`").ok()
    }
}

impl Table {
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().map(|field| field.key.as_str())
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.positions.get(key).map(|&at| &self.fields[at].node)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        self.positions.get(key).map(|&at| &mut self.fields[at].node)
    }

    pub fn insert(&mut self, field: Field) {
        let at = *self
            .positions
            .entry(field.key.clone())
            .or_insert(self.fields.len());
        match self.fields.get_mut(at) {
            Some(earlier) => *earlier = field,
            None => self.fields.push(field),
        }
    }

    pub fn filtered(&self, keep: impl Fn(&Field) -> bool) -> Self {
        self.fields
            .iter()
            .filter(|field| keep(field))
            .cloned()
            .collect()
    }

    /// Lays `over` on top, key by key.
    pub fn merge(&mut self, over: Self) {
        for field in over.fields {
            match self.get_mut(&field.key) {
                Some(node) => node.merge(field.node),
                None => self.insert(field),
            }
        }
    }

    /// A table that names a file is one value: half of one pin and half of another is nonsense.
    pub fn names_file(&self) -> bool {
        let has = |key| self.get(key).is_some();
        let only_file_keys = self.keys().all(|key| FILE_KEYS.contains(&key));
        (has("url") && has("sha256")) || (only_file_keys && (has("url") || has("path")))
    }
}

impl FromIterator<Field> for Table {
    fn from_iter<I: IntoIterator<Item = Field>>(fields: I) -> Self {
        let mut table = Self::default();
        fields.into_iter().for_each(|field| table.insert(field));
        table
    }
}

impl Node {
    pub fn table(table: Table, span: &Span) -> Self {
        Self {
            value: Value::Table(table),
            span: span.clone(),
        }
    }

    pub fn merge(&mut self, mut over: Self) {
        match (&mut self.value, &mut over.value) {
            (_, Value::Table(new)) if new.names_file() || new.under.is_some() => *self = over,
            (Value::Table(old), Value::Table(new)) if !old.names_file() => {
                old.merge(std::mem::take(new))
            }
            (_, Value::Table(new)) => {
                new.under = Some(Box::new(self.clone()));
                *self = over;
            }
            _ => *self = over,
        }
    }

    pub fn is_false(&self) -> bool {
        matches!(self.value, Value::Boolean(false))
    }

    pub fn as_table(&self, what: &str) -> Result<&Table, Fault> {
        match &self.value {
            Value::Table(table) => Ok(table),
            _ => Err(self.mismatch(what, "a table")),
        }
    }

    pub fn as_str(&self, what: &str) -> Result<&str, Fault> {
        match &self.value {
            Value::String(text) => Ok(text),
            _ => Err(self.mismatch(what, "a string")),
        }
    }

    /// The items of a list, or else the value itself.
    pub fn one_or_many(&self) -> &[Self] {
        match &self.value {
            Value::Array(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    /// The nearest that was written to a dotted key such as `sources.0.weight`.
    pub fn locate(&self, dotted: &str) -> &Span {
        let mut node = self;
        for key in dotted.split(['.', '[', ']']).filter(|key| !key.is_empty()) {
            let below = match &node.value {
                Value::Table(table) => table.get(key),
                Value::Array(items) => key.parse().ok().and_then(|at: usize| items.get(at)),
                _ => None,
            };
            let Some(below) = below else { break };
            node = below;
        }
        &node.span
    }

    pub fn mismatch(&self, what: &str, wanted: &str) -> Fault {
        let found = match self.value {
            Value::String(_) => "a string",
            Value::Integer(_) => "an integer",
            Value::Float(_) => "a float",
            Value::Boolean(_) => "a boolean",
            Value::Array(_) => "a list",
            Value::Table(_) => "a table",
        };
        self.span
            .fault(format!("{what} must be {wanted}, not {found}"))
    }
}

pub(super) fn parse_file(source: &Arc<PipelineText>) -> Result<Table, Fault> {
    let table = DeTable::parse(&source.text).map_err(|error| {
        let range = error.span().unwrap_or_default();
        let line = source
            .text
            .get(..range.start)
            .and_then(|before| before.lines().last());
        let fault =
            Span::new(source, range).fault(format!("this is not valid TOML: {}", error.message()));
        if line.is_some_and(|line| line.contains('\\')) {
            fault.help(BACKSLASH_HELP)
        } else {
            fault
        }
    })?;
    convert_table(table.get_ref(), source, 0)
}

/// Reads the TOML value that fills `source` from `offset` on.
pub(super) fn parse_value(source: &Arc<PipelineText>, offset: usize) -> Option<Node> {
    convert(
        &DeValue::parse(&source.text[offset..]).ok()?,
        source,
        offset,
    )
    .ok()
}

fn span_of<T>(spanned: &Spanned<T>, source: &Arc<PipelineText>, offset: usize) -> Span {
    Span::new(
        source,
        spanned.span().start + offset..spanned.span().end + offset,
    )
}

fn convert_table(
    table: &DeTable,
    source: &Arc<PipelineText>,
    offset: usize,
) -> Result<Table, Fault> {
    let field = |(key, value): (&Spanned<toml::de::DeString>, _)| {
        Ok(Field {
            key: key.get_ref().to_string(),
            key_span: span_of(key, source, offset),
            node: convert(value, source, offset)?,
        })
    };
    table.iter().map(field).collect()
}

fn convert(
    spanned: &Spanned<DeValue>,
    source: &Arc<PipelineText>,
    offset: usize,
) -> Result<Node, Fault> {
    let span = span_of(spanned, source, offset);
    let too_large = || span.fault("this number is too large");
    let value = match spanned.get_ref() {
        DeValue::String(text) => Value::String(text.to_string()),
        DeValue::Datetime(_) => Value::String(span.text().to_owned()),
        DeValue::Integer(digits) => Value::Integer(
            i128::from_str_radix(digits.as_str(), digits.radix()).map_err(|_| too_large())?,
        ),
        DeValue::Float(digits) => Value::Float(digits.as_str().parse().map_err(|_| too_large())?),
        DeValue::Boolean(flag) => Value::Boolean(*flag),
        DeValue::Array(items) => Value::Array(
            items
                .iter()
                .map(|item| convert(item, source, offset))
                .collect::<Result<_, _>>()?,
        ),
        DeValue::Table(table) => Value::Table(convert_table(table, source, offset)?),
    };
    Ok(Node { value, span })
}
