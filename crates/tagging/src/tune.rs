//! Tunes decoding for F1 on a dev set: the decoder, and biases for all entities and for each type.
//!
//! A dictionary misses some types far more often than others, so a model trained on its matches
//! under-predicts each type by a different amount. A few biases correct that.

use dsner_corpus::{Span, TagSet, score::Counts};
use serde::{Deserialize, Serialize};

use crate::{
    decode::{Decoder, Entity, Search, SpanScorer},
    text::Words,
};

/// The biases tried, in logits: −4 to 8 in steps of 0.5.
const GRID: std::ops::RangeInclusive<i32> = -8..=16;
const GRID_STEP: f32 = 0.5;
/// A bias of b must earn this many correct entities times b², so that a few examples move little.
const SHARED_PRIOR: f64 = 0.1;
/// The same for one type's bias, which rests on fewer examples, and on the dev set's mix of types.
const TYPE_PRIOR: f64 = 1.0;
/// Biases that lower a type must leave it at least this share of as many predictions as the dev set has entities
/// of it. Overall F1 would gain by silencing a hard type, which the user asked for all the same.
const FLOOR: f64 = 0.5;
const ROUNDS: usize = 2;

/// What may be fitted to the dev set.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decoding {
    /// Nothing: each word's likeliest tag, as in the paper.
    Argmax,
    /// The decoder alone.
    Unbiased,
    /// The decoder and the biases.
    Fitted,
}

impl Decoding {
    /// The decoder to use when there is no dev set.
    pub fn untuned(self) -> Decoder {
        if self == Self::Argmax {
            Decoder::ARGMAX
        } else {
            Decoder::UNTUNED
        }
    }

    /// In order of preference among equals.
    fn decoders(self) -> Vec<Decoder> {
        let searches: &[Search] = match self {
            Self::Argmax => return vec![Decoder::ARGMAX],
            Self::Unbiased => &[Search::Viterbi, Search::DropStrays, Search::Argmax],
            // With biases, the other searches win only by chance, and lose on held-out sentences.
            Self::Fitted => &[Search::Viterbi],
        };
        let both = |&search| [false, true].map(|merge| Decoder { search, merge });
        searches.iter().flat_map(both).collect()
    }
}

/// What one fitted number is added to.
#[derive(Clone, Copy, PartialEq)]
enum Bias {
    /// Every `I-` tag, which lengthens or shortens entities.
    Inside,
    /// Every tag but O.
    Entities,
    Type(usize),
}

impl Bias {
    fn covers(self, tag: usize) -> bool {
        match self {
            Self::Inside => TagSet::is_inside(tag),
            Self::Entities => tag != TagSet::OUTSIDE,
            Self::Type(type_index) => TagSet::type_index(tag) == Some(type_index),
        }
    }

    /// `biases`, with `amount` more of this bias.
    fn added(self, amount: f32, biases: &[f32]) -> Vec<f32> {
        let add = |(tag, shift): (usize, &f32)| shift + if self.covers(tag) { amount } else { 0.0 };
        biases.iter().enumerate().map(add).collect()
    }
}

/// Dev sentences with their true entities.
#[derive(Clone)]
pub struct DevSet {
    pub sentences: Vec<Words>,
    entities: Vec<Vec<Entity>>,
    /// Includes entities of types that the model lacks, which can only be missed.
    total: usize,
    type_count: usize,
}

/// The best way found to decode a model, with its scores on the dev set.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TunedDecoding {
    pub decoder: Decoder,
    /// One number per tag, to add to the logits.
    pub biases: Vec<f32>,
    pub precision: f64,
    pub recall: f64,
    pub f1: f64,
}

impl DevSet {
    pub fn new(labelled: Vec<(Words, Vec<Span>)>, tags: &TagSet) -> Self {
        let entity = |span: &Span| {
            let type_index = tags.types().iter().position(|name| *name == span.label)?;
            Some(Entity {
                start: span.start,
                end: span.end,
                type_index,
            })
        };
        let (sentences, spans): (_, Vec<Vec<Span>>) = labelled.into_iter().unzip();
        Self {
            sentences,
            entities: spans
                .iter()
                .map(|spans| spans.iter().filter_map(entity).collect())
                .collect(),
            total: spans.iter().map(Vec::len).sum(),
            type_count: tags.types().len(),
        }
    }

    /// The best decoding of `logits`, which hold a row for each word of the sentences in order.
    pub fn tune_decoding(
        &self,
        scorer: &dyn SpanScorer,
        logits: &[f32],
        decoding: Decoding,
    ) -> TunedDecoding {
        let fit = |decoder| {
            let mut biases = vec![0.0; scorer.width()];
            if decoding == Decoding::Fitted && scorer.scores_tags() {
                // Types come last, so that each can keep its floor.
                let types = (0..self.type_count).map(Bias::Type);
                let all = [Bias::Inside, Bias::Entities].into_iter().chain(types);
                let mut amounts: Vec<_> = all.map(|bias| (bias, 0.0)).collect();
                for _ in 0..ROUNDS {
                    for (bias, amount) in &mut amounts {
                        let others = bias.added(-*amount, &biases);
                        *amount = self.best_amount(scorer, logits, decoder, &others, *bias);
                        biases = bias.added(*amount, &others);
                    }
                }
            }
            let (counts, _) = self.count(scorer, logits, decoder, &biases);
            TunedDecoding {
                decoder,
                biases,
                precision: counts.precision(),
                recall: counts.recall(),
                f1: counts.f1(),
            }
        };
        let fits = decoding.decoders().into_iter().map(fit);
        fits.reduce(|best, next| if next.f1 > best.f1 { next } else { best })
            .expect("there is a decoder")
    }

