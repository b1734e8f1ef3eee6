//! `[matrix]`: the axes of a sweep, and the document that each of their combinations stands for.

use super::builtins::Builtins;
use super::compose::{Document, MAX_STAGES};
use super::fault::{Fault, Span};
use super::overrides::Override;
use super::source::Location;
use super::stage::{self, Draft};
use super::tree::{Field, Node, Table, Value};
use super::unused::Usage;
use crate::{Error, Registry, suggest};

pub(super) struct Axis {
    pub name: String,
    /// One for each value; fit for a folder's name, and all different.
    pub labels: Vec<String>,
    values: Values,
}

enum Values {
    /// Values of the parameter at a path as `--set` writes it, or of a lone key in every stage that has it.
    Parameter(Vec<Span>, Vec<Node>),
    /// Named pipeline fragments.
    Cases(Vec<Node>),
}

pub(super) fn axes(document: &Document, registry: &Registry) -> Result<Vec<Axis>, Fault> {
    let mut axes = Vec::new();
    for field in document
        .matrix
        .fields()
        .iter()
        .filter(|field| !field.node.is_false())
    {
        let is_path =
            document.stages.get(&field.key).is_some() || registry.get(&field.key).is_some();
        match &field.node.value {
            Value::Table(cases) if !is_path => {
                let cases = cases.filtered(|case| !case.node.is_false());
                let labels = cases
                    .fields()
                    .iter()
                    .map(|case| (case.key.clone(), &case.key_span));
                let nodes = cases.fields().iter().map(|case| case.node.clone());
                axes.push(Axis::new(
                    field.key.clone(),
                    field,
                    labels,
                    Values::Cases(nodes.collect()),
                )?);
            }
            _ => add_parameters(field, Vec::new(), &mut axes)?,
        }
    }
    Ok(axes)
}

fn add_parameters(field: &Field, mut path: Vec<Span>, axes: &mut Vec<Axis>) -> Result<(), Fault> {
    path.push(field.key_span.clone());
    match &field.node.value {
        Value::Boolean(false) => Ok(()),
        Value::Table(table) => table
            .fields()
            .iter()
            .try_for_each(|below| add_parameters(below, path.clone(), axes)),
        _ if field.key_span.text() != field.key => Err(field
            .key_span
            .fault("write the key of an axis without quotes")),
        _ => {
            let values = field.node.one_or_many();
            let name = path.iter().map(Span::text).collect::<Vec<_>>().join(".");
            let label = |node: &Node| match &node.value {
                Value::String(text) => text.clone(),
                _ => node.span.text().to_owned(),
            };
            let labels = values.iter().map(|node| (label(node), &node.span));
            axes.push(Axis::new(
                name,
                field,
                labels,
                Values::Parameter(path, values.to_vec()),
            )?);
            Ok(())
        }
    }
}

impl Axis {
    fn new<'a>(
        name: String,
        field: &Field,
        written: impl Iterator<Item = (String, &'a Span)>,
        values: Values,
    ) -> Result<Self, Fault> {
        let plain =
            |text: &str| text.replace(|c: char| !(c.is_alphanumeric() || "_-.+".contains(c)), "_");
        let mut labels = Vec::new();
        let mut seen = std::collections::HashSet::new();
        for (label, span) in written {
            if !seen.insert(plain(&label)) {
                return Err(span.fault(format!(
                    "the axis `{name}` has two values that read `{}`",
                    plain(&label)
                )));
            }
            labels.push(plain(&label));
        }
        if labels.is_empty() {
            return Err(field
                .key_span
                .fault(format!("the axis `{name}` has no values")));
        }
        Ok(Self {
            name: plain(&name),
            labels,
            values,
        })
    }
}

/// What every combination is made from.
pub(super) struct Sweep<'a> {
    pub base: &'a Document,
    pub axes: &'a [Axis],
    pub overrides: &'a [Override],
    pub registry: &'a Registry,
    pub builtins: Builtins,
}

