//! Model selection: keeps every dev score, and the weights of the best candidate.

use dsner_nn::Parameters;
use dsner_tagging::TunedDecoding;
use serde::{Deserialize, Serialize};
use tch::{Device, Tensor};

use crate::teacher::Role;

/// Which evaluations the kept model may come from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Keep {
    Best,
    Last,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Evaluation {
    pub iteration: usize,
    pub network: usize,
    pub role: Role,
    pub tuned: TunedDecoding,
}

pub struct ModelSelector {
    pub(crate) candidates: &'static [Role],
    keep: Keep,
    pub history: Vec<Evaluation>,
    /// The best candidate's trained weights, on the host.
    pub(crate) best_weights: Option<Tensor>,
}

impl ModelSelector {
    /// `candidates` are the models of each pair that may be kept. Without a dev set, the first of them
    /// in the first pair is, as training leaves it.
    pub fn new(candidates: &'static [Role], keep: Keep) -> Self {
        Self {
            candidates,
            keep,
            history: Vec::new(),
            best_weights: None,
        }
    }

    /// The earliest of the highest scores.
    pub fn best(&self) -> Option<&Evaluation> {
        let last = self.history.last()?.iteration;
        let history = self.history.iter();
        let eligible = history.filter(|entry| self.keep == Keep::Best || entry.iteration == last);
        eligible.reduce(|best, next| {
            if next.tuned.f1 > best.tuned.f1 {
                next
            } else {
                best
            }
        })
    }

    /// The next pair and role to be scored for `iteration`, if one is left.
    pub(crate) fn next_candidate(&self, iteration: usize, pairs: usize) -> Option<(usize, Role)> {
        let latest_first = self.history.iter().rev();
        let scored = latest_first
            .take_while(|entry| entry.iteration == iteration)
            .count();
        let (network, role) = (
            scored / self.candidates.len(),
            scored % self.candidates.len(),
        );
        (iteration > 0 && network < pairs).then_some((network, self.candidates[role]))
    }

    pub(crate) fn add(&mut self, evaluation: Evaluation, parameters: &Parameters) {
        self.history.push(evaluation);
        if self.best().map(std::ptr::from_ref) == self.history.last().map(std::ptr::from_ref) {
            let trained = parameters.trained();
            self.best_weights = Some(trained.to_device_(Device::Cpu, trained.kind(), false, true));
        }
    }
}
