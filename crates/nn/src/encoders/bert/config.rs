//! What `config.json` says of a BERT, and what each family calls its tensors.

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::Value;

/// The aliases are DistilBERT's.
#[derive(Deserialize)]
pub struct BertConfig {
    model_type: String,
    pub vocab_size: i64,
    #[serde(alias = "dim")]
    pub hidden_size: i64,
    /// ELECTRA's embeddings may be narrower than its layers.
    pub embedding_size: Option<i64>,
    #[serde(alias = "n_layers")]
    pub num_hidden_layers: usize,
    #[serde(alias = "n_heads")]
    pub num_attention_heads: i64,
    #[serde(alias = "hidden_dim")]
    pub intermediate_size: i64,
    pub max_position_embeddings: i64,
    /// DistilBERT has no token types.
    pub type_vocab_size: Option<i64>,
    pub layer_norm_eps: Option<f64>,
    pad_token_id: Option<i64>,
}

/// The modules of one layer.
pub struct Names {
    pub layers: &'static str,
    pub query_key_value: [&'static str; 3],
    pub attention_output: &'static str,
    pub attention_norm: &'static str,
    pub intermediate: &'static str,
    pub output: &'static str,
    pub output_norm: &'static str,
}

const BERT_NAMES: Names = Names {
    layers: "encoder.layer",
    query_key_value: [
        "attention.self.query",
        "attention.self.key",
        "attention.self.value",
    ],
    attention_output: "attention.output.dense",
    attention_norm: "attention.output.LayerNorm",
    intermediate: "intermediate.dense",
    output: "output.dense",
    output_norm: "output.LayerNorm",
};

const DISTILBERT_NAMES: Names = Names {
    layers: "transformer.layer",
    query_key_value: ["attention.q_lin", "attention.k_lin", "attention.v_lin"],
    attention_output: "attention.out_lin",
    attention_norm: "sa_layer_norm",
    intermediate: "ffn.lin1",
    output: "ffn.lin2",
    output_norm: "output_layer_norm",
};

impl BertConfig {
    pub fn read(json: &Value) -> Result<Self> {
        for (key, supported) in [
            ("hidden_act", "gelu"),
            ("activation", "gelu"),
            ("position_embedding_type", "absolute"),
        ] {
            let value = &json[key];
            ensure!(
                value.is_null() || value == supported,
                "{key} {value} is not supported"
            );
        }
        Ok(Self::deserialize(json)?)
    }

    pub fn names(&self) -> Names {
        match self.model_type.as_str() {
            "distilbert" => DISTILBERT_NAMES,
            _ => BERT_NAMES,
        }
    }

    pub fn epsilon(&self) -> f64 {
        self.layer_norm_eps.unwrap_or(1e-12)
    }

    /// RoBERTa numbers positions from just past its padding id.
    pub fn first_position(&self) -> i64 {
        match self.model_type.as_str() {
            "roberta" | "xlm-roberta" | "camembert" => self.pad_token_id.unwrap_or(1) + 1,
            _ => 0,
        }
    }
}
