//! Lays a pipeline file over the files that it extends.

use std::sync::Arc;

use super::builtins::Builtins;
use super::fault::{Fault, Span};
use super::lookup;
use super::source::{Location, PipelineText};
use super::tree::{self, BACKSLASH_HELP, Field, Node, Table, Value};
use crate::{Registry, suggest};

const TOP_KEYS: [&str; 7] = [
    "name",
    "description",
    "extends",
    "kinds",
    "stages",
    "matrix",
    "resources",
];
const CASE_KEYS: [&str; 3] = ["extends", "kinds", "stages"];
pub(super) const MAX_STAGES: usize = 10_000;
const MAX_DEPTH: usize = 100;
const MAX_NAME_BYTES: usize = 200;

/// The merged files, before any kind has looked at them.
#[derive(Clone)]
pub(super) struct Document {
    pub description: Option<String>,
    /// A table for each kind.
    pub kinds: Table,
    /// A table for each stage, or `false` for one that is dropped.
    pub stages: Table,
    pub matrix: Table,
    /// Holds the key `resources` if the pipeline sets it, as a stage would.
    pub resources: Table,
    top: Arc<PipelineText>,
    /// The files that have been laid on.
    files: Vec<Location>,
}

pub(super) fn compose(
    top: Arc<PipelineText>,
    builtins: Builtins,
    registry: &Registry,
) -> Result<Document, Fault> {
    let own = tree::parse_file(&top)?;
    let description = own
        .get("description")
        .map(|node| node.as_str("`description`"))
        .transpose()?;
    let mut document = Document {
        description: description.map(|text| text.trim().to_owned()),
        kinds: Table::default(),
        stages: Table::default(),
        matrix: Table::default(),
        resources: Table::default(),
        top: Arc::clone(&top),
        files: Vec::new(),
    };
    document.add_with_bases(&own, &TOP_KEYS, &mut vec![top], builtins, registry)?;
    Ok(document)
}

pub(super) fn name_of(top: &Arc<PipelineText>) -> Result<String, Fault> {
    name(&tree::parse_file(top)?, top)
}

impl Document {
    /// Lays on one case of a matrix: a pipeline in small, which may extend files too.
    pub fn add_case(
        &mut self,
        case: &Node,
        builtins: Builtins,
        registry: &Registry,
    ) -> Result<(), Fault> {
        let table = case.as_table("a case of an axis").map_err(|fault| fault.help("to sweep a parameter, start its key with a stage or kind, spelt as in the pipeline"))?;
        self.add_with_bases(
            table,
            &CASE_KEYS,
            &mut vec![Arc::clone(&case.span.source)],
            builtins,
            registry,
        )
    }

    /// Takes out the stages that were set to `false`, and returns their names.
    pub fn settle(&mut self) -> Result<Vec<String>, Fault> {
        let dropped = self.stages.filtered(|field| field.node.is_false());
        self.stages = self.stages.filtered(|field| !field.node.is_false());
        match self.stages.fields() {
            [] => Err(Span::new(&self.top, 0..0)
                .fault("the pipeline has no stages")
                .help("add a `[stages.NAME]` table, or extend another pipeline")),
            stages if stages.len() > MAX_STAGES => Err(stages[MAX_STAGES]
                .key_span
                .fault(format!(
                    "the pipeline has {} stages, but the limit is 10,000",
                    stages.len()
                ))
                .help("split it into several pipelines; they share the cache")),
            _ => Ok(dropped.keys().map(str::to_owned).collect()),
        }
    }

