//! How far each distant label deserves trust, from what a dictionary cannot know.

use std::collections::HashMap;

use anyhow::Result;
use dsner_corpus::TagSet;

use super::casing::{Casing, SentenceSource, is_one_word_match};
use crate::{
    settings::{Defaults, Limit, limit},
    tagging::{DistantLabel, Labels},
};

/// No type's balancing weight exceeds this, so that a few wrong matches cannot dominate.
const MAX_TYPE_WEIGHT: f32 = 4.0;

crate::settings! {
    /// The plain defaults pass labels through unchanged.
    #[derive(Clone, Copy, PartialEq)]
    pub struct DenoiseSettings {
        outside_weight: f64 = 1.0,
        unmatched_name_weight: f64 = 1.0,
        partial_match_weight: f64 = 1.0,
        /// A type's words weigh (mean count / its count) to this power.
        balance: f64 = 0.0,
        drop_common_words: bool = false,
    }
}

crate::settings_table!(DenoiseSettings, |_| DenoiseSettings::default());

impl DenoiseSettings {
    pub fn with_defaults(defaults: Defaults) -> Self {
        match defaults {
            Defaults::Tuned => Self {
                outside_weight: 0.6,
                unmatched_name_weight: 0.2,
                partial_match_weight: 0.2,
                balance: 0.5,
                drop_common_words: true,
            },
            _ => Self::default(),
        }
    }

    pub fn limits(&self) -> Vec<Limit> {
        vec![
            limit("outside_weight", self.outside_weight, 0.0..=1.0),
            limit(
                "unmatched_name_weight",
                self.unmatched_name_weight,
                0.0..=1.0,
            ),
            limit("partial_match_weight", self.partial_match_weight, 0.0..=1.0),
            limit("balance", self.balance, 0.0..=1.0),
        ]
    }
}

/// Why a word has its label and weight.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason {
    Match,
    /// A one-word match that touches another name-like word: often part of a longer name.
    PartialMatch,
    /// A match of a common word, relabelled as O.
    CommonWord,
    Outside,
    /// A name-like word labelled O: often a name that the dictionary lacks.
    UnmatchedName,
    Unknown,
    Trusted,
}

impl Reason {
    pub fn name(self) -> &'static str {
        match self {
            Self::Match => "match",
            Self::PartialMatch => "partial_match",
            Self::CommonWord => "common_word",
            Self::Outside => "outside",
            Self::UnmatchedName => "unmatched_name",
            Self::Unknown => "unknown",
            Self::Trusted => "trusted",
        }
    }
}

/// Corrects `labels`, gives them weights, and returns the reason for each word.
pub fn denoise(
    settings: DenoiseSettings,
    text: SentenceSource,
    labels: &mut Labels,
) -> Result<Vec<Reason>> {
    let casing = Casing::learn(text)?;
    let common_words = match settings.drop_common_words {
        true => casing.drop_common_words(text, labels)?,
        false => Vec::new(),
    };
    let of_type = type_weights(&labels.distant, settings.balance as f32);
    let (mut weights, mut reasons) = (Vec::new(), Vec::new());
    text(&mut |words| {
        let sentence = &labels.distant[weights.len()..][..words.len()];
        let names = casing.name_like(words);
        let touches_name =
            |at: usize| names.get(at + 1) == Some(&true) || names[..at].last() == Some(&true);
        for (at, label) in sentence.iter().enumerate() {
            let (weight, reason) = match label.map(|id| TagSet::type_index(id.into())) {
                _ if labels.trusted[weights.len()] => (1.0, Reason::Trusted),
                None => (0.0, Reason::Unknown),
                Some(None) if names[at] => {
                    (settings.unmatched_name_weight as f32, Reason::UnmatchedName)
                }
                Some(None) => (settings.outside_weight as f32, Reason::Outside),
                Some(Some(index)) if is_one_word_match(sentence, at) && touches_name(at) => (
                    of_type[&index] * settings.partial_match_weight as f32,
                    Reason::PartialMatch,
                ),
                Some(Some(index)) => (of_type[&index], Reason::Match),
            };
            weights.push(weight);
            reasons.push(reason);
        }
    })?;
    for position in common_words {
        reasons[position] = Reason::CommonWord;
    }
    labels.weights = Some(weights);
    Ok(reasons)
}

fn type_weights(labels: &[DistantLabel], balance: f32) -> HashMap<usize, f32> {
    let mut counts = HashMap::new();
    for index in labels
        .iter()
        .filter_map(|label| TagSet::type_index((*label)?.into()))
    {
        *counts.entry(index).or_insert(0usize) += 1;
    }
    let mean = counts.values().sum::<usize>() as f32 / counts.len() as f32;
    let weight = |count| (mean / count as f32).powf(balance).min(MAX_TYPE_WEIGHT);
    counts
        .into_iter()
        .map(|(index, count)| (index, weight(count)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::denoise::casing::tests::sentences;

    fn weights(
        settings: DenoiseSettings,
        text: SentenceSource,
        distant: &[DistantLabel],
    ) -> Vec<f32> {
        let mut labels = Labels {
            distant: distant.into(),
            trusted: vec![false; distant.len()],
            weights: None,
        };
        denoise(settings, text, &mut labels).unwrap();
        labels.weights.unwrap()
    }

    #[test]
    fn unmatched_names_and_partial_matches_weigh_less() {
        let settings = DenoiseSettings {
            outside_weight: 0.5,
            unmatched_name_weight: 0.3,
            partial_match_weight: 0.1,
            ..DenoiseSettings::default()
        };
        let text = sentences(&[
            "The mill in New Velm",
            "the Zorn Bay ferry left Orm",
            "THE ZORN",
        ]);
        let (o, b, i) = (Some(0), Some(1), Some(2));
        let labels = [o, o, o, o, b, o, b, i, None, o, b, o, o];
        let expected = [
            0.5, 0.5, 0.5, 0.3, 0.1, 0.5, 1.0, 1.0, 0.0, 0.5, 1.0, 0.5, 0.3,
        ];
        assert_eq!(weights(settings, &text, &labels), expected);
    }

    #[test]
    fn rare_types_weigh_more() {
        let settings = DenoiseSettings {
            balance: 1.0,
            ..DenoiseSettings::default()
        };
        let weights = weights(settings, &sentences(&["a b c d"]), &[1, 1, 1, 3].map(Some));
        assert_eq!(weights, [2.0 / 3.0, 2.0 / 3.0, 2.0 / 3.0, 2.0]);
    }
}
