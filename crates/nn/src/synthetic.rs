//! Seeded random encoders, for tests and measurements that must not download a model.

use anyhow::Result;
use dsner_corpus::TagSet;
use dsner_device::Compute;
use dsner_tagging::Tokenizer;
use serde_json::json;

use crate::{config::Config, heads::HeadKind, import::Origin, model::Model};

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
    let tokenizer = Tokenizer::word_level(words)?;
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
        "pad_token_id": tokenizer.special.padding,
    });
    let config = Config::from_json(config)?;
    Model::new(
        config,
        tokenizer,
        HeadKind::Token,
        tags,
        Origin::Random(seed),
        compute,
    )
}
