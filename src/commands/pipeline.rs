//! `run` and `plan`.

use std::env;

use anyhow::Result;
use dsner_engine::{ChildCommand, Host, Pipeline, RunOptions, Store};
use dsner_learn::device::{Compute, Precision};

use super::print;
use crate::{
    arguments::{Chosen, Plan, Run},
    builtins::BUILTINS,
};

const DOWNLOADS: &str = "data/downloads";

fn open(chosen: &Chosen) -> Result<(Pipeline, Store, Host)> {
    let pipeline = Pipeline::load(
        &chosen.pipeline,
        &chosen.set,
        &dsner_stages::registry(),
        BUILTINS,
    )?;
    let device = chosen.hardware.device.resolve()?;
    let native = Compute::new(device, Precision::Auto)?.precision_name();
    tracing::info!("device: {device}, where precision auto is {native}");
    Ok((
        pipeline,
        Store::open(&chosen.cache.artifacts)?,
        Host {
            device: device.to_string(),
        },
    ))
}

pub fn run(arguments: Run) -> Result<()> {
    let (pipeline, store, host) = open(&arguments.chosen)?;
    let child = ChildCommand::new(env::current_exe()?, ["stage"]);
    let options = RunOptions {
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
