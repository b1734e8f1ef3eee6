//! Checks each stage on its own: its kind, its parameters and its files.

use std::collections::BTreeSet;
use std::path::PathBuf;

use dsner_files::LeftOut;

use super::builtins::Builtins;
use super::compose::Document;
use super::de::{Findings, NodeDeserializer};
use super::fault::{Fault, Faults, Span};
use super::tree::{Field, Node, Table};
use super::unused::{Setting, settings};
use crate::file::Place;
use crate::names::written_name;
use crate::registry::{AnyKind, Declared};
use crate::resources::Resources;
use crate::{Executor, Facts, Host, Input, Output, Problems, Registry, suggest};

/// The keys of a stage that are not parameters.
const RESERVED: [&str; 3] = ["kind", "inputs", "resources"];

#[derive(Clone)]
pub(crate) struct Stage {
    pub name: String,
    /// Where its name is written.
    pub span: Span,
    pub kind: AnyKind,
    pub parameters: serde_json::Value,
    /// See [`Kind::ignored`](crate::Kind::ignored).
    pub ignored: Vec<&'static str>,
    /// The parameters that the user's own files and overrides set.
    pub written: BTreeSet<String>,
    /// Those that the engine knows. The kind adds its own.
    pub facts: Facts,
    pub resources: Resources,
    pub shards: usize,
    pub outputs: Vec<Output>,
    /// Wires into one list keep the order in which they were written.
    pub wires: Vec<Wire>,
    /// The built-in files that the child needs on disk.
    pub embedded: Vec<PathBuf>,
    /// Missing files that have a hint. They stop a run, but a plan only mentions them.
    pub awaited: Vec<Fault>,
}

/// Feeds `input` from `output` of the stage at position `stage`.
#[derive(Clone)]
pub(crate) struct Wire {
    pub input: String,
    pub stage: usize,
    pub output: String,
    pub span: Span,
}

impl Stage {
    /// On a cluster, the device follows from what the stage asks for.
    pub fn host(&self, run: &Host) -> Host {
        let device = match (run.executor, self.resources.gpus) {
            (Executor::Local, _) => &run.device,
            (Executor::Slurm, 0) => "cpu",
            (Executor::Slurm, _) => "cuda",
        };
        Host {
            device: device.into(),
            executor: run.executor,
        }
    }

    pub fn all_facts(&self, host: &Host) -> anyhow::Result<Facts> {
        let mut facts = (self.kind.facts)(&self.parameters, &self.host(host))?;
        facts.extend(self.facts.clone());
        Ok(facts)
    }

    /// A name as written stands for all the combinations and shards of that stage.
    pub fn answers_to(&self, name: &str) -> bool {
        self.name == name || written_name(&self.name) == name
    }

    pub fn parents(&self) -> BTreeSet<usize> {
        self.wires.iter().map(|wire| wire.stage).collect()
    }
}

/// A stage that is not wired yet.
pub(super) struct Draft {
    pub stage: Stage,
    pub slots: Vec<Input>,
    pub written_inputs: Table,
    /// The values that the user wrote.
    pub settings: Vec<Setting>,
    pub left_out: Vec<LeftOut>,
}

pub(super) fn draft_all(
    document: &Document,
    registry: &Registry,
    builtins: Builtins,
) -> Result<Vec<Draft>, Faults> {
    let mut drafts = Vec::new();
    let mut faults = Faults::default();
    for field in document.stages.fields() {
        match draft(field, document, registry, builtins) {
            Ok(draft) => drafts.push(draft),
            Err(found) => faults
                .0
                .extend(found.0.into_iter().map(|fault| fault.in_stage(&field.key))),
        }
    }
    faults.check().map(|()| drafts)
}

