//! A trained model that labels text.

use std::fs;
use std::path::Path;

use anyhow::{Result, bail};
use dsner_corpus::Record;
use dsner_device::{Compute, Device, Precision, catch_out_of_memory};
use dsner_engine::PROJECT_FILE;
use dsner_stages::{Tagged, tag::tag_records};
use serde::Serialize;

pub struct Tagger(dsner_stages::Tagger);

/// A span, with the fields that `dsner tag` writes. Offsets count code points; `end` is exclusive.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Entity {
    pub start: usize,
    pub end: usize,
    pub label: String,
    pub text: String,
    pub score: f32,
}

/// Whether `path` is an exported model rather than a pipeline.
pub fn is_model_folder(path: &Path) -> Result<bool> {
    if let Some(target) = fs::read_link(path).ok().filter(|_| !path.exists()) {
        bail!(
            "{} is a link to {}, which does not exist. A stage's folder under `artifacts` is a \
             link, so copy a model with `cp -rL`",
            path.display(),
            target.display()
        );
    }
    Ok(path.join("config.json").is_file() && !path.join(PROJECT_FILE).is_file())
}

impl Tagger {
    /// `folder` is an exported model, such as [`Project::model`](crate::Project::model) gives.
    pub fn load(folder: impl AsRef<Path>, device: Device) -> Result<Self> {
        let compute = Compute::new(device, Precision::Auto)?;
        catch_out_of_memory(|| dsner_stages::Tagger::load(folder.as_ref(), compute)).map(Self)
    }

    /// The entity types that it finds.
    pub fn types(&self) -> &[String] {
        self.0.types()
    }

    /// The entities of each text, which may be of any length.
    pub fn tag(&self, texts: &[impl AsRef<str>]) -> Result<Vec<Vec<Entity>>> {
        let records = texts
            .iter()
            .map(|text| Ok(Record::from_text(text.as_ref())));
        let mut all = Vec::new();
        let collect = |record: &Record, Tagged { spans, scores }| {
            let found = spans.iter().zip(record.char_ranges(&spans)).zip(scores);
            let entities = found.map(|((span, chars), score)| Entity {
                start: chars.start,
                end: chars.end,
                label: span.label.clone(),
                text: record.byte_range(span).of(&record.text).to_owned(),
                score,
            });
            all.push(entities.collect());
            Ok(())
        };
        catch_out_of_memory(|| tag_records(&self.0, records, collect))?;
        Ok(all)
    }

    /// For the functions of [`dsner_stages::tag`], which label a stream of records in constant memory.
    pub fn model(&self) -> &dsner_stages::Tagger {
        &self.0
    }
}
