//! Co-teaching+ and JoCoR: two students and no teachers. They keep to the distant labels, and
//! train on the words where their losses are small.

use anyhow::{Result, ensure};
use dsner_nn::{Model, cross_entropy};
use tch::{Kind, Tensor};

use super::{rules, setup::MethodSettings};
use crate::{
    decisions::{Decision, DeviceDecisions},
    method::{Loss, Method, Step},
    settings::{Limit, limit},
    tagging::{Tagging, UNKNOWN},
    teacher::{Role, TeacherUpdate},
};

/// The share of the steps over which the forget rate rises from 0.
const FORGET_RAMP: f64 = 0.1;

crate::settings! {
    #[derive(Clone, Copy)]
    pub struct SmallLossSettings {
        /// The share of the candidate words that is left out.
        forget_rate: f64 = 0.2,
        /// The divergence's share of JoCoR's joint loss.
        divergence_weight: f64 = 0.1,
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Picking {
    /// Co-teaching+: among the words on which the students disagree, each picks for the other.
    Disagreement,
    /// JoCoR: one loss picks for both. It is their cross-entropies and their divergence.
    JointLoss,
}

/// KL(p ‖ q) + KL(q ‖ p) for each word, from log-probabilities.
fn symmetric_divergence(p: &Tensor, q: &Tensor) -> Tensor {
    ((p.exp() - q.exp()) * (p - q)).sum_dim_intlist(-1, false, Kind::Float)
}

impl Picking {
    /// For each student, the words to train on: the `share` of the candidates with the smallest losses.
    /// `weight` is the divergence's in the joint loss.
    fn pick(self, students: [&Tensor; 2], labels: &Tensor, share: f64, weight: f64) -> [Tensor; 2] {
        let known = labels.ne(UNKNOWN);
        let targets = rules::one_hot(labels, students[0].size()[1]);
        let [first, second] = students.map(|student| cross_entropy(&targets, student));
        let smallest = |losses: &Tensor, among: &Tensor| {
            rules::smallest_losses(losses, &among.to_kind(Kind::Int64), 2, share).logical_and(among)
        };
        match self {
            Self::Disagreement => {
                let [one, other] = students.map(|student| student.argmax(-1, false));
                let disputed = one.ne_tensor(&other).logical_and(&known);
                [smallest(&second, &disputed), smallest(&first, &disputed)]
            }
            Self::JointLoss => {
                let joint = (first + second) * (1.0 - weight)
                    + symmetric_divergence(students[0], students[1]) * weight;
                let picked = smallest(&joint, &known);
                [picked.shallow_clone(), picked]
            }
        }
    }
}

impl MethodSettings for (Picking, SmallLossSettings) {
    fn build(&self, _: &Tagging, students: &[Model]) -> Result<Box<dyn Method<Tagging>>> {
        ensure!(students.len() == 2, "this `selection` takes two `models`");
        Ok(Box::new(SmallLoss {
            picking: self.0,
            settings: self.1,
        }))
    }

    fn used(&self) -> Vec<&'static str> {
        match self.0 {
            Picking::Disagreement => vec!["forget_rate"],
            Picking::JointLoss => vec!["forget_rate", "divergence_weight"],
        }
    }

    fn limits(&self) -> Vec<Limit> {
        vec![
            limit("forget_rate", self.1.forget_rate, 0.0..1.0),
            limit("divergence_weight", self.1.divergence_weight, 0.0..1.0),
        ]
    }

    fn candidates(&self) -> &'static [Role] {
        &[Role::Student]
    }
}

struct SmallLoss {
    picking: Picking,
    settings: SmallLossSettings,
}