    /// Lays on what `table` extends, and then `table`, which is written in the last file of `chain`. A file
    /// that is reached twice counts once, so that a shared base cannot undo what an earlier sibling changed.
    fn add_with_bases(
        &mut self,
        table: &Table,
        keys: &[&str],
        chain: &mut Vec<Arc<PipelineText>>,
        builtins: Builtins,
        registry: &Registry,
    ) -> Result<(), Fault> {
        let source = Arc::clone(&chain[chain.len() - 1]);
        if let Some(Field { key, key_span, .. }) = table
            .fields()
            .iter()
            .find(|field| !keys.contains(&&*field.key))
        {
            return Err(key_span
                .fault(format!("unknown key `{key}`"))
                .help(suggest::advice(key, keys.iter().copied())));
        }
        for node in table
            .get("extends")
            .map_or(&[][..], |node| node.one_or_many())
        {
            let written = node.as_str("what a pipeline extends")?;
            let base = lookup::find_base(written, &source, builtins).ok_or_else(|| {
                let fault = node
                    .span
                    .fault(format!("cannot find `{written}` to extend"));
                match node.span.text().contains('\\') {
                    true => fault.help(BACKSLASH_HELP),
                    false => fault.help(lookup::advice(&source.working_folder, written, builtins)),
                }
            })?;
            let identity = base.identity();
            if let Some(start) = chain
                .iter()
                .position(|link| link.location.identity() == identity)
            {
                let names: Vec<_> = chain[start..]
                    .iter()
                    .chain([&chain[start]])
                    .map(|link| link.name.as_str())
                    .collect();
                return Err(node.span.fault(format!(
                    "`extends` goes round in a loop: {}",
                    names.join(" -> ")
                )));
            }
            if chain.len() > MAX_DEPTH {
                return Err(node
                    .span
                    .fault(format!("`extends` goes more than {MAX_DEPTH} files deep")));
            }
            if !self.files.contains(&identity) {
                let base = base
                    .read(&source.working_folder, builtins)
                    .map_err(|error| node.span.fault(format!("{error:#}")))?;
                let layer = tree::parse_file(&base)?;
                chain.push(base);
                self.add_with_bases(&layer, &TOP_KEYS, chain, builtins, registry)?;
                chain.pop();
                self.files.push(identity);
            }
        }
        self.add(table, registry)
    }

    fn add(&mut self, layer: &Table, registry: &Registry) -> Result<(), Fault> {
        self.resources
            .merge(layer.filtered(|field| field.key == "resources"));
        section(layer, "matrix")?
            .iter()
            .for_each(|field| lay(&mut self.matrix, field));
        for field in section(layer, "kinds")? {
            if registry.get(&field.key).is_none() {
                let fault = field
                    .key_span
                    .fault(format!("unknown kind `{}`", field.key));
                return Err(fault.help(suggest::advice(&field.key, registry.names())));
            }
            if let Some(kind) = field.node.as_table("a kind's settings")?.get("kind") {
                return Err(kind
                    .span
                    .fault("`kind` belongs in a stage, not under `kinds`"));
            }
            lay(&mut self.kinds, field);
        }
        for field in section(layer, "stages")? {
            if !is_stage_name(&field.key) {
                let fault = field
                    .key_span
                    .fault(format!("{:?} cannot name a stage", field.key));
                return Err(fault.help("it names a folder: use letters, digits, `_` and `-`"));
            }
            if !field.node.is_false() {
                field.node.as_table("a stage")?;
            } else if self.stages.get(&field.key).is_none() {
                let fault = field.key_span.fault(format!(
                    "there is no inherited stage `{}` to drop",
                    field.key
                ));
                return Err(fault.help(suggest::advice(&field.key, self.stages.keys())));
            }
            lay(&mut self.stages, field);
        }
        Ok(())
    }
}

fn section<'a>(layer: &'a Table, key: &str) -> Result<&'a [Field], Fault> {
    layer.get(key).map_or(Ok(&[]), |node| {
        Ok(node.as_table(&format!("`{key}`"))?.fields())
    })
}

/// Merges one stage or kind. Its own table never stands for a file, whatever its keys are.
fn lay(section: &mut Table, field: &Field) {
    match (
        section.get_mut(&field.key).map(|node| &mut node.value),
        &field.node.value,
    ) {
        (Some(Value::Table(old)), Value::Table(new)) => old.merge(new.clone()),
        _ => section.insert(field.clone()),
    }
}

fn name(table: &Table, top: &Arc<PipelineText>) -> Result<String, Fault> {
    let (name, span) = match table.get("name") {
        Some(node) => (node.as_str("`name`")?.into(), node.span.clone()),
        None => (
            top.location
                .path()
                .file_stem()
                .unwrap_or_default()
                .to_string_lossy(),
            Span::new(top, 0..0),
        ),
    };
    if !is_pipeline_name(&name) {
        let fault = span.fault(format!("{name:?} cannot name a pipeline"));
        return Err(fault.help(
            "it names a folder: set `name` to a short one with no slash and no leading dot",
        ));
    }
    Ok(name.into_owned())
}

pub(super) fn is_pipeline_name(name: &str) -> bool {
    !name.trim().is_empty()
        && name.len() <= MAX_NAME_BYTES
        && !name.starts_with('.')
        && !name.contains(|c: char| c.is_control() || c == '/' || c == '\\')
}

fn is_stage_name(name: &str) -> bool {
    is_pipeline_name(name)
        && !name.starts_with('-')
        && name
            .chars()
            .all(|c| c.is_alphanumeric() || c == '_' || c == '-')
}
