//! ModernBERT (Warner et al. 2024): pre-norm layers with rotary positions and a gated feed-forward
//! part, most of which attend only within a sliding window.

use std::ops::Range;

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::Value;
use tch::{Kind, Tensor};

use crate::{
    batch::Batch,
    dropout::Dropout,
    encoder::{Architecture, Dimensions, Encoder},
    layers::{LayerNorm, Linear, attention, embedding, split_heads},
    layout::{Layout, SlotId},
    parameters::Parameters,
};

pub const MODERNBERT: Architecture = Architecture {
    model_type: "modernbert",
    token_classifier: "ModernBertForTokenClassification",
    prefix: "model.",
    layers_key: "num_hidden_layers",
    build: ModernBert::build,
};

/// It could read 8,192 pieces, but a batch's attention mask grows with the square of the longest window.
const MAX_LENGTH: usize = 1_024;

#[derive(Deserialize)]
struct ModernBertConfig {
    vocab_size: i64,
    hidden_size: i64,
    intermediate_size: i64,
    num_hidden_layers: usize,
    num_attention_heads: i64,
    max_position_embeddings: usize,
    /// The whole width of the sliding window.
    local_attention: i64,
    global_attn_every_n_layers: Option<usize>,
    /// Takes the place of the line above in newer files.
    layer_types: Option<Vec<String>>,
    norm_eps: f64,
    #[serde(default)]
    norm_bias: bool,
    #[serde(default)]
    attention_bias: bool,
    #[serde(default)]
    mlp_bias: bool,
    #[serde(default)]
    classifier_bias: bool,
}

impl ModernBertConfig {
    fn norm(&self, layout: &mut Layout, module: &str) -> LayerNorm {
        LayerNorm::new(
            layout,
            module,
            self.hidden_size,
            self.norm_eps,
            self.norm_bias,
        )
    }

    fn is_local(&self, layer: usize) -> bool {
        match self.layer_types.as_ref().and_then(|types| types.get(layer)) {
            Some(layer_type) => layer_type == "sliding_attention",
            None => !layer.is_multiple_of(self.global_attn_every_n_layers.unwrap_or(3)),
        }
    }
}

struct ModernBert {
    config: ModernBertConfig,
    /// The bases of the rotary frequencies, in global and in local layers.
    thetas: [f64; 2],
    pieces: SlotId,
    embedding_norm: LayerNorm,
    layers: Vec<Layer>,
    final_norm: LayerNorm,
    /// transformers puts these two before the classifier, with their weights from pretraining.
    dense: Linear,
    dense_norm: LayerNorm,
}

struct Layer {
    /// The first layer has none, since the embeddings end in a norm.
    attention_norm: Option<LayerNorm>,
    query_key_value: Linear,
    attention_output: Linear,
    mlp_norm: LayerNorm,
    input_and_gate: Linear,
    output: Linear,
}

impl Layer {
    fn new(config: &ModernBertConfig, number: usize, layout: &mut Layout) -> Self {
        let (hidden, inner) = (config.hidden_size, config.intermediate_size);
        layout.enter_layer(&format!("layers.{number}."));
        Self {
            attention_norm: (number > 0).then(|| config.norm(layout, "attn_norm")),
            query_key_value: Linear::new(
                layout,
                &["attn.Wqkv"],
                [3 * hidden, hidden],
                config.attention_bias,
            ),
            attention_output: Linear::new(
                layout,
                &["attn.Wo"],
                [hidden, hidden],
                config.attention_bias,
            ),
            mlp_norm: config.norm(layout, "mlp_norm"),
            input_and_gate: Linear::new(layout, &["mlp.Wi"], [2 * inner, hidden], config.mlp_bias),
            output: Linear::new(layout, &["mlp.Wo"], [hidden, inner], config.mlp_bias),
        }
    }
}

/// Rotary position embeddings: each pair of a head's features turns by an angle that grows with the position.
struct Rotation {
    cos: Tensor,
    sin: Tensor,
}

impl Rotation {
    /// `positions` is `[rows, width]`.
    fn new(positions: &Tensor, head_size: i64, theta: f64) -> Self {
        let pairs = Tensor::arange(head_size / 2, (Kind::Float, positions.device()));
        let frequencies = (pairs * (-2.0 * theta.ln() / head_size as f64)).exp();
        let angles = (positions.unsqueeze(-1) * frequencies).unsqueeze(1);
        let (cos, sin) = (angles.cos(), angles.sin());
        Self {
            cos: Tensor::cat(&[&cos, &cos], -1),
            sin: Tensor::cat(&[&-&sin, &sin], -1),
        }
    }

    /// A feature's partner lies half a head away. The products are in fp32.
    fn apply(&self, heads: &Tensor) -> Tensor {
        let partners = heads.roll(heads.size()[3] / 2, -1);
        (heads * &self.cos + partners * &self.sin).to_kind(heads.kind())
    }
}

