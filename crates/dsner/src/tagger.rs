//! A trained model that labels text.

use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::{Result, bail};
use dsner_corpus::{Record, matcher::Linker, read::Records, write::Writer};
use dsner_device::{Compute, Device, Precision, catch_out_of_memory};
use dsner_engine::PROJECT_FILE;
use dsner_stages::{
    Tagged,
    tag::{tag_records, tag_stream},
};
use serde::Serialize;

pub struct Tagger {
    model: dsner_stages::Tagger,
    linker: Linker,
}

/// A span, with the fields that `dsner tag` writes. Offsets count code points; `end` is exclusive.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Entity {
    pub start: usize,
    pub end: usize,
    pub label: String,
    pub text: String,
    pub score: f32,
    /// The vocabulary's id, where one is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// How near the text is to a name of that id, from 0 to 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id_score: Option<f32>,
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
        let folder = folder.as_ref();
        Ok(Self {
            model: catch_out_of_memory(|| dsner_stages::Tagger::load(folder, compute))?,
            linker: Linker::load(folder)?,
        })
    }

    /// The entity types that it finds.
    pub fn types(&self) -> &[String] {
        self.model.types()
    }

    /// The entities of each text, which may be of any length.
    pub fn tag(&self, texts: &[impl AsRef<str>]) -> Result<Vec<Vec<Entity>>> {
        let records = texts
            .iter()
            .map(|text| Ok(Record::from_text(text.as_ref())));
        let mut all = Vec::new();
        let collect = |record: &Record, Tagged { spans, scores }: Tagged| {
            let links = self.linker.link_spans(&record.tokens(), &spans);
            let found = spans
                .iter()
                .zip(record.char_ranges(&spans))
                .zip(scores)
                .zip(links);
            let entities = found.map(|(((span, chars), score), link)| Entity {
                start: chars.start,
                end: chars.end,
                label: span.label.clone(),
                text: record.byte_range(span).of(&record.text).to_owned(),
                score,
                id_score: link.as_ref().map(|link| link.score),
                id: link.map(|link| link.id),
            });
            all.push(entities.collect());
            Ok(())
        };
        catch_out_of_memory(|| tag_records(&self.model, records, collect))?;
        Ok(all)
    }

    /// Labels `records` in constant memory, as `dsner tag` does. The caller finishes `writer`.
    pub fn tag_into(&self, records: Records, writer: &mut Writer<impl Write + Send>) -> Result<()> {
        catch_out_of_memory(|| {
            tag_stream(&self.model, records, |record, tagged| {
                let links = self.linker.link_spans(&record.tokens(), &tagged.spans);
                writer.write_linked(record, &tagged.spans, Some(&tagged.scores), &links)
            })
        })
    }
}
