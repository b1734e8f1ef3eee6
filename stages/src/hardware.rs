//! The facts about a machine and the Hub that enter a stage's cache key.

use anyhow::Result;
use dsner_device::{Compute, Device, Precision};
use dsner_engine::{Executor, Facts, FolderOrName, Host, Job};
use dsner_hub::Source;

const PRECISION: &str = "precision";
const REVISION: &str = "revision";

pub fn precision_fact(precision: Precision, host: &Host) -> Result<Facts> {
    let name = match (host.executor, host.device.as_str(), precision) {
        // The driver cannot see a cluster's GPUs, and takes them for recent ones.
        (Executor::Slurm, "cuda", Precision::Auto) => "bf16",
        (Executor::Slurm, ..) => Compute::new(Device::Cpu, precision)?.precision_name(),
        (Executor::Local, device, _) => Compute::new(device.parse()?, precision)?.precision_name(),
    };
    Ok(Facts::from([(PRECISION.into(), name.into())]))
}

/// Computes in the precision that the key records, whichever machine the job landed on.
pub fn compute(job: &Job) -> Result<Compute> {
    let precision = serde_json::from_value(job.fact(PRECISION)?.into())?;
    let device = job.host().device.parse()?;
    let native = Compute::new(device, Precision::Auto)?;
    if precision == Precision::Bf16 && native.device.is_cuda() && native.precision_name() != "bf16"
    {
        tracing::warn!("this GPU only emulates bf16; `precision = \"fp32\"` would be faster");
    }
    Compute::new(device, precision)
}

pub fn revision_fact(encoder: &FolderOrName) -> Result<Facts> {
    revision_fact_as(REVISION, encoder)
}

/// The encoder at the commit that the key records.
pub fn encoder(encoder: &FolderOrName, job: &Job) -> Result<Source> {
    encoder_at(REVISION, encoder, job)
}

/// For a stage with several encoders, each of which needs a fact of its own.
pub fn revision_fact_as(fact: &str, encoder: &FolderOrName) -> Result<Facts> {
    Ok(named(encoder)
        .commit()?
        .into_iter()
        .map(|commit| (fact.into(), commit))
        .collect())
}

pub fn encoder_at(fact: &str, encoder: &FolderOrName, job: &Job) -> Result<Source> {
    Ok(match named(encoder) {
        Source::Hub { name, .. } => Source::Hub {
            name,
            revision: job.fact(fact)?.into(),
        },
        folder => folder,
    })
}

pub fn named(encoder: &FolderOrName) -> Source {
    match encoder {
        FolderOrName::Folder(path) => Source::Folder(path.clone()),
        FolderOrName::Name(name) => Source::hub(name),
    }
}
