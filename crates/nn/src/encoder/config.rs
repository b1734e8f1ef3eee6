//! The part of `config.json` that shapes the encoder.

use anyhow::{Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;

use crate::tokenizer::MAX_WORD_PIECES;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Family {
    Bert,
    Roberta,
    XlmRoberta,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Config {
    pub model_type: Family,
    pub vocab_size: i64,
    pub hidden_size: i64,
    pub num_hidden_layers: usize,
    pub num_attention_heads: i64,
    pub intermediate_size: i64,
    pub max_position_embeddings: i64,
    pub type_vocab_size: i64,
    #[serde(default = "bert_epsilon")]
    pub layer_norm_eps: f64,
    #[serde(default)]
    pub pad_token_id: i64,
}

/// The oldest BERT checkpoints leave it out.
fn bert_epsilon() -> f64 {
    1e-12
}

impl Config {
    pub fn from_json(json: &Value) -> Result<Self> {
        if Family::deserialize(&json["model_type"]).is_err() {
            bail!(
                "the architecture {} is not supported; use a bert, roberta or xlm-roberta model",
                json["model_type"]
            );
        }
        for (key, supported) in [
            ("hidden_act", "gelu"),
            ("position_embedding_type", "absolute"),
        ] {
            let value = &json[key];
            ensure!(
                value.is_null() || value == supported,
                "{key} {value} is not supported"
            );
        }
        let config = Self::deserialize(json)?;
        ensure!(config.num_hidden_layers > 0, "the encoder has no layers");
        ensure!(
            config.max_position_embeddings - config.first_position() >= 2 * MAX_WORD_PIECES as i64,
            "max_position_embeddings is too small to hold a few words"
        );
        Ok(config)
    }

    /// RoBERTa numbers positions from just past its padding id.
    pub(crate) fn first_position(&self) -> i64 {
        if self.model_type == Family::Bert {
            0
        } else {
            self.pad_token_id + 1
        }
    }

    /// The longest sequence, markers included.
    pub fn max_length(&self) -> usize {
        (self.max_position_embeddings - self.first_position()) as usize
    }

    /// How many layers make up a share of the encoder, rounded up.
    pub fn layers_within(&self, share: f64) -> usize {
        (share * self.num_hidden_layers as f64).ceil() as usize
    }

    /// The floating-point operations of one piece's matrix products in one layer, forward.
    pub fn layer_operations(&self) -> f64 {
        (2 * self.hidden_size * (4 * self.hidden_size + 2 * self.intermediate_size)) as f64
    }

    /// What a checkpoint puts before the encoder's tensor names.
    pub(crate) fn prefix(&self) -> &'static str {
        if self.model_type == Family::Bert {
            "bert."
        } else {
            "roberta."
        }
    }

    pub(crate) fn tagging_architecture(&self) -> &'static str {
        match self.model_type {
            Family::Bert => "BertForTokenClassification",
            Family::Roberta => "RobertaForTokenClassification",
            Family::XlmRoberta => "XLMRobertaForTokenClassification",
        }
    }
}
