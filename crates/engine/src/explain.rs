//! Says why a stage has to run, by comparing its key with the one last recorded.

use std::collections::{BTreeSet, HashMap};

use serde::Deserialize;
use serde_json::Value;

use crate::host::MATRIX_FACT;
use crate::key::{CONTENT_MARK, StageKey};
use crate::pipeline::Stage;
use crate::{Pipeline, Run};

const MAX_CHANGES: usize = 6;

/// Each stage's latest key that gave a result or, failing that, that was tried.
pub(crate) struct History(HashMap<String, (bool, StageKey)>);

impl History {
    /// `runs` is oldest first.
    pub fn new(runs: &[Run]) -> Self {
        let mut latest = HashMap::<String, (bool, StageKey)>::new();
        for record in runs.iter().flat_map(|run| &run.stages) {
            let Some(key) = &record.key else {
                continue;
            };
            let finished = record.result.is_some();
            if finished || !latest.get(&record.name).is_some_and(|earlier| earlier.0) {
                latest.insert(record.name.clone(), (finished, key.clone()));
            }
        }
        Self(latest)
    }

    pub fn reason(&self, pipeline: &Pipeline, stage: &Stage, now: &StageKey) -> String {
        let Some((finished, before)) = self.0.get(&stage.name) else {
            return "not run before".to_owned();
        };
        let mut changes = own_changes(before, now);
        if before.kind == now.kind {
            changes.extend(input_changes(pipeline, stage, before, now));
            changes.extend(fact_changes(before, now));
        }
        match (changes.is_empty(), finished) {
            (false, _) => brief(changes),
            (true, true) => "its result is no longer in the cache".to_owned(),
            (true, false) => "the last attempt did not finish".to_owned(),
        }
    }

    /// The changes that are known before the stage's inputs are.
    pub fn own_changes(&self, stage: &Stage, now: &StageKey) -> Vec<String> {
        self.0
            .get(&stage.name)
            .map(|(_, before)| own_changes(before, now))
            .unwrap_or_default()
    }
}

pub(crate) fn brief(mut changes: Vec<String>) -> String {
    if changes.len() > MAX_CHANGES {
        let rest = changes.split_off(MAX_CHANGES - 1);
        changes.push(format!("{} more changes", rest.len()));
    }
    changes.join("; ")
}

pub(crate) fn own_changes(before: &StageKey, now: &StageKey) -> Vec<String> {
    let mut changes = setting_changes(before, now);
    if before.kind == now.kind && before.version != now.version {
        let (kind, old, new) = (&now.kind, before.version, now.version);
        changes.insert(0, format!("version of {kind} changed: {old} -> {new}"));
    }
    changes
}

/// The changes to the kind, its parameters and the files that they name.
pub(crate) fn setting_changes(before: &StageKey, now: &StageKey) -> Vec<String> {
    if before.kind != now.kind {
        return vec![format!("kind changed: {} -> {}", before.kind, now.kind)];
    }
    let mut changes = Vec::new();
    compare("", &before.parameters, &now.parameters, &mut changes);
    changes
}

fn input_changes(
    pipeline: &Pipeline,
    stage: &Stage,
    before: &StageKey,
    now: &StageKey,
) -> Vec<String> {
    let names: BTreeSet<_> = before.inputs.keys().chain(now.inputs.keys()).collect();
    let change = |name: &String| match (before.inputs.get(name), now.inputs.get(name)) {
        (Some(old), Some(new)) if old == new => None,
        (Some(old), Some(new)) if old.len() == new.len() => {
            let wires = stage.wires.iter().filter(|wire| wire.input == *name);
            let sources: Vec<_> = wires
                .zip(old.iter().zip(new))
                .filter(|(_, (old, new))| old != new)
                .map(|(wire, _)| format!("{}.{}", pipeline.stages[wire.stage].name, wire.output))
                .collect();
            Some(format!("input {name} changed ({})", sources.join(", ")))
        }
        (Some(_), Some(_)) => Some(format!("input {name} was rewired")),
        (None, _) => Some(format!("input {name} was added")),
        (_, None) => Some(format!("input {name} was removed")),
    };
    names.into_iter().filter_map(change).collect()
}

fn fact_changes(before: &StageKey, now: &StageKey) -> Vec<String> {
    let names: BTreeSet<_> = before.facts.keys().chain(now.facts.keys()).collect();
    let change = |name: &String| {
        let [old, new] =
            [before, now].map(|key| key.facts.get(name).map_or("unset", String::as_str));
        (old != new).then(|| match name.as_str() {
            MATRIX_FACT => "the matrix changed".to_owned(),
            _ => format!("{name} changed: {old} -> {new}"),
        })
    };
    names.into_iter().filter_map(change).collect()
}

fn compare(key: &str, before: &Value, now: &Value, changes: &mut Vec<String>) {
    if before == now {
        return;
    }
    if let (Some(before), Some(now)) = (content(before), content(now)) {
        return compare_files(key, &before, &now, changes);
    }
    let below = |name: &str| {
        if key.is_empty() {
            name.to_owned()
        } else {
            format!("{key}.{name}")
        }
    };
    match (before, now) {
        (Value::Object(old), Value::Object(new)) => {
            for name in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
                compare(&below(name), &before[name], &now[name], changes);
            }
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                compare(&below(&index.to_string()), old, new, changes);
            }
        }
        _ => changes.push(format!(
            "{key} changed: {} -> {}",
            shown(before),
            shown(now)
        )),
    }
}

type Content = Vec<(String, String)>;

fn content(value: &Value) -> Option<Content> {
    Content::deserialize(value.get(CONTENT_MARK)?).ok()
}

fn compare_files(key: &str, before: &Content, now: &Content, changes: &mut Vec<String>) {
    let has = |files: &Content, name: &str| files.iter().any(|file| file.0 == name);
    let known = changes.len();
    for (name, _) in now.iter().filter(|file| !before.contains(file)) {
        let verb = if has(before, name) {
            "changed"
        } else {
            "was added"
        };
        changes.push(format!("file {name} {verb} ({key})"));
    }
    for (name, _) in before.iter().filter(|file| !has(now, &file.0)) {
        changes.push(format!("file {name} was removed ({key})"));
    }
    if changes.len() == known {
        changes.push(format!("the files of {key} changed"));
    }
}

/// A short form of a value, with files by name.
fn shown(value: &Value) -> String {
    let join = |parts: Vec<String>| parts.join(", ");
    if let Some(files) = content(value) {
        return join(files.into_iter().map(|file| file.0).collect());
    }
    let text = match value {
        Value::Null => "unset".to_owned(),
        Value::Array(items) => format!("[{}]", join(items.iter().map(shown).collect())),
        Value::Object(fields) => {
            let set = fields.iter().filter(|(_, value)| !value.is_null());
            format!(
                "{{{}}}",
                join(
                    set.map(|(key, value)| format!("{key} = {}", shown(value)))
                        .collect()
                )
            )
        }
        other => other.to_string(),
    };
    match text.char_indices().nth(100) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}
