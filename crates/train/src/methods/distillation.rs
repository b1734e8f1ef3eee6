//! ATSEN's second loss: each student distils a mix of both teachers.

use dsner_nn::cross_entropy;
use tch::{Kind, Tensor};

/// Each word's cross-entropy against the teachers' mix at a temperature, times its square.
/// All three are `[words, tags]` logits.
pub fn distillation_loss(student: &Tensor, teachers: [&Tensor; 2], temperature: f64) -> Tensor {
    let soften = |logits: &Tensor| (logits / temperature).softmax(-1, None);
    let [own, peer] = teachers.map(soften);
    let targets = shortest_gradient_mix(&soften(&student.detach()), &own, &peer);
    cross_entropy(&targets, &(student / temperature).log_softmax(-1, None)) * temperature.powi(2)
}

/// The mix of two teachers' distributions whose gradient on the student's logits is shortest over
/// the batch. A teacher's gradient is the student's distribution less its own.
fn shortest_gradient_mix(student: &Tensor, first: &Tensor, second: &Tensor) -> Tensor {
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
        let teacher = word(1.0).log();
        let loss = distillation_loss(&word(0.9).log(), [&teacher, &teacher], 2.0);
        assert!((loss.double_value(&[0]) + 4.0 * 0.75f64.ln()).abs() < 1e-5);
    }
}