fn draft(
    field: &Field,
    document: &Document,
    registry: &Registry,
    builtins: Builtins,
) -> Result<Draft, Faults> {
    let own = field.node.as_table("a stage")?;
    let kind = kind_of(field, own, registry)?;
    let mut table = document.resources.clone();
    if let Some(shared) = document.kinds.get(kind.name) {
        table.merge(shared.as_table("a kind's settings")?.clone());
    }
    table.merge(own.clone());
    let written_inputs = table
        .get("inputs")
        .map(|node| node.as_table("`inputs`"))
        .transpose()?;
    let parameters = Node::table(
        table.filtered(|field| !RESERVED.contains(&&*field.key)),
        &field.key_span,
    );

    let findings = Findings {
        builtins,
        ..Findings::default()
    };
    let declared = read(&parameters, &findings, &RESERVED, kind.declare)?;
    report(&declared.problems, &parameters)?;
    let mut resources = Resources::default();
    if let Some(node) = table.get("resources") {
        resources = read(node, &Findings::default(), &[], |reader| {
            serde::Deserialize::deserialize(reader)
        })?;
        let mut problems = Problems::default();
        resources.check(&mut problems);
        report(&problems, node)?;
    }
    check_declaration(kind, &declared).map_err(|message| field.key_span.fault(message))?;

    let settings = settings(parameters.as_table("a stage")?, builtins);
    let mut stage = Stage {
        name: field.key.clone(),
        span: field.key_span.clone(),
        facts: Facts::new(),
        resources,
        shards: declared.shards,
        kind,
        parameters: declared.parameters,
        ignored: declared.ignored,
        written: settings.iter().map(|found| found.keys[0].clone()).collect(),
        outputs: declared.outputs,
        wires: Vec::new(),
        embedded: Vec::new(),
        awaited: Vec::new(),
    };
    for (file, span) in findings.files.take() {
        match file.place() {
            Place::Embedded(paths) => stage.embedded.extend_from_slice(paths),
            Place::Awaited { hint } => {
                let fault = span.fault(format!("cannot find the file `{file}`"));
                stage.awaited.push(fault.help(hint).in_stage(&field.key));
            }
            Place::Disk(_) | Place::Pinned(_) => {}
        }
    }
    Ok(Draft {
        stage,
        settings,
        left_out: findings.left_out.take(),
        slots: declared.inputs,
        written_inputs: written_inputs.cloned().unwrap_or_default(),
    })
}

fn kind_of(field: &Field, table: &Table, registry: &Registry) -> Result<AnyKind, Fault> {
    let node = table.get("kind").ok_or_else(|| {
        let kinds = suggest::listed(registry.names());
        field.key_span.fault(format!("stage `{}` has no `kind`", field.key)).help(format!(
            "to change an inherited stage, spell its name as the extended file does;\na new stage needs one of {kinds}"
        ))
    })?;
    let name = node.as_str("`kind`")?;
    registry.get(name).ok_or_else(|| {
        node.span
            .fault(format!("unknown kind `{name}`"))
            .help(suggest::advice(name, registry.names()))
    })
}

fn read<T>(
    node: &Node,
    findings: &Findings,
    reserved: &[&str],
    fill: fn(NodeDeserializer) -> Result<T, super::de::Error>,
) -> Result<T, Fault> {
    loop {
        let unset = findings.unset.borrow().len();
        findings.files.take();
        match fill(NodeDeserializer::new(node, findings, reserved)) {
            Err(_) if findings.unset.borrow().len() > unset => {}
            result => return result.map_err(|error| error.at(&node.span)),
        }
    }
}

fn report(problems: &Problems, node: &Node) -> Result<(), Faults> {
    let fault =
        |(key, message): &(String, String)| node.locate(key).fault(format!("`{key}`: {message}"));
    Faults(problems.0.iter().map(fault).collect()).check()
}

/// Catches a slip in a kind's code that would let a role go unnoticed.
fn check_declaration(kind: AnyKind, declared: &Declared) -> Result<(), String> {
    let mut sources = declared
        .outputs
        .iter()
        .flat_map(|output| output.from.iter().flatten());
    match sources.find(|name| !declared.inputs.iter().any(|input| input.name == **name)) {
        Some(name) => Err(format!(
            "bug in kind `{}`: an output derives from the undeclared input `{name}`",
            kind.name
        )),
        None => Ok(()),
    }
}
