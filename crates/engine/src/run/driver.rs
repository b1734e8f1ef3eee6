//! The state of one run.

use std::collections::BTreeMap;
use std::sync::{Once, OnceLock};

use super::console::Console;
use super::eta::Upcoming;
use super::gpus::Gpus;
use super::options::RunOptions;
use crate::explain::History;
use crate::keying::{Inputs, stage_key};
use crate::pipeline::Stage;
use crate::slurm::Queue;
use crate::store::{Entry, Journal};
use crate::{Executor, Pipeline, Run, RunState, StageRecord, StageState, Store};

/// What the stages of one run share.
pub(super) struct Driver {
    pub pipeline: Pipeline,
    pub store: Store,
    pub options: RunOptions,
    pub journal: Journal,
    pub history: History,
    pub console: Console,
    pub gpus: Gpus,
    pub queue: Queue,
    pub selected: Vec<bool>,
    pub forecasted: Once,
    /// By stage position. Unset for a stage that `--until` leaves out.
    pub outcomes: Vec<OnceLock<(StageRecord, Option<Entry>)>>,
}

impl Driver {
    pub(super) fn result(&self, at: usize) -> Option<&Entry> {
        self.outcomes[at].get()?.1.as_ref()
    }

    /// Records the stages that were left out, and the end of the run.
    pub(super) fn close(&self, on_show: Option<&Run>) -> anyhow::Result<Vec<StageRecord>> {
        let mut records = Vec::new();
        for (stage, outcome) in self.pipeline.stages.iter().zip(&self.outcomes) {
            if outcome.get().is_none() {
                let mut record = StageRecord::new(stage, StageState::Skipped);
                let entry = on_show.and_then(|run| self.carry_over(stage, run, &mut record));
                self.journal.record(&record)?;
                outcome.get_or_init(|| (record, entry));
            }
            records.extend(outcome.get().map(|(record, _)| record.clone()));
        }
        let has = |state| records.iter().any(|record| record.state == state);
        self.journal
            .end(match (has(StageState::Failed), has(StageState::Stopped)) {
                (true, _) => RunState::Failed,
                (_, true) => RunState::Interrupted,
                _ => RunState::Finished,
            })?;
        Ok(records)
    }

    /// Keeps a left-out stage on show if this run would have found the very same result.
    fn carry_over(&self, stage: &Stage, on_show: &Run, record: &mut StageRecord) -> Option<Entry> {
        let before = on_show
            .stages
            .iter()
            .find(|before| before.name == stage.name)?;
        let inputs = Inputs::gather(stage, |parent| self.result(parent))?;
        let key = stage_key(
            &self.pipeline,
            stage,
            &inputs,
            before.key.as_ref()?.facts.clone(),
        )
        .ok()?;
        if before.key.as_ref() != Some(&key) {
            return None;
        }
        let entry = self.store.verify(before.result.as_ref()?).ok()?;
        (record.key, record.inputs) = (Some(key), inputs.paths);
        record.attach(&entry);
        Some(entry)
    }

    /// Logs how long the training will take.
    pub(super) fn forecast(&self) {
        // The driver's machine says nothing of a cluster's speed.
        let Some(forecast) = self
            .options
            .forecast
            .filter(|_| self.options.host.executor == Executor::Local)
        else {
            return;
        };
        let mut stages = Vec::new();
        for (at, stage) in self.pipeline.stages.iter().enumerate() {
            if !(stage.kind.trains && self.selected[at]) {
                continue;
            }
            let mut inputs: BTreeMap<_, Vec<_>> = BTreeMap::new();
            for wire in &stage.wires {
                let path = self.result(wire.stage).and_then(|entry| {
                    Some(
                        self.store
                            .result_path(&entry.id)
                            .join(&entry.manifest.outputs.get(&wire.output)?.path),
                    )
                });
                inputs
                    .entry(wire.input.as_str())
                    .or_default()
                    .push((self.pipeline.stages[wire.stage].name.as_str(), path));
            }
            let settled = self.outcomes[at].get().is_some();
            stages.push(Upcoming {
                name: &stage.name,
                kind: stage.kind.name,
                parameters: &stage.parameters,
                settled,
                inputs,
            });
        }
        // Whatever keeps a forecast from being made, the stage itself will report better.
        if let Ok(line) = forecast(&stages, &self.options.host) {
            self.console.log(|| tracing::info!("{line}"));
        }
    }
}

impl StageRecord {
    pub(super) fn new(stage: &Stage, state: StageState) -> Self {
        Self {
            name: stage.name.clone(),
            kind: stage.kind.name.to_owned(),
            state,
            summary: Default::default(),
            seconds: 0.0,
            error: None,
            key: None,
            inputs: Default::default(),
            result: None,
            bytes: 0,
        }
    }

    pub(super) fn attach(&mut self, entry: &Entry) {
        self.result = Some(entry.id.clone());
        self.summary = entry.manifest.summary.clone();
        self.bytes = entry.bytes;
    }
}
