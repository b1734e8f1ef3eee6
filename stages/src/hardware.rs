//! The facts about a machine and the Hub that enter a stage's cache key.

use anyhow::Result;
use dsner_engine::{Facts, FolderOrName, Host, Job};
use dsner_learn::{
    device::{Compute, Precision},
    hub::Source,
};

const PRECISION: &str = "precision";
const REVISION: &str = "revision";

pub fn precision_fact(precision: Precision, host: &Host) -> Result<Facts> {
    let compute = Compute::new(host.device.parse()?, precision)?;
    Ok(Facts::from([(
        PRECISION.into(),
        compute.precision_name().into(),
    )]))
}

/// Computes in the precision that the key records, whichever machine the job landed on.
pub fn compute(job: &Job) -> Result<Compute> {
    let precision = serde_json::from_value(job.fact(PRECISION)?.into())?;
    Compute::new(job.host().device.parse()?, precision)
}

pub fn revision_fact(encoder: &FolderOrName) -> Result<Facts> {
    let commit = named(encoder).commit()?;
    Ok(commit
        .into_iter()
        .map(|commit| (REVISION.into(), commit))
        .collect())
}

/// The encoder at the commit that the key records.
pub fn encoder(encoder: &FolderOrName, job: &Job) -> Result<Source> {
    Ok(match named(encoder) {
        Source::Hub { name, .. } => Source::Hub {
            name,
            revision: job.fact(REVISION)?.into(),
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
