//! The Mean Teacher paper's encoder: one BiLSTM over the mention, and one over its context with a placeholder in its stead.
//!
//! The context's states are read at the placeholder rather than at the sentence's ends. The words next to the
//! mention are then the last that it reads, and each direction has only its own side to read.

use dsner_device::Compute;
use fastrand::Rng;
use tch::{Kind, Tensor};

use super::{
    classifier::MentionEncoder,
    data::{Gaussian, InContext, Mentions, Noise},
    vectors::Vectors,
};

/// Sequences of like length run together, this many at a time, so that little is padding.
const GROUP: usize = 64;
/// The LSTMs' weights are stored over this factor, so Adam moves them that much more slowly than the layers
/// above. At one rate, they memorise a few dozen examples.
const LR_SCALE: f32 = 0.05;
/// Factors for vectors of length 1, the placeholder's among them, and for the mention's and the context's states.
const VECTOR_GAIN: f64 = 3.0;
const PLACEHOLDER: f64 = 0.3;
const MENTION_GAIN: f64 = 3.0;
const CONTEXT_GAIN: f64 = 1.8;
/// Added to the forget gates. A mention's words all count, and a context fades within a few.
const MENTION_FORGET_BIAS: f64 = 2.5;
const CONTEXT_FORGET_BIAS: f64 = 0.5;

pub struct BiLstms {
    /// The words' vectors, and a last row and column for the placeholder.
    table: Tensor,
    hidden: i64,
    compute: Compute,
}

/// Rows of the table, each with the deviation of its noise.
type Sequence = Vec<(i64, f32)>;

impl BiLstms {
    pub fn new(Vectors(vectors): Vectors, hidden: usize, compute: Compute) -> Self {
        let table = vectors.constant_pad_nd([0, 1, 0, 1]);
        let _ = table.get(-1).get(-1).fill_(PLACEHOLDER);
        Self {
            table,
            hidden: hidden as i64,
            compute,
        }
    }

    /// What each of the four LSTMs reads: the mention forwards and backwards, and the context from its two ends.
    fn sequences(
        &self,
        InContext { words, mention }: InContext,
        gaussian: Gaussian,
        rng: &mut Rng,
    ) -> [Sequence; 4] {
        let deviation = gaussian.deviation as f32;
        let mut words: Sequence = words
            .into_iter()
            .map(|id| (id.into(), gaussian.words.map_or(deviation, |_| 0.0)))
            .collect();
        if let Some(count) = gaussian.words {
            let mut places: Vec<usize> = (0..words.len())
                .filter(|at| !mention.contains(at))
                .collect();
            rng.shuffle(&mut places);
            places
                .into_iter()
                .take(count)
                .for_each(|at| words[at].1 = deviation);
        }
        let (name, placeholder) = (&words[mention.clone()], [(self.table.size()[0] - 1, 0.0)]);
        [
            name.to_vec(),
            name.iter().rev().copied().collect(),
            [&words[..mention.start], &placeholder].concat(),
            words[mention.end..]
                .iter()
                .rev()
                .copied()
                .chain(placeholder)
                .collect(),
        ]
    }

    /// One LSTM's tensors as it computes with them. They are views of one new buffer, in cuDNN's order,
    /// since it would otherwise copy them and warn on every call.
    fn flat_weights(&self, stored: &[Tensor], forget_bias: f64) -> Vec<Tensor> {
        let mut parts: Vec<Tensor> = stored
            .iter()
            .map(|part| part.view([-1]) * f64::from(LR_SCALE))
            .collect();
        // libtorch's gates are input, forget, cell and output.
        let gates =
            [0.0, forget_bias as f32, 0.0, 0.0].map(|bias| vec![bias; self.hidden as usize]);
        parts[2] += self.compute.upload(&gates.concat());
        let sizes: Vec<i64> = parts.iter().map(|part| part.numel() as i64).collect();
        let views = Tensor::cat(&parts, 0).split_with_sizes(&sizes, 0);
        views
            .iter()
            .zip(stored)
            .map(|(view, stored)| view.view_as(stored))
            .collect()
    }

