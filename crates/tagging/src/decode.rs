//! From a sentence's scores to its entities.

use dsner_corpus::{
    TagSet,
    tags::{self, Position},
};
use serde::{Deserialize, Serialize};

/// An entity over word indices, with its type's position in the tag set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entity {
    pub start: usize,
    pub end: usize,
    pub type_index: usize,
}

/// How one tag per word is chosen.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Search {
    /// Each word's likeliest tag. An `I-` that continues nothing opens an entity.
    Argmax,
    /// The same, but an `I-` that continues nothing counts as O.
    DropStrays,
    /// The likeliest sequence in which every `I-` continues an entity of its type.
    Viterbi,
}

impl Search {
    pub fn name(self) -> &'static str {
        match self {
            Self::Argmax => "argmax",
            Self::DropStrays => "drop_strays",
            Self::Viterbi => "viterbi",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decoder {
    pub search: Search,
    /// Whether entities of one type that touch become one.
    pub merge: bool,
}

impl Decoder {
    pub const ARGMAX: Self = Self {
        search: Search::Argmax,
        merge: false,
    };
    /// For use without a dev set. It merges, because a model trained on matches often splits a long
    /// name into the entries that it knows, while two names of one type rarely touch.
    pub const UNTUNED: Self = Self {
        search: Search::Viterbi,
        merge: true,
    };
}

/// How a head's scores become entities. A sentence's `scores` hold one row for each word.
pub trait SpanScorer {
    /// The length of a row.
    fn width(&self) -> usize;

    /// Whether a row is one score for each tag, so that biases for tags can be added to it.
    fn scores_tags(&self) -> bool;

    /// In the order of the text.
    fn entities(&self, scores: &[f32], decoder: Decoder) -> Vec<Entity>;

    /// From 0 to 1.
    fn confidence(&self, scores: &[f32], entity: Entity) -> f32;
}

/// Rows that hold a logit for each of this many tags.
pub struct TagLogits(pub usize);

impl SpanScorer for TagLogits {
    fn width(&self) -> usize {
        self.0
    }

    fn scores_tags(&self) -> bool {
        true
    }

    fn entities(&self, logits: &[f32], decoder: Decoder) -> Vec<Entity> {
        let likeliest = logits.chunks(self.0).map(argmax);
        let ids = match decoder.search {
            Search::Argmax => likeliest.collect(),
            Search::DropStrays => drop_strays(likeliest),
            Search::Viterbi => viterbi(logits, self.0),
        };
        let parsed = ids.into_iter().map(|id| {
            let position = match decoder.merge || TagSet::is_inside(id) {
                true => Position::Inside,
                false => Position::Begin,
            };
            Some((position, TagSet::type_index(id)?))
        });
        let entity = |(words, type_index): (std::ops::Range<usize>, _)| Entity {
            start: words.start,
            end: words.end,
            type_index,
        };
        tags::chunks(parsed).into_iter().map(entity).collect()
    }

    /// The mean, over the entity's words, of the probability that the word is of its type.
    fn confidence(&self, logits: &[f32], entity: Entity) -> f32 {
        let tags = TagSet::begin(entity.type_index)..=TagSet::inside(entity.type_index);
        let of_type = |row: &[f32]| {
            let top = row[argmax(row)];
            let mass = |logits: &[f32]| logits.iter().map(|logit| (logit - top).exp()).sum::<f32>();
            mass(&row[tags.clone()]) / mass(row)
        };
        let rows = logits[entity.start * self.0..entity.end * self.0].chunks(self.0);
        rows.map(of_type).sum::<f32>() / (entity.end - entity.start) as f32
    }
}

fn drop_strays(ids: impl Iterator<Item = usize>) -> Vec<usize> {
    let keep = |previous: &mut usize, id| {
        *previous = match TagSet::may_follow(*previous, id) {
            true => id,
            false => TagSet::OUTSIDE,
        };
        Some(*previous)
    };
    ids.scan(TagSet::OUTSIDE, keep).collect()
}

fn argmax(values: &[f32]) -> usize {
    (1..values.len()).fold(0, |best, index| {
        if values[index] > values[best] {
            index
        } else {
            best
        }
    })
}

/// O and `B-` may follow anything, and `I-` only the two tags of its type, so a word costs one
/// pass over the tags. Logits serve as log-probabilities: their normaliser is the same on all paths.
fn viterbi(logits: &[f32], tag_count: usize) -> Vec<usize> {
    let mut scores = vec![f32::NEG_INFINITY; tag_count];
    scores[TagSet::OUTSIDE] = 0.0;
    let mut before = vec![0; logits.len()];
    for (row, before) in logits.chunks(tag_count).zip(before.chunks_mut(tag_count)) {
        let best = argmax(&scores);
        let top = scores[best];
        // Downwards, so that an `I-` still sees the previous word's score for its `B-`.
        for tag in (0..tag_count).rev() {
            let (previous, score) = match TagSet::predecessors(tag) {
                None => (best, top),
                Some([begin, inside]) if scores[begin] >= scores[inside] => (begin, scores[begin]),
                Some([_, inside]) => (inside, scores[inside]),
            };
            before[tag] = previous;
            scores[tag] = score - top + row[tag];
        }
    }
    let mut tag = argmax(&scores);
    let steps_back = before.chunks(tag_count).rev();
    let mut tags: Vec<usize> = steps_back
        .map(|before| {
            let previous = before[tag];
            std::mem::replace(&mut tag, previous)
        })
        .collect();
    tags.reverse();
    tags
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spans(search: Search, merge: bool, tags: &[usize]) -> Vec<(usize, usize)> {
        let logits: Vec<f32> = tags
            .iter()
            .flat_map(|&tag| (0..5).map(move |id| f32::from(id == tag)))
            .collect();
        TagLogits(5)
            .entities(&logits, Decoder { search, merge })
            .iter()
            .map(|e| (e.start, e.end))
            .collect()
    }

    #[test]
    fn strays_and_neighbours() {
        // I-a I-a O B-a B-a I-a I-b
        let tags = [2, 2, 0, 1, 1, 2, 4];
        assert_eq!(
            spans(Search::Argmax, false, &tags),
            [(0, 2), (3, 4), (4, 6), (6, 7)]
        );
        assert_eq!(spans(Search::DropStrays, false, &tags), [(3, 4), (4, 6)]);
        assert_eq!(spans(Search::DropStrays, true, &tags), [(3, 6)]);
    }

    #[test]
    fn viterbi_finds_the_best_legal_sequence() {
        let mut rng = fastrand::Rng::with_seed(1);
        for words in (0..=4u32).cycle().take(100) {
            let logits: Vec<f32> = (0..words * 5).map(|_| rng.f32()).collect();
            let legal = |tags: &Vec<usize>| {
                let previous = std::iter::once(&0).chain(tags);
                tags.iter()
                    .zip(previous)
                    .all(|(&tag, &last)| TagSet::may_follow(last, tag))
            };
            let total = |tags: &Vec<usize>| {
                logits
                    .chunks(5)
                    .zip(tags)
                    .map(|(row, &tag)| row[tag])
                    .sum::<f32>()
            };
            let all = (0..5usize.pow(words))
                .map(|code| (0..words).map(|at| code / 5usize.pow(at) % 5).collect());
            let best = all
                .filter(legal)
                .max_by(|a, b| total(a).total_cmp(&total(b)))
                .unwrap();
            assert_eq!(viterbi(&logits, 5), best);
        }
    }

    #[test]
    fn confidence_adds_the_begin_and_inside_tags() {
        let logits = [0.2f32, 0.5, 0.3, 0.4, 0.1, 0.5].map(f32::ln);
        let entity = Entity {
            start: 0,
            end: 2,
            type_index: 0,
        };
        assert!((TagLogits(3).confidence(&logits, entity) - 0.7).abs() < 1e-6);
    }
}
