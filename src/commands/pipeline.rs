//! `run` and `plan`.

use std::env;

use anyhow::{Result, bail};
use dsner::BUILTINS;
use dsner_device::{Compute, Device, Precision};
use dsner_engine::{ChildCommand, Error, Executor, Host, Pipeline, RunOptions, Store};

use super::print;
use crate::arguments::{self, Chosen, Plan, Run};

const DOWNLOADS: &str = "data/downloads";
/// Clusters limit how many jobs a user may have in the queue.
const SLURM_JOBS: usize = 100;

fn open(chosen: &Chosen) -> Result<(Pipeline, Store, Host)> {
    let pipeline = Pipeline::load(
        &chosen.pipeline,
        &chosen.set,
        &dsner_stages::registry(),
        BUILTINS,
    )?;
    let host = match (chosen.executor, chosen.hardware.device) {
        (arguments::Executor::Local, device) => {
            let device = device.resolve()?;
            let native = Compute::new(device, Precision::Auto)?.precision_name();
            tracing::info!("device: {device}, where precision auto is {native}");
            Host { device: device.to_string(), executor: Executor::Local }
        }
        (arguments::Executor::Slurm, Device::Auto) => Host { executor: Executor::Slurm, ..Host::default() },
        _ => bail!(Error::Usage("--device does not apply under Slurm; ask for a GPU with `--set warm_up.resources.gpus=1` and the like".into())),
    };
    Ok((pipeline, Store::open(&chosen.cache.artifacts)?, host))
}

pub fn run(arguments: Run) -> Result<()> {
    let (pipeline, store, host) = open(&arguments.chosen)?;
    let child = ChildCommand::new(env::current_exe()?, ["stage"]);
    let (jobs, gpus) = match host.executor {
        Executor::Local => (1, arguments.chosen.hardware.device.gpus()),
        Executor::Slurm => (SLURM_JOBS, Vec::new()),
    };
    let options = RunOptions {
        jobs: arguments.jobs.unwrap_or(jobs),
        gpus: gpus.iter().map(Device::to_string).collect(),
        until: arguments.until,
        force: arguments.force,
        forecast: Some(dsner_stages::forecast),
        ..RunOptions::new(host, DOWNLOADS, child)
    };
    let report = dsner_engine::run(&pipeline, &store, &options)?;
    // A failed stage outranks a closed pipe.
    let printed = print(&report);
    report.check()?;
    printed
}

pub fn plan(arguments: Plan) -> Result<()> {
    let (pipeline, store, host) = open(&arguments.chosen)?;
    let plan = dsner_engine::plan(&pipeline, &store, &host)?;
    if arguments.json {
        print(serde_json::to_string_pretty(&plan)?)
    } else {
        print(plan)
    }
}