impl Method<Tagging> for SmallLoss {
    fn losses(&mut self, step: &Step<Tagging>) -> Vec<Loss> {
        let (distant, trusted) = (&step.batch.labels.distant, &step.batch.labels.trusted);
        let students =
            [0, 1].map(|network| step.batch.students[network].log_probabilities.detach());
        let (share, weight) = (
            1.0 - self.settings.forget_rate * step.ramp(FORGET_RAMP),
            self.settings.divergence_weight,
        );
        let loss = |(network, picked): (usize, Tensor)| {
            let (own, confidence) = rules::pseudo_label(&students[network].exp());
            let picked = picked.logical_and(&trusted.logical_not());
            let weights = picked.logical_or(trusted).to_kind(Kind::Float);
            let labels = distant.where_self(&distant.ne(UNKNOWN), &own);
            let targets = rules::one_hot(&labels, step.tag_count());
            let mut losses = step.supervised_losses(network, &targets, &weights);
            if self.picking == Picking::JointLoss {
                // With the peer held fixed, this is the student's own part of the joint loss's gradient.
                let student = &step.batch.students[network].log_probabilities;
                let weights = picked.to_kind(Kind::Float) * (weight / (1.0 - weight));
                losses += symmetric_divergence(student, &students[1 - network]) * weights;
            }
            let unfiltered = trusted.ones_like();
            let decision = Decision {
                current_label: distant,
                teacher_label: &own,
                confidence: &confidence,
                uncertainty: &confidence.full_like(f64::NAN),
                confident: &unfiltered,
                certain: &unfiltered,
                agrees: &unfiltered,
                from_peer: &picked,
                trusted,
                pseudo_label: &labels,
                weight: &weights,
            };
            let decisions = Some(DeviceDecisions::new(
                &step.batch.passages,
                decision,
                &targets,
            ));
            Loss {
                value: losses.mean(Kind::Float),
                decisions,
            }
        };
        let picks = self
            .picking
            .pick(students.each_ref(), distant, share, weight);
        picks.into_iter().enumerate().map(loss).collect()
    }

    /// A teacher is a copy of its student, and only labels the followed sentences.
    fn teacher_update(&self) -> TeacherUpdate {
        TeacherUpdate::Ema(0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use dsner_device::download;

    /// Each student's probability for tag 0, which is every word's label but the last's, which is unknown.
    fn picks(picking: Picking, weight: f64, first: [f32; 5], second: [f32; 5]) -> [Vec<i64>; 2] {
        let student = |words: [f32; 5]| Tensor::from_slice2(&words.map(|p| [p, 1.0 - p])).log();
        let labels = Tensor::from_slice(&[0, 0, 0, 0, UNKNOWN]);
        picking
            .pick([&student(first), &student(second)], &labels, 0.5, weight)
            .each_ref()
            .map(download)
    }

    #[test]
    fn co_teaching_picks_for_the_peer_among_disputed_words() {
        // They differ on words 1 and 2. The first student is sure of word 1, so the second learns it.
        let picked = picks(
            Picking::Disagreement,
            0.0,
            [0.99, 0.9, 0.2, 0.1, 0.9],
            [0.99, 0.3, 0.8, 0.1, 0.1],
        );
        assert_eq!(picked, [[0, 0, 1, 0, 0], [0, 1, 0, 0, 0]]);
    }

    #[test]
    fn jocor_charges_both_directions_of_the_divergence() {
        let word = |first: f32| Tensor::from_slice2(&[[first, 1.0 - first]]).log();
        let divergence = symmetric_divergence(&word(0.8), &word(0.5));
        assert!((divergence.double_value(&[0]) - 0.3 * 4f64.ln()).abs() < 1e-6);
    }

    #[test]
    fn jocor_prefers_the_word_on_which_the_students_agree() {
        // Word 1 has the smaller cross-entropies, and word 2 no divergence.
        let (first, second) = ([0.99, 0.99, 0.7, 0.1, 0.9], [0.99, 0.55, 0.7, 0.1, 0.9]);
        assert_eq!(
            picks(Picking::JointLoss, 0.0, first, second),
            [[1, 1, 0, 0, 0]; 2]
        );
        assert_eq!(
            picks(Picking::JointLoss, 0.5, first, second),
            [[1, 0, 1, 0, 0]; 2]
        );
    }
}
