//! Words to subword pieces, with an encoder's `tokenizer.json`.

use std::{
    collections::{BTreeSet, HashMap},
    fs,
    path::Path,
};

use anyhow::{Context, Result, anyhow, bail};
use serde_json::{Map, Value, json};

use crate::pieces::Pieces;

/// A word keeps this many pieces at most, so that any word fits in a window.
pub const MAX_WORD_PIECES: usize = 32;
/// No piece is long enough for characters past this to reach the pieces that are kept.
const MAX_WORD_CHARS: usize = 1024;

/// The ids that frame a sequence, fill a row, and stand for a word without pieces.
#[derive(Clone, Copy, Debug)]
pub struct SpecialTokens {
    pub start: u32,
    pub end: u32,
    pub padding: u32,
    pub unknown: u32,
}

pub struct Tokenizer {
    inner: tokenizers::Tokenizer,
    json: String,
    pub special: SpecialTokens,
}

impl Tokenizer {
    /// Reads a tokenizer that [`Self::save`] wrote, exactly as it is.
    pub fn load(path: &Path) -> Result<Self> {
        Self::read(path, |_| {})
    }

    /// Reads a pretrained encoder's tokenizer, and adapts it to words that are already split.
    pub fn pretrained(path: &Path) -> Result<Self> {
        Self::read(path, mark_word_starts)
    }

    /// One piece for each of `words`, and RoBERTa's special tokens.
    pub fn word_level<'a>(words: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        let mut vocabulary = Map::new();
        let words: BTreeSet<&str> = words.into_iter().collect();
        for word in ["<s>", "<pad>", "</s>", "<unk>"].into_iter().chain(words) {
            let id = vocabulary.len();
            vocabulary.entry(word).or_insert(id.into());
        }
        Self::from_json(json!({
            "version": "1.0",
            "added_tokens": [],
            "pre_tokenizer": { "type": "WhitespaceSplit" },
            "post_processor": { "type": "BertProcessing", "cls": ["<s>", 0], "sep": ["</s>", 2] },
            "model": { "type": "WordLevel", "vocab": vocabulary, "unk_token": "<unk>" },
        }))
    }

    fn read(path: &Path, adapt: fn(&mut Value)) -> Result<Self> {
        let read = || {
            let mut json = Value::Object(serde_json::from_slice(&fs::read(path)?)?);
            adapt(&mut json);
            Self::from_json(json)
        };
        read().with_context(|| format!("cannot read the tokenizer {}", path.display()))
    }

    fn from_json(mut json: Value) -> Result<Self> {
        json["truncation"] = Value::Null;
        json["padding"] = Value::Null;
        let json = json.to_string();
        let mut inner = tokenizers::Tokenizer::from_bytes(&json).map_err(|error| anyhow!(error))?;
        inner.set_encode_special_tokens(true);

        let frame = inner
            .encode_fast("", true)
            .map_err(|error| anyhow!(error))?;
        let &[start, end] = frame.get_ids() else {
            bail!("it does not put one special token before a sequence and one after");
        };
        let find = |names: [&str; 2]| {
            let id = names.iter().find_map(|name| inner.token_to_id(name));
            id.with_context(|| format!("it has neither {} nor {}", names[0], names[1]))
        };
        let (padding, unknown) = (find(["<pad>", "[PAD]"])?, find(["<unk>", "[UNK]"])?);
        Ok(Self {
            inner,
            json,
            special: SpecialTokens {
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

    pub fn vocabulary_size(&self) -> usize {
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
        let SpecialTokens {
            start,
            end,
            padding,
            unknown,
        } = self.special;
        // Some vocabularies list their special tokens as ordinary pieces too; text never acts as one.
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
    pub fn save(&self, folder: &Path, max_length: usize) -> Result<()> {
        fs::write(folder.join("tokenizer.json"), &self.json)?;
        let name = |id| self.inner.id_to_token(id);
        let config = json!({
            "tokenizer_class": "PreTrainedTokenizerFast",
            "model_max_length": max_length,
            "model_input_names": ["input_ids", "attention_mask"],
            "add_prefix_space": true,
            "cls_token": name(self.special.start),
            "sep_token": name(self.special.end),
            "pad_token": name(self.special.padding),
            "unk_token": name(self.special.unknown),
        });
        Ok(fs::write(
            folder.join("tokenizer_config.json"),
            format!("{config:#}\n"),
        )?)
    }
}

/// A byte-level vocabulary marks the start of a word by a space, which a word on its own lacks.
fn mark_word_starts(json: &mut Value) {
    let is_byte_level = |step: &Value| step["type"] == "ByteLevel";
    let steps = json["pre_tokenizer"]["pretokenizers"].as_array();
    if is_byte_level(&json["pre_tokenizer"]) {
        json["pre_tokenizer"]["add_prefix_space"] = true.into();
        if json["post_processor"]["type"] == "RobertaProcessing" {
            json["post_processor"]["add_prefix_space"] = true.into();
        }
    } else if steps.is_some_and(|steps| steps.iter().any(is_byte_level)) {
        // In a sequence, `add_prefix_space` would mark every part that an earlier step cut off.
        let prepend = json!({ "type": "Prepend", "prepend": " " });
        let mut steps = match json["normalizer"].take() {
            Value::Null => Vec::new(),
            other => other["normalizers"]
                .as_array()
                .cloned()
                .unwrap_or(vec![other]),
        };
        if !steps.contains(&prepend) {
            steps.push(prepend);
        }
        json["normalizer"] = json!({ "type": "Sequence", "normalizers": steps });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn empty_words_and_literal_special_tokens_keep_their_place() {
        let tokenizer = Tokenizer::word_level(["Zorn"]).unwrap();
        let pieces = tokenizer.encode(["", "<s>", " ", "Zorn"]).unwrap();
        let unknown = tokenizer.special.unknown;
        assert_eq!(pieces.word_count(), 4);
        assert_eq!(pieces.ids(0..4), [unknown, unknown, unknown, 4]);
    }

    #[test]
    fn a_byte_level_word_starts_with_one_space_also_inside_a_sequence() {
        let bytes = json!({ "type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true });
        let digits = json!({ "type": "Digits", "individual_digits": true });
        let sequence = json!({ "type": "Sequence", "pretokenizers": [digits, bytes] });
        for pre_tokenizer in [bytes, sequence] {
            let words = Tokenizer::word_level(["7", "Zorn", "ĠZorn"]).unwrap();
            let mut json: Value = words.json.parse().unwrap();
            json["pre_tokenizer"] = pre_tokenizer;
            // A model that dsner trained may serve as an encoder, and is then adapted again.
            mark_word_starts(&mut json);
            mark_word_starts(&mut json);
            let pieces = Tokenizer::from_json(json).unwrap().encode(["Zorn7"]);
            assert_eq!(pieces.unwrap().word(0), [6, 4]);
        }
    }
}
