//! Which passages each step trains on: a pure function of the step.

use dsner_nn::seed;
use dsner_tagging::Words;

#[derive(Clone, Copy)]
pub enum Order {
    AsGiven,
    /// Anew in each epoch, from this seed.
    Shuffled(u64),
    /// The same, but each epoch is read from its end.
    Backwards(u64),
}

pub struct BatchSampler {
    pub passages: Vec<Words>,
    pub batch_size: usize,
    order: Order,
    /// The latest epoch that was asked for, and its order.
    cached: Option<(usize, Vec<Words>)>,
}

impl BatchSampler {
    pub fn new(passages: Vec<Words>, batch_size: usize, order: Order) -> Self {
        Self {
            passages,
            batch_size,
            order,
            cached: None,
        }
    }

    pub fn epoch_steps(&self) -> usize {
        self.passages.len().div_ceil(self.batch_size)
    }

    fn epoch(&self, epoch: usize) -> Vec<Words> {
        let mut passages = self.passages.clone();
        if let Order::Shuffled(seed) | Order::Backwards(seed) = self.order {
            seed::rng("order", &[seed, epoch as u64]).shuffle(&mut passages);
        }
        if let Order::Backwards(_) = self.order {
            passages.reverse();
        }
        passages
    }

    pub fn batch(&mut self, step: usize) -> Vec<Words> {
        let (epoch, number) = (step / self.epoch_steps(), step % self.epoch_steps());
        let cached = self.cached.take().filter(|(cached, _)| *cached == epoch);
        let cached = cached.unwrap_or_else(|| (epoch, self.epoch(epoch)));
        let rest = &self.cached.insert(cached).1[number * self.batch_size..];
        rest.iter().take(self.batch_size).cloned().collect()
    }

    /// The passages that any of `steps` trains on, in the order of the text.
    pub fn visited(&self, steps: std::ops::Range<usize>) -> Vec<Words> {
        let mut sampler = Self::new(self.passages.clone(), self.batch_size, self.order);
        let mut visited: Vec<Words> = steps.flat_map(|step| sampler.batch(step)).collect();
        visited.sort_by_key(|words| words.start);
        visited.dedup();
        visited
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sampler(order: Order) -> BatchSampler {
        BatchSampler::new((0..5).map(|word| word..word + 1).collect(), 2, order)
    }

    #[test]
    fn a_backwards_epoch_begins_with_what_the_other_leaves() {
        let epoch = |order| {
            let mut sampler = sampler(order);
            (0..3).flat_map(move |step| sampler.batch(step))
        };
        let forwards: Vec<_> = epoch(Order::Shuffled(1)).collect();
        assert!(epoch(Order::Backwards(1)).eq(forwards.into_iter().rev()));
    }

    #[test]
    fn each_epoch_visits_every_passage_and_any_step_can_be_resumed() {
        let mut unbroken = sampler(Order::Shuffled(1));
        let all: Vec<_> = (0..7).map(|step| unbroken.batch(step)).collect();
        for first in [0, 3] {
            assert_eq!(all[first..first + 3].concat().len(), 5);
            assert_eq!(unbroken.visited(first..first + 3), unbroken.passages);
        }
        assert_ne!(all[..3], all[3..6]);
        assert_eq!(sampler(Order::Shuffled(1)).batch(4), all[4]);
    }
}
