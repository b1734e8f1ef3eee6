//! Finds the user's settings that no stage ends up using.

use std::collections::BTreeMap;

use super::builtins::Builtins;
use super::fault::{Fault, Span};
use super::lookup::PROJECT_FILE;
use super::source::Location;
use super::tree::{Node, Table, Value};

/// One value in a table or below it, with the keys that lead there.
pub(super) struct Setting {
    pub keys: Vec<String>,
    span: Span,
    is_false: bool,
}

/// The values of `table` that the user wrote. A recipe serves many pipelines, so its values are
/// not expected to count in each.
pub(super) fn settings(table: &Table, builtins: Builtins) -> Vec<Setting> {
    let mut found = Vec::new();
    for field in table.fields() {
        let location = &field.node.span.source.location;
        let below = match &field.node.value {
            Value::Table(below) if !below.names_file() => settings(below, builtins),
            _ if location.is_shipped(builtins) || is_recipe(location) => {
                continue;
            }
            _ => vec![Setting {
                keys: Vec::new(),
                span: field.node.span.clone(),
                is_false: field.node.is_false(),
            }],
        };
        found.extend(below.into_iter().map(|mut setting| {
            setting.keys.insert(0, field.key.clone());
            setting
        }));
    }
    found
}

fn is_recipe(location: &Location) -> bool {
    location.folder().ends_with("recipes") && !location.path().ends_with(PROJECT_FILE)
}

/// Each setting by where it is written, with the warning for it as long as nothing has used it.
type Ledger = BTreeMap<(String, usize), Option<Fault>>;

/// Gathers over the combinations of a sweep, since one use in any of them is enough.
pub(super) struct Usage {
    builtins: Builtins,
    overridden: Ledger,
    ignored: Ledger,
}

impl Usage {
    pub fn new(builtins: Builtins) -> Self {
        Self {
            builtins,
            overridden: Ledger::new(),
            ignored: Ledger::new(),
        }
    }

    /// Notes which values under `[kinds]` reach a stage. `stages` is as the files have it, because
    /// `--set` and a matrix replace a value on purpose.
    pub fn add_kinds(&mut self, kinds: &Table, stages: &Table) {
        for kind in kinds.fields() {
            let Value::Table(table) = &kind.node.value else {
                continue;
            };
            let mut members: Vec<_> = stages.fields().iter().collect();
            members.retain(|stage| stage.kind() == Some(&kind.key));
            for setting in settings(table, self.builtins) {
                let mut stages = members.iter();
                let is_unused = stages.all(|stage| overrides(&stage.node, &setting.keys));
                let help = || match members.as_slice() {
                    [] => format!("the pipeline has no stage of kind `{}`", kind.key),
                    _ => {
                        let tables = members
                            .iter()
                            .map(|stage| format!("[stages.{}]", stage.key));
                        format!(
                            "every stage of kind `{}` has its own value, which wins; set it under {}",
                            kind.key,
                            tables.collect::<Vec<_>>().join(" and ")
                        )
                    }
                };
                note(&mut self.overridden, &setting, is_unused.then(help));
            }
        }
    }

    /// Notes which of a stage's settings its kind ignores.
    pub fn add_stage(&mut self, stage: &str, settings: &[Setting], ignored: &[&str]) {
        // To switch off what is not used anyway misleads nobody.
        for setting in settings.iter().filter(|setting| !setting.is_false) {
            let dotted = setting.keys.join(".") + ".";
            let is_unused = ignored
                .iter()
                .any(|key| dotted.starts_with(&format!("{key}.")));
            let help = || format!("with its other settings, stage `{stage}` ignores this one");
            note(&mut self.ignored, setting, is_unused.then(help));
        }
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let entries = self.overridden.values().chain(self.ignored.values());
        entries.flatten().map(Fault::render)
    }
}

fn note(ledger: &mut Ledger, setting: &Setting, why_unused: Option<String>) {
    let Span { source, range } = &setting.span;
    // Every override has the same name, but its text is short.
    let file = match source.location.path().as_os_str().is_empty() {
        true => source.text.clone(),
        false => source.name.clone(),
    };
    let entry = ledger.entry((file, range.start));
    match why_unused {
        None => *entry.or_default() = None,
        Some(help) => {
            let message = format!("`{}` has no effect", setting.keys.join("."));
            entry.or_insert_with(|| Some(setting.span.fault(message).help(help)));
        }
    }
}

/// Whether a stage's own table replaces the value at `keys`.
fn overrides(node: &Node, keys: &[String]) -> bool {
    match (&node.value, keys) {
        (Value::Table(table), _) if table.names_file() => true,
        (Value::Table(table), [key, rest @ ..]) => {
            table.get(key).is_some_and(|below| overrides(below, rest))
        }
        // A table of options laid over a file's short form keeps the file.
        (Value::Table(table), []) => table.get("file").is_some(),
        _ => true,
    }
}
