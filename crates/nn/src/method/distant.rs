//! Warm-up: learning from the distant labels themselves (Eq. 4), each word weighted by how far
//! its label deserves trust.

use tch::Tensor;

use super::{Labels, Lesson, Method, Step, rules, upload_labels};
use crate::device::Compute;

/// The share of the steps over which q rises from 0: a fresh classifier believes nothing yet.
const RISE: f64 = 0.5;
/// How much of the earlier batches a tag's mean belief keeps at each step.
const MEMORY: f64 = 0.95;
/// Gives a tag that has not been seen a mean belief of 1.
const EPSILON: f64 = 1e-6;

pub struct Distant {
    labels: Tensor,
    trusted: Tensor,
    weights: Tensor,
    q: f64,
    means: TagMeans,
}

impl Distant {
    /// Each word's loss is scaled by its entry in `weights` and by p^q, where p is the student's
    /// own probability for the label. That is the gradient of generalised cross-entropy, which
    /// gives up on labels that contradict the rest. It would give up on a rare tag altogether, so
    /// p^q is divided by its mean for the tag. With q = 0 and equal weights this is Eq. 4.
    pub fn new(
        labels: &Labels,
        weights: &[f32],
        q: f64,
        tag_count: usize,
        compute: Compute,
    ) -> Self {
        Self {
            labels: upload_labels(&labels.distant, compute),
            trusted: compute.upload(&labels.trusted),
            weights: compute.upload(weights),
            q,
            means: TagMeans(compute.upload(&vec![0f32; 2 * tag_count]).view([2, -1])),
        }
    }
}

impl Method for Distant {
    fn teach(&mut self, step: &Step) -> Vec<Lesson> {
        let q = self.q * (step.number as f64 / (RISE * step.schedule.steps as f64)).min(1.0);
        let labels = step.labels(&self.labels);
        let prior = self.weights.index_select(0, &step.positions);
        let trusted = self.trusted.index_select(0, &step.positions);
        let lessons = step.passes.iter().map(|pass| {
            let targets = rules::one_hot(&labels, pass.log_probabilities.size()[1]);
            let belief = (rules::cross_entropy(&targets, &pass.log_probabilities) * -q).exp();
            let belief = self.means.divide(&belief, &prior, &targets);
            Lesson {
                targets,
                weights: (belief * &prior).masked_fill(&trusted, 1.0),
                decisions: None,
                penalty: None,
            }
        });
        lessons.collect()
    }

    fn state(&self) -> Vec<Tensor> {
        vec![self.means.0.shallow_clone()]
    }
}

/// `[2, tags]`: running sums of weighted belief, and of weight.
struct TagMeans(Tensor);

impl TagMeans {
    /// Takes in a batch, and returns each word's belief over the mean for its tag.
    fn divide(&mut self, belief: &Tensor, weights: &Tensor, targets: &Tensor) -> Tensor {
        self.0 *= MEMORY;
        self.0 += Tensor::stack(&[&(belief * weights), weights], 0).matmul(targets);
        let sums = &self.0 + EPSILON;
        belief * targets.mv(&(sums.get(1) / sums.get(0)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_disbelieved_tag_keeps_its_weight_and_its_odd_words_lose_theirs() {
        let mut means = TagMeans(Tensor::from_slice(&[0f32; 4]).view([2, 2]));
        let mut divide = |belief: &[f32], tags: &[i64]| {
            let belief = Tensor::from_slice(belief);
            let targets = rules::one_hot(&Tensor::from_slice(tags), 2);
            means.divide(&belief, &belief.ones_like(), &targets)
        };
        let is = |found: Tensor, expected: &[f32]| {
            found.allclose(&Tensor::from_slice(expected), 1e-3, 0.0, false)
        };
        let first = divide(&[0.9, 0.9, 0.03, 0.01], &[0, 0, 1, 1]);
        assert!(is(first, &[1.0, 1.0, 1.5, 0.5]));
        // The mean is now (0.95 × 0.04 + 0.252) / (0.95 × 2 + 1) = 0.1.
        assert!(is(divide(&[0.252], &[1]), &[2.52]));
    }
}
