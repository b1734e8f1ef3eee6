//! The transformer encoder that BERT, RoBERTa and XLM-RoBERTa share, with a tag classifier.

mod config;
mod import;
mod layout;
mod tensor_file;
#[cfg(test)]
mod tests;
mod tiled;
mod weights;

use std::cell::OnceCell;

use anyhow::Result;
use tch::{Kind, Tensor};

use self::layout::{Affine, Layer, Layout};
pub use self::{config::Config, import::Origin, tensor_file::TensorFile, weights::Weights};
use crate::{batch::Batch, device::Compute, dropout::Dropout};

pub struct Network {
    pub config: Config,
    pub weights: Weights,
    pub(crate) compute: Compute,
    frozen_layers: usize,
    gradient_buffer: OnceCell<Tensor>,
}

/// What [`Network::gradients`] needs to know of a pass, besides what autograd noted.
pub struct Trace(Option<tiled::Recorded>);

/// A batch part of the way up the encoder, so that passes can share the layers below.
pub struct Hidden {
    /// `[copies · rows, width, hidden]`; past the last layer, `[copies, words, hidden]`.
    states: Tensor,
    /// How many layers it has passed.
    depth: usize,
    copies: i64,
}

impl Hidden {
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// Stacks copies, so that several dropout passes run as one batch.
    pub fn repeat(&self, copies: usize) -> Self {
        let copies = copies as i64;
        Self {
            states: self.states.repeat([copies, 1, 1]),
            depth: self.depth,
            copies: self.copies * copies,
        }
    }
}

/// Which weights training changes.
#[derive(Clone, Copy, Debug)]
pub enum Trained {
    Everything,
    /// All but the embeddings and this share of the lowest layers.
    Above(f64),
}

impl Network {
    pub fn new(config: Config, tags: usize, origin: Origin, compute: Compute) -> Result<Self> {
        let layout = Layout::new(&config, tags);
        let flat = import::import(&config, &layout, origin)?;
        Ok(Self {
            weights: Weights::new(layout, &flat, compute),
            config,
            compute,
            frozen_layers: 0,
            gradient_buffer: OnceCell::new(),
        })
    }

    /// Makes this network a student.
    pub fn train(&mut self, trained: Trained) {
        let first_slot = match trained {
            Trained::Everything => 0,
            Trained::Above(share) => {
                self.frozen_layers = ((share * self.depth() as f64) as usize).min(self.depth() - 1);
                self.weights.layout.layers[self.frozen_layers]
                    .query_key_value
                    .weight
            }
        };
        self.weights.train_from(first_slot);
    }

    /// A copy to serve as this student's teacher.
    pub fn duplicate(&self) -> Self {
        Self {
            config: self.config.clone(),
            weights: self.weights.duplicate(self.compute),
            gradient_buffer: OnceCell::new(),
            ..*self
        }
    }

    pub fn depth(&self) -> usize {
        self.config.num_hidden_layers
    }

    /// Adds one number per tag to the classifier's bias.
    pub fn shift_logits(&mut self, shifts: &[f32]) {
        self.weights.add_to(
            self.weights.layout.classifier.bias,
            &self.compute.upload(shifts),
        );
    }

    /// `[words, tags]`, without dropout or gradients.
    pub fn predict(&self, batch: &Batch) -> Tensor {
        let _guard = tch::no_grad_guard();
        self.finish(&self.embed(batch), batch, &mut Dropout::Off)
            .squeeze_dim(0)
    }

    pub fn embed(&self, batch: &Batch) -> Hidden {
        let embeddings = &self.weights.layout.embeddings;
        let look_up =
            |table: usize, ids| Tensor::embedding(&self.weights[table], ids, -1, false, false);
        let positions = &batch.positions + self.config.first_position();
        let sum = look_up(embeddings.pieces, &batch.ids)
            + look_up(embeddings.positions, &positions)
            + self.weights[embeddings.segments].get(0);
        Hidden {
            states: self.norm(&sum, embeddings.norm),
            depth: 0,
            copies: 1,
        }
    }

    /// `[vocabulary, hidden]`
    pub(crate) fn piece_embeddings(&self) -> &Tensor {
        &self.weights[self.weights.layout.embeddings.pieces]
    }

    /// `[rows · width, hidden]`, after `depth` layers, which must be fewer than all.
    pub(crate) fn piece_states(&self, batch: &Batch, depth: usize) -> Tensor {
        let _guard = tch::no_grad_guard();
        self.advance(&self.embed(batch), depth, batch, &mut Dropout::Off)
            .states
            .view([-1, self.config.hidden_size])
    }

    /// The states below the first trained layer. Frozen layers run without dropout.
    pub fn trunk(&self, batch: &Batch) -> Hidden {
        self.advance(
            &self.embed(batch),
            self.frozen_layers,
            batch,
            &mut Dropout::Off,
        )
    }

    /// Whether a teacher's [`Self::trunk`] is always the same as this student's.
    pub fn has_frozen_trunk(&self) -> bool {
        !self.weights[self.weights.layout.embeddings.pieces].requires_grad()
    }

