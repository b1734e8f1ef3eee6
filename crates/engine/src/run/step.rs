//! Takes one stage from known inputs to a result: out of the cache, or out of a child.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;
use std::time::Instant;

use anyhow::{Result, anyhow, ensure};

use super::attempt::Attempt;
use super::cluster;
use super::driver::Driver;
use super::watch::POLL;
use crate::error::panic_text;
use crate::interrupt::Stopped;
use crate::keying::{Inputs, stage_key};
use crate::pipeline::Stage;
use crate::store::{Entry, Lookup};
use crate::{StageRecord, StageState, table};

impl Driver {
    /// Settles the stage at position `at`, whose parents are settled.
    pub(super) fn step(&self, at: usize) {
        let stage = &self.pipeline.stages[at];
        let started = Instant::now();
        let mut record = StageRecord::new(stage, StageState::Started);
        let result = catch_unwind(AssertUnwindSafe(|| {
            let entry = self.obtain(stage, &mut record)?;
            record.seconds = started.elapsed().as_secs_f64();
            entry.iter().for_each(|entry| record.attach(entry));
            self.journal.record(&record)?;
            Ok(entry)
        }));
        let result =
            result.unwrap_or_else(|panic| Err(anyhow!("panicked: {}", panic_text(&*panic))));
        let entry = result.unwrap_or_else(|error| {
            let stopped = error.is::<Stopped>();
            record.state = if stopped {
                StageState::Stopped
            } else {
                StageState::Failed
            };
            record.seconds = started.elapsed().as_secs_f64();
            record.error = (!stopped).then(|| format!("{error:#}"));
            // If the record cannot be written, closing the run says so.
            let _ = self.journal.record(&record);
            None
        });
        let name = &stage.name;
        self.console.log(|| match (record.state, &record.error) {
            (_, Some(error)) => tracing::error!(
                "{name}: failed: {}",
                error.lines().next().unwrap_or_default()
            ),
            (StageState::Ran, _) => {
                tracing::info!("{name}: done in {}", table::duration(record.seconds))
            }
            (state, _) => tracing::info!("{name}: {state}"),
        });
        self.outcomes[at].get_or_init(|| (record, entry));
    }

    /// `None` if a parent has no result.
    fn obtain(&self, stage: &Stage, record: &mut StageRecord) -> Result<Option<Entry>> {
        let Some(inputs) = Inputs::gather(stage, |parent| self.result(parent)) else {
            record.state = StageState::Blocked;
            return Ok(None);
        };
        ensure!(!self.options.stop.is_requested(), Stopped);
        let facts = stage.all_facts(&self.options.host)?;
        let key = stage_key(&self.pipeline, stage, &inputs, facts)?;
        let hash = key.hash();
        (record.key, record.inputs) = (Some(key.clone()), inputs.paths.clone());
        self.journal.record(record)?;

        let forced = self.options.force.iter().any(|name| stage.answers_to(name));
        let look_up = || {
            if forced {
                Ok(Lookup::Absent)
            } else {
                self.store.look_up(&hash, &stage.outputs)
            }
        };
        record.state = StageState::Cached;
        if let Lookup::Found(entry) = look_up()? {
            return Ok(Some(*entry));
        }
        let lock = self.lock(stage, &hash)?;
        let reason = match look_up()? {
            Lookup::Found(entry) => return Ok(Some(*entry)),
            Lookup::Damaged(reason) => reason,
            Lookup::Absent if forced => "forced".to_owned(),
            Lookup::Absent => self.history.reason(&self.pipeline, stage, &key),
        };
        record.state = StageState::Ran;
        let work = self.store.work(&hash);
        let earlier = cluster::left_behind(&self.queue, &work)?;
        let verb = if earlier.is_some() {
            "picking up its Slurm job"
        } else if stage.kind.resumes && !forced && work.out().exists() {
            "resuming"
        } else {
            self.store.discard(&work)?;
            "running"
        };
        self.console
            .log(|| tracing::info!("{}: {verb} ({reason})", stage.name));
        if stage.kind.trains {
            // Training takes long, and meanwhile there is something to look at.
            self.store.refresh_view(self.pipeline.name())?;
            self.forecasted.call_once(|| self.forecast());
        }
        let attempt = Attempt {
            driver: self,
            stage,
            inputs: &inputs,
            key: &key,
            work: &work,
            lock: &lock,
        };
        attempt.compute(earlier).map(Some)
    }

    fn lock(&self, stage: &Stage, key: &str) -> Result<File> {
        let mut announced = false;
        loop {
            if let Some(lock) = self.store.try_lock(key)? {
                return Ok(lock);
            }
            ensure!(!self.options.stop.is_requested(), Stopped);
            if !std::mem::replace(&mut announced, true) {
                self.console.log(|| {
                    tracing::info!(
                        "{}: waiting, as the same result is being computed",
                        stage.name
                    )
                });
            }
            thread::sleep(POLL);
        }
    }
}
