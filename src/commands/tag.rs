//! `tag`: text labelled by a model, on standard output.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use dsner::{Error, Project, Tagger, is_model_folder};

use super::common::{Cache, Hardware};
use super::reading::{Labelling, open};

#[derive(Args)]
pub struct Tag {
    /// An exported model folder, or a pipeline that has been run as it now stands
    pub model: PathBuf,
    /// A file, a folder, a glob, or - for standard input
    pub file: PathBuf,
    /// In a sweep, the stage that exported the model, as `run` lists it
    #[arg(long, value_name = "STAGE", default_value = "export")]
    pub stage: String,
    /// Use the model of a run that `dsner runs` lists, whatever has changed since
    #[arg(long, value_name = "ID")]
    pub run: Option<String>,
    /// Use the model that was trained with this override
    #[arg(long, value_name = "STAGE.KEY=VALUE", conflicts_with = "run")]
    pub set: Vec<String>,
    #[command(flatten)]
    pub labelling: Labelling,
    #[command(flatten)]
    pub hardware: Hardware,
    #[command(flatten)]
    pub cache: Cache,
}

impl Tag {
    fn model_folder(&self) -> Result<PathBuf> {
        if is_model_folder(&self.model)? {
            ensure!(
                self.run.is_none() && self.set.is_empty(),
                Error::Usage(
                    "--run and --set choose among a pipeline's models, but this is a model folder"
                        .into()
                )
            );
            return Ok(self.model.clone());
        }
        let project = Project::open(&self.model, &self.cache.settings(&self.set))?;
        let result = match &self.run {
            Some(run) => project.result_of_run(run, &self.stage)?,
            None => project.result(&self.stage)?,
        };
        Ok(result.path)
    }
}

pub fn by_model(arguments: Tag) -> Result<()> {
    let (records, mut writer) = open(&arguments.file, &arguments.labelling)?;
    Tagger::load(arguments.model_folder()?, arguments.hardware.device)?
        .tag_into(records, &mut writer)?;
    writer.finish()
}
