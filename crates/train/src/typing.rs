//! The task of typing given mentions, of which a few have a type.

use dsner_nn::{
    Tape,
    mentions::{MentionClassifier, Mentions, Noise},
    seed,
};
use tch::Tensor;

use crate::{method::Task, schedule::Schedule, teacher::TeacherStudent};

pub struct Typing {
    pub mentions: Mentions,
    /// The numbers of the labelled mentions, and of the others.
    pools: [Vec<usize>; 2],
    /// How many of each a step reads, at most.
    batch_sizes: [usize; 2],
}

/// Numbers of mentions.
pub struct TypingBatch {
    pub labelled: Vec<usize>,
    pub unlabelled: Vec<usize>,
}

impl Typing {
    pub fn new(mentions: Mentions, labelled_batch: usize, unlabelled_batch: usize) -> Self {
        let numbers = 0..mentions.all.len();
        Self {
            pools: numbers
                .partition(|&number| mentions.all[number].label.is_some())
                .into(),
            batch_sizes: [labelled_batch, unlabelled_batch],
            mentions,
        }
    }
}

impl Task for Typing {
    type Model = MentionClassifier;
    type Batch = TypingBatch;
    type Input = [usize];

    fn batch(
        &mut self,
        step: usize,
        schedule: &Schedule,
        pairs: &[TeacherStudent<MentionClassifier>],
    ) -> (TypingBatch, Vec<Tape>) {
        let draw = |which: usize, purpose| {
            let (pool, count) = (&self.pools[which], self.batch_sizes[which]);
            let mut rng = seed::rng(purpose, &[schedule.seed, step as u64]);
            match pool.len() <= count {
                true => pool.clone(),
                false => (0..count).map(|_| pool[rng.usize(..pool.len())]).collect(),
            }
        };
        let batch = TypingBatch {
            labelled: draw(0, "typed"),
            unlabelled: draw(1, "untyped"),
        };
        (batch, pairs.iter().map(|_| Tape::Autograd).collect())
    }

    fn logits(&self, model: &MentionClassifier, chosen: &[usize]) -> Tensor {
        let _guard = tch::no_grad_guard();
        model.logits(
            &self.mentions,
            chosen,
            Noise::default(),
            seed::rng("none", &[]),
        )
    }
}