impl ModernBert {
    fn build(json: &Value, layout: &mut Layout) -> Result<Box<dyn Encoder>> {
        let rope = &json["rope_parameters"];
        for (key, value, supported) in [
            ("hidden_activation", &json["hidden_activation"], "gelu"),
            (
                "classifier_activation",
                &json["classifier_activation"],
                "gelu",
            ),
            ("rope_scaling", &json["rope_scaling"], "none"),
            ("rope_type", &rope["full_attention"]["rope_type"], "default"),
            (
                "rope_type",
                &rope["sliding_attention"]["rope_type"],
                "default",
            ),
        ] {
            ensure!(
                value.is_null() || value == supported,
                "{key} {value} is not supported"
            );
        }
        let theta = |layer_type: &str, older_key: &str| {
            rope[layer_type]["rope_theta"]
                .as_f64()
                .or(json[older_key].as_f64())
        };
        let config = ModernBertConfig::deserialize(json)?;
        let hidden = config.hidden_size;

        layout.enter("embeddings.");
        let pieces = layout.add(&["tok_embeddings"], "weight", &[config.vocab_size, hidden]);
        let embedding_norm = config.norm(layout, "norm");
        let layers = (0..config.num_hidden_layers)
            .map(|number| Layer::new(&config, number, layout))
            .collect();
        layout.enter("");
        let final_norm = config.norm(layout, "final_norm");
        layout.leave_encoder();
        Ok(Box::new(Self {
            dense: Linear::new(
                layout,
                &["head.dense"],
                [hidden, hidden],
                config.classifier_bias,
            ),
            dense_norm: config.norm(layout, "head.norm"),
            thetas: [
                theta("full_attention", "global_rope_theta").unwrap_or(160_000.0),
                theta("sliding_attention", "local_rope_theta").unwrap_or(10_000.0),
            ],
            config,
            pieces,
            embedding_norm,
            layers,
            final_norm,
        }))
    }

    /// Within a window, distance in the row is distance in the text.
    fn local_mask(&self, mask: &Tensor) -> Tensor {
        let places = Tensor::arange(mask.size()[3], (Kind::Int64, mask.device()));
        let distances = (places.unsqueeze(1) - &places).abs();
        // A padding piece is at distance 0 from itself, so no row is masked whole.
        mask.masked_fill(
            &distances.gt(self.config.local_attention / 2),
            f64::NEG_INFINITY,
        )
    }
}

impl Encoder for ModernBert {
    fn dimensions(&self) -> Dimensions {
        Dimensions {
            layers: self.layers.len(),
            hidden: self.config.hidden_size,
            vocabulary: self.config.vocab_size,
            max_length: self.config.max_position_embeddings.min(MAX_LENGTH),
            pre_norm: true,
        }
    }

    fn piece_embeddings(&self) -> SlotId {
        self.pieces
    }

    fn embed(&self, parameters: &Parameters, batch: &Batch) -> Tensor {
        let states = embedding(&parameters[self.pieces], &batch.ids);
        self.embedding_norm.forward(parameters, &states)
    }

    fn forward_layers(
        &self,
        parameters: &Parameters,
        states: &Tensor,
        layers: Range<usize>,
        batch: &Batch,
        dropout: &mut Dropout,
    ) -> Tensor {
        let heads = self.config.num_attention_heads;
        let positions = batch.positions.repeat([batch.copies_in(states), 1]);
        let rotations = self
            .thetas
            .map(|theta| Rotation::new(&positions, self.config.hidden_size / heads, theta));
        let global = batch.mask_for(states);
        let masks = [global.shallow_clone(), self.local_mask(&global)];

        let mut states = states.shallow_clone();
        for number in layers.clone() {
            let (layer, reach) = (
                &self.layers[number],
                usize::from(self.config.is_local(number)),
            );
            let normed = match layer.attention_norm {
                Some(norm) => norm.forward(parameters, &states),
                None => states.shallow_clone(),
            };
            let [query, key, value] =
                split_heads(&layer.query_key_value.forward(parameters, &normed), heads);
            let rotated = [
                rotations[reach].apply(&query),
                rotations[reach].apply(&key),
                value,
            ];
            let attended = attention(&rotated, &masks[reach], dropout);
            states = dropout.add(
                &states,
                layer.attention_output.forward(parameters, &attended),
            );
            if number + 1 == self.layers.len() {
                states = batch.word_states(&states);
            }
            let normed = layer.mlp_norm.forward(parameters, &states);
            let halves = layer
                .input_and_gate
                .forward(parameters, &normed)
                .chunk(2, -1);
            let inner = halves[0].gelu("none") * &halves[1];
            states = dropout.add(&states, layer.output.forward(parameters, &inner));
        }
        if layers.end < self.layers.len() {
            return states;
        }
        let states = self.final_norm.forward(parameters, &states);
        let states = self.dense.forward(parameters, &states).gelu("none");
        self.dense_norm.forward(parameters, &states)
    }
}
