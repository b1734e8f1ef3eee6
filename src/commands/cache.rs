//! `runs` and `gc`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use dsner::Project;

use super::{common::Cache, output::print};

#[derive(Args)]
pub struct Runs {
    /// List this pipeline's runs only
    pub pipeline: Option<PathBuf>,
    /// Drop a run's record, so that `gc` may free its results
    #[arg(long, value_name = "ID")]
    pub forget: Option<String>,
    #[command(flatten)]
    pub cache: Cache,
}

#[derive(Args)]
pub struct Gc {
    /// Say what would be freed, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// First forget all but each pipeline's N latest runs, and those with its latest model
    #[arg(long, value_name = "N")]
    pub keep: Option<usize>,
    #[command(flatten)]
    pub cache: Cache,
}

pub fn runs(arguments: Runs) -> Result<()> {
    let settings = arguments.cache.settings(&[]);
    let project = arguments
        .pipeline
        .map(|pipeline| Project::open(pipeline, &settings));
    let project = project.transpose()?;
    let store = match &project {
        Some(project) => project.store().clone(),
        None => settings.store()?,
    };
    match (arguments.forget, project) {
        (Some(id), _) => {
            store.forget(&id)?;
            print(format!(
                "forgot run {id}; `dsner gc` frees what only it used"
            ))
        }
        (None, Some(project)) => print(project.runs()?),
        (None, None) => print(store.runs(None)?),
    }
}

pub fn gc(arguments: Gc) -> Result<()> {
    let settings = arguments.cache.settings(&[]);
    print(dsner::gc(&settings, arguments.keep, arguments.dry_run)?)
}
