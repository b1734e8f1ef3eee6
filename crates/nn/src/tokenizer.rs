//! Words to subword pieces, with an encoder's `tokenizer.json`.

use std::{collections::HashMap, fs, path::Path};

use anyhow::{Context, Result, anyhow, bail};
use serde_json::{Value, json};

use crate::pieces::Pieces;

/// A word keeps this many pieces at most, so that any word fits in a window.
pub const MAX_WORD_PIECES: usize = 32;
/// No piece is long enough for characters past this to reach the pieces that are kept.
const MAX_WORD_CHARS: usize = 1024;

/// The ids that frame a sequence, fill a row, and stand for a word without pieces.
#[derive(Clone, Copy, Debug)]
pub struct Markers {
    pub start: u32,
    pub end: u32,
    pub padding: u32,
    pub unknown: u32,
}

pub struct Tokenizer {
    inner: tokenizers::Tokenizer,
    json: String,
    pub markers: Markers,
}

impl Tokenizer {
    pub fn load(path: &Path) -> Result<Self> {
        let read = || Self::from_json(serde_json::from_slice(&fs::read(path)?)?);
        read().with_context(|| format!("cannot read the tokenizer {}", path.display()))
    }

    pub(crate) fn from_json(mut json: Value) -> Result<Self> {
        let fields = json.as_object_mut().context("it is not a JSON object")?;
        fields.insert("truncation".into(), Value::Null);
        fields.insert("padding".into(), Value::Null);
        // Words arrive already split, and a byte-level vocabulary marks a word's start by a space.
        if json["pre_tokenizer"]["type"] == "ByteLevel" {
            json["pre_tokenizer"]["add_prefix_space"] = true.into();
            if json["post_processor"]["type"] == "RobertaProcessing" {
                json["post_processor"]["add_prefix_space"] = true.into();
            }
        }
        let json = json.to_string();
        let mut inner = tokenizers::Tokenizer::from_bytes(&json).map_err(|error| anyhow!(error))?;
        inner.set_encode_special_tokens(true);

        let frame = inner
            .encode_fast("", true)
            .map_err(|error| anyhow!(error))?;
        let &[start, end] = frame.get_ids() else {
            bail!("it does not put one marker before a sequence and one after");
        };
        let find = |names: [&str; 2]| {
            let id = names.iter().find_map(|name| inner.token_to_id(name));
            id.with_context(|| format!("it has neither {} nor {}", names[0], names[1]))
        };
        let (padding, unknown) = (find(["<pad>", "[PAD]"])?, find(["<unk>", "[UNK]"])?);
        Ok(Self {
            inner,
            json,
            markers: Markers {
                start,
                end,
                padding,
                unknown,
            },
        })
    }

    /// Equal for tokenizers that split alike, such as those of RoBERTa and DistilRoBERTa.
    pub fn fingerprint(&self) -> String {
        blake3::hash(self.json.as_bytes()).to_hex()[..16].to_owned()
    }

    pub(crate) fn vocabulary_size(&self) -> usize {
        self.inner.get_vocab_size(true)
    }

    pub fn encode<'a>(&self, words: impl IntoIterator<Item = &'a str>) -> Result<Pieces> {
        let words: Vec<&str> = words.into_iter().collect();
        let mut known = HashMap::new();
        for &word in &words {
            if !known.contains_key(word) {
                known.insert(word, self.encode_word(word)?);
            }
        }
        Ok(words.iter().map(|word| &known[word]).collect())
    }

    fn encode_word(&self, word: &str) -> Result<Vec<u32>> {
        let end = word
            .char_indices()
            .nth(MAX_WORD_CHARS)
            .map_or(word.len(), |(at, _)| at);
        let encoding = self
            .inner
            .encode_fast(&word[..end], false)
            .map_err(|error| anyhow!(error))?;
        let Markers {
            start,
            end,
            padding,
            unknown,
        } = self.markers;
        // Some vocabularies list their markers as ordinary pieces too; text never acts as one.
        let as_text = |&id: &u32| {
            if [start, end, padding].contains(&id) {
                unknown
            } else {
                id
            }
        };
        let ids: Vec<u32> = encoding
            .get_ids()
            .iter()
            .take(MAX_WORD_PIECES)
            .map(as_text)
            .collect();
        Ok(if ids.is_empty() { vec![unknown] } else { ids })
    }

    /// Writes the files from which `AutoTokenizer` builds exactly this tokenizer.
    pub(crate) fn save(&self, folder: &Path, max_length: usize) -> Result<()> {
        fs::write(folder.join("tokenizer.json"), &self.json)?;
        let name = |id| self.inner.id_to_token(id);
        let config = json!({
            "tokenizer_class": "PreTrainedTokenizerFast",
            "model_max_length": max_length,
            "model_input_names": ["input_ids", "attention_mask"],
            "add_prefix_space": true,
            "cls_token": name(self.markers.start),
            "sep_token": name(self.markers.end),
            "pad_token": name(self.markers.padding),
            "unk_token": name(self.markers.unknown),
        });
        Ok(fs::write(
            folder.join("tokenizer_config.json"),
            format!("{config:#}\n"),
        )?)
    }
}

#[cfg(test)]
mod tests {
    use crate::synthetic;

    #[test]
    fn empty_words_and_literal_markers_keep_their_place() {
        let tokenizer = synthetic::tokenizer(["Zorn"]).unwrap();
        let pieces = tokenizer.encode(["", "<s>", " ", "Zorn"]).unwrap();
        let unknown = tokenizer.markers.unknown;
        assert_eq!(pieces.word_count(), 4);
        assert_eq!(pieces.ids(0..4), [unknown, unknown, unknown, 4]);
    }
}
