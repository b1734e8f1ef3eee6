//! What a word's neighbours say of its tag, given that an `I-` must continue an entity of its type.

use dsner_corpus::TagSet;
use dsner_device::Compute;
use tch::{Kind, Tensor};

/// How many words away evidence comes from. Any O on the way cuts it off sooner.
const REACH: usize = 6;
/// Stands for an impossible tag, and keeps logarithms finite.
const TINY: f64 = 1e-20;

pub struct LegalSequences {
    /// `[previous tag, tag]`: 1 where the tag may follow.
    transitions: Tensor,
}

impl LegalSequences {
    pub fn new(tags: &TagSet, compute: Compute) -> Self {
        let row =
            |previous| (0..tags.len()).map(move |id| f32::from(TagSet::may_follow(previous, id)));
        let values: Vec<f32> = (0..tags.len()).flat_map(row).collect();
        Self {
            transitions: compute.upload(&values).view([tags.len() as i64, -1]),
        }
    }

    /// `[words, tags]`: added to the `logits`, it gives each tag's marginal over the legal sequences.
    /// `starts` marks the first word of each sentence. This is the forward-backward algorithm, run for
    /// all words at once so that its length does not depend on the sentences.
    pub fn evidence(&self, logits: &Tensor, starts: &Tensor) -> Tensor {
        let probabilities = logits.softmax(-1, None) + TINY;
        let (starts, opening) = (
            starts.unsqueeze(1),
            self.transitions.get(TagSet::OUTSIDE as i64),
        );
        let ends = starts.roll(-1, 0);
        let posterior = |message: &Tensor| {
            let scores = &probabilities * message;
            &scores / scores.sum_dim_intlist(-1, true, Kind::Float)
        };
        let (mut before, mut after) = (probabilities.ones_like(), probabilities.ones_like());
        for _ in 0..REACH {
            before = opening.where_self(
                &starts,
                &posterior(&before).matmul(&self.transitions).roll(1, 0),
            );
            after = posterior(&after)
                .matmul(&self.transitions.tr())
                .roll(-1, 0)
                .masked_fill(&ends, 1.0);
        }
        (before * after).clamp_min(TINY).log()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use dsner_nn::seed;

    const TAGS: usize = 5;

    /// Each tag's share at each word, by listing every sequence.
    fn shares(logits: &[f32]) -> Vec<f32> {
        let words = logits.len() / TAGS;
        let (mut shares, mut total) = (vec![0.0; logits.len()], 0.0);
        for number in 0..TAGS.pow(words as u32) {
            let tag = |word: usize| number / TAGS.pow(word as u32) % TAGS;
            let before = |word: usize| word.checked_sub(1).map_or(TagSet::OUTSIDE, tag);
            if (0..words).all(|word| TagSet::may_follow(before(word), tag(word))) {
                let places = (0..words).map(|word| word * TAGS + tag(word));
                let weight = places.clone().map(|at| logits[at]).sum::<f32>().exp();
                places.for_each(|at| shares[at] += weight);
                total += weight;
            }
        }
        shares.iter().map(|share| share / total).collect()
    }

    #[test]
    fn evidence_gives_each_tags_share_of_the_legal_sequences() {
        let mut rng = fastrand::Rng::with_seed(1);
        let sentences = [4, 1, REACH, 2].map(|words| seed::normal(&mut rng, words * TAGS, 3.0));
        let starts: Vec<bool> = sentences
            .iter()
            .flat_map(|logits| (0..logits.len() / TAGS).map(|word| word == 0))
            .collect();
        let logits = Tensor::from_slice(&sentences.concat()).view([-1, TAGS as i64]);
        let legal = LegalSequences::new(
            &TagSet::new(["A", "B"].map(String::from)),
            Compute::CPU_FP32,
        );
        let found =
            (legal.evidence(&logits, &Tensor::from_slice(&starts)) + logits).softmax(-1, None);
        let expected = Tensor::from_slice(&sentences.map(|logits| shares(&logits)).concat());
        assert!(found.view([-1]).allclose(&expected, 0.0, 1e-4, false));
    }
}
