//! The Mean Teacher: cross-entropy on the labelled mentions, and consistency with the teacher on all.

use dsner_nn::{
    Module,
    mentions::{Gaussian, Mentions, Noise},
    noise::WordNoise,
    seed,
};
use tch::{Kind, Tensor};

use super::rules;
use crate::{
    method::{Loss, Method, Step},
    settings::{Limit, keys_where, limit},
    teacher::TeacherUpdate,
    typing::Typing,
};

crate::settings! {
    #[derive(Clone, Copy)]
    pub struct MeanTeacherSettings {
        /// The EMA decay.
        momentum: f64 = 0.9,
        /// λ, the weight of the consistency loss, once it has ramped up.
        consistency: f64 = 5.0,
        /// The share of the steps over which it does.
        ramp: f64 = 0.5,
        word_noise: WordNoise = WordNoise::default(),
        gaussian: Gaussian = Gaussian::default(),
        dropout: f64 = 0.0,
        mention_dropout: f64 = 0.0,
        noisy_teacher: bool = true,
        sharpened: bool = false,
        /// The chance that the student reads, for an unlabelled mention, any mention of the same name.
        namesakes: f64 = 0.0,
    }
}

impl MeanTeacherSettings {
    pub fn limits(&self) -> Vec<Limit> {
        use std::ops::Bound::{Excluded, Included};
        vec![
            limit("momentum", self.momentum, 0.0..1.0),
            limit("consistency", self.consistency, 0.0..),
            limit("ramp", self.ramp, (Excluded(0.0), Included(1.0))),
            limit("dropout", self.dropout, 0.0..1.0),
            limit("mention_dropout", self.mention_dropout, 0.0..1.0),
            limit("namesakes", self.namesakes, 0.0..=1.0),
            limit("gaussian.deviation", self.gaussian.deviation, 0.0..=1_000.0),
        ]
    }

    pub fn ignored(&self) -> Vec<&'static str> {
        keys_where(&[(
            self.consistency == 0.0,
            &["ramp", "noisy_teacher", "sharpened", "namesakes"],
        )])
    }

    fn noise(&self) -> Noise {
        Noise {
            words: self.word_noise,
            gaussian: self.gaussian,
            dropout: self.dropout,
            mention_dropout: self.mention_dropout,
        }
    }
}

/// The sigmoid ramp of Tarvainen and Valpola, as `progress` goes from 0 to 1.
fn sigmoid_ramp(progress: f64) -> f64 {
    (-5.0 * (1.0 - progress).powi(2)).exp()
}

/// The squared distance between two sets of distributions, averaged over the mentions. Sharpening the
/// teacher's makes the student commit to a type, while keeping the types alike in size.
fn consistency_cost(student: &Tensor, teacher: &Tensor, sharpened: bool) -> Tensor {
    let mut targets = teacher.softmax(-1, None);
    if sharpened {
        let squared = (teacher * 2.0).softmax(-1, None);
        targets = rules::sharpen(&targets, &squared);
    }
    (student.softmax(-1, None) - targets)
        .square()
        .sum_dim_intlist(-1, false, Kind::Float)
        .mean(Kind::Float)
}

/// It trains one pair.
pub struct MeanTeacher {
    settings: MeanTeacherSettings,
    /// The mentions in groups of one name, and each mention's group.
    namesakes: (Vec<Vec<usize>>, Vec<usize>),
}

impl MeanTeacher {
    pub fn new(settings: MeanTeacherSettings, mentions: &Mentions) -> Self {
        Self {
            settings,
            namesakes: mentions.namesakes(),
        }
    }
}

impl Method<Typing> for MeanTeacher {
    fn losses(&mut self, step: &Step<Typing>) -> Vec<Loss> {
        let (settings, mentions, pair) = (self.settings, &step.task.mentions, &step.pairs[0]);
        let rng = |purpose| seed::rng(purpose, &[step.schedule.seed, step.number as u64]);
        let (labelled, is_consistent) = (&step.batch.labelled, settings.consistency > 0.0);
        let unlabelled = if is_consistent {
            &step.batch.unlabelled[..]
        } else {
            &[]
        };

        let (mut swaps, (groups, group_of)) = (rng("namesakes"), &self.namesakes);
        let swap = |&number: &usize| {
            let group = &groups[group_of[number]];
            match swaps.f64() < settings.namesakes {
                true => group[swaps.usize(..group.len())],
                false => number,
            }
        };
        let read: Vec<usize> = labelled
            .iter()
            .copied()
            .chain(unlabelled.iter().map(swap))
            .collect();
        let student = pair
            .student
            .logits(mentions, &read, settings.noise(), rng("student noise"));
        let labels = labelled
            .iter()
            .filter_map(|&number| Some(mentions.all[number].label? as i64));
        let labels = pair
            .student
            .parameters()
            .compute
            .upload(&labels.collect::<Vec<_>>());
        let mut loss = student
            .narrow(0, 0, labelled.len() as i64)
            .cross_entropy_for_logits(&labels);
        if is_consistent {
            let noise = if settings.noisy_teacher {
                settings.noise()
            } else {
                Noise::default()
            };
            let chosen = [labelled, unlabelled].concat();
            let teacher = tch::no_grad(|| {
                pair.teacher
                    .logits(mentions, &chosen, noise, rng("teacher noise"))
            });
            let weight = settings.consistency * sigmoid_ramp(step.ramp(settings.ramp));
            loss += consistency_cost(&student, &teacher, settings.sharpened) * weight;
        }
        vec![loss.into()]
    }

    fn teacher_update(&self) -> TeacherUpdate {
        TeacherUpdate::RampedEma(self.settings.momentum)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_consistency_cost_is_the_squared_distance_of_the_distributions() {
        let [student, teacher] = [[[0.9f32, 0.1], [0.5, 0.5]], [[0.6, 0.4], [0.5, 0.5]]]
            .map(|rows| Tensor::from_slice2(&rows).log());
        assert!(
            (consistency_cost(&student, &teacher, false).double_value(&[]) - 0.09).abs() < 1e-6
        );
    }

    #[test]
    fn sharpening_pushes_a_student_that_matches_its_teacher() {
        // Squared, the rows are 0.9 : 0.1 and 0.1 : 0.9, and the types are already alike in size.
        let both = Tensor::from_slice2(&[[0.75f32, 0.25], [0.25, 0.75]]).log();
        assert!((consistency_cost(&both, &both, true).double_value(&[]) - 0.045).abs() < 1e-6);
    }

    #[test]
    fn the_consistency_weight_ramps_up_to_one() {
        assert_eq!(
            [0.0, 0.5, 1.0].map(sigmoid_ramp),
            [(-5f64).exp(), (-1.25f64).exp(), 1.0]
        );
    }
}
