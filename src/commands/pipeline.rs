//! `run` and `plan`.

use std::{env, path::PathBuf};

use anyhow::Result;
use clap::{Args, ValueEnum};
use dsner::{ChildCommand, Project, RunSettings, Stop};

use super::{
    common::{Cache, Hardware},
    output::print,
};

#[derive(Clone, Copy, ValueEnum)]
pub enum Executor {
    Local,
    Slurm,
}

#[derive(Args)]
pub struct Chosen {
    /// A project's folder, a TOML file, or a name in ./pipelines or among the built-in ones
    pub pipeline: PathBuf,
    /// Override a parameter of one stage, or of every stage of a kind
    #[arg(long, value_name = "STAGE.KEY=VALUE")]
    pub set: Vec<String>,
    /// Where stages run. Under Slurm, a stage's `resources` choose its device
    #[arg(long, default_value = "local")]
    pub executor: Executor,
    #[command(flatten)]
    pub hardware: Hardware,
    #[command(flatten)]
    pub cache: Cache,
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub chosen: Chosen,
    /// Stop after this stage, running only what it needs
    #[arg(long, value_name = "STAGE")]
    pub until: Option<String>,
    /// Run this stage even if it is cached
    #[arg(long, value_name = "STAGE")]
    pub force: Vec<String>,
    /// Run this many stages at once, sharing the cores [default: 1, or 100 under Slurm]
    #[arg(long, value_name = "N")]
    pub jobs: Option<usize>,
}

#[derive(Args)]
pub struct Plan {
    #[command(flatten)]
    pub chosen: Chosen,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

impl Chosen {
    fn project(&self) -> Result<Project> {
        Project::open(&self.pipeline, &self.cache.settings(&self.set))
    }

    fn executor(&self) -> dsner::Executor {
        match self.executor {
            Executor::Local => dsner::Executor::Local,
            Executor::Slurm => dsner::Executor::Slurm,
        }
    }
}

/// Runs stages as children of this program, in the terminal, until Ctrl-C.
pub fn run_settings() -> Result<RunSettings> {
    Ok(RunSettings {
        stop: Stop::on_signals()?,
        console: true,
        ..RunSettings::new(ChildCommand::new(env::current_exe()?, ["stage"]))
    })
}

pub fn run(arguments: Run) -> Result<()> {
    let chosen = arguments.chosen;
    let report = chosen.project()?.run(&RunSettings {
        device: chosen.hardware.device,
        executor: chosen.executor(),
        until: arguments.until,
        force: arguments.force,
        jobs: arguments.jobs,
        ..run_settings()?
    })?;
    // A failed stage outranks a closed pipe.
    let printed = print(&report);
    report.check()?;
    printed
}

pub fn plan(Plan { chosen, json }: Plan) -> Result<()> {
    let plan = chosen
        .project()?
        .plan(chosen.hardware.device, chosen.executor())?;
    if json {
        print(serde_json::to_string_pretty(&plan)?)
    } else {
        print(plan)
    }
}