    /// F1 is jagged in a bias, so each value is judged together with its two neighbours.
    fn best_amount(
        &self,
        scorer: &dyn SpanScorer,
        logits: &[f32],
        decoder: Decoder,
        others: &[f32],
        bias: Bias,
    ) -> f32 {
        let (type_index, prior) = match bias {
            Bias::Type(type_index) => (Some(type_index), TYPE_PRIOR),
            _ => (None, SHARED_PRIOR),
        };
        let wanted = self.entities.iter().flatten();
        let floor = FLOOR
            * wanted
                .filter(|entity| Some(entity.type_index) == type_index)
                .count()
                .max(1) as f64;
        let try_amount = |step: i32| {
            let amount = step as f32 * GRID_STEP;
            let biases = bias.added(amount, others);
            let (counts, by_type) = self.count(scorer, logits, decoder, &biases);
            let gain = counts.f1() * self.total as f64 / 100.0 - prior * f64::from(amount * amount);
            let silences = |type_index: usize| {
                biases[TagSet::begin(type_index)] < 0.0 && (by_type[type_index] as f64) < floor
            };
            (amount, gain, type_index.is_some_and(silences))
        };
        let tried: Vec<(f32, f64, bool)> = GRID.map(try_amount).collect();
        let smoothed = tried
            .windows(3)
            .filter(|near| !near[1].2)
            .map(|near| (near[1].0, near[0].1 + 2.0 * near[1].1 + near[2].1));
        smoothed
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .expect("the grid can undo the bias on all entities")
            .0
    }

    /// The overall counts, and how many entities of each type are predicted.
    fn count(
        &self,
        scorer: &dyn SpanScorer,
        logits: &[f32],
        decoder: Decoder,
        biases: &[f32],
    ) -> (Counts, Vec<usize>) {
        let mut by_type = vec![0; self.type_count];
        let mut counts = Counts {
            correct: 0,
            predicted: 0,
            gold: self.total,
        };
        let (mut rows, mut shifted) = (logits.chunks(scorer.width()), Vec::new());
        for (words, gold) in self.sentences.iter().zip(&self.entities) {
            shifted.clear();
            for row in rows.by_ref().take(words.len()) {
                shifted.extend(row.iter().zip(biases).map(|(logit, shift)| logit + shift));
            }
            let predicted = scorer.entities(&shifted, decoder);
            counts.predicted += predicted.len();
            for entity in &predicted {
                by_type[entity.type_index] += 1;
            }
            counts.correct += predicted
                .iter()
                .filter(|entity| gold.binary_search(entity).is_ok())
                .count();
        }
        (counts, by_type)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::TagLogits;

    /// One-word sentences, half of them entities, for a model that ranks them right but says O.
    fn under_predicting(label: &str) -> (DevSet, Vec<f32>) {
        let span = Span {
            start: 0,
            end: 1,
            label: label.into(),
        };
        let labelled = (0..40)
            .map(|word| (word..word + 1, vec![span.clone(); word % 2]))
            .collect();
        let logits = (0..40)
            .flat_map(|word| [0.0, [-4.2, -1.2][word % 2], -9.0])
            .collect();
        (
            DevSet::new(labelled, &TagSet::new(["LOC".to_owned()])),
            logits,
        )
    }

    #[test]
    fn a_bias_recovers_an_under_predicted_type() {
        let (gold, logits) = under_predicting("LOC");
        assert_eq!(
            gold.tune_decoding(&TagLogits(3), &logits, Decoding::Unbiased)
                .f1,
            0.0
        );
        let fit = gold.tune_decoding(&TagLogits(3), &logits, Decoding::Fitted);
        assert_eq!((fit.f1, fit.biases), (100.0, vec![0.0, 2.0, 2.0]));
    }

    #[test]
    fn a_hard_type_is_held_back_but_not_silenced() {
        // Forty places that the model finds, then forty words that it takes for firms: ten by a
        // margin of 1.2, of which two are right, and thirty wrongly by 0.2. It misses eight more firms.
        let word = |at: usize| {
            let (label, logits) = match at {
                0..40 => (Some("LOC"), [0.0, 9.0, -9.0, -9.0, -9.0]),
                40..50 => ((at < 42).then_some("ORG"), [0.0, -9.0, -9.0, 1.2, -9.0]),
                50..80 => (None, [0.0, -9.0, -9.0, 0.2, -9.0]),
                _ => (Some("ORG"), [0.0, -20.0, -20.0, -20.0, -20.0]),
            };
            let span = label.map(|label| Span {
                start: 0,
                end: 1,
                label: label.into(),
            });
            ((at..at + 1, Vec::from_iter(span)), logits)
        };
        let (labelled, logits): (Vec<_>, Vec<_>) = (0..88).map(word).unzip();
        let gold = DevSet::new(labelled, &TagSet::new(["LOC", "ORG"].map(String::from)));
        let logits = logits.concat();
        let fit = gold.tune_decoding(&TagLogits(5), &logits, Decoding::Fitted);
        assert_eq!(
            gold.count(&TagLogits(5), &logits, fit.decoder, &fit.biases)
                .1,
            [40, 10]
        );
        let silenced = [0.0, 0.0, 0.0, -2.0, -2.0];
        assert!(
            gold.count(&TagLogits(5), &logits, fit.decoder, &silenced)
                .0
                .f1()
                > fit.f1 + 2.0
        );
    }

    #[test]
    fn a_type_that_the_model_lacks_is_missed_and_moves_no_bias() {
        let (gold, logits) = under_predicting("ORG");
        let fit = gold.tune_decoding(&TagLogits(3), &logits, Decoding::Fitted);
        assert_eq!(
            (gold.total, fit.recall, fit.biases),
            (20, 0.0, vec![0.0; 3])
        );
    }
}
