//! Finds the result that a pipeline gives as its file now stands, without running anything.
//!
//! This asks less than the cache does. A result still counts if it was computed in another
//! precision or by another release, since neither is the user's doing.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use serde_json::Value;

use crate::key::{CONTENT_MARK, StageKey};
use crate::keying::{Inputs, stage_key};
use crate::pipeline::Stage;
use crate::{Error, Facts, Pipeline, Run, StageFolder, StageRecord, Store, explain, names};

/// The checked result of `stage`, a name or else a kind, from the latest run whose settings and
/// data were those of `pipeline`. The error says what has changed since.
pub fn current_result(
    pipeline: &Pipeline,
    store: &Store,
    stage: &str,
) -> Result<StageFolder, Error> {
    let stages = pipeline.stages.iter();
    let named = stages.map(|stage| (stage.name.as_str(), stage.kind.name));
    let name = format!("`{}`", pipeline.name());
    let at = names::sole(named, stage, &name)?
        .with_context(|| format!("{name} has no stage `{stage}`"))?;
    let stage = &pipeline.stages[at].name;
    let wanted = Wanted::new(pipeline, at)?;

    let own = store.runs_of(pipeline.identity())?.0;
    let mut others = store.runs(None)?.0;
    others.retain(|run| own.iter().all(|mine| mine.id != run.id));
    let mut stale = None;
    for (is_own, runs) in [(true, &own), (false, &others)] {
        for run in runs.iter().rev() {
            let record = run.stages.iter().find(|record| record.name == *stage);
            let Some((record, id)) =
                record.and_then(|record| Some(record).zip(record.result.as_ref()))
            else {
                continue;
            };
            let changes = wanted.changes_since(run);
            if changes.is_empty() || (is_own && wanted.was_run_by_another_release(run)) {
                return store.checked_folder(run, record, id);
            }
            if is_own && stale.is_none() {
                stale = Some((run.id, changes));
            }
        }
    }
    store.candidates(pipeline.identity(), None)?;
    Err(match stale {
        Some((id, changes)) => anyhow!(
            "{name} has changed since run {id} made its `{stage}`: {}. Run the pipeline again, or \
             choose that run with `--run {id}`",
            explain::brief(changes)
        ),
        None => anyhow!("no run of {name} has finished a stage `{stage}`; run the pipeline first"),
    }
    .into())
}

/// A stage and all that it needs, each with the part of its key that depends on neither its inputs
/// nor the machine.
struct Wanted<'a> {
    pipeline: &'a Pipeline,
    stages: Vec<(&'a Stage, StageKey)>,
}

type Records<'a> = BTreeMap<&'a str, &'a StageRecord>;

fn records(run: &Run) -> Records<'_> {
    let stages = run.stages.iter();
    stages
        .map(|record| (record.name.as_str(), record))
        .collect()
}

impl<'a> Wanted<'a> {
    fn new(pipeline: &'a Pipeline, at: usize) -> Result<Self, Error> {
        let needed = pipeline.needed_for(&[at])?;
        let mut stages = Vec::new();
        for (stage, _) in pipeline.stages.iter().zip(needed).filter(|pair| pair.1) {
            let key = stage_key(pipeline, stage, &Inputs::default(), Facts::new())?;
            stages.push((stage, key));
        }
        Ok(Self { pipeline, stages })
    }

    fn changes_since(&self, run: &Run) -> Vec<String> {
        let (records, mut all) = (records(run), Vec::new());
        for (stage, now) in &self.stages {
            let record = records.get(stage.name.as_str());
            let changes = match record.and_then(|record| Some(record).zip(record.key.as_ref())) {
                None => vec!["the stage is new".to_owned()],
                Some((record, then)) => {
                    let mut changes = explain::setting_changes(then, now);
                    if self.input_paths(stage, &records).as_ref() != Some(&record.inputs) {
                        changes.push("its inputs changed".to_owned());
                    }
                    changes
                }
            };
            all.extend(
                changes
                    .iter()
                    .map(|change| format!("{}: {change}", stage.name)),
            );
        }
        all
    }

    /// What the stage would be handed, given the results of a run.
    fn input_paths(
        &self,
        stage: &Stage,
        records: &Records,
    ) -> Option<BTreeMap<String, Vec<PathBuf>>> {
        let mut paths = BTreeMap::<_, Vec<_>>::new();
        for wire in &stage.wires {
            let parent = &self.pipeline.stages[wire.stage];
            let result = records.get(parent.name.as_str())?.result.as_ref()?;
            let output = parent
                .outputs
                .iter()
                .find(|output| output.name == wire.output)?;
            let path = Path::new(result).join(&output.path);
            paths.entry(wire.input.clone()).or_default().push(path);
        }
        Some(paths)
    }

    /// Another release has other defaults and stages, so only the user's own part is compared: the
    /// file's text where the record has it, the settings written there, and the data.
    fn was_run_by_another_release(&self, run: &Run) -> bool {
        let records = records(run);
        let texts = run
            .origin
            .as_ref()
            .zip(self.pipeline.identity().origin.as_ref());
        let is_unchanged = |(stage, now): &(&Stage, StageKey)| {
            let record = records.get(stage.name.as_str());
            let Some(then) = record.and_then(|record| record.key.as_ref()) else {
                return stage.written.is_empty();
            };
            let mut parameters = now.parameters.as_object().into_iter().flatten();
            then.kind == now.kind
                && parameters.all(|(key, value)| {
                    let old = &then.parameters[key];
                    let is_the_users = stage.written.contains(key) || has_files(old);
                    !is_the_users || agrees(old, value)
                })
        };
        run.release.as_ref() != Some(&self.pipeline.release)
            && run.overrides == self.pipeline.overrides
            && texts.is_none_or(|(then, now)| then.text == now.text)
            && self.stages.iter().all(is_unchanged)
    }
}

fn has_files(value: &Value) -> bool {
    match value {
        Value::Object(fields) => {
            fields.contains_key(CONTENT_MARK) || fields.values().any(has_files)
        }
        Value::Array(items) => items.iter().any(has_files),
        _ => false,
    }
}

/// Equal, but for keys that one of the two releases does not know.
fn agrees(then: &Value, now: &Value) -> bool {
    match (then, now) {
        (Value::Object(then), Value::Object(now)) => now.iter().all(|(key, now)| {
            then.get(key)
                .map_or_else(|| !has_files(now), |then| agrees(then, now))
        }),
        (Value::Array(then), Value::Array(now)) => {
            then.len() == now.len() && then.iter().zip(now).all(|(then, now)| agrees(then, now))
        }
        _ => then == now,
    }
}
