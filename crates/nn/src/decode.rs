//! From a sentence's logits to its entities. Tag ids are those of `TagSet`: O, then B and I of
//! each type.

use serde::{Deserialize, Serialize};

/// An entity over word indices, with its type's position in the tag set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entity {
    pub start: usize,
    pub end: usize,
    pub kind: usize,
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
    /// For use without a dev set. A model trained on matches splits a long name into the entries that it
    /// knows far more often than two names of one type really touch.
    pub const UNFITTED: Self = Self {
        search: Search::Viterbi,
        merge: true,
    };

    /// `logits` holds one row of `tag_count` numbers per word.
    pub fn entities(self, logits: &[f32], tag_count: usize) -> Vec<Entity> {
        let mut entities: Vec<Entity> = Vec::new();
        for (word, tag) in self.tags(logits, tag_count).into_iter().enumerate() {
            let Some(kind) = kind_of(tag) else { continue };
            let touching = entities
                .last_mut()
                .filter(|last| last.end == word && last.kind == kind);
            match touching {
                Some(last) if is_inside(tag) || self.merge => last.end += 1,
                None if is_inside(tag) && self.search == Search::DropStrays => {}
                _ => entities.push(Entity {
                    start: word,
                    end: word + 1,
                    kind,
                }),
            }
        }
        entities
    }

    /// The tags that the search picks, before dropping and merging.
    pub fn tags(self, logits: &[f32], tag_count: usize) -> Vec<usize> {
        match self.search {
            Search::Viterbi => viterbi(logits, tag_count),
            _ => logits.chunks(tag_count).map(argmax).collect(),
        }
    }
}

pub(crate) fn kind_of(tag: usize) -> Option<usize> {
    tag.checked_sub(1).map(|tag| tag / 2)
}

pub(crate) fn is_inside(tag: usize) -> bool {
    tag > 0 && tag.is_multiple_of(2)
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
    scores[0] = 0.0;
    let mut before = vec![0; logits.len()];
    for (row, before) in logits.chunks(tag_count).zip(before.chunks_mut(tag_count)) {
        let best = argmax(&scores);
        let top = scores[best];
        // Downwards, so that an `I-` still sees the previous word's score for its `B-`.
        for tag in (0..tag_count).rev() {
            let (previous, score) = match is_inside(tag) {
                false => (best, top),
                true if scores[tag - 1] >= scores[tag] => (tag - 1, scores[tag - 1]),
                true => (tag, scores[tag]),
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

/// The mean, over an entity's words, of the probability that the word is of its type.
pub fn confidence(entity: Entity, logits: &[f32], tag_count: usize) -> f32 {
    let of_type = |row: &[f32]| {
        let top = row[argmax(row)];
        let mass = |logits: &[f32]| logits.iter().map(|logit| (logit - top).exp()).sum::<f32>();
        mass(&row[1 + 2 * entity.kind..][..2]) / mass(row)
    };
    let rows = logits[entity.start * tag_count..entity.end * tag_count].chunks(tag_count);
    rows.map(of_type).sum::<f32>() / (entity.end - entity.start) as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spans(search: Search, merge: bool, tags: &[usize]) -> Vec<(usize, usize)> {
        let logits: Vec<f32> = tags
            .iter()
            .flat_map(|&tag| (0..5).map(move |id| f32::from(id == tag)))
            .collect();
        Decoder { search, merge }
            .entities(&logits, 5)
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
                    .all(|(&tag, &last)| !is_inside(tag) || kind_of(last) == kind_of(tag))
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
        assert!(
            (confidence(
                Entity {
                    start: 0,
                    end: 2,
                    kind: 0
                },
                &logits,
                3
            ) - 0.7)
                .abs()
                < 1e-6
        );
    }
}
