//! `--set STAGE.KEY=VALUE`.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use super::compose::Document;
use super::fault::{Fault, Span};
use super::source::{Location, PipelineText};
use super::tree::{self, FILE_KEYS, Field, Node, Table, Value};
use crate::{Error, suggest};

const MAX_KEYS: usize = 64;

pub(super) struct Override {
    /// A stage, or else a kind.
    target: Span,
    /// At least one.
    keys: Vec<Span>,
    value: Node,
}

pub(super) fn parse(text: &str, working_folder: &Path) -> Result<Override, Error> {
    let malformed = || Error::Usage(format!("--set {text}: expected STAGE.KEY=VALUE"));
    let (dotted, written) = text.split_once('=').ok_or_else(malformed)?;
    let source = Arc::new(PipelineText {
        name: "--set".to_owned(),
        text: text.trim_end().to_owned(),
        location: Location::CommandLine,
        working_folder: working_folder.to_owned(),
    });
    let mut keys = Vec::new();
    let mut start = 0;
    for key in dotted.split('.') {
        let first = start + key.len() - key.trim_start().len();
        keys.push(Span::new(&source, first..first + key.trim().len()));
        start += key.len() + 1;
    }
    if !(2..=MAX_KEYS).contains(&keys.len()) || keys.iter().any(|key| key.range.is_empty()) {
        return Err(malformed());
    }
    let offset = source.text.len() - written.trim().len();
    let value = tree::parse_value(&source, offset).unwrap_or_else(|| Node {
        value: Value::String(written.trim().to_owned()),
        span: Span::new(&source, offset..source.text.len()),
    });
    Ok(Override {
        target: keys.remove(0),
        keys,
        value,
    })
}

impl Override {
    pub fn new(target: &Span, keys: &[Span], value: &Node) -> Self {
        Self {
            target: target.clone(),
            keys: keys.to_vec(),
            value: value.clone(),
        }
    }

    pub fn apply(&self, stages: &mut Table, names: &[String]) -> Result<(), Fault> {
        for name in names {
            if let Some(Node {
                value: Value::Table(stage),
                ..
            }) = stages.get_mut(name)
            {
                set_field(stage, &self.keys[0], &self.keys[1..], &self.value)?;
            }
        }
        Ok(())
    }

    /// Applies an override of `[matrix]` or `[resources]`, unless a stage has that name. Says whether it did.
    pub fn apply_at_top(&self, document: &mut Document) -> Result<bool, Fault> {
        match self.target.text() {
            name if document.stages.get(name).is_some() => return Ok(false),
            "matrix" => set_field(
                &mut document.matrix,
                &self.keys[0],
                &self.keys[1..],
                &self.value,
            )?,
            "resources" => set_field(
                &mut document.resources,
                &self.target,
                &self.keys,
                &self.value,
            )?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// The stages that it is meant for, or why there are none.
    pub fn targets(&self, stages: &Table) -> Result<Vec<String>, String> {
        let target = self.target.text();
        if stages.get(target).is_some() {
            return Ok(vec![target.to_owned()]);
        }
        let of_kind = stages
            .fields()
            .iter()
            .filter(|stage| stage.kind() == Some(target));
        let names: Vec<_> = of_kind.map(|stage| stage.key.clone()).collect();
        if names.is_empty() {
            let known: BTreeSet<_> = stages
                .keys()
                .chain(stages.fields().iter().filter_map(Field::kind))
                .collect();
            return Err(format!(
                "the pipeline has no stage or kind `{target}`; {}",
                suggest::advice(target, known)
            ));
        }
        Ok(names)
    }

    pub fn wrong_call(&self, reason: &str) -> Error {
        Error::Usage(format!("--set {}: {reason}", self.target.source.text))
    }
}

fn set_field(table: &mut Table, key: &Span, rest: &[Span], value: &Node) -> Result<(), Fault> {
    match table.get_mut(key.text()) {
        Some(node) => set(node, rest, value)?,
        None => table.insert(field(key, nested(rest, value))),
    }
    Ok(())
}

fn set(node: &mut Node, keys: &[Span], value: &Node) -> Result<(), Fault> {
    match (&mut node.value, keys) {
        (Value::Table(table), [key, rest @ ..])
            if !table.names_file() || FILE_KEYS.contains(&key.text()) =>
        {
            set_field(table, key, rest, value)
        }
        (Value::Array(items), [key, rest @ ..]) => {
            let count = items.len();
            let item = key
                .text()
                .parse()
                .ok()
                .and_then(|at: usize| items.get_mut(at))
                .ok_or_else(|| {
                    key.fault(format!("this list of {count} has no item `{}`", key.text()))
                        .help("give a position, counted from 0, or set the whole list")
                })?;
            set(item, rest, value)
        }
        _ => {
            node.merge(nested(keys, value));
            Ok(())
        }
    }
}

/// `value` inside one table for each key.
fn nested(keys: &[Span], value: &Node) -> Node {
    keys.iter().rev().fold(value.clone(), |node, key| {
        Node::table(Table::from_iter([field(key, node)]), key)
    })
}

fn field(key: &Span, node: Node) -> Field {
    Field {
        key: key.text().to_owned(),
        key_span: key.clone(),
        node,
    }
}
