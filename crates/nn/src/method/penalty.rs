//! Terms that some methods add to a student's cross-entropy.

use tch::{Kind, Tensor};

use super::rules::cross_entropy;

pub struct Penalty {
    pub term: Term,
    /// `[words]`
    pub weights: Tensor,
}

pub enum Term {
    /// ATSEN: cross-entropy against `targets` at a temperature, times its square.
    Distillation { targets: Tensor, temperature: f64 },
    /// JoCoR: the symmetric KL divergence from the peer's log-probabilities.
    Divergence { peer: Tensor },
}

impl Penalty {
    /// One number for each word.
    pub fn of(&self, log_probabilities: &Tensor) -> Tensor {
        let values = match &self.term {
            Term::Distillation {
                targets,
                temperature,
            } => {
                cross_entropy(
                    targets,
                    &(log_probabilities / *temperature).log_softmax(-1, None),
                ) * temperature.powi(2)
            }
            Term::Divergence { peer } => symmetric_divergence(log_probabilities, peer),
        };
        values * &self.weights
    }
}

/// KL(p ‖ q) + KL(q ‖ p) for each word, from log-probabilities.
pub fn symmetric_divergence(p: &Tensor, q: &Tensor) -> Tensor {
    ((p.exp() - q.exp()) * (p - q)).sum_dim_intlist(-1, false, Kind::Float)
}

/// ATSEN's adaptive teacher: the mix of two teachers' distributions whose gradient on the student's
/// logits is shortest over the batch. A teacher's gradient is the student's distribution less its own.
pub fn shortest_gradient_mix(student: &Tensor, first: &Tensor, second: &Tensor) -> Tensor {
    let apart = first - second;
    let along = ((student - second) * &apart).sum(Kind::Float);
    let share = (along / apart.square().sum(Kind::Float).clamp_min(1e-12)).clamp(0.0, 1.0);
    second + apart * share
}

#[cfg(test)]
mod tests {
    use super::*;

    fn word(first: f32) -> Tensor {
        Tensor::from_slice2(&[[first, 1.0 - first]])
    }

    #[test]
    fn atsen_mixes_its_teachers_to_the_point_nearest_the_student() {
        let mix = |student| {
            shortest_gradient_mix(&word(student), &word(0.9), &word(0.5)).double_value(&[0, 0])
        };
        // Between teachers that pull in opposite directions, the pulls cancel. Elsewhere the nearer one decides.
        for (student, expected) in [(0.6, 0.6), (0.2, 0.5), (1.0, 0.9)] {
            assert!((mix(student) - expected).abs() < 1e-6);
        }
    }

    #[test]
    fn atsen_distils_at_a_temperature() {
        // At temperature 2, odds of 9 to 1 become 3 to 1.
        let term = Term::Distillation {
            targets: word(1.0),
            temperature: 2.0,
        };
        let loss = Penalty {
            term,
            weights: Tensor::from_slice(&[1.0f32]),
        }
        .of(&word(0.9).log());
        assert!((loss.double_value(&[0]) + 4.0 * 0.75f64.ln()).abs() < 1e-5);
    }

    #[test]
    fn jocor_charges_both_directions_of_the_divergence() {
        let divergence = symmetric_divergence(&word(0.8).log(), &word(0.5).log());
        assert!((divergence.double_value(&[0]) - 0.3 * 4f64.ln()).abs() < 1e-6);
    }
}
