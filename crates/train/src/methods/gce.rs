//! Warm-up: learning from the distant labels themselves (Eq. 4), with generalised cross-entropy (GCE).
//!
//! Each word's loss is scaled by its label's weight and by p^q, where p is the student's own
//! probability for the label. That is GCE's gradient, which discounts labels that contradict the rest.
//! It would discount a rare tag altogether, so p^q is divided by its running mean for the tag.
//! With q = 0 and equal weights this is plain cross-entropy.

use anyhow::Result;
use dsner_nn::{Model, cross_entropy};
use tch::{Kind, Tensor};

use super::{rules, setup::MethodSettings};
use crate::{
    method::{Loss, Method, Step},
    settings::{Defaults, Limit, Settings, limit},
    tagging::Tagging,
    teacher::{Role, TeacherUpdate},
};

/// The share of the steps over which q rises from 0, since a new head's probabilities mean nothing.
const Q_RAMP: f64 = 0.5;
/// The decay of each tag's running mean.
const MEAN_DECAY: f64 = 0.95;
/// Gives a tag that has not been seen a mean of 1.
const EPSILON: f64 = 1e-6;

crate::settings! {
    #[derive(Clone, Copy)]
    pub struct GceSettings {
        /// The final exponent of the p^q weight.
        q: f64 = 0.0,
        /// The decay of the weights' EMA, which is the model that warm-up keeps.
        momentum: f64 = 0.0,
    }
}

impl GceSettings {
    pub fn with_defaults(defaults: Defaults) -> Self {
        match defaults {
            Defaults::Tuned => Self {
                q: 0.7,
                momentum: 0.98,
            },
            _ => Self::default(),
        }
    }
}

impl MethodSettings for GceSettings {
    fn build(&self, _: &Tagging, students: &[Model]) -> Result<Box<dyn Method<Tagging>>> {
        let zeros = vec![0f32; 2 * students[0].tags.len()];
        let means = TagMeans(students[0].compute().upload(&zeros).view([2, -1]));
        Ok(Box::new(Gce {
            settings: *self,
            means,
        }))
    }

    fn used(&self) -> Vec<&'static str> {
        Self::keys()
    }

    fn limits(&self) -> Vec<Limit> {
        vec![
            limit("q", self.q, 0.0..=1.0),
            limit("momentum", self.momentum, 0.0..=1.0),
        ]
    }

    fn candidates(&self) -> &'static [Role] {
        &[Role::Teacher]
    }
}

struct Gce {
    settings: GceSettings,
    means: TagMeans,
}

impl Method<Tagging> for Gce {
    fn losses(&mut self, step: &Step<Tagging>) -> Vec<Loss> {
        let (q, labels) = (self.settings.q * step.ramp(Q_RAMP), &step.batch.labels);
        let prior = labels
            .weights
            .as_ref()
            .expect("warm-up's labels have weights");
        let targets = rules::one_hot(&labels.distant, step.tag_count());
        let loss = |network: usize| {
            let log_probabilities = &step.batch.students[network].log_probabilities.detach();
            let p_to_the_q = (cross_entropy(&targets, log_probabilities) * -q).exp();
            let weights = self.means.divide(&p_to_the_q, prior, &targets) * prior;
            let weights = weights.masked_fill(&labels.trusted, 1.0);
            step.supervised_losses(network, &targets, &weights)
                .mean(Kind::Float)
                .into()
        };
        (0..step.pairs.len()).map(loss).collect()
    }

    fn teacher_update(&self) -> TeacherUpdate {
        TeacherUpdate::Ema(self.settings.momentum)
    }

    fn state(&self) -> Vec<Tensor> {
        vec![self.means.0.shallow_clone()]
    }
}

/// `[2, tags]`: running sums of weighted p^q, and of weight.
struct TagMeans(Tensor);

impl TagMeans {
    /// Takes in a batch, and returns each word's value over the mean for its tag.
    fn divide(&mut self, values: &Tensor, weights: &Tensor, targets: &Tensor) -> Tensor {
        self.0 *= MEAN_DECAY;
        self.0 += Tensor::stack(&[&(values * weights), weights], 0).matmul(targets);
        let sums = &self.0 + EPSILON;
        values * targets.mv(&(sums.get(1) / sums.get(0)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unlikely_tag_keeps_its_weight_and_its_odd_words_lose_theirs() {
        let mut means = TagMeans(Tensor::from_slice(&[0f32; 4]).view([2, 2]));
        let mut divide = |values: &[f32], tags: &[i64]| {
            let values = Tensor::from_slice(values);
            let targets = rules::one_hot(&Tensor::from_slice(tags), 2);
            means.divide(&values, &values.ones_like(), &targets)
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
