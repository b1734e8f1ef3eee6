//! An encoder under a head, and the passes that training and tagging make through them.

use std::rc::Rc;

use anyhow::Result;
use dsner_device::Compute;
use dsner_tagging::SpanScorer;
use tch::Tensor;

use crate::{
    batch::Batch,
    config::Config,
    dropout::Dropout,
    encoder::{Dimensions, Encoder},
    head::Head,
    heads::HeadKind,
    import::{Origin, import},
    parameters::Parameters,
    tape::Tape,
};

pub struct Network {
    pub parameters: Parameters,
    pub dimensions: Dimensions,
    encoder: Rc<dyn Encoder>,
    head: Rc<dyn Head>,
    /// `None` if the embeddings are trained too.
    frozen_layers: Option<usize>,
}

/// A batch part of the way up the encoder, so that several passes can share the layers below.
pub struct HiddenStates {
    /// `[copies · rows, width, hidden]`; past the last layer, `[copies, words, hidden]`.
    states: Tensor,
    /// How many layers it has passed.
    pub depth: usize,
}

impl HiddenStates {
    /// Stacks copies, so that several dropout passes run as one batch.
    pub fn repeat(&self, copies: usize) -> Self {
        Self {
            states: self.states.repeat([copies as i64, 1, 1]),
            depth: self.depth,
        }
    }
}

impl Network {
    pub(crate) fn new(
        config: &Config,
        head: HeadKind,
        tags: usize,
        origin: Origin,
        compute: Compute,
    ) -> Result<Self> {
        let (encoder, mut layout) = config.encoder()?;
        let (dimensions, first_of_head) = (encoder.dimensions(), layout.slots.len());
        let head = head.build(dimensions.hidden, tags, &mut layout);
        let flat = import(&layout, first_of_head, origin)?;
        Ok(Self {
            parameters: Parameters::new(Rc::new(layout), &flat, compute),
            dimensions,
            encoder: encoder.into(),
            head: head.into(),
            frozen_layers: None,
        })
    }

    /// Makes this network a student. `frozen` is the share of the lowest layers that stays as it is,
    /// with the embeddings; with `None`, everything trains.
    pub fn train(&mut self, frozen: Option<f64>) {
        let layers = self.dimensions.layers;
        self.frozen_layers = frozen.map(|share| ((share * layers as f64) as usize).min(layers - 1));
        let layout = &self.parameters.layout;
        let first_slot = self
            .frozen_layers
            .map_or(0, |frozen| layout.slots_of_layers(frozen..layers).start);
        self.parameters.train_from(first_slot);
    }

    pub(crate) fn duplicate(&self) -> Self {
        Self {
            parameters: self.parameters.duplicate(),
            encoder: self.encoder.clone(),
            head: self.head.clone(),
            ..*self
        }
    }

    /// Adds one number to each column of the scores, for good.
    pub fn add_biases(&mut self, biases: &[f32]) {
        self.parameters.add_to(self.head.bias(), biases);
    }

    pub fn scorer(&self) -> Box<dyn SpanScorer> {
        self.head.scorer(&self.parameters)
    }

    /// See [`Head::normalise`].
    pub fn normalise(&self, scores: &Tensor) -> Tensor {
        self.head.normalise(scores)
    }

    /// See [`Head::losses`].
    pub fn losses(
        &self,
        log_probabilities: &Tensor,
        targets: &Tensor,
        weights: &Tensor,
        batch: &Batch,
    ) -> Tensor {
        self.head
            .losses(&self.parameters, log_probabilities, targets, weights, batch)
    }

    /// Scores, `[words, width]`, without dropout or gradients.
    pub fn predict(&self, batch: &Batch) -> Tensor {
        let _guard = tch::no_grad_guard();
        self.forward_from(&self.embed(batch), batch, &mut Dropout::Off)
            .squeeze_dim(0)
    }

    pub fn embed(&self, batch: &Batch) -> HiddenStates {
        HiddenStates {
            states: self.encoder.embed(&self.parameters, batch),
            depth: 0,
        }
    }

    /// `[vocabulary, embedding size]`
    pub(crate) fn piece_embeddings(&self) -> &Tensor {
        &self.parameters[self.encoder.piece_embeddings()]
    }

    /// `[rows · width, hidden]`, after `depth` layers, which must be fewer than all.
    pub(crate) fn piece_states(&self, batch: &Batch, depth: usize) -> Tensor {
        let _guard = tch::no_grad_guard();
        let hidden = self.forward_layers(&self.embed(batch), depth, batch);
        hidden.states.view([-1, self.dimensions.hidden])
    }

    /// The states below the first trained layer.
    pub fn forward_frozen(&self, batch: &Batch) -> HiddenStates {
        self.forward_layers(&self.embed(batch), self.frozen_layers.unwrap_or(0), batch)
    }

    /// Whether [`Self::forward_frozen`] always gives a student and its teacher the same states.
    pub fn has_frozen_embeddings(&self) -> bool {
        self.frozen_layers.is_some()
    }

    /// Runs on until `depth` layers are passed, without dropout. Not for a pass that needs gradients.
    pub fn forward_layers(&self, from: &HiddenStates, depth: usize, batch: &Batch) -> HiddenStates {
        let (layers, dropout) = (from.depth..depth, &mut Dropout::Off);
        let states = match layers.is_empty() {
            true => from.states.shallow_clone(),
            false => {
                self.encoder
                    .forward_layers(&self.parameters, &from.states, layers, batch, dropout)
            }
        };
        HiddenStates { states, depth }
    }

    /// Runs the remaining layers and the head: `[copies, words, width]`. Not for a pass that needs
    /// gradients. Dropout falls on the states given, within each layer, and before the head.
    pub fn forward_from(
        &self,
        from: &HiddenStates,
        batch: &Batch,
        dropout: &mut Dropout,
    ) -> Tensor {
        let (parameters, layers) = (&self.parameters, from.depth..self.dimensions.layers);
        if layers.is_empty() {
            return self
                .head
                .forward(parameters, &dropout.apply(&from.states), batch);
        }
        let input = self.input_dropout(from, dropout);
        let top = self
            .encoder
            .forward_layers(parameters, &input, layers, batch, dropout);
        self.head.forward(parameters, &dropout.apply(&top), batch)
    }

    /// As [`Self::forward_from`], after [`Self::forward_frozen`] and with gradients: `[words, width]`.
    pub fn forward_train(
        &self,
        from: &HiddenStates,
        batch: &Batch,
        dropout: &mut Dropout,
    ) -> (Tensor, Tape) {
        let (parameters, layers) = (&self.parameters, from.depth..self.dimensions.layers);
        let input = self.input_dropout(from, dropout);
        let (top, tape) = self
            .encoder
            .forward_train(parameters, &input, layers, batch, dropout);
        let scores = self.head.forward(parameters, &dropout.apply(&top), batch);
        (scores.squeeze_dim(0), tape)
    }

    /// Pretraining had no dropout between layers, but here it scores better on CoNLL03's dev set.
    fn input_dropout(&self, from: &HiddenStates, dropout: &mut Dropout) -> Tensor {
        match self.dimensions.pre_norm {
            true => from.states.shallow_clone(),
            false => dropout.apply(&from.states),
        }
    }
}
