//! Token classification: a linear layer, and a softmax over each word's tags.

use dsner_tagging::{SpanScorer, TagLogits};
use tch::{Kind, Tensor};

use crate::{
    batch::Batch,
    head::Head,
    layout::{Layout, SlotId},
    parameters::Parameters,
};

pub struct TokenHead {
    weight: SlotId,
    bias: SlotId,
    tags: usize,
}

impl TokenHead {
    pub fn new(hidden: i64, tags: usize, layout: &mut Layout) -> Self {
        Self {
            weight: layout.add(&["classifier"], "weight", &[tags as i64, hidden]),
            bias: layout.add(&["classifier"], "bias", &[tags as i64]),
            tags,
        }
    }
}

impl Head for TokenHead {
    fn forward(&self, parameters: &Parameters, states: &Tensor, _: &Batch) -> Tensor {
        let fp32 = |slot| parameters[slot].to_kind(Kind::Float);
        let states = states.to_kind(Kind::Float);
        states.linear(&fp32(self.weight), Some(fp32(self.bias)))
    }

    /// Eq. 4 and Eq. 5: weighted cross-entropy.
    fn losses(
        &self,
        _: &Parameters,
        log_probabilities: &Tensor,
        targets: &Tensor,
        weights: &Tensor,
        _: &Batch,
    ) -> Tensor {
        cross_entropy(targets, log_probabilities) * weights
    }

    fn scorer(&self, _: &Parameters) -> Box<dyn SpanScorer> {
        Box::new(TagLogits(self.tags))
    }

    fn bias(&self) -> SlotId {
        self.bias
    }
}

/// Each word's loss against a target distribution.
pub fn cross_entropy(targets: &Tensor, log_probabilities: &Tensor) -> Tensor {
    -(targets * log_probabilities).sum_dim_intlist(-1, false, Kind::Float)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_soft_target_weighs_each_tags_log_probability() {
        let losses = cross_entropy(
            &Tensor::from_slice2(&[[1.0f32, 0.0], [0.5, 0.5]]),
            &Tensor::from_slice2(&[[0.25f32, 0.75], [0.8, 0.2]]).log(),
        );
        let expected = Tensor::from_slice(&[4f32.ln(), 2.5f32.ln()]);
        assert!(losses.allclose(&expected, 0.0, 1e-6, false));
    }
}
