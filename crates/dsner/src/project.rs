//! A pipeline, together with the folder that holds its results.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use dsner_device::{Compute, Device, Precision, catch_out_of_memory};
use dsner_engine::{
    ChildCommand, Error, Executor, Host, Identity, Pipeline, Plan, Report, RunOptions, Runs,
    StageFolder, StageState, Stop, Store,
};

use crate::{BUILTINS, Settings};

/// Clusters limit how many jobs a user may have in the queue.
const SLURM_JOBS: usize = 100;

pub struct Project {
    pipeline: PathBuf,
    settings: Settings,
    pub(crate) identity: Identity,
    pub(crate) store: Store,
}

#[derive(Clone, Debug)]
pub struct RunSettings {
    /// Is started for each stage, with a path appended that it must give to [`execute_stage`].
    pub worker: ChildCommand,
    pub device: Device,
    pub executor: Executor,
    /// Runs only this stage and those that it needs.
    pub until: Option<String>,
    /// Stages to run even if they are cached.
    pub force: Vec<String>,
    /// How many stages may run at once: by default 1, or 100 under Slurm.
    pub jobs: Option<usize>,
    pub stop: Stop,
    /// Writes the stages' logs and progress bars to standard error, rather than as `tracing` events.
    pub console: bool,
}

impl RunSettings {
    /// Every stage, one at a time, on this machine.
    pub fn new(worker: ChildCommand) -> Self {
        Self {
            worker,
            device: Device::Auto,
            executor: Executor::Local,
            until: None,
            force: Vec::new(),
            jobs: None,
            stop: Stop::default(),
            console: false,
        }
    }
}

/// The whole work of a child process, which should exit with the code returned.
pub fn execute_stage(job: &Path) -> ExitCode {
    dsner_device::claim_process();
    let registry = dsner_stages::registry().around(|work| catch_out_of_memory(work));
    dsner_engine::execute(job, &registry)
}

impl Project {
    /// `pipeline` is a project's folder, a TOML file, a pipeline's name, or a name that runs are
    /// recorded under. None of its data is read yet.
    pub fn open(pipeline: impl AsRef<Path>, settings: &Settings) -> Result<Self> {
        let mut pipeline = pipeline.as_ref().to_owned();
        let mut identity = Pipeline::identify(&settings.folder, &pipeline, BUILTINS)?;
        if !identity.is_defined()
            && let Some(file) = recorded_file(&identity, &settings.store()?)?
        {
            let found = Pipeline::identify(&settings.folder, &file, BUILTINS)?;
            if found.name == identity.name {
                (pipeline, identity) = (file, found);
            }
        }
        Ok(Self {
            store: match identity.is_defined() {
                true => settings.store_of(&identity)?,
                false => settings.store()?,
            },
            pipeline,
            settings: settings.clone(),
            identity,
        })
    }

    /// Reads and checks the pipeline, with the overrides.
    pub fn load(&self) -> Result<Pipeline> {
        let Settings { folder, set, .. } = &self.settings;
        let registry = dsner_stages::registry();
        Ok(Pipeline::load(
            folder,
            &self.pipeline,
            set,
            &registry,
            BUILTINS,
        )?)
    }

    fn load_with_warnings(&self) -> Result<Pipeline> {
        let pipeline = self.load()?;
        for warning in pipeline.warnings() {
            tracing::warn!("{warning}");
        }
        Ok(pipeline)
    }

    /// Which stages would run, and why.
    pub fn plan(&self, device: Device, executor: Executor) -> Result<Plan> {
        let pipeline = self.load_with_warnings()?;
        Ok(dsner_engine::plan(
            &pipeline,
            &self.store,
            &host(device, executor)?,
        )?)
    }

