//! A trained model with its decoder: what `export` stores, and what tags new text.

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};
use dsner_corpus::Span;
use serde::{Deserialize, Serialize};

use crate::{
    decode::{self, Decoder, Entity},
    device::Compute,
    model::Model,
    text::Sentences,
};

/// The file beside the Hugging Face ones that holds the decoder.
pub const DECODER_FILE: &str = "dsner.json";
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored<D> {
    format: u32,
    decoder: D,
}

pub struct Tagger {
    pub model: Model,
    pub decoder: Decoder,
}

/// What the tagger makes of one sentence.
#[derive(Clone, Debug, Default)]
pub struct Tagged {
    pub spans: Vec<Span>,
    /// One for each span, from 0 to 1.
    pub scores: Vec<f32>,
}

impl Tagger {
    pub fn load(folder: &Path, compute: Compute) -> Result<Self> {
        let path = folder.join(DECODER_FILE);
        let read = || -> Result<Decoder> {
            let stored: Stored<serde_json::Value> = serde_json::from_slice(&fs::read(&path)?)?;
            ensure!(
                stored.format <= FORMAT,
                "a newer dsner wrote it (format {}); upgrade",
                stored.format
            );
            Ok(serde_json::from_value(stored.decoder)?)
        };
        let decoder = read().with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self {
            model: Model::load(folder, compute)?,
            decoder,
        })
    }

    /// The entity types that it finds.
    pub fn types(&self) -> &[String] {
        self.model.tags.types()
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        self.model.save(folder)?;
        let stored = serde_json::to_string_pretty(&Stored {
            format: FORMAT,
            decoder: self.decoder,
        })?;
        Ok(fs::write(folder.join(DECODER_FILE), stored + "\n")?)
    }

    pub fn tag<S: AsRef<[W]>, W: AsRef<str>>(&self, sentences: &[S]) -> Result<Vec<Tagged>> {
        let Model {
            network,
            tokenizer,
            tags,
            ..
        } = &self.model;
        let words = sentences
            .iter()
            .flat_map(|words| words.as_ref())
            .map(AsRef::as_ref);
        let pieces = tokenizer.encode(words)?;
        let ranges = Sentences::of(sentences).ranges();
        let logits = self.model.logits(network, &pieces, &ranges);
        let span = |entity: &Entity| Span {
            start: entity.start,
            end: entity.end,
            label: tags.types()[entity.kind].clone(),
        };
        let tagged = ranges.iter().map(|words| {
            let logits = &logits[words.start * tags.len()..words.end * tags.len()];
            let entities = self.decoder.entities(logits, tags.len());
            let score = |&entity| decode::confidence(entity, logits, tags.len());
            Tagged {
                spans: entities.iter().map(span).collect(),
                scores: entities.iter().map(score).collect(),
            }
        });
        Ok(tagged.collect())
    }
}
