//! How far each distant label deserves trust, from what a dictionary cannot know.

use std::collections::HashMap;

use anyhow::Result;

use super::{
    DistantLabel,
    casing::{Casing, Reader, is_one_word_match},
};
use crate::decode::kind_of;

/// No type's balancing weight exceeds this, so that a few wrong matches cannot dominate.
const MAX_TYPE_WEIGHT: f32 = 4.0;

/// Loss weights. All ones, with no balance, is plain cross-entropy.
#[derive(Clone, Copy, Debug)]
pub struct Doubt {
    /// An ordinary word labelled O.
    pub outside: f32,
    /// A name-like word labelled O: often just a name that the dictionary lacks.
    pub unmatched_name: f32,
    /// A one-word match that touches another name-like word: often part of a longer name.
    pub partial_match: f32,
    /// A type's words weigh (mean count / its count) to this power.
    pub balance: f32,
}

impl Doubt {
    /// One weight per word of a corpus, whose labels lie end to end in `labels`.
    pub fn weights(
        self,
        read: Reader,
        casing: &Casing,
        labels: &[DistantLabel],
    ) -> Result<Vec<f32>> {
        let of_type = self.type_weights(labels);
        let mut weights = Vec::with_capacity(labels.len());
        read(&mut |words| {
            let labels = &labels[weights.len()..][..words.len()];
            let names = casing.name_like(words);
            let touches_name =
                |at: usize| names.get(at + 1) == Some(&true) || names[..at].last() == Some(&true);
            weights.extend(labels.iter().enumerate().map(|(at, label)| {
                match label.map(|tag| kind_of(tag.into())) {
                    None => 0.0,
                    Some(None) if names[at] => self.unmatched_name,
                    Some(None) => self.outside,
                    Some(Some(kind)) if is_one_word_match(labels, at) && touches_name(at) => {
                        of_type[&kind] * self.partial_match
                    }
                    Some(Some(kind)) => of_type[&kind],
                }
            }));
        })?;
        Ok(weights)
    }

    fn type_weights(self, labels: &[DistantLabel]) -> HashMap<usize, f32> {
        let mut counts = HashMap::new();
        for kind in labels.iter().filter_map(|label| kind_of((*label)?.into())) {
            *counts.entry(kind).or_insert(0usize) += 1;
        }
        let mean = counts.values().sum::<usize>() as f32 / counts.len() as f32;
        let weight = |count| {
            (mean / count as f32)
                .powf(self.balance)
                .min(MAX_TYPE_WEIGHT)
        };
        counts
            .into_iter()
            .map(|(kind, count)| (kind, weight(count)))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::method::casing::tests::sentences;

    fn weights(doubt: Doubt, text: Reader, labels: &[DistantLabel]) -> Vec<f32> {
        let casing = Casing::learn(text).unwrap();
        doubt.weights(text, &casing, labels).unwrap()
    }

    #[test]
    fn unmatched_names_and_partial_matches_are_doubted() {
        let doubt = Doubt {
            outside: 0.5,
            unmatched_name: 0.3,
            partial_match: 0.1,
            balance: 0.0,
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
        assert_eq!(weights(doubt, &text, &labels), expected);
    }

    #[test]
    fn rare_types_weigh_more() {
        let doubt = Doubt {
            outside: 1.0,
            unmatched_name: 1.0,
            partial_match: 1.0,
            balance: 1.0,
        };
        let weights = weights(doubt, &sentences(&["a b c d"]), &[1, 1, 1, 3].map(Some));
        assert_eq!(weights, [2.0 / 3.0, 2.0 / 3.0, 2.0 / 3.0, 2.0]);
    }
}
