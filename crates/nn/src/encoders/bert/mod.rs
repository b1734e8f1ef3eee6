//! BERT, and the families that differ from it mostly in names.

mod config;
mod kernels;

use std::ops::Range;

use anyhow::Result;
use serde_json::Value;
use tch::Tensor;

pub use self::kernels::kernels_apply;
use self::{config::BertConfig, kernels::Backend};
use crate::{
    batch::Batch,
    dropout::Dropout,
    encoder::{Architecture, Dimensions, Encoder},
    layers::{LayerNorm, Linear, attention, embedding, split_heads},
    layout::{Layout, SlotId},
    parameters::Parameters,
    tape::Tape,
};

const fn family(
    model_type: &'static str,
    token_classifier: &'static str,
    prefix: &'static str,
) -> Architecture {
    Architecture {
        model_type,
        token_classifier,
        prefix,
        layers_key: "num_hidden_layers",
        build: Bert::build,
    }
}

pub const BERT: Architecture = family("bert", "BertForTokenClassification", "bert.");
pub const CAMEMBERT: Architecture =
    family("camembert", "CamembertForTokenClassification", "roberta.");
pub const DISTILBERT: Architecture = Architecture {
    layers_key: "n_layers",
    ..family(
        "distilbert",
        "DistilBertForTokenClassification",
        "distilbert.",
    )
};
pub const ELECTRA: Architecture = family("electra", "ElectraForTokenClassification", "electra.");
pub const ROBERTA: Architecture = family("roberta", "RobertaForTokenClassification", "roberta.");
pub const XLM_ROBERTA: Architecture = family(
    "xlm-roberta",
    "XLMRobertaForTokenClassification",
    "roberta.",
);

struct Bert {
    config: BertConfig,
    embeddings: Embeddings,
    layers: Vec<Layer>,
    backend: Backend,
}

struct Embeddings {
    pieces: SlotId,
    positions: SlotId,
    token_types: Option<SlotId>,
    norm: LayerNorm,
    projection: Option<Linear>,
}

/// The kernels expect a layer's tensors in this order.
struct Layer {
    query_key_value: Linear,
    attention_output: Linear,
    attention_norm: LayerNorm,
    intermediate: Linear,
    output: Linear,
    output_norm: LayerNorm,
}

impl Embeddings {
    fn new(config: &BertConfig, layout: &mut Layout) -> Self {
        let hidden = config.hidden_size;
        let size = config.embedding_size.unwrap_or(hidden);
        layout.enter("embeddings.");
        let mut table = |name, rows| layout.add(&[name], "weight", &[rows, size]);
        Self {
            pieces: table("word_embeddings", config.vocab_size),
            positions: table("position_embeddings", config.max_position_embeddings),
            token_types: config
                .type_vocab_size
                .map(|rows| table("token_type_embeddings", rows)),
            norm: LayerNorm::new(layout, "LayerNorm", size, config.epsilon(), true),
            projection: (size != hidden).then(|| {
                layout.enter("");
                Linear::new(layout, &["embeddings_project"], [hidden, size], true)
            }),
        }
    }
}

impl Layer {
    fn new(config: &BertConfig, number: usize, layout: &mut Layout) -> Self {
        let (hidden, inner) = (config.hidden_size, config.intermediate_size);
        let (names, epsilon) = (config.names(), config.epsilon());
        layout.enter_layer(&format!("{}.{number}.", names.layers));
        Self {
            query_key_value: Linear::new(
                layout,
                &names.query_key_value,
                [3 * hidden, hidden],
                true,
            ),
            attention_output: Linear::new(
                layout,
                &[names.attention_output],
                [hidden, hidden],
                true,
            ),
            attention_norm: LayerNorm::new(layout, names.attention_norm, hidden, epsilon, true),
            intermediate: Linear::new(layout, &[names.intermediate], [inner, hidden], true),
            output: Linear::new(layout, &[names.output], [hidden, inner], true),
            output_norm: LayerNorm::new(layout, names.output_norm, hidden, epsilon, true),
        }
    }
}

impl Bert {
    fn build(json: &Value, layout: &mut Layout) -> Result<Box<dyn Encoder>> {
        let config = BertConfig::read(json)?;
        Ok(Box::new(Self {
            embeddings: Embeddings::new(&config, layout),
            layers: (0..config.num_hidden_layers)
                .map(|number| Layer::new(&config, number, layout))
                .collect(),
            backend: Backend::new(&config),
            config,
        }))
    }

    fn forward_in_libtorch(
        &self,
        parameters: &Parameters,
        states: &Tensor,
        layers: Range<usize>,
        batch: &Batch,
        dropout: &mut Dropout,
    ) -> Tensor {
        let mask = batch.mask_for(states);
        let mut states = states.shallow_clone();
        for number in layers {
            let layer = &self.layers[number];
            let stacked = layer.query_key_value.forward(parameters, &states);
            let heads = split_heads(&stacked, self.config.num_attention_heads);
            let mut attended = attention(&heads, &mask, dropout);
            if number + 1 == self.layers.len() {
                // Only first pieces carry labels, so the rest of the last layer skips the others.
                (states, attended) = (batch.word_states(&states), batch.word_states(&attended));
            }
            let update = layer.attention_output.forward(parameters, &attended);
            states = layer
                .attention_norm
                .forward(parameters, &dropout.add(&states, update));
            let mut inner = layer.intermediate.forward(parameters, &states);
            inner = match inner.requires_grad() {
                true => inner.gelu("none"),
                false => inner.gelu_("none"),
            };
            let update = layer.output.forward(parameters, &inner);
            states = layer
                .output_norm
                .forward(parameters, &dropout.add(&states, update));
        }
        states
    }
}

impl Encoder for Bert {
    fn dimensions(&self) -> Dimensions {
        let positions = self.config.max_position_embeddings - self.config.first_position();
        Dimensions {
            layers: self.layers.len(),
            hidden: self.config.hidden_size,
            vocabulary: self.config.vocab_size,
            max_length: positions.max(0) as usize,
            pre_norm: false,
        }
    }

    fn piece_embeddings(&self) -> SlotId {
        self.embeddings.pieces
    }

    fn embed(&self, parameters: &Parameters, batch: &Batch) -> Tensor {
        let tables = &self.embeddings;
        let positions = &batch.positions + self.config.first_position();
        let mut sum = embedding(&parameters[tables.pieces], &batch.ids)
            + embedding(&parameters[tables.positions], &positions);
        if let Some(token_types) = tables.token_types {
            sum += parameters[token_types].get(0);
        }
        let states = tables.norm.forward(parameters, &sum);
        match tables.projection {
            Some(projection) => projection.forward(parameters, &states),
            None => states,
        }
    }

    fn forward_layers(
        &self,
        parameters: &Parameters,
        states: &Tensor,
        layers: Range<usize>,
        batch: &Batch,
        dropout: &mut Dropout,
    ) -> Tensor {
        match self
            .backend
            .plan(parameters, states, &layers, batch, dropout)
        {
            Some(pass) => pass.forward(parameters, states),
            None => self.forward_in_libtorch(parameters, states, layers, batch, dropout),
        }
    }

    fn forward_train(
        &self,
        parameters: &Parameters,
        states: &Tensor,
        layers: Range<usize>,
        batch: &Batch,
        dropout: &mut Dropout,
    ) -> (Tensor, Tape) {
        match self
            .backend
            .plan(parameters, states, &layers, batch, dropout)
        {
            Some(pass) => pass.forward_train(parameters, states),
            None => (
                self.forward_in_libtorch(parameters, states, layers, batch, dropout),
                Tape::Autograd,
            ),
        }
    }
}
