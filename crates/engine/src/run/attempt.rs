//! One attempt at a stage that is not cached: its job file, its child, and publishing the result.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::absolute;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use super::child;
use super::cluster::Submission;
use super::driver::Driver;
use super::watch::Watch;
use crate::disk::{create_folder, remove_file};
use crate::interrupt::Stopped;
use crate::job::JobFile;
use crate::key::StageKey;
use crate::keying::{Inputs, stage_key, stamps};
use crate::pipeline::Stage;
use crate::slurm::SlurmJob;
use crate::store::{Entry, Manifest};
use crate::work::Work;
use crate::{Executor, Host, explain, versioned};

pub(super) struct Attempt<'a> {
    pub driver: &'a Driver,
    pub stage: &'a Stage,
    pub inputs: &'a Inputs,
    pub key: &'a StageKey,
    pub work: &'a Work,
    /// The key's lock.
    pub lock: &'a File,
}

impl Attempt<'_> {
    /// `earlier` is a Slurm job that is doing this work already.
    pub fn compute(&self, earlier: Option<SlurmJob>) -> Result<Entry> {
        let &Self {
            driver,
            stage,
            work,
            lock,
            ..
        } = self;
        let options = &driver.options;
        let mut host = stage.host(&options.host);
        let gpu = (stage.kind.uses_device && earlier.is_none())
            .then(|| driver.gpus.borrow())
            .flatten();
        if let Some(gpu) = &gpu {
            host.device.clone_from(&gpu.device);
        }
        if earlier.is_none() {
            ensure!(!options.stop.is_requested(), Stopped);
            self.prepare(host)?;
        }
        let job: JobFile = versioned::read(&work.job())?;

        let started = Instant::now();
        let watch = Watch::new(work, driver.console.relay(&stage.name), &options.stop)?;
        let summary = match job.host.executor {
            Executor::Local => child::run(&options.child, options.threads(), lock, watch),
            Executor::Slurm => Submission {
                queue: &driver.queue,
                command: &options.child,
                stage,
                lock,
                watch,
            }
            .run(earlier),
        };
        drop(gpu);
        if let Err(error) = self.check_unchanged(&job) {
            // Even its checkpoints belong to other content than the key says.
            driver.store.discard(work)?;
            return Err(error.context(
                "an input changed while the stage ran, so nothing was kept; run it again",
            ));
        }
        let manifest = Manifest {
            key: self.key.clone(),
            outputs: BTreeMap::new(),
            summary: summary?,
            host: job.host,
            finished: jiff::Timestamp::now().to_string(),
            seconds: started.elapsed().as_secs_f64(),
        };
        // Without the Slurm job's record, the next run does not take the job's word for a result that failed here.
        driver
            .store
            .publish(work, &stage.outputs, manifest)
            .inspect_err(|_| drop(remove_file(&work.slurm_job())))
    }

    fn prepare(&self, host: Host) -> Result<()> {
        let &Self {
            driver,
            stage,
            key,
            work,
            ..
        } = self;
        create_folder(&work.out())?;
        create_folder(&work.scratch())?;
        for stale in [
            work.slurm_job(),
            work.outcome(),
            work.progress(),
            work.stop(),
        ] {
            remove_file(&stale)?;
        }
        let builtins = driver.pipeline.builtins;
        builtins.extract(&stage.embedded, &work.embedded())?;
        let mut paths = self.inputs.paths.clone();
        for path in paths.values_mut().flatten() {
            *path = absolute(driver.store.result_path(&path))?;
        }
        let job = JobFile {
            stage: stage.name.clone(),
            kind: key.kind.clone(),
            version: key.version,
            parameters: stage.parameters.clone(),
            stamps: stamps(&stage.parameters),
            inputs: paths,
            outputs: stage
                .outputs
                .iter()
                .map(|output| (output.name.clone(), output.path.clone()))
                .collect(),
            facts: key.facts.clone(),
            downloads: absolute(&driver.options.downloads)?,
            driver_lock: (host.executor == Executor::Local)
                .then(|| absolute(&driver.journal.path))
                .transpose()?,
            host,
        };
        versioned::write(&work.job(), &job)
    }

    /// The key was made before the child read anything, and must still be true.
    fn check_unchanged(&self, job: &JobFile) -> Result<()> {
        let &Self {
            driver, stage, key, ..
        } = self;
        let now = stage_key(&driver.pipeline, stage, self.inputs, key.facts.clone())?;
        ensure!(now == *key, explain::brief(explain::own_changes(key, &now)));
        // An edit that was undone leaves only a new stamp. So does a `touch`, which must not cost a
        // long training; the stages that read users' text and lists are the short ones.
        if !stage.kind.resumes {
            for (path, stamp) in stamps(&job.parameters) {
                ensure!(
                    job.stamps.get(&path) == Some(&stamp),
                    "{} was written to",
                    path.display()
                );
            }
        }
        for parent in stage.parents() {
            if let Some(entry) = driver.result(parent) {
                let name = &driver.pipeline.stages[parent].name;
                driver
                    .store
                    .verify(&entry.id)
                    .with_context(|| format!("the result of `{name}`"))?;
            }
        }
        Ok(())
    }
}
