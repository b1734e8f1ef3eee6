//! A student, its teacher, and how the teacher's weights follow the student's.

use std::f64::consts::PI;

use dsner_nn::{AdamW, Module, Update};
use fastrand::Rng;
use serde::{Deserialize, Serialize};
use tch::Tensor;

use crate::schedule::Schedule;

/// ATSEN's chance that a tensor moves in a step, and its first EMA decay.
const PARTIAL_CHANCE: f64 = 0.2;
const PARTIAL_DECAY: f64 = 0.8;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Teacher,
    Student,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::Teacher => "teacher",
            Self::Student => "student",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum TeacherUpdate {
    /// Eq. 6: an exponential moving average, with this decay.
    Ema(f64),
    /// The Mean Teacher's: the plain mean of the students so far, until this decay is reached.
    RampedEma(f64),
    /// BOND: the teacher stands still, and becomes a copy of the student after every so many steps.
    Periodic(usize),
    /// ATSEN: a random few tensors move in each step, ever more slowly.
    Partial,
}

impl TeacherUpdate {
    /// The decay with which the optimiser moves the whole teacher after `step`.
    fn ema_decay(self, step: usize) -> f64 {
        match self {
            Self::Ema(decay) => decay,
            Self::RampedEma(decay) => decay.min(1.0 - 1.0 / (step + 1) as f64),
            Self::Periodic(period) if (step + 1).is_multiple_of(period) => 0.0,
            Self::Periodic(_) | Self::Partial => 1.0,
        }
    }
}

pub struct TeacherStudent<M> {
    pub student: M,
    pub teacher: M,
    optimiser: AdamW,
}

impl<M: Module> TeacherStudent<M> {
    pub fn new(student: M) -> Self {
        Self {
            teacher: student.duplicate(),
            optimiser: AdamW::new(student.parameters()),
            student,
        }
    }

    pub fn model(&self, role: Role) -> &M {
        match role {
            Role::Teacher => &self.teacher,
            Role::Student => &self.student,
        }
    }

    /// Steps the student of pair `network`, and moves its teacher. Returns the gradient's norm.
    pub(crate) fn update(
        &mut self,
        gradients: &[Tensor],
        rule: TeacherUpdate,
        schedule: &Schedule,
        network: usize,
        step: usize,
    ) -> Tensor {
        let update = Update {
            step,
            learning_rate: schedule.learning_rate(step),
            ema_decay: rule.ema_decay(step),
        };
        let (student, teacher) = (self.student.parameters_mut(), self.teacher.parameters_mut());
        let norm = self.optimiser.step(update, gradients, student, teacher);
        if matches!(rule, TeacherUpdate::Partial) {
            let progress = step as f64 / schedule.steps as f64;
            self.move_some_tensors(progress, schedule.rng("following", network, step));
        }
        norm
    }

    /// `progress` is the share of the steps that is done.
    fn move_some_tensors(&mut self, progress: f64, mut rng: Rng) {
        let decay = 1.0 - (1.0 - PARTIAL_DECAY) * (1.0 + (PI * progress).cos()) / 2.0;
        let chosen = || rng.f64() < PARTIAL_CHANCE;
        let teacher = self.teacher.parameters_mut();
        teacher.lerp_some(self.student.parameters(), 1.0 - decay, chosen);
    }

    /// Views of the buffers that training changes.
    pub(crate) fn state(&self) -> [Tensor; 4] {
        let [first, second] = self.optimiser.moments.each_ref().map(Tensor::shallow_clone);
        let [student, teacher] =
            [&self.student, &self.teacher].map(|model| model.parameters().trained());
        [student, teacher, first, second]
    }
}

#[cfg(test)]
mod tests {
    use dsner_corpus::TagSet;
    use dsner_device::Compute;
    use dsner_nn::synthetic::{self, Shape};

    use super::*;

    #[test]
    fn bond_renews_its_teacher_once_a_period() {
        let decays = [0, 1, 2, 3, 4, 5].map(|step| TeacherUpdate::Periodic(3).ema_decay(step));
        assert_eq!(decays, [1.0, 1.0, 0.0, 1.0, 1.0, 0.0]);
    }

    #[test]
    fn the_mean_teacher_starts_as_a_plain_mean() {
        let decays = [0, 1, 99].map(|step| TeacherUpdate::RampedEma(0.9).ema_decay(step));
        assert_eq!(decays, [0.0, 0.5, 0.9]);
    }

    #[test]
    fn atsen_moves_a_fifth_of_the_tensors_by_a_share_that_falls_to_nothing() {
        for (progress, share) in [(0.0, 0.2), (0.5, 0.1)] {
            let shape = Shape {
                layers: 12,
                ..Shape::TINY
            };
            let model = synthetic::model(shape, ["a"], TagSet::new([]), 1, Compute::CPU_FP32);
            let mut pair = TeacherStudent::new(model.unwrap());
            let _ = pair.teacher.parameters().trained().fill_(0.0);
            let _ = pair.student.parameters().trained().fill_(1.0);
            pair.move_some_tensors(progress, Rng::with_seed(1));
            let mut moved = pair.teacher.parameters().named();
            moved.retain(|(_, tensor)| tensor.max().double_value(&[]) > 0.0);
            assert!((25..=55).contains(&moved.len()), "{}", moved.len());
            for (_, tensor) in moved {
                assert!((tensor.min().double_value(&[]) - share).abs() < 1e-6);
            }
        }
    }
}
