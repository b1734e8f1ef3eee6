//! Word noise: some words of a context are dropped, or replaced by synonyms.

use std::collections::HashMap;

use fastrand::Rng;
use serde::{Deserialize, Serialize};

/// A word's number in a [`Lexicon`].
pub type WordId = u32;
/// What a dropped word becomes. It is spelt as the empty word, which no tokenizer or list of vectors knows.
pub const DROPPED: WordId = 0;

/// How many words of each context get each kind of noise. No word gets two.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WordNoise {
    pub dropout: usize,
    /// The words of highest inverse document frequency, rather than random ones.
    pub dropout_idf: usize,
    pub synonym: usize,
    pub synonym_idf: usize,
}

/// The different words of a corpus, and their synonyms.
pub struct Lexicon {
    pub words: Vec<String>,
    ids: HashMap<String, WordId>,
    /// In how many sentences each word stands. The fewer, the higher its IDF.
    sentences: Vec<u32>,
    synonyms: Vec<Vec<WordId>>,
}

impl Default for Lexicon {
    fn default() -> Self {
        Self {
            words: vec![String::new()],
            ids: HashMap::from([(String::new(), DROPPED)]),
            sentences: vec![0],
            synonyms: Vec::new(),
        }
    }
}

impl Lexicon {
    fn id(&mut self, word: &str) -> WordId {
        self.ids.get(word).copied().unwrap_or_else(|| {
            let id = self.words.len() as WordId;
            self.words.push(word.into());
            self.sentences.push(0);
            self.ids.insert(word.into(), id);
            id
        })
    }

    pub fn add_sentence(&mut self, words: &[impl AsRef<str>]) -> Vec<WordId> {
        let ids: Vec<WordId> = words.iter().map(|word| self.id(word.as_ref())).collect();
        let mut distinct = ids.clone();
        distinct.sort_unstable();
        distinct.dedup();
        distinct
            .into_iter()
            .for_each(|id| self.sentences[id as usize] += 1);
        ids
    }

    /// Call it once, after the last sentence.
    pub fn add_synonyms(&mut self, synonyms_of: impl Fn(&str) -> Vec<String>) {
        let synonyms: Vec<_> = self.words.iter().map(|word| synonyms_of(word)).collect();
        self.synonyms = synonyms
            .iter()
            .map(|words| words.iter().map(|word| self.id(word)).collect())
            .collect();
    }

    fn synonyms(&self, id: WordId) -> &[WordId] {
        self.synonyms.get(id as usize).map_or(&[], Vec::as_slice)
    }
}

impl WordNoise {
    pub fn is_off(self) -> bool {
        self == Self::default()
    }

    pub fn needs_synonyms(self) -> bool {
        self.synonym > 0 || self.synonym_idf > 0
    }

    /// Changes `words` at some of the positions for which `is_context` holds. Only a word that has
    /// synonyms counts as replaced, and equal IDFs are ordered at random.
    pub fn apply(
        self,
        lexicon: &Lexicon,
        words: &mut [WordId],
        is_context: impl Fn(usize) -> bool,
        rng: &mut Rng,
    ) {
        let mut free: Vec<usize> = (0..words.len()).filter(|&at| is_context(at)).collect();
        let kinds = [
            (self.synonym_idf, true, true),
            (self.dropout_idf, false, true),
            (self.synonym, true, false),
            (self.dropout, false, false),
        ];
        for (mut count, replaces, by_idf) in kinds.into_iter().filter(|kind| kind.0 > 0) {
            rng.shuffle(&mut free);
            if by_idf {
                free.sort_by_key(|&at| lexicon.sentences[words[at] as usize]);
            }
            free.retain(|&at| {
                let choices = if replaces {
                    lexicon.synonyms(words[at])
                } else {
                    &[DROPPED]
                };
                let stays = count == 0 || choices.is_empty();
                if !stays {
                    (words[at], count) = (choices[rng.usize(..choices.len())], count - 1);
                }
                stays
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    /// All that the noise makes of "the big Zorn ferry sank", whose mention is Zorn, in 200 draws.
    fn outcomes(noise: WordNoise) -> BTreeSet<String> {
        let mut lexicon = Lexicon::default();
        let clean = lexicon.add_sentence(&["the", "big", "Zorn", "ferry", "sank"]);
        lexicon.add_sentence(&["the", "big", "ferry", "ferry"]);
        lexicon.add_sentence(&["the", "big", "one"]);
        lexicon.add_synonyms(|word| match word {
            "big" => vec!["large".into()],
            "ferry" | "Zorn" => vec!["boat".into()],
            _ => Vec::new(),
        });
        let draw = |seed| {
            let mut words = clean.clone();
            noise.apply(
                &lexicon,
                &mut words,
                |at| at != 2,
                &mut Rng::with_seed(seed),
            );
            words
                .iter()
                .map(|&id| {
                    if id == DROPPED {
                        "_"
                    } else {
                        &lexicon.words[id as usize]
                    }
                })
                .collect::<Vec<_>>()
                .join(" ")
        };
        (0..200).map(draw).collect()
    }

    fn assert_gives(noise: WordNoise, expected: &[&str]) {
        assert_eq!(
            outcomes(noise),
            expected.iter().map(|&text| text.into()).collect()
        );
    }

    #[test]
    fn dropout_takes_any_context_word_and_never_the_mention() {
        let off = WordNoise::default();
        assert_eq!(outcomes(WordNoise { dropout: 1, ..off }).len(), 4);
        assert_gives(WordNoise { dropout: 9, ..off }, &["_ _ Zorn _ _"]);
    }

    #[test]
    fn idf_takes_the_rarest_words() {
        let off = WordNoise::default();
        assert_gives(
            WordNoise {
                dropout_idf: 2,
                ..off
            },
            &["the big Zorn _ _"],
        );
        assert_gives(
            WordNoise {
                synonym_idf: 1,
                ..off
            },
            &["the big Zorn boat sank"],
        );
    }

    #[test]
    fn kinds_of_noise_combine_on_different_words() {
        let noise = WordNoise {
            synonym: 1,
            dropout_idf: 1,
            ..WordNoise::default()
        };
        assert_gives(noise, &["the large Zorn ferry _", "the big Zorn boat _"]);
    }
}
