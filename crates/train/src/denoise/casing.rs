//! What a corpus's capitals say of its words: which look like names, and which matches are common words.

use std::collections::HashMap;

use anyhow::Result;
use dsner_corpus::TagSet;

use crate::tagging::{DistantLabel, Labels};

/// Hands over a corpus's sentences in order, as often as it is called, so that the text need not be in memory.
pub type SentenceSource<'a> = &'a dyn Fn(Visitor) -> Result<()>;
pub type Visitor<'a> = &'a mut dyn FnMut(&[String]);

const OUTSIDE: u16 = TagSet::OUTSIDE as u16;

/// For each lower-cased word: how often it is capitalised by choice, less how often it is not.
pub struct Casing(HashMap<String, i64>);

impl Casing {
    pub fn learn(read: SentenceSource) -> Result<Self> {
        let mut votes = HashMap::new();
        read(&mut |words| {
            for (word, forced) in words.iter().zip(forced_capitals(words)) {
                let vote = if is_capitalised(word) {
                    i64::from(!forced)
                } else {
                    -1
                };
                *votes.entry(word.to_lowercase()).or_insert(0) += vote;
            }
        })?;
        Ok(Self(votes))
    }

    /// Capitalised, and not merely for its place: there, the rest of the corpus decides.
    pub(super) fn name_like(&self, words: &[String]) -> Vec<bool> {
        let name_like = |(word, forced): (&String, bool)| {
            is_capitalised(word) && (!forced || self.0[&word.to_lowercase()] >= 0)
        };
        words
            .iter()
            .zip(forced_capitals(words))
            .map(name_like)
            .collect()
    }

    /// Relabels as O each one-word match that is not name-like, if the corpus more often has that word
    /// unmatched and in lower case. Returns their positions.
    pub fn drop_common_words(
        &self,
        read: SentenceSource,
        labels: &mut Labels,
    ) -> Result<Vec<usize>> {
        let mut votes = HashMap::new();
        let mut distant = labels.distant.iter();
        read(&mut |words| {
            for (word, label) in words.iter().zip(&mut distant) {
                *votes.entry(word.to_lowercase()).or_insert(0) += match label {
                    None => 0,
                    Some(OUTSIDE) => i64::from(!is_capitalised(word)),
                    Some(_) => -1,
                };
            }
        })?;
        let (mut start, mut dropped) = (0, Vec::new());
        read(&mut |words| {
            let distant = &mut labels.distant[start..][..words.len()];
            for (at, is_name) in self.name_like(words).into_iter().enumerate() {
                if is_one_word_match(distant, at)
                    && !is_name
                    && !labels.trusted[start + at]
                    && votes[&words[at].to_lowercase()] > 0
                {
                    distant[at] = Some(OUTSIDE);
                    dropped.push(start + at);
                }
            }
            start += words.len();
        })?;
        Ok(dropped)
    }
}

pub(super) fn is_one_word_match(sentence: &[DistantLabel], at: usize) -> bool {
    let continues =
        |at: usize| matches!(sentence.get(at), Some(&Some(tag)) if TagSet::is_inside(tag.into()));
    sentence[at].is_some_and(|tag| tag != OUTSIDE) && !continues(at) && !continues(at + 1)
}

pub fn is_capitalised(word: &str) -> bool {
    word.chars()
        .find(|c| c.is_alphanumeric())
        .is_some_and(char::is_uppercase)
}

/// Where any word would be capitalised: at the start, and all through a headline.
fn forced_capitals(words: &[String]) -> impl Iterator<Item = bool> {
    let headline = !words
        .iter()
        .any(|word| word.starts_with(char::is_lowercase));
    let first = words
        .iter()
        .position(|word| word.contains(char::is_alphanumeric));
    (0..words.len()).map(move |at| headline || Some(at) == first)
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub fn sentences(lines: &'static [&str]) -> impl Fn(Visitor) -> Result<()> + use<> {
        move |visit| {
            for line in lines {
                visit(&line.split(' ').map(String::from).collect::<Vec<_>>());
            }
            Ok(())
        }
    }

    #[test]
    fn a_common_word_loses_its_match_unless_it_looks_like_a_name_or_is_trusted() {
        let text = sentences(&[
            "Will it rain",
            "ask Will now",
            "Will Orm came",
            "Will came",
            "aspirin will will will will will",
        ]);
        let (o, b, i) = (Some(0), Some(1), Some(2));
        let mut labels = Labels {
            distant: vec![b, o, o, o, b, o, b, i, o, b, o, b, o, o, o, o, o],
            trusted: (0..17).map(|at| at == 9).collect(),
            weights: None,
        };
        let mut expected = labels.distant.clone();
        expected[0] = o;
        let casing = Casing::learn(&text).unwrap();
        assert_eq!(casing.drop_common_words(&text, &mut labels).unwrap(), [0]);
        assert_eq!(labels.distant, expected);
    }
}
