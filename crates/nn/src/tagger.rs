//! A trained model with its decoder: what `export` stores, and what tags new text.

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};
use dsner_corpus::Span;
use dsner_device::Compute;
use dsner_tagging::{Decoder, Entity, Sentences};
use serde::{Deserialize, Serialize};

use crate::model::Model;

/// The file beside the Hugging Face ones that holds the decoder.
pub const DECODER_FILE: &str = "dsner.json";
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored<D> {
    format: u32,
    decoder: D,
    #[serde(default)]
    running_text: bool,
}

pub struct Tagger {
    pub model: Model,
    pub decoder: Decoder,
    /// Whether dsner split its training text into words, and so must split its input too.
    pub running_text: bool,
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
        let read = || -> Result<(Decoder, bool)> {
            let stored: Stored<serde_json::Value> = serde_json::from_slice(&fs::read(&path)?)?;
            ensure!(
                stored.format <= FORMAT,
                "a newer dsner wrote it (format {}); upgrade",
                stored.format
            );
            Ok((serde_json::from_value(stored.decoder)?, stored.running_text))
        };
        let (decoder, running_text) =
            read().with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self {
            model: Model::load(folder, compute)?,
            decoder,
            running_text,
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
            running_text: self.running_text,
        })?;
        Ok(fs::write(folder.join(DECODER_FILE), stored + "\n")?)
    }

    pub fn tag<S: AsRef<[W]>, W: AsRef<str>>(&self, sentences: &[S]) -> Result<Vec<Tagged>> {
        let words = sentences
            .iter()
            .flat_map(|words| words.as_ref())
            .map(AsRef::as_ref);
        let pieces = self.model.tokenizer.encode(words)?;
        let ranges = Sentences::of(sentences).ranges();
        let scores = self.model.scores(&pieces, &ranges);
        let scorer = self.model.network.scorer();
        let span = |entity: &Entity| Span {
            start: entity.start,
            end: entity.end,
            label: self.types()[entity.type_index].clone(),
        };
        let tagged = ranges.iter().map(|words| {
            let scores = &scores[words.start * scorer.width()..words.end * scorer.width()];
            let entities = scorer.entities(scores, self.decoder);
            let score = |&entity| scorer.confidence(scores, entity);
            Tagged {
                spans: entities.iter().map(span).collect(),
                scores: entities.iter().map(score).collect(),
            }
        });
        Ok(tagged.collect())
    }
}
