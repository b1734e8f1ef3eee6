//! Training methods. Each turns a batch into a target and a weight for every word.

mod casing;
mod censor;
mod decisions;
mod distant;
mod doubt;
mod penalty;
pub mod rules;
mod sequence;
mod small_loss;

use tch::{Kind, Tensor};

pub use self::penalty::{Penalty, Term};
pub use self::{
    casing::{Casing, is_capitalised},
    censor::{Censor, CensorSettings, Exchange, Grouping, Targets, Uncertainty},
    decisions::{Decision, Decisions},
    distant::Distant,
    doubt::Doubt,
    small_loss::{Picking, SmallLoss},
};
use crate::{
    batch::Batch,
    device::Compute,
    encoder::{Hidden, Network},
    text::Words,
    train::{Pair, Schedule},
};

pub trait Method {
    /// One lesson for each pair. Runs without gradients, and never waits for the device.
    fn teach(&mut self, step: &Step) -> Vec<Lesson>;

    /// A teacher's label and confidence for each word of a batch.
    fn judge(&self, teacher: &Network, batch: &Batch) -> (Tensor, Tensor) {
        rules::pseudo_label(&teacher.predict(batch).softmax(-1, None))
    }

    /// Views of whatever the method changes as it goes, for checkpoints.
    fn state(&self) -> Vec<Tensor> {
        Vec::new()
    }
}

/// A student's forward pass over the step's batch.
pub struct Pass {
    /// The clean text.
    pub batch: Batch,
    /// Absent if the student read a noisy text instead.
    pub trunk: Option<Hidden>,
    /// `[words, tags]`
    pub log_probabilities: Tensor,
}

/// What a method may look at.
pub struct Step<'a> {
    pub number: usize,
    pub schedule: &'a Schedule,
    pub pairs: &'a [Pair],
    pub passes: &'a [Pass],
    /// `[words]`: each word's position in the corpus.
    pub positions: Tensor,
    /// `[words]`: the number of each word's passage within the batch.
    pub passage_numbers: Tensor,
}

impl<'a> Step<'a> {
    pub(crate) fn new(
        number: usize,
        schedule: &'a Schedule,
        passages: &[Words],
        pairs: &'a [Pair],
        passes: &'a [Pass],
    ) -> Self {
        let compute = pairs[0].teacher.compute;
        let numbers = passages
            .iter()
            .zip(0..)
            .flat_map(|(words, number)| words.clone().map(move |_| number));
        let passage_numbers = compute.upload(&numbers.collect::<Vec<i64>>());
        Self {
            number,
            schedule,
            pairs,
            passes,
            positions: positions(passages, compute),
            passage_numbers,
        }
    }

    /// The batch's part of a corpus's tag ids.
    fn labels(&self, corpus: &Tensor) -> Tensor {
        corpus.index_select(0, &self.positions).to_kind(Kind::Int64)
    }
}

fn positions(passages: &[Words], compute: Compute) -> Tensor {
    compute.upload(
        &passages
            .iter()
            .cloned()
            .flatten()
            .map(|word| word as i64)
            .collect::<Vec<_>>(),
    )
}

/// What a student is to learn from a batch.
pub struct Lesson {
    /// `[words, tags]`, each row a distribution.
    pub targets: Tensor,
    /// `[words]`; 0 masks a word.
    pub weights: Tensor,
    pub penalty: Option<Penalty>,
    /// The reasons, laid out by [`Decisions::table`].
    pub decisions: Option<Tensor>,
}

impl Lesson {
    /// Eq. 4 and Eq. 5: weighted cross-entropy, averaged over all the batch's words.
    pub fn loss(&self, log_probabilities: &Tensor) -> Tensor {
        let losses = rules::cross_entropy(&self.targets, log_probabilities) * &self.weights;
        self.penalty
            .iter()
            .fold(losses, |losses, penalty| {
                losses + penalty.of(log_probabilities)
            })
            .mean(Kind::Float)
    }
}

/// A word's distant tag id, or `None` where the label sources cannot tell.
pub type DistantLabel = Option<u16>;

/// The labels of every word of a corpus.
pub struct Labels {
    pub distant: Vec<DistantLabel>,
    /// A trusted label is trained on at full weight, whatever any network believes.
    pub trusted: Vec<bool>,
}

/// How an unknown label is held in a tensor of tag ids.
const UNKNOWN: i64 = -1;

fn upload_labels(labels: &[DistantLabel], compute: Compute) -> Tensor {
    compute.upload(
        &labels
            .iter()
            .map(|label| label.map_or(UNKNOWN as i16, |id| id as i16))
            .collect::<Vec<_>>(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equation_5_counts_masked_words_in_the_mean_only() {
        let lesson = Lesson {
            targets: Tensor::from_slice2(&[[1.0f32, 0.0], [0.0, 1.0]]),
            weights: Tensor::from_slice(&[1.0f32, 0.0]),
            decisions: None,
            penalty: None,
        };
        let loss = lesson.loss(&Tensor::from_slice2(&[[0.25f32, 0.75], [0.9, 0.1]]).log());
        assert!((loss.double_value(&[]) - 4f64.ln() / 2.0).abs() < 1e-6);
    }
}
