//! Which passages each step trains on, and at what learning rate: pure functions of the step.

use crate::{seed, text::Words};

#[derive(Clone)]
pub struct Schedule {
    pub passages: Vec<Words>,
    pub seed: u64,
    pub batch_size: usize,
    pub steps: usize,
    /// Steps from one evaluation to the next.
    pub iteration_steps: usize,
    pub learning_rate: f64,
    /// Steps over which the learning rate rises.
    pub ramp_steps: usize,
    /// Whether the rate then falls linearly to zero, or stays.
    pub decay: bool,
    /// Whether each epoch's order is read from its end.
    pub backwards: bool,
}

impl Schedule {
    pub fn epoch_steps(&self) -> usize {
        self.passages.len().div_ceil(self.batch_size)
    }

    /// The iteration that a step belongs to. Steps count from 0 and iterations from 1.
    pub fn iteration(&self, step: usize) -> usize {
        step / self.iteration_steps + 1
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

    /// The batch of each step from `first` to the end, reshuffled every epoch.
    pub fn batches(&self, first: usize) -> impl Iterator<Item = Vec<Words>> {
        let epoch = |epoch: usize| {
            let mut order = self.passages.clone();
            seed::rng("order", &[self.seed, epoch as u64]).shuffle(&mut order);
            if self.backwards {
                order.reverse();
            }
            order
                .chunks(self.batch_size)
                .map(<[_]>::to_vec)
                .collect::<Vec<_>>()
        };
        let batches = (first / self.epoch_steps()..).flat_map(epoch);
        batches
            .skip(first % self.epoch_steps())
            .take(self.steps - first)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn schedule() -> Schedule {
        let passages = (0..5).map(|word| word..word + 1).collect();
        Schedule {
            passages,
            seed: 1,
            batch_size: 2,
            steps: 7,
            iteration_steps: 3,
            learning_rate: 10.0,
            ramp_steps: 2,
            decay: true,
            backwards: false,
        }
    }

    #[test]
    fn the_rate_rises_then_falls_and_no_step_is_wasted() {
        let rates: Vec<f64> = (0..7).map(|step| schedule().learning_rate(step)).collect();
        assert_eq!(rates, [5.0, 10.0, 10.0, 8.0, 6.0, 4.0, 2.0]);
    }

    #[test]
    fn without_decay_the_rate_stays_at_its_peak() {
        let held = Schedule {
            decay: false,
            ..schedule()
        };
        assert_eq!(
            [0, 1, 6].map(|step| held.learning_rate(step)),
            [5.0, 10.0, 10.0]
        );
    }

    #[test]
    fn a_backwards_epoch_begins_with_what_the_other_leaves() {
        let epoch = |backwards| -> Vec<Words> {
            let schedule = Schedule {
                backwards,
                ..schedule()
            };
            schedule.batches(0).take(3).flatten().collect()
        };
        assert!(epoch(true).into_iter().eq(epoch(false).into_iter().rev()));
    }

    #[test]
    fn each_epoch_visits_every_passage_and_any_step_can_be_resumed() {
        let all: Vec<_> = schedule().batches(0).collect();
        for epoch in all[..6].chunks(3) {
            let mut starts: Vec<usize> = epoch.concat().iter().map(|words| words.start).collect();
            starts.sort();
            assert_eq!(starts, [0, 1, 2, 3, 4]);
        }
        assert_ne!(all[..3], all[3..6]);
        assert_eq!(schedule().batches(4).collect::<Vec<_>>(), all[4..]);
    }
}
