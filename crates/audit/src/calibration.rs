//! Whether confidence and uncertainty mean what they claim, labelled by the gold training labels.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{AuditInput, decisions::Decision, log::network_name};

const BINS: usize = 10;

/// Over the words that a teacher takes for names. Plain O words are left out: they are so many,
/// and so easy, that they would make any teacher look calibrated.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Calibration {
    pub iteration: usize,
    pub network: &'static str,
    /// `None` for all types together.
    pub r#type: Option<String>,
    pub words: usize,
    pub accuracy: f64,
    pub confidence: f64,
    /// Expected calibration error: the mean gap between confidence and accuracy in ten bins.
    pub error: f64,
    /// The chance that a wrong label is less confident than a right one.
    pub auroc_confidence: Option<f64>,
    /// The chance that a wrong label is more uncertain than a right one.
    pub auroc_uncertainty: Option<f64>,
}

/// One bin of the reliability diagram.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Bin {
    pub iteration: usize,
    pub network: &'static str,
    pub words: usize,
    pub confidence: f64,
    pub accuracy: f64,
}

/// A row, and whether the teacher was right.
type Marked<'a> = (&'a Decision, bool);

pub(crate) fn calibration(
    input: &AuditInput,
    gold: &[usize],
    rows: &[Decision],
) -> (Vec<Calibration>, Vec<Bin>) {
    let mut groups: BTreeMap<(usize, Option<&str>), Vec<Marked>> = BTreeMap::new();
    for row in rows.iter().filter(|row| row.teacher != 0) {
        for name in [None, Some(input.type_name(row.teacher))] {
            groups
                .entry((row.network, name))
                .or_default()
                .push((row, row.teacher == gold[row.position]));
        }
    }
    let (mut table, mut diagram) = (Vec::new(), Vec::new());
    for ((network, name), words) in groups {
        let (bins, all) = (bins(&words), average(&words));
        let gaps = bins
            .iter()
            .map(|bin| bin.words as f64 * (bin.confidence - bin.accuracy).abs());
        table.push(Calibration {
            iteration: rows[0].iteration,
            network: network_name(network),
            r#type: name.map(String::from),
            words: all.words,
            accuracy: all.accuracy,
            confidence: all.confidence,
            error: gaps.sum::<f64>() / all.words as f64,
            auroc_confidence: auroc(
                words
                    .iter()
                    .map(|(row, right)| (-row.confidence, *right))
                    .collect(),
            ),
            auroc_uncertainty: auroc(
                words
                    .iter()
                    .filter_map(|(row, right)| Some((row.uncertainty?, *right)))
                    .collect(),
            ),
        });
        if name.is_none() {
            diagram.extend(bins);
        }
    }
    (table, diagram)
}

fn bins(words: &[Marked]) -> Vec<Bin> {
    let mut bins = vec![Vec::new(); BINS];
    for &word in words {
        bins[((word.0.confidence * BINS as f32) as usize).min(BINS - 1)].push(word);
    }
    bins.iter()
        .filter(|words| !words.is_empty())
        .map(|words| average(words))
        .collect()
}

fn average(words: &[Marked]) -> Bin {
    let count = words.len() as f64;
    Bin {
        iteration: words[0].0.iteration,
        network: network_name(words[0].0.network),
        words: words.len(),
        confidence: words
            .iter()
            .map(|(row, _)| f64::from(row.confidence))
            .sum::<f64>()
            / count,
        accuracy: words.iter().filter(|(_, right)| *right).count() as f64 / count,
    }
}

/// The chance that a wrong label has the higher alarm, ties counting half. `None` unless there
/// are both right and wrong ones.
fn auroc(mut alarms: Vec<(f32, bool)>) -> Option<f64> {
    alarms.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut right_below, mut wrong_total, mut wins) = (0.0, 0.0, 0.0);
    for tied in alarms.chunk_by(|a, b| a.0 == b.0) {
        let right = tied.iter().filter(|(_, right)| *right).count() as f64;
        let wrong = tied.len() as f64 - right;
        wins += wrong * (right_below + right / 2.0);
        right_below += right;
        wrong_total += wrong;
    }
    (right_below * wrong_total > 0.0).then(|| wins / (right_below * wrong_total))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn auroc_counts_pairs_and_halves_ties() {
        // Wrong at 2 beats right at 1 and ties right at 2; wrong at 3 beats both.
        assert_eq!(
            auroc(vec![(3.0, false), (1.0, true), (2.0, true), (2.0, false)]),
            Some(3.5 / 4.0)
        );
        assert_eq!(auroc(vec![(1.0, true)]), None);
    }

    #[test]
    fn full_confidence_falls_in_the_last_bin() {
        let rows = [0.25, 0.9375, 1.0].map(|confidence| Decision {
            confidence,
            ..Decision::example(1)
        });
        let bins = bins(&[(&rows[0], false), (&rows[1], true), (&rows[2], false)]);
        let found: Vec<_> = bins
            .iter()
            .map(|bin| (bin.words, bin.confidence, bin.accuracy))
            .collect();
        assert_eq!(found, [(1, 0.25, 0.0), (2, 0.96875, 0.5)]);
    }
}