    /// Runs the stages that are not cached. A stage that fails is no error here: see [`Report::check`].
    pub fn run(&self, settings: &RunSettings) -> Result<Report> {
        let pipeline = self.load_with_warnings()?;
        let host = host(settings.device, settings.executor)?;
        let (jobs, gpus) = match settings.executor {
            Executor::Local => (1, settings.device.gpus()),
            Executor::Slurm => (SLURM_JOBS, Vec::new()),
        };
        let downloads = self.settings.downloads(&self.store);
        let options = RunOptions {
            jobs: settings.jobs.unwrap_or(jobs),
            gpus: gpus.iter().map(Device::to_string).collect(),
            until: settings.until.clone(),
            force: settings.force.clone(),
            forecast: Some(dsner_stages::forecast),
            stop: settings.stop.clone(),
            console: settings.console,
            ..RunOptions::new(host, downloads, settings.worker.clone())
        };
        if let Err(error) = self.settings.remember(&self.identity, &self.store) {
            tracing::warn!(
                "cannot note in the project's folder where its results are ({error}); from \
                 another working folder, name them with --artifacts"
            );
        }
        let report = dsner_engine::run(&pipeline, &self.store, &options)?;
        if let Some(stage) = &settings.until {
            self.repeat_preview(&report, stage);
        }
        Ok(report)
    }

    /// Someone who runs until `match` wants to see the matches, even if they are cached.
    fn repeat_preview(&self, report: &Report, stage: &str) {
        let mut records = report.stages.iter();
        if records.any(|record| record.name == stage && record.state == StageState::Cached)
            && let Ok(result) = self.result_of_run(&report.id.to_string(), stage)
            && let Ok(preview) = fs::read_to_string(result.path.join("preview.txt"))
        {
            preview
                .lines()
                .for_each(|line| tracing::info!("[{stage}] {line}"));
        }
    }

    /// The artifacts folder that it uses.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Oldest first.
    pub fn runs(&self) -> Result<Runs> {
        Ok(self.store.runs_of(&self.identity)?)
    }

    /// The result of `stage` for the pipeline as its file and data now stand, with the overrides.
    /// Where the file is gone, it is that of the latest run with these overrides or, if none are
    /// given and every run had some, of the latest run.
    pub fn result(&self, stage: &str) -> Result<StageFolder> {
        if self.identity.is_defined() {
            let pipeline = self.load().context(
                "cannot tell which run fits the pipeline as it now stands, so choose one with \
                 `--run ID`, or mend this",
            )?;
            return Ok(dsner_engine::current_result(&pipeline, &self.store, stage)?);
        }
        let runs = self.runs()?.0;
        let run = runs.iter().rev().find(|run| {
            let is_done = run.stage(stage).is_some_and(|record| record.has_result());
            is_done && run.overrides == self.settings.set
        });
        ensure!(
            run.is_some() || self.settings.set.is_empty(),
            "no run of `{}` had these overrides; `runs` lists them",
            self.identity
        );
        let id = run.map(|run| run.id.to_string());
        Ok(self
            .store
            .stage_folder(&self.identity, id.as_deref(), stage)?)
    }

    /// The result of `stage` in a recorded run, whatever has changed since.
    pub fn result_of_run(&self, run: &str, stage: &str) -> Result<StageFolder> {
        Ok(self.store.stage_folder(&self.identity, Some(run), stage)?)
    }

    /// The folder of the pipeline's model, for [`Tagger::load`](crate::Tagger::load). See [`Self::result`].
    pub fn model(&self) -> Result<PathBuf> {
        Ok(self.result("export")?.path)
    }
}

/// The file that was run under a name, if it is still there.
fn recorded_file(name: &Identity, store: &Store) -> Result<Option<PathBuf>> {
    let runs = store.runs_of(name)?.0;
    let files = runs.iter().filter_map(|run| run.file());
    let files: BTreeSet<_> = files.filter(|file| file.is_file()).collect();
    if files.len() > 1 {
        let paths: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
        bail!(
            "`{name}` is the name of {}; give one of these paths",
            paths.join(" and of ")
        );
    }
    Ok(files.first().map(|file| file.to_path_buf()))
}

fn host(device: Device, executor: Executor) -> Result<Host> {
    let device = match (executor, device) {
        (Executor::Local, device) => {
            let device = device.resolve()?;
            let native = Compute::new(device, Precision::Auto)?.precision_name();
            tracing::info!("device: {device}, where precision auto is {native}");
            device.to_string()
        }
        (Executor::Slurm, Device::Auto) => String::new(),
        (Executor::Slurm, _) => bail!(Error::Usage(
            "--device does not apply under Slurm; ask for a GPU with \
             `--set warm_up.resources.gpus=1` and the like"
                .into()
        )),
    };
    Ok(Host { device, executor })
}
