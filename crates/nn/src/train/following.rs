//! How a teacher's weights follow its student's.

use std::f64::consts::PI;

use fastrand::Rng;

use super::Pair;

/// ATSEN's chance that a tensor moves in a step, and its first momentum.
const PARTIAL_CHANCE: f64 = 0.2;
const PARTIAL_MOMENTUM: f64 = 0.8;

#[derive(Clone, Copy, Debug)]
pub enum Following {
    /// Eq. 6, with this α.
    Average(f64),
    /// BOND: the teacher stands still, and becomes a copy of the student after every so many steps.
    Periodic(usize),
    /// ATSEN: a random few tensors move in each step, ever more slowly.
    Partial,
}

impl Following {
    /// The α with which the optimiser moves the whole teacher after `step`.
    pub(super) fn momentum(self, step: usize) -> f64 {
        match self {
            Self::Average(momentum) => momentum,
            Self::Periodic(period) if (step + 1).is_multiple_of(period) => 0.0,
            Self::Periodic(_) | Self::Partial => 1.0,
        }
    }

    /// Moves single tensors, where that is the rule. `progress` is the share of the steps that is done.
    pub(super) fn move_tensors(self, pair: &mut Pair, progress: f64, mut rng: Rng) {
        if matches!(self, Self::Partial) {
            let momentum = 1.0 - (1.0 - PARTIAL_MOMENTUM) * (1.0 + (PI * progress).cos()) / 2.0;
            pair.teacher
                .weights
                .approach(&pair.student.network.weights, 1.0 - momentum, || {
                    rng.f64() < PARTIAL_CHANCE
                });
        }
    }
}

#[cfg(test)]
mod tests {
    use dsner_corpus::TagSet;

    use super::*;
    use crate::{
        device::Compute,
        encoder::Trained,
        synthetic::{self, Shape},
    };

    #[test]
    fn bond_renews_its_teacher_once_a_period() {
        let momenta: Vec<f64> = (0..6)
            .map(|step| Following::Periodic(3).momentum(step))
            .collect();
        assert_eq!(momenta, [1.0, 1.0, 0.0, 1.0, 1.0, 0.0]);
    }

    #[test]
    fn atsen_moves_a_fifth_of_the_tensors_by_a_share_that_falls_to_nothing() {
        for (progress, share) in [(0.0, 0.2), (0.5, 0.1)] {
            let shape = Shape {
                layers: 12,
                ..Shape::TINY
            };
            let model =
                synthetic::model(shape, ["a"], TagSet::new([]), 1, Compute::CPU_FP32).unwrap();
            let pieces = model.tokenizer.encode([]).unwrap();
            let mut pair = Pair::new(model, Trained::Everything, pieces.clone(), pieces);
            let _ = pair.teacher.weights.trained().master.fill_(0.0);
            let _ = pair.student.network.weights.trained().master.fill_(1.0);
            Following::Partial.move_tensors(&mut pair, progress, Rng::with_seed(1));
            let tensors = pair.teacher.weights.named();
            let moved: Vec<_> = tensors
                .iter()
                .filter(|(_, tensor)| tensor.max().double_value(&[]) > 0.0)
                .collect();
            assert!(
                (25..=55).contains(&moved.len()),
                "{} of {}",
                moved.len(),
                tensors.len()
            );
            assert!(
                moved
                    .iter()
                    .all(|(_, tensor)| (tensor.min().double_value(&[]) - share).abs() < 1e-6)
            );
        }
    }
}