    /// One LSTM's state after each sequence, `[sequences, hidden]`.
    fn last_states(&self, weights: &[Tensor], sequences: &[&Sequence]) -> Tensor {
        let mut order: Vec<usize> = (0..sequences.len()).collect();
        order.sort_by_key(|&at| sequences[at].len());
        let groups = order.chunks(GROUP).map(|group| {
            self.run(
                weights,
                &group.iter().map(|&at| sequences[at]).collect::<Vec<_>>(),
            )
        });
        let sorted = Tensor::cat(&groups.collect::<Vec<_>>(), 0);
        let order: Vec<i64> = order.into_iter().map(|at| at as i64).collect();
        sorted.index_select(0, &self.compute.upload(&order).argsort(0, false))
    }

    /// Padding follows each sequence, so it never reaches the state that is read.
    fn run(&self, weights: &[Tensor], group: &[&Sequence]) -> Tensor {
        let (count, longest) = (group.len(), group[group.len() - 1].len());
        let padded = (0..longest).flat_map(|time| {
            group
                .iter()
                .map(move |words| words.get(time).copied().unwrap_or_default())
        });
        let (ids, deviations): (Vec<i64>, Vec<f32>) = padded.unzip();
        let mut vectors = self.table.index_select(0, &self.compute.upload(&ids));
        if deviations.iter().any(|&deviation| deviation > 0.0) {
            vectors += vectors.randn_like() * self.compute.upload(&deviations).unsqueeze(1);
        }
        let input = (vectors * VECTOR_GAIN).view([longest as i64, count as i64, -1]);
        let start = Tensor::zeros(
            [1, count as i64, self.hidden],
            (Kind::Float, self.compute.device),
        );
        let weights: Vec<&Tensor> = weights.iter().collect();
        let (states, ..) = input.lstm(
            &[&start, &start],
            &weights,
            true,
            1,
            0.0,
            weights[0].requires_grad(),
            false,
            false,
        );
        let ends: Vec<i64> = (0..count)
            .map(|at| ((group[at].len() - 1) * count + at) as i64)
            .collect();
        states
            .reshape([-1, self.hidden])
            .index_select(0, &self.compute.upload(&ends))
    }
}

impl MentionEncoder for BiLstms {
    fn width(&self) -> i64 {
        4 * self.hidden
    }

    /// Recurrent weights and biases start at zero, so each state starts as a decaying average of its inputs.
    fn weights(&self) -> Vec<(Vec<i64>, f32)> {
        let (gates, bound) = (
            4 * self.hidden,
            (3.0 / self.hidden as f32).sqrt() / LR_SCALE,
        );
        let lstm = [
            (vec![gates, self.table.size()[1]], bound),
            (vec![gates, self.hidden], 0.0),
            (vec![gates], 0.0),
            (vec![gates], 0.0),
        ];
        (0..4).flat_map(|_| lstm.clone()).collect()
    }

