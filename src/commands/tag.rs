//! `tag`: text labelled by a model, on standard output.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use dsner::BUILTINS;
use dsner_device::{Compute, Precision};
use dsner_engine::{Pipeline, Store};
use dsner_stages::{Tagger, tag::tag_records};

use super::reading::{Labelling, open};
use crate::arguments::{Cache, Hardware};

#[derive(Args)]
pub struct Tag {
    /// An exported model folder, or a pipeline that has been run
    pub model: PathBuf,
    /// A file, a folder, a glob, or - for standard input
    pub file: PathBuf,
    /// In a sweep, the stage that exported the model, as `run` lists it
    #[arg(long, value_name = "STAGE", default_value = "export")]
    pub stage: String,
    #[command(flatten)]
    pub labelling: Labelling,
    #[command(flatten)]
    pub hardware: Hardware,
    #[command(flatten)]
    pub cache: Cache,
}

pub fn by_model(arguments: Tag) -> Result<()> {
    let (records, mut writer) = open(&arguments.file, &arguments.labelling)?;
    let folder = if arguments.model.join("config.json").is_file() {
        arguments.model
    } else {
        let name = Pipeline::name_of(&arguments.model, BUILTINS)?;
        Store::open(arguments.cache.artifacts)?
            .stage_folder(&name, None, &arguments.stage)?
            .path
    };
    let tagger = Tagger::load(
        &folder,
        Compute::new(arguments.hardware.device, Precision::Auto)?,
    )?;
    tag_records(&tagger, records, |record, tagged| {
        writer.write(record, &tagged.spans, Some(&tagged.scores))
    })?;
    writer.finish()
}