impl Sweep<'_> {
    /// Each combination as a position on every axis. The last axis changes fastest.
    pub fn cells(&self) -> Result<Vec<Vec<usize>>, Fault> {
        let count = self.axes.iter().fold(1_usize, |count, axis| {
            count.saturating_mul(axis.labels.len())
        });
        if let Some(field) = self
            .base
            .matrix
            .fields()
            .first()
            .filter(|_| count > MAX_STAGES)
        {
            return Err(field
                .key_span
                .fault(format!(
                    "the matrix has {count} combinations, but the limit is 10,000 stages"
                ))
                .help("split it into several pipelines; they share the cache"));
        }
        let cell = |mut number: usize| {
            let mut cell = vec![0; self.axes.len()];
            for (position, axis) in cell.iter_mut().zip(self.axes).rev() {
                (*position, number) = (number % axis.labels.len(), number / axis.labels.len());
            }
            cell
        };
        Ok((0..count).map(cell).collect())
    }

    /// The stages of one combination, and the names of those that it drops. Cases are laid on first,
    /// then overrides, then parameters. `misses` gains the error of each setting that fits no stage here.
    pub fn drafts(
        &self,
        cell: &[usize],
        misses: &mut Vec<Option<Error>>,
        usage: &mut Usage,
    ) -> Result<(Vec<Draft>, Vec<String>), Error> {
        let mut document = self.base.clone();
        let chosen = || {
            self.axes
                .iter()
                .zip(cell)
                .map(|(axis, &at)| (&axis.values, at))
        };
        for (values, at) in chosen() {
            if let Values::Cases(cases) = values {
                document.add_case(&cases[at], self.builtins, self.registry)?;
            }
        }
        let dropped = document.settle()?;
        usage.add_kinds(&document.kinds, &document.stages);
        for setting in self.overrides {
            let targets = setting.targets(&document.stages);
            setting.apply(&mut document.stages, targets.as_deref().unwrap_or_default())?;
            misses.push(targets.err().map(|reason| setting.wrong_call(&reason)));
        }
        let mut drafts = stage::draft_all(&document, self.registry, self.builtins);
        for (values, at) in chosen() {
            let Values::Parameter(path, values) = values else {
                continue;
            };
            let (keys, targets) = match (path.as_slice(), &drafts) {
                ([key], Ok(drafts)) => (path.as_slice(), having(key, drafts)),
                ([_], Err(_)) => continue,
                _ => (
                    &path[1..],
                    Override::new(&path[0], &path[1..], &values[at]).targets(&document.stages),
                ),
            };
            let names = targets.as_deref().unwrap_or_default();
            refuse_overridden(&document.stages, names, keys, &values[at])?;
            Override::new(&path[0], keys, &values[at]).apply(&mut document.stages, names)?;
            misses.push(targets.err().map(|reason| path[0].fault(reason).into()));
            drafts = stage::draft_all(&document, self.registry, self.builtins);
        }
        Ok((drafts?, dropped))
    }
}

/// The stages that have the parameter `key`.
fn having(key: &Span, drafts: &[Draft]) -> Result<Vec<String>, String> {
    let stages = drafts.iter().map(|draft| &draft.stage);
    let names: Vec<_> = stages
        .clone()
        .filter(|stage| stage.parameters.get(key.text()).is_some())
        .map(|stage| stage.name.clone())
        .collect();
    if names.is_empty() {
        let known = stages
            .filter_map(|stage| stage.parameters.as_object())
            .flat_map(|parameters| parameters.keys().map(String::as_str));
        let known: std::collections::BTreeSet<_> = known.collect();
        return Err(format!(
            "no stage has a parameter `{}`; {}",
            key.text(),
            suggest::advice(key.text(), known)
        ));
    }
    Ok(names)
}

/// An axis would silently undo a `--set` of the same parameter.
fn refuse_overridden(
    stages: &Table,
    names: &[String],
    keys: &[Span],
    value: &Node,
) -> Result<(), Fault> {
    for name in names {
        let set = keys
            .iter()
            .try_fold(stages.get(name), |node, key| {
                Some(node?.as_table("").ok()?.get(key.text()))
            })
            .flatten();
        if let Some(set) = set.filter(|set| {
            set.span.source.location == Location::CommandLine
                && set.span != value.span
                && !set.span.source.text.starts_with("matrix.")
        }) {
            return Err(set
                .span
                .fault("the matrix sets this parameter too")
                .help("change the axis instead, as in `--set matrix.seed=[1,2]`"));
        }
    }
    Ok(())
}
