//! Takes one stage from known inputs to a result: out of the cache, or out of a child.

use std::collections::BTreeMap;
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::absolute;
use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};

use super::{Driver, child};
use crate::error::panic_text;
use crate::job::JobFile;
use crate::pipeline::Stage;
use crate::recipe::{Inputs, Recipe};
use crate::store::{Entry, Lookup, Manifest, Work, create_folder, remove_file};
use crate::{StageRecord, StageState, explain, table, versioned};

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
            record.state = StageState::Failed;
            record.seconds = started.elapsed().as_secs_f64();
            record.error = Some(format!("{error:#}"));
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
        let facts = (stage.kind.facts)(&stage.parameters, &self.options.host)?;
        let recipe = Recipe::new(&self.pipeline, stage, &inputs, facts)?;
        let key = recipe.key();
        (record.recipe, record.inputs) = (Some(recipe.clone()), inputs.paths.clone());
        self.journal.record(record)?;

        let forced = self.options.force.contains(&stage.name);
        let look_up = || {
            if forced {
                Ok(Lookup::Absent)
            } else {
                self.store.look_up(&key, &stage.outputs)
            }
        };
        record.state = StageState::Cached;
        if let Lookup::Found(entry) = look_up()? {
            return Ok(Some(*entry));
        }
        let lock = self.store.lock(&key, || {
            self.console.log(|| {
                tracing::info!(
                    "{}: waiting for another run that is computing it",
                    stage.name
                )
            });
        })?;
        let reason = match look_up()? {
            Lookup::Found(entry) => return Ok(Some(*entry)),
            Lookup::Damaged(reason) => reason,
            Lookup::Absent if forced => "forced".to_owned(),
            Lookup::Absent => self.history.reason(&self.pipeline, stage, &recipe),
        };
        record.state = StageState::Ran;
        let work = self.store.work(&key);
        let resumes = stage.kind.resumes && !forced && work.out().exists();
        if !resumes {
            self.store.discard(&work)?;
        }
        let verb = if resumes { "resuming" } else { "running" };
        self.console
            .log(|| tracing::info!("{}: {verb} ({reason})", stage.name));
        self.compute(stage, &inputs, recipe, &work, &lock).map(Some)
    }

    fn compute(
        &self,
        stage: &Stage,
        inputs: &Inputs,
        recipe: Recipe,
        work: &Work,
        lock: &fs::File,
    ) -> Result<Entry> {
        if stage.kind.trains {
            // Training takes long, and meanwhile there is something to look at.
            self.store.refresh_view(self.pipeline.name())?;
            self.forecasted.call_once(|| self.forecast());
        }
        self.prepare(stage, inputs, &recipe, work)?;
        let started = Instant::now();
        let summary = child::run(
            &self.options.child,
            work,
            lock,
            self.console.relay(&stage.name),
        );
        if let Err(error) = self.check_unchanged(stage, inputs, &recipe) {
            // Even its checkpoints belong to other content than the key says.
            self.store.discard(work)?;
            return Err(error.context(
                "an input changed while the stage ran, so nothing was kept; run it again",
            ));
        }
        let manifest = Manifest {
            recipe,
            outputs: BTreeMap::new(),
            summary: summary?,
            host: self.options.host.clone(),
            finished: jiff::Timestamp::now().to_string(),
            seconds: started.elapsed().as_secs_f64(),
        };
        self.store.publish(work, &stage.outputs, manifest)
    }

    fn prepare(&self, stage: &Stage, inputs: &Inputs, recipe: &Recipe, work: &Work) -> Result<()> {
        create_folder(&work.out())?;
        create_folder(&work.scratch())?;
        remove_file(&work.outcome())?;
        remove_file(&work.progress())?;
        for name in &stage.embedded {
            let path = work.embedded().join(name);
            path.parent().map(create_folder).transpose()?;
            fs::write(&path, self.pipeline.builtins.read(name)?)
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        let mut paths = inputs.paths.clone();
        for path in paths.values_mut().flatten() {
            *path = absolute(self.store.result_path(&path))?;
        }
        let job = JobFile {
            stage: stage.name.clone(),
            kind: recipe.kind.clone(),
            version: recipe.version,
            parameters: stage.parameters.clone(),
            inputs: paths,
            outputs: stage
                .outputs
                .iter()
                .map(|output| (output.name.clone(), output.path.clone()))
                .collect(),
            facts: recipe.facts.clone(),
            host: self.options.host.clone(),
            downloads: absolute(&self.options.downloads)?,
            driver_lock: absolute(&self.journal.path)?,
        };
        versioned::write(&work.job(), &job)
    }

    /// The key was made before the child read anything, and must still be true.
    fn check_unchanged(&self, stage: &Stage, inputs: &Inputs, recipe: &Recipe) -> Result<()> {
        let now = Recipe::new(&self.pipeline, stage, inputs, recipe.facts.clone())?;
        ensure!(
            now == *recipe,
            explain::brief(explain::own_changes(recipe, &now))
        );
        for parent in stage.parents() {
            if let Some(entry) = self.result(parent) {
                let name = &self.pipeline.stages[parent].name;
                self.store
                    .verify(&entry.id)
                    .with_context(|| format!("the result of `{name}`"))?;
            }
        }
        Ok(())
    }
}
