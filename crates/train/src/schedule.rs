//! A run's length, its iterations, its learning rate and its randomness: pure functions of the step.

use dsner_nn::seed;
use fastrand::Rng;

#[derive(Clone, Copy)]
pub struct Schedule {
    pub seed: u64,
    pub steps: usize,
    /// The evaluation interval.
    pub iteration_steps: usize,
    /// At its peak.
    pub learning_rate: f64,
    /// The learning rate's linear warmup.
    pub ramp_steps: usize,
    /// Whether the rate then falls linearly to zero, or stays.
    pub decay: bool,
}

impl Schedule {
    /// The iteration that a step belongs to. Steps count from 0 and iterations from 1.
    pub fn iteration(&self, step: usize) -> usize {
        step / self.iteration_steps + 1
    }

    pub fn iterations(&self) -> usize {
        self.iteration(self.steps - 1)
    }

    pub fn ends_iteration(&self, step: usize) -> bool {
        (step + 1).is_multiple_of(self.iteration_steps) || step + 1 == self.steps
    }

    pub fn learning_rate(&self, step: usize) -> f64 {
        let share = if step < self.ramp_steps {
            (step + 1) as f64 / self.ramp_steps as f64
        } else if self.decay {
            (self.steps - step) as f64 / (self.steps - self.ramp_steps) as f64
        } else {
            1.0
        };
        self.learning_rate * share
    }

    /// The generator for one purpose, pair and step, so that a checkpoint needs no generator state.
    pub fn rng(&self, purpose: &str, network: usize, step: usize) -> Rng {
        seed::rng(purpose, &[self.seed, network as u64, step as u64])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SCHEDULE: Schedule = Schedule {
        seed: 1,
        steps: 7,
        iteration_steps: 3,
        learning_rate: 10.0,
        ramp_steps: 2,
        decay: true,
    };

    #[test]
    fn the_rate_rises_then_falls_and_no_step_is_wasted() {
        let rates: Vec<f64> = (0..7).map(|step| SCHEDULE.learning_rate(step)).collect();
        assert_eq!(rates, [5.0, 10.0, 10.0, 8.0, 6.0, 4.0, 2.0]);
    }

    #[test]
    fn without_decay_the_rate_stays_at_its_peak() {
        let held = Schedule {
            decay: false,
            ..SCHEDULE
        };
        assert_eq!(
            [0, 1, 6].map(|step| held.learning_rate(step)),
            [5.0, 10.0, 10.0]
        );
    }
}
