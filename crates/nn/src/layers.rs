//! The parts that encoders and heads are made of.

use tch::Tensor;

use crate::{
    dropout::Dropout,
    layout::{Layout, SlotId},
    parameters::Parameters,
};

#[derive(Clone, Copy)]
pub struct Linear {
    weight: SlotId,
    bias: Option<SlotId>,
}

impl Linear {
    /// Several `modules` are stacked into one product. `shape` is `[outputs, inputs]`, of them all.
    pub fn new(layout: &mut Layout, modules: &[&str], shape: [i64; 2], has_bias: bool) -> Self {
        Self {
            weight: layout.add(modules, "weight", &shape),
            bias: has_bias.then(|| layout.add(modules, "bias", &shape[..1])),
        }
    }

    pub fn forward(self, parameters: &Parameters, input: &Tensor) -> Tensor {
        let bias = self.bias.map(|slot| &parameters[slot]);
        input.linear(&parameters[self.weight], bias)
    }
}

#[derive(Clone, Copy)]
pub struct LayerNorm {
    weight: SlotId,
    bias: Option<SlotId>,
    epsilon: f64,
}

impl LayerNorm {
    pub fn new(layout: &mut Layout, module: &str, size: i64, epsilon: f64, has_bias: bool) -> Self {
        Self {
            weight: layout.add(&[module], "weight", &[size]),
            bias: has_bias.then(|| layout.add(&[module], "bias", &[size])),
            epsilon,
        }
    }

    pub fn forward(self, parameters: &Parameters, input: &Tensor) -> Tensor {
        let weight = &parameters[self.weight];
        let bias = self.bias.map(|slot| &parameters[slot]);
        input.layer_norm(weight.size(), Some(weight), bias, self.epsilon, false)
    }
}

pub fn embedding(table: &Tensor, ids: &Tensor) -> Tensor {
    Tensor::embedding(table, ids, -1, false, false)
}

/// From `[rows, width, 3 · hidden]` to query, key and value, each `[rows, heads, width, hidden / heads]`.
pub fn split_heads(stacked: &Tensor, heads: i64) -> [Tensor; 3] {
    let (rows, width, _) = stacked.size3().expect("states have three dimensions");
    let parts = stacked.view([rows, width, 3, heads, -1]).unbind(2);
    [0, 1, 2].map(|part| parts[part].transpose(1, 2))
}

/// Multi-head attention under an additive mask: `[rows, width, hidden]`.
pub fn attention([query, key, value]: &[Tensor; 3], mask: &Tensor, dropout: &Dropout) -> Tensor {
    let rate = dropout.attention_rate();
    Tensor::scaled_dot_product_attention(query, key, value, Some(mask), rate, false, None, false)
        .transpose(1, 2)
        .contiguous()
        .flatten(2, 3)
}