    fn encode(
        &self,
        weights: &[Tensor],
        mentions: &Mentions,
        chosen: &[usize],
        noise: Noise,
        rng: &mut Rng,
    ) -> Tensor {
        let read: Vec<_> = chosen
            .iter()
            .map(|&number| {
                self.sequences(
                    mentions.in_context(number, noise.words, rng),
                    noise.gaussian,
                    rng,
                )
            })
            .collect();
        let both = |first: usize, forget_bias| {
            let states = [first, first + 1].map(|lstm| {
                self.last_states(
                    &self.flat_weights(&weights[4 * lstm..][..4], forget_bias),
                    &read
                        .iter()
                        .map(|sequences| &sequences[lstm])
                        .collect::<Vec<_>>(),
                )
            });
            Tensor::cat(&states, 1)
        };
        let shown: Vec<f32> = chosen
            .iter()
            .map(|_| f32::from(rng.f64() >= noise.mention_dropout))
            .collect();
        let name =
            both(0, MENTION_FORGET_BIAS) * MENTION_GAIN * self.compute.upload(&shown).unsqueeze(1);
        Tensor::cat(
            &[
                name,
                both(2, CONTEXT_FORGET_BIAS).dropout(noise.dropout, true) * CONTEXT_GAIN,
            ],
            1,
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::seed;

    fn bilstms() -> (BiLstms, Vec<Tensor>) {
        let mut rng = Rng::with_seed(1);
        let rows: Vec<_> = (0..9)
            .map(|_| Some(seed::normal(&mut rng, 5, 1.0)))
            .collect();
        let encoder = BiLstms::new(
            Vectors::from_rows(&rows, Compute::CPU_FP32),
            3,
            Compute::CPU_FP32,
        );
        let draw = |(shape, _): (Vec<i64>, _)| {
            Tensor::from_slice(&seed::normal(
                &mut rng,
                shape.iter().product::<i64>() as usize,
                0.3,
            ))
            .view(shape.as_slice())
        };
        let weights = encoder.weights().into_iter().take(4).map(draw).collect();
        (encoder, weights)
    }

    #[test]
    fn an_lstms_weights_lie_end_to_end() {
        let (encoder, stored) = bilstms();
        let weights = encoder.flat_weights(&stored, 2.0);
        for pair in weights.windows(2) {
            assert_eq!(
                pair[0].data_ptr().addr() + 4 * pair[0].numel(),
                pair[1].data_ptr().addr()
            );
        }
        let added = &weights[2] - &stored[2] * f64::from(LR_SCALE);
        let expected = Tensor::from_slice(&[0f32, 2.0, 0.0, 0.0].map(|bias| [bias; 3]).concat());
        assert!(added.allclose(&expected, 0.0, 1e-6, false));
    }

    #[test]
    fn a_sequence_has_the_same_state_in_a_padded_group_as_alone() {
        let ((encoder, weights), mut rng) = (bilstms(), Rng::with_seed(2));
        let sequences: Vec<Sequence> = (0..GROUP + 9)
            .map(|_| (0..rng.usize(1..7)).map(|_| (rng.i64(0..9), 0.0)).collect())
            .collect();
        let together = encoder.last_states(&weights, &sequences.iter().collect::<Vec<_>>());
        for (row, sequence) in sequences.iter().enumerate() {
            let ids: Vec<i64> = sequence.iter().map(|word| word.0).collect();
            let input = encoder
                .table
                .index_select(0, &Tensor::from_slice(&ids))
                .unsqueeze(1)
                * VECTOR_GAIN;
            let start = [(); 2].map(|()| Tensor::zeros([1, 1, 3], tch::kind::FLOAT_CPU));
            let (_, last, _) = input.lstm(&start, &weights, true, 1, 0.0, false, false, false);
            assert!(
                together
                    .get(row as i64)
                    .allclose(&last.reshape([-1]), 1e-4, 1e-5, false)
            );
        }
    }

    #[test]
    fn the_context_hides_the_mention_and_gaussian_noise_falls_on_some_of_it_or_on_all_words() {
        for (words, noisy) in [(Some(2), [0, 2]), (None, [4, 3])] {
            let read = InContext {
                words: vec![1, 2, 3, 4, 5],
                mention: 1..3,
            };
            let sequences = bilstms().0.sequences(
                read,
                Gaussian {
                    deviation: 4.0,
                    words,
                },
                &mut Rng::with_seed(1),
            );
            let ids = sequences
                .each_ref()
                .map(|words| words.iter().map(|word| word.0).collect::<Vec<_>>());
            assert_eq!(ids, [vec![2, 3], vec![3, 2], vec![1, 9], vec![5, 4, 9]]);
            assert_eq!(
                [&sequences[..2], &sequences[2..]].map(|pair| pair
                    .concat()
                    .iter()
                    .filter(|word| word.1 == 4.0)
                    .count()),
                noisy
            );
        }
    }
}
