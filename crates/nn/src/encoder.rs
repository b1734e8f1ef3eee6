//! The first seam: what a pretrained encoder must do.

use std::ops::Range;

use anyhow::Result;
use serde_json::Value;
use tch::Tensor;

use crate::{
    batch::Batch,
    dropout::Dropout,
    layout::{Layout, SlotId},
    parameters::Parameters,
    tape::Tape,
};

/// Turns a batch into hidden states. It holds no weights, only their places in the [`Parameters`], so
/// that a student and its teacher share one.
pub trait Encoder {
    fn dimensions(&self) -> Dimensions;

    /// `[vocabulary, embedding size]`
    fn piece_embeddings(&self) -> SlotId;

    /// The states below the first layer: `[rows, width, hidden]`.
    fn embed(&self, parameters: &Parameters, batch: &Batch) -> Tensor;

    /// Runs `layers`, of which there is at least one. `states` may be several copies of the batch,
    /// stacked by rows. If the encoder's last layer is among them, the result is that of
    /// [`Batch::word_states`].
    fn forward_layers(
        &self,
        parameters: &Parameters,
        states: &Tensor,
        layers: Range<usize>,
        batch: &Batch,
        dropout: &mut Dropout,
    ) -> Tensor;

    /// The same, for a pass that needs gradients. Only an encoder that computes outside autograd
    /// overrides it.
    fn forward_train(
        &self,
        parameters: &Parameters,
        states: &Tensor,
        layers: Range<usize>,
        batch: &Batch,
        dropout: &mut Dropout,
    ) -> (Tensor, Tape) {
        let output = self.forward_layers(parameters, states, layers, batch, dropout);
        (output, Tape::Autograd)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Dimensions {
    pub layers: usize,
    pub hidden: i64,
    pub vocabulary: i64,
    /// The longest sequence, special tokens included.
    pub max_length: usize,
    /// Whether layers normalise their input rather than their output. The states between them then
    /// have a few huge features, which dropout must not touch.
    pub pre_norm: bool,
}

/// How transformers names and stores one family of encoders.
pub struct Architecture {
    /// `model_type` in `config.json`.
    pub model_type: &'static str,
    /// The class that loads an exported model.
    pub token_classifier: &'static str,
    /// What that class puts before the names of the encoder's tensors.
    pub prefix: &'static str,
    /// The key of the number of layers in `config.json`.
    pub layers_key: &'static str,
    /// Reads `config.json`, and adds the encoder's tensors to the layout, from the bottom up.
    pub build: fn(&Value, &mut Layout) -> Result<Box<dyn Encoder>>,
}
