//! Seeded random encoders, for tests and measurements that must not download a model.

use std::collections::BTreeSet;

use anyhow::Result;
use dsner_corpus::TagSet;
use serde_json::{Map, json};

use crate::{device::Compute, encoder::Origin, model::Model, tokenizer::Tokenizer};

#[derive(Clone, Copy)]
pub struct Shape {
    pub layers: usize,
    pub hidden: usize,
    pub heads: usize,
    pub max_length: usize,
}

impl Shape {
    pub const TINY: Self = Self {
        layers: 2,
        hidden: 32,
        heads: 2,
        max_length: 64,
    };
}

/// A RoBERTa with one piece for each of `words`.
pub fn model<'a>(
    shape: Shape,
    words: impl IntoIterator<Item = &'a str>,
    tags: TagSet,
    seed: u64,
    compute: Compute,
) -> Result<Model> {
    let tokenizer = tokenizer(words)?;
    let config = json!({
        "model_type": "roberta",
        "vocab_size": tokenizer.vocabulary_size(),
        "hidden_size": shape.hidden,
        "num_hidden_layers": shape.layers,
        "num_attention_heads": shape.heads,
        "intermediate_size": 4 * shape.hidden,
        "max_position_embeddings": shape.max_length + 2,
        "type_vocab_size": 1,
        "layer_norm_eps": 1e-5,
        "pad_token_id": tokenizer.markers.padding,
    });
    Model::new(config, tokenizer, tags, Origin::Random(seed), compute)
}

pub(crate) fn tokenizer<'a>(words: impl IntoIterator<Item = &'a str>) -> Result<Tokenizer> {
    let mut vocabulary = Map::new();
    let words: BTreeSet<&str> = words.into_iter().collect();
    for word in ["<s>", "<pad>", "</s>", "<unk>"].into_iter().chain(words) {
        let id = vocabulary.len();
        vocabulary.entry(word).or_insert(id.into());
    }
    Tokenizer::from_json(json!({
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": { "type": "WhitespaceSplit" },
        "post_processor": { "type": "BertProcessing", "cls": ["<s>", 0], "sep": ["</s>", 2] },
        "model": { "type": "WordLevel", "vocab": vocabulary, "unk_token": "<unk>" },
    }))
}