    /// Runs the layers from `from` up to `depth`. Only [`Self::study`] gives them gradients.
    pub fn advance(
        &self,
        from: &Hidden,
        depth: usize,
        batch: &Batch,
        dropout: &mut Dropout,
    ) -> Hidden {
        let states = match self.route(from, depth, batch, dropout) {
            Some(route) => route.follow(self, from),
            None => self.layers(from, depth, batch, dropout),
        };
        Hidden {
            states,
            depth,
            ..*from
        }
    }

    fn layers(&self, from: &Hidden, depth: usize, batch: &Batch, dropout: &mut Dropout) -> Tensor {
        let mask = match from.copies {
            1 => batch.mask.shallow_clone(),
            copies => batch.mask.repeat([copies, 1, 1, 1]),
        };
        let mut states = from.states.shallow_clone();
        for number in from.depth..depth {
            let layer = &self.weights.layout.layers[number];
            let mut attended = self.attend(&states, layer, &mask, dropout);
            if number + 1 == self.depth() {
                // Only first pieces carry labels, so the rest of the last layer skips the others.
                let shape = [from.copies, -1, self.config.hidden_size];
                let words = |all: &Tensor| all.view(shape).index_select(1, &batch.first_pieces);
                (states, attended) = (words(&states), words(&attended));
            }
            let update = self.linear(&attended, layer.attention_output);
            states = self.norm(&dropout.add(&states, update), layer.attention_norm);
            let mut inner = self.linear(&states, layer.intermediate);
            inner = if inner.requires_grad() {
                inner.gelu("none")
            } else {
                inner.gelu_("none")
            };
            let update = self.linear(&inner, layer.output);
            states = self.norm(&dropout.add(&states, update), layer.output_norm);
        }
        states
    }

    /// Runs the remaining layers and the classifier: fp32 logits, `[copies, words, tags]`.
    /// Dropout falls on the states given, within each layer, and before the classifier.
    pub fn finish(&self, from: &Hidden, batch: &Batch, dropout: &mut Dropout) -> Tensor {
        let mut states = dropout.apply(&from.states);
        if from.depth < self.depth() {
            let top = self.advance(&Hidden { states, ..*from }, self.depth(), batch, dropout);
            states = dropout.apply(&top.states);
        }
        self.classify(&states)
    }

    /// As [`Self::finish`] from a [`Self::trunk`], for a pass that is to be learnt from: `[words, tags]`.
    /// Pretraining had no dropout on the trunk's output, but here it scores better on CoNLL03's dev set.
    pub fn study(&self, trunk: &Hidden, batch: &Batch, dropout: &mut Dropout) -> (Tensor, Trace) {
        let from = Hidden {
            states: dropout.apply(&trunk.states),
            ..*trunk
        };
        let route = self.route(&from, self.depth(), batch, dropout);
        let recorded = route.map(|route| route.record(self, &from));
        let top = match &recorded {
            Some(recorded) => recorded.output.shallow_clone(),
            None => self.layers(&from, self.depth(), batch, dropout),
        };
        (
            self.classify(&dropout.apply(&top)).squeeze_dim(0),
            Trace(recorded),
        )
    }

    /// The gradients of the trained weights, end to end. The next call may overwrite them.
    pub fn gradients(&self, trace: Trace, loss: &Tensor) -> Vec<Tensor> {
        match trace.0 {
            Some(recorded) => recorded.gradients(self, loss),
            None => Tensor::run_backward(&[loss], self.weights.trained_views(), false, false),
        }
    }

    fn classify(&self, states: &Tensor) -> Tensor {
        let Affine { weight, bias } = self.weights.layout.classifier;
        let full = |slot: usize| self.weights[slot].to_kind(Kind::Float);
        states
            .to_kind(Kind::Float)
            .linear(&full(weight), Some(full(bias)))
    }

    fn attend(&self, states: &Tensor, layer: &Layer, mask: &Tensor, dropout: &Dropout) -> Tensor {
        let (rows, width, hidden) = states.size3().expect("states have three dimensions");
        let heads = self.config.num_attention_heads;
        let stacked = self
            .linear(states, layer.query_key_value)
            .view([rows, width, 3, heads, -1]);
        // Query, key and value, each [rows, heads, width, hidden / heads].
        let parts: Vec<Tensor> = stacked
            .unbind(2)
            .iter()
            .map(|part| part.transpose(1, 2))
            .collect();
        let rate = dropout.attention_rate();
        Tensor::scaled_dot_product_attention(
            &parts[0],
            &parts[1],
            &parts[2],
            Some(mask),
            rate,
            false,
            None,
            false,
        )
        .transpose(1, 2)
        .contiguous()
        .view([rows, width, hidden])
    }

    fn linear(&self, input: &Tensor, Affine { weight, bias }: Affine) -> Tensor {
        input.linear(&self.weights[weight], Some(&self.weights[bias]))
    }

    fn norm(&self, input: &Tensor, Affine { weight, bias }: Affine) -> Tensor {
        let (weight, bias) = (Some(&self.weights[weight]), Some(&self.weights[bias]));
        input.layer_norm(
            [self.config.hidden_size],
            weight,
            bias,
            self.config.layer_norm_eps,
            false,
        )
    }
}
