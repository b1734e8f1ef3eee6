//! A pretrained encoder in place of the BiLSTMs. It stays frozen, so one pass over the text serves the whole run.

use std::ops::Range;

use anyhow::Result;
use dsner_tagging::{Pieces, Sentences};
use fastrand::Rng;
use tch::{Kind, Tensor};

use super::{
    classifier::MentionEncoder,
    data::{Mentions, Noise},
    vectors::title_case_capitals,
};
use crate::{model::Model, noise::WordId};

pub struct FrozenEncoder {
    model: Model,
    depth: usize,
    /// The pieces of the lexicon's words.
    spellings: Pieces,
    /// Each mention's states without noise, and their mean and deviation over all mentions.
    clean: Tensor,
    mean: Tensor,
    deviation: Tensor,
}

/// A sentence, and the places of the mentions in it.
type Marked<'a> = (&'a [WordId], Vec<Range<usize>>);

impl FrozenEncoder {
    /// Reads the states below the top `skipped_layers`, which serve pretraining more than they tell types apart.
    pub fn new(
        model: Model,
        skipped_layers: usize,
        mentions: &Mentions,
        progress: impl FnMut(usize),
    ) -> Result<Self> {
        let words: Vec<String> = mentions
            .lexicon
            .words
            .iter()
            .map(|word| title_case_capitals(word))
            .collect();
        let mut encoder = Self {
            depth: model
                .network
                .dimensions
                .layers
                .saturating_sub(skipped_layers.max(1)),
            spellings: model.tokenizer.encode(words.iter().map(String::as_str))?,
            model,
            clean: Tensor::new(),
            mean: Tensor::new(),
            deviation: Tensor::new(),
        };
        let by_sentence = mentions.all.chunk_by(|a, b| a.sentence == b.sentence);
        let marked: Vec<Marked> = by_sentence
            .map(|group| {
                (
                    mentions.sentences[group[0].sentence].as_slice(),
                    group.iter().map(|mention| mention.words.clone()).collect(),
                )
            })
            .collect();
        encoder.clean = encoder.states(&marked, progress);
        encoder.mean = encoder.clean.mean_dim(0, false, Kind::Float);
        encoder.deviation = encoder.clean.std_dim(0, false, false).clamp_min(1e-6);
        Ok(encoder)
    }

    /// For each mention, the mean state of its pieces. `progress` hears how many mentions are done.
    fn states(&self, sentences: &[Marked], mut progress: impl FnMut(usize)) -> Tensor {
        let (network, compute) = (&self.model.network, self.model.compute());
        let pieces: Pieces = sentences
            .iter()
            .flat_map(|(words, _)| *words)
            .map(|&id| self.spellings.word(id as usize))
            .collect();
        let passages =
            Sentences::of_lengths(sentences.iter().map(|(words, _)| words.len())).ranges();
        let places = passages
            .iter()
            .zip(sentences)
            .flat_map(|(passage, (_, places))| {
                places
                    .iter()
                    .map(|place| passage.start + place.start..passage.start + place.end)
            });
        let places: Vec<_> = places.collect();
        let mut owned = places
            .iter()
            .enumerate()
            .flat_map(|(owner, place)| place.clone().map(move |word| (owner, word)))
            .peekable();

        let mut sums = Tensor::zeros(
            [places.len() as i64, self.width()],
            (Kind::Float, compute.device),
        );
        let mut first_word = 0;
        for batch in self.model.batches(&pieces, &passages) {
            let end = first_word + batch.first_pieces.numel();
            let (mut owners, mut words, mut offsets) = (Vec::new(), Vec::new(), Vec::new());
            while let Some((owner, word)) = owned.next_if(|&(_, word)| word < end) {
                for offset in 0..pieces.word(word).len() {
                    owners.push(owner as i64);
                    words.push((word - first_word) as i64);
                    offsets.push(offset as i64);
                }
            }
            let rows = batch.first_pieces.index_select(0, &compute.upload(&words))
                + compute.upload(&offsets);
            let states = network
                .piece_states(&batch, self.depth)
                .index_select(0, &rows);
            let _ = sums.index_add_(0, &compute.upload(&owners), &states.to_kind(Kind::Float));
            first_word = end;
            progress(owned.peek().map_or(places.len(), |next| next.0));
        }
        let counts: Vec<f32> = places
            .into_iter()
            .map(|place| pieces.ids(place).len() as f32)
            .collect();
        sums / compute.upload(&counts).unsqueeze(1)
    }
}

impl MentionEncoder for FrozenEncoder {
    fn width(&self) -> i64 {
        self.model.network.dimensions.hidden
    }

    fn weights(&self) -> Vec<(Vec<i64>, f32)> {
        Vec::new()
    }

    fn encode(
        &self,
        _: &[Tensor],
        mentions: &Mentions,
        chosen: &[usize],
        noise: Noise,
        rng: &mut Rng,
    ) -> Tensor {
        let states = if noise.words.is_off() {
            let rows: Vec<i64> = chosen.iter().map(|&number| number as i64).collect();
            self.clean
                .index_select(0, &self.model.compute().upload(&rows))
        } else {
            let noisy: Vec<_> = chosen
                .iter()
                .map(|&number| mentions.in_context(number, noise.words, rng))
                .collect();
            self.states(
                &noisy
                    .iter()
                    .map(|read| (read.words.as_slice(), vec![read.mention.clone()]))
                    .collect::<Vec<_>>(),
                drop,
            )
        };
        ((states - &self.mean) / &self.deviation).dropout(noise.dropout, true)
    }
}

#[cfg(test)]
mod tests {
    use dsner_corpus::TagSet;
    use dsner_device::Compute;

    use super::*;
    use crate::{
        mentions::Mention,
        noise::Lexicon,
        synthetic::{self, Shape},
    };

    #[test]
    fn a_mentions_states_do_not_depend_on_its_batch() {
        let (words, mut rng, mut lexicon) = (
            ["a", "b", "c d", "e"],
            Rng::with_seed(1),
            Lexicon::default(),
        );
        // The longer ones exceed the encoder's window, and all together exceed a batch.
        let sentences: Vec<_> = (0..60)
            .map(|_| {
                lexicon.add_sentence(
                    &(0..rng.usize(4..90))
                        .map(|_| words[rng.usize(..4)])
                        .collect::<Vec<_>>(),
                )
            })
            .collect();
        let places = |sentence: usize| {
            [
                0..1,
                sentences[sentence].len() - 2..sentences[sentence].len(),
            ]
            .map(|words| Mention {
                sentence,
                words,
                label: None,
            })
        };
        let all = (0..sentences.len()).flat_map(places).collect();
        let mentions = Mentions {
            lexicon,
            sentences,
            all,
            types: 2,
        };
        let model = synthetic::model(
            Shape::TINY,
            ["a", "b", "c", "d", "e"],
            TagSet::new([]),
            1,
            Compute::CPU_FP32,
        )
        .unwrap();
        let encoder = FrozenEncoder::new(model, 1, &mentions, drop).unwrap();
        for (row, mention) in mentions.all.iter().enumerate() {
            let alone = encoder.states(
                &[(
                    &mentions.sentences[mention.sentence],
                    vec![mention.words.clone()],
                )],
                drop,
            );
            assert!(
                encoder
                    .clean
                    .get(row as i64)
                    .allclose(&alone.get(0), 1e-4, 1e-5, false)
            );
        }
        assert!(
            !encoder
                .clean
                .get(0)
                .allclose(&encoder.clean.get(1), 1e-4, 1e-5, false)
        );
    }
}
