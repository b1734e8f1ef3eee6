//! A mention encoder under a ReLU layer and an output layer.

use std::rc::Rc;

use dsner_device::Compute;
use fastrand::Rng;
use tch::Tensor;

use super::data::{Mentions, Noise};
use crate::{
    layers::Linear,
    layout::Layout,
    parameters::{Module, Parameters},
};

/// Turns each mention into one vector.
pub trait MentionEncoder {
    fn width(&self) -> i64;

    /// Its trained tensors: each one's shape, and the bound of its uniform first values.
    fn weights(&self) -> Vec<(Vec<i64>, f32)>;

    /// `[chosen, width]`. libtorch's generator has been seeded for this pass.
    fn encode(
        &self,
        weights: &[Tensor],
        mentions: &Mentions,
        chosen: &[usize],
        noise: Noise,
        rng: &mut Rng,
    ) -> Tensor;
}

pub struct MentionClassifier {
    encoder: Rc<dyn MentionEncoder>,
    /// The encoder's tensors come first, and are this many.
    encoder_slots: usize,
    hidden: Linear,
    output: Linear,
    parameters: Parameters,
}

impl MentionClassifier {
    /// A student, with its first weights drawn from `rng`.
    pub fn new(
        encoder: Rc<dyn MentionEncoder>,
        hidden: usize,
        types: usize,
        mut rng: Rng,
        compute: Compute,
    ) -> Self {
        let (mut layout, mut bounds) = (Layout::default(), Vec::new());
        for (shape, bound) in encoder.weights() {
            layout.add(&["encoder"], &bounds.len().to_string(), &shape);
            bounds.push(bound);
        }
        let encoder_slots = bounds.len();
        let mut linear = |name, outputs: usize, inputs: i64| {
            bounds.extend([(inputs as f32).powf(-0.5); 2]);
            Linear::new(&mut layout, &[name], [outputs as i64, inputs], true)
        };
        let (hidden, output) = (
            linear("hidden", hidden, encoder.width()),
            linear("output", types, hidden as i64),
        );
        let slots = layout.slots.iter().zip(bounds);
        let values: Vec<f32> = slots
            .flat_map(|(slot, bound)| std::iter::repeat_n(bound, slot.count() as usize))
            .map(|bound| bound * (2.0 * rng.f32() - 1.0))
            .collect();
        let mut parameters = Parameters::new(Rc::new(layout), &compute.upload(&values), compute);
        parameters.train_from(0);
        Self {
            encoder,
            encoder_slots,
            hidden,
            output,
            parameters,
        }
    }

    /// `[chosen, types]`
    pub fn logits(
        &self,
        mentions: &Mentions,
        chosen: &[usize],
        noise: Noise,
        mut rng: Rng,
    ) -> Tensor {
        tch::manual_seed(rng.i64(0..));
        let weights = &self.parameters.trained_views()[..self.encoder_slots];
        let vectors = self
            .encoder
            .encode(weights, mentions, chosen, noise, &mut rng);
        let hidden = self.hidden.forward(&self.parameters, &vectors).relu();
        self.output
            .forward(&self.parameters, &hidden.dropout(noise.dropout, true))
    }
}

impl Module for MentionClassifier {
    fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    fn parameters_mut(&mut self) -> &mut Parameters {
        &mut self.parameters
    }

    fn duplicate(&self) -> Self {
        Self {
            encoder: self.encoder.clone(),
            parameters: self.parameters.duplicate(),
            ..*self
        }
    }
}
