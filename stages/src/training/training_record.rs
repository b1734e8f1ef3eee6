//! What a training stage tells `export` of its model: above all, whether it has collapsed.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::Result;
use dsner_audit::has_collapsed;
use dsner_corpus::TagSet;
use dsner_nn::Model;
use dsner_tagging::{Decoder, Pieces, Words, spread};
use serde::{Deserialize, Serialize};

use super::data::Data;

const FILE: &str = "training.json";
/// How many training sentences with a match the model tags.
const SAMPLE: usize = 128;

#[derive(Default, Serialize, Deserialize)]
pub struct TrainingRecord {
    /// Its warm-up was cut short on purpose, so it is not expected to find anything.
    pub is_trial: bool,
    /// Whether dsner split the training text into words itself.
    pub running_text: bool,
    /// The words of the sample.
    pub words: usize,
    pub types: BTreeMap<String, EntityWords>,
}

/// How many words of the sample are of one type.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct EntityWords {
    pub predicted: usize,
    pub distant: usize,
}

impl TrainingRecord {
    pub(super) fn measure(model: &Model, pieces: &Pieces, data: &Data) -> Self {
        let type_of = |word: usize| TagSet::type_index(data.matched[word]?.into());
        let mut passages = data.sentences.passages();
        passages.retain(|words| words.clone().any(|word| type_of(word).is_some()));
        let sample = spread(&passages, SAMPLE);
        let (scores, scorer) = (model.scores(pieces, &sample), model.network.scorer());
        let (mut rest, mut counts) = (
            &scores[..],
            vec![EntityWords::default(); data.tags.types().len()],
        );
        for words in &sample {
            let rows = rest
                .split_off(..words.len() * scorer.width())
                .expect("each word has a row");
            for entity in scorer.entities(rows, Decoder::ARGMAX) {
                counts[entity.type_index].predicted += entity.end - entity.start;
            }
            for index in words.clone().filter_map(type_of) {
                counts[index].distant += 1;
            }
        }
        Self {
            words: sample.iter().map(Words::len).sum(),
            types: data.tags.types().iter().cloned().zip(counts).collect(),
            ..Self::default()
        }
    }

    pub(super) fn write(&self, folder: &Path) -> Result<()> {
        Ok(fs::write(
            folder.join(FILE),
            serde_json::to_string_pretty(self)? + "\n",
        )?)
    }

    pub fn read(folder: &Path) -> Result<Self> {
        Ok(serde_json::from_slice(&fs::read(folder.join(FILE))?)?)
    }

    /// The types of which the model finds far fewer words than the distant labels have.
    pub fn collapsed_types(&self) -> Vec<&str> {
        let types = self.types.iter();
        let collapsed = types.filter(|(_, words)| has_collapsed(words.predicted, words.distant));
        collapsed.map(|(name, _)| name.as_str()).collect()
    }

    /// Says how, if the model finds next to nothing, or takes nearly every word for a name.
    pub fn collapse(&self) -> Option<String> {
        let predicted: usize = self.types.values().map(|words| words.predicted).sum();
        let distant: usize = self.types.values().map(|words| words.distant).sum();
        let finds_all = 10 * predicted > 9 * self.words && 2 * distant < self.words;
        (predicted == 0 || has_collapsed(predicted, distant) || finds_all).then(|| {
            format!(
                "in {} words of training text it finds {predicted} entity words, where the distant labels have {distant}",
                self.words
            )
        })
    }
}
