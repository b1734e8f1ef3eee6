//! Scores the networks on the dev set after each iteration, and remembers the best.

use serde::{Deserialize, Serialize};
use tch::Tensor;

use super::{Pair, Role};
use crate::{
    calibrate::{Decoding, Fit, Gold},
    model::Model,
};

/// Which evaluations the winner may come from.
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
    pub fit: Fit,
}

pub struct Contest {
    gold: Option<Gold>,
    roles: Vec<Role>,
    decoding: Decoding,
    keep: Keep,
    pub(super) history: Vec<Evaluation>,
    /// The leader's trained weights, on the host.
    pub(super) weights: Option<Tensor>,
}

impl Contest {
    /// `roles` names the networks of each pair that compete. Without a dev set, the winner is the
    /// first of them in the first pair, as training leaves it.
    pub fn new(gold: Option<Gold>, roles: &[Role], decoding: Decoding, keep: Keep) -> Self {
        Self {
            gold,
            roles: roles.to_vec(),
            decoding,
            keep,
            history: Vec::new(),
            weights: None,
        }
    }

    pub fn history(&self) -> &[Evaluation] {
        &self.history
    }

    /// The earliest of the highest scores.
    pub fn leader(&self) -> Option<&Evaluation> {
        let last = self.history.last()?.iteration;
        let eligible = self
            .history
            .iter()
            .filter(|entry| self.keep == Keep::Best || entry.iteration == last);
        eligible.reduce(|best, next| {
            if next.fit.f1 > best.fit.f1 {
                next
            } else {
                best
            }
        })
    }

    /// The next network to be scored for `iteration`, if one is left.
    pub(super) fn awaited(&self, iteration: usize, pairs: usize) -> Option<(usize, Role)> {
        let scored = self
            .history
            .iter()
            .rev()
            .take_while(|entry| entry.iteration == iteration)
            .count();
        let (network, role) = (
            scored / self.roles.len(),
            self.roles[scored % self.roles.len()],
        );
        (self.gold.is_some() && iteration > 0 && network < pairs).then_some((network, role))
    }

    /// Scores one network, unless `is_stopping` cuts that short.
    pub(super) fn score(
        &mut self,
        iteration: usize,
        (network, role): (usize, Role),
        pairs: &[Pair],
        is_stopping: impl Fn() -> bool,
    ) {
        let (Some(gold), pair) = (&self.gold, &pairs[network]) else {
            return;
        };
        let logits =
            pair.student
                .logits_while(pair.network(role), &pair.dev, &gold.sentences, || {
                    !is_stopping()
                });
        if is_stopping() {
            return;
        }
        self.history.push(Evaluation {
            iteration,
            network,
            role,
            fit: gold.fit(&logits, self.decoding),
        });
        if self.leader().is_some_and(|leader| {
            (leader.iteration, leader.network, leader.role) == (iteration, network, role)
        }) {
            let trained = pair.network(role).weights.trained().master;
            self.weights = Some(trained.to_device_(tch::Device::Cpu, trained.kind(), false, true));
        }
    }

    /// The winning model, with the biases that were fitted to it.
    pub(super) fn winner(&self, mut pairs: Vec<Pair>) -> Model {
        let leader = self.leader();
        let mut pair = pairs.swap_remove(leader.map_or(0, |leader| leader.network));
        let last = pair.network(self.roles[0]).weights.trained().master.copy();
        pair.student
            .network
            .weights
            .restore(self.weights.as_ref().unwrap_or(&last));
        if let Some(leader) = leader {
            pair.student.network.shift_logits(&leader.fit.shifts);
        }
        pair.student
    }
}
