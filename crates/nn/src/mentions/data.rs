//! Mentions in their contexts, and the noise under which a network reads them.

use std::{collections::HashMap, ops::Range};

use fastrand::Rng;
use serde::{Deserialize, Serialize};

use crate::noise::{Lexicon, WordId, WordNoise};

/// A context reaches this many words to each side, which bounds a batch whatever a record's length.
const REACH: usize = 60;

pub struct Mention {
    pub sentence: usize,
    pub words: Range<usize>,
    /// The number of its type, for the few that have one.
    pub label: Option<usize>,
}

/// Mentions never overlap, and are in the order of the text.
pub struct Mentions {
    pub lexicon: Lexicon,
    pub sentences: Vec<Vec<WordId>>,
    pub all: Vec<Mention>,
    pub types: usize,
}

/// All the noise of one network's pass. Student and teacher each draw their own.
#[derive(Clone, Copy, Default)]
pub struct Noise {
    pub words: WordNoise,
    pub gaussian: Gaussian,
    pub dropout: f64,
    /// The chance that the mention's own states are hidden, which leaves the context to decide.
    pub mention_dropout: f64,
}

/// Noise on the vectors of words, which have length 1.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Gaussian {
    pub deviation: f64,
    /// How many words of each context get it. Unset, all words do, the mention's too.
    pub words: Option<usize>,
}

/// A mention and the words around it.
pub(super) struct InContext {
    pub words: Vec<WordId>,
    pub mention: Range<usize>,
}

impl Mentions {
    /// The mentions in groups that are spelt alike but for case, and each mention's group.
    pub fn namesakes(&self) -> (Vec<Vec<usize>>, Vec<usize>) {
        let (mut groups, mut numbers) = (Vec::<Vec<usize>>::new(), HashMap::new());
        let join = |(number, mention): (usize, &Mention)| {
            let words = self.sentences[mention.sentence][mention.words.clone()].iter();
            let name: Vec<String> = words
                .map(|&id| self.lexicon.words[id as usize].to_lowercase())
                .collect();
            let group = *numbers.entry(name).or_insert(groups.len());
            groups.resize_with(groups.len().max(group + 1), Vec::new);
            groups[group].push(number);
            group
        };
        let group_of = self.all.iter().enumerate().map(join).collect();
        (groups, group_of)
    }

    pub(super) fn in_context(&self, number: usize, noise: WordNoise, rng: &mut Rng) -> InContext {
        let Mention {
            sentence,
            words: place,
            ..
        } = &self.all[number];
        let (sentence, start) = (
            &self.sentences[*sentence],
            place.start.saturating_sub(REACH),
        );
        let mut words = sentence[start..sentence.len().min(place.end + REACH)].to_vec();
        let mention = place.start - start..place.end - start;
        noise.apply(&self.lexicon, &mut words, |at| !mention.contains(&at), rng);
        InContext { words, mention }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn namesakes_have_all_their_words_in_common() {
        let mut lexicon = Lexicon::default();
        let sentences = vec![lexicon.add_sentence(&["Zorn", "Bay", "Zorn", "ZORN", "BAY"])];
        let all = [0..2, 2..3, 3..5]
            .map(|words| Mention {
                sentence: 0,
                words,
                label: None,
            })
            .into();
        let mentions = Mentions {
            lexicon,
            sentences,
            all,
            types: 2,
        };
        assert_eq!(
            mentions.namesakes(),
            (vec![vec![0, 2], vec![1]], vec![0, 1, 0])
        );
    }
}
