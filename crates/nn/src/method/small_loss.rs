//! Co-teaching+ and JoCoR: two students and no teachers. They keep to the distant labels, and
//! train on the words where their losses are small.

use tch::{Kind, Tensor};

use super::penalty::{Penalty, Term, symmetric_divergence};
use super::{Decisions, Labels, Lesson, Method, Step, UNKNOWN, rules, upload_labels};
use crate::device::Compute;

/// The share of the steps over which the forgotten share rises from 0.
const RISE: f64 = 0.1;

#[derive(Clone, Copy)]
pub enum Picking {
    /// Co-teaching+: among the words on which the students disagree, each picks for the other.
    Disagreement,
    /// JoCoR: one loss picks for both. It is their cross-entropies and, with this weight, their divergence.
    Joint(f64),
}

impl Picking {
    /// For each student, the words to train on: the `share` of the candidates with the smallest losses.
    fn pick(self, students: [&Tensor; 2], labels: &Tensor, share: f64) -> [Tensor; 2] {
        let known = labels.ne(UNKNOWN);
        let targets = rules::one_hot(labels, students[0].size()[1]);
        let [first, second] = students.map(|student| rules::cross_entropy(&targets, student));
        let smallest = |losses: &Tensor, among: &Tensor| {
            rules::smallest_losses(losses, &among.to_kind(Kind::Int64), 2, share).logical_and(among)
        };
        match self {
            Self::Disagreement => {
                let [one, other] = students.map(|student| student.argmax(-1, false));
                let disputed = one.ne_tensor(&other).logical_and(&known);
                [smallest(&second, &disputed), smallest(&first, &disputed)]
            }
            Self::Joint(weight) => {
                let joint = (first + second) * (1.0 - weight)
                    + symmetric_divergence(students[0], students[1]) * weight;
                let picked = smallest(&joint, &known);
                [picked.shallow_clone(), picked]
            }
        }
    }
}

pub struct SmallLoss {
    picking: Picking,
    forget_rate: f64,
    distant: Tensor,
    trusted: Tensor,
}

impl SmallLoss {
    /// It teaches exactly two pairs.
    pub fn new(picking: Picking, forget_rate: f64, labels: &Labels, compute: Compute) -> Self {
        Self {
            picking,
            forget_rate,
            distant: upload_labels(&labels.distant, compute),
            trusted: compute.upload(&labels.trusted),
        }
    }
}

impl Method for SmallLoss {
    fn teach(&mut self, step: &Step) -> Vec<Lesson> {
        let (distant, trusted) = (
            step.labels(&self.distant),
            self.trusted.index_select(0, &step.positions),
        );
        let students = [0, 1].map(|network| step.passes[network].log_probabilities.detach());
        let risen = (step.number as f64 / (RISE * step.schedule.steps as f64)).min(1.0);
        let picks = self.picking.pick(
            students.each_ref(),
            &distant,
            1.0 - self.forget_rate * risen,
        );
        let lesson = |(network, picked): (usize, Tensor)| {
            let (own, confidence) = rules::pseudo_label(&students[network].exp());
            let picked = picked.logical_and(&trusted.logical_not());
            let weights = picked.logical_or(&trusted).to_kind(Kind::Float);
            let labels = distant.where_self(&distant.ne(UNKNOWN), &own);
            let targets = rules::one_hot(&labels, students[network].size()[1]);
            let (off, unmeasured) = (trusted.ones_like(), confidence.full_like(f64::NAN));
            let scalars = [
                &distant,
                &own,
                &confidence,
                &unmeasured,
                &off,
                &off,
                &off,
                &picked,
                &trusted,
                &labels,
                &weights,
            ];
            // With the peer held fixed, this is the student's own part of the joint loss's gradient.
            let penalty = match self.picking {
                Picking::Disagreement => None,
                Picking::Joint(weight) => Some(Penalty {
                    term: Term::Divergence {
                        peer: students[1 - network].shallow_clone(),
                    },
                    weights: picked.to_kind(Kind::Float) * (weight / (1.0 - weight)),
                }),
            };
            Lesson {
                decisions: Some(Decisions::table(scalars, &targets)),
                targets,
                weights,
                penalty,
            }
        };
        picks.into_iter().enumerate().map(lesson).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::download;

    /// Each student's probability for tag 0, which is every word's label but the last's, which is unknown.
    fn picks(picking: Picking, first: [f32; 5], second: [f32; 5]) -> [Vec<i64>; 2] {
        let student = |words: [f32; 5]| Tensor::from_slice2(&words.map(|p| [p, 1.0 - p])).log();
        let labels = Tensor::from_slice(&[0, 0, 0, 0, UNKNOWN]);
        picking
            .pick([&student(first), &student(second)], &labels, 0.5)
            .each_ref()
            .map(download)
    }

    #[test]
    fn co_teaching_picks_for_the_peer_among_disputed_words() {
        // They differ on words 1 and 2. The first student is sure of word 1, so the second learns it.
        let picked = picks(
            Picking::Disagreement,
            [0.99, 0.9, 0.2, 0.1, 0.9],
            [0.99, 0.3, 0.8, 0.1, 0.1],
        );
        assert_eq!(picked, [[0, 0, 1, 0, 0], [0, 1, 0, 0, 0]]);
    }

    #[test]
    fn jocor_prefers_the_word_on_which_the_students_agree() {
        // Word 1 has the smaller cross-entropies, and word 2 no divergence.
        let (first, second) = ([0.99, 0.99, 0.7, 0.1, 0.9], [0.99, 0.55, 0.7, 0.1, 0.9]);
        assert_eq!(
            picks(Picking::Joint(0.0), first, second),
            [[1, 1, 0, 0, 0]; 2]
        );
        assert_eq!(
            picks(Picking::Joint(0.5), first, second),
            [[1, 0, 1, 0, 0]; 2]
        );
    }
}
