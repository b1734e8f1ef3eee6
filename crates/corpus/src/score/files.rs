//! Scoring one labelled file against another, whose words and records may be cut differently.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::Scores;
use crate::read::{self, Labels, Options};
use crate::record::excerpt;
use crate::types::{self, Renames};
use crate::{Record, Span, words};

/// Copies of one data set differ in the odd word. Beyond this share of records, in percent, the files
/// are taken to hold different texts.
const RESPELT_RECORDS: usize = 5;

/// The strict score of `predicted` against `gold`.
///
/// Records with the same words are compared by word. Others are compared by character, not counting
/// white space, so `Zorn 's` lines up with `Zorn's` and one long record with its sentences.
/// Records that the gold file rejects are left out on both sides.
pub fn files(gold: (&Path, &Options), predicted: (&Path, &Options)) -> Result<Scores> {
    ensure!(
        gold.0 != Path::new("-") || predicted.0 != gold.0,
        "only one of the two files can be standard input"
    );
    let load = |(path, options): (&Path, &Options)| {
        let options = Options {
            labels: Labels::Required,
            ..options.clone()
        };
        let mut records: Vec<Record> = read::records(path, &options)?.collect::<Result<_>>()?;
        records.retain(|record| !record.words.is_empty());
        ensure!(
            records.iter().any(|record| !record.rejected),
            "there is no labelled text in {}",
            path.display()
        );
        Ok(records)
    };
    records(&load(gold)?, load(predicted)?)
}

fn records(gold: &[Record], mut predicted: Vec<Record>) -> Result<Scores> {
    respell_types(gold, &mut predicted);
    let mut scores = Scores::default();
    let (mut gold_left, mut predicted_left) = (gold, predicted.as_slice());
    let mut respelt = Vec::new();
    while let ([gold, ..], [predicted, ..]) = (gold_left, predicted_left) {
        let mut used = (1, 1);
        if gold.rejected {
            // The other file may or may not hold its text.
            let lined_up = line_up(&gold_left[..1], predicted_left);
            used.1 = lined_up.map_or(0, |(_, predicted)| predicted.records);
        } else if gold.tokens() == predicted.tokens() {
            scores.add(spans(gold), spans(predicted));
        } else {
            match line_up(gold_left, predicted_left) {
                Ok((gold, predicted)) => {
                    scores.add_entities(gold.entities.into_iter(), predicted.entities.into_iter());
                    used = (gold.records, predicted.records);
                }
                Err(_) if predicted.rejected => used.0 = 0,
                Err(error) if gold.words.len() == predicted.words.len() => {
                    scores.add(spans(gold), spans(predicted));
                    respelt.push(error);
                }
                Err(error) => return Err(respelt.into_iter().next().unwrap_or(error)),
            }
        }
        (gold_left, predicted_left) = (&gold_left[used.0..], &predicted_left[used.1..]);
    }
    let count = respelt.len();
    match (
        respelt.into_iter().next(),
        gold_left
            .iter()
            .chain(predicted_left)
            .find(|record| !record.rejected),
    ) {
        (Some(first), extra) if extra.is_some() || 100 * count > RESPELT_RECORDS * gold.len() => {
            return Err(first);
        }
        (_, Some(extra)) => bail!(
            "{}: the other file ends before this record (gold has {} records, predicted {}); both must label the same text",
            extra.place,
            gold.len(),
            predicted.len()
        ),
        (Some(first), None) => tracing::warn!(
            "comparing {count} record(s) by position although their words differ: {first}"
        ),
        (None, None) => {}
    }
    Ok(scores)
}

fn spans(record: &Record) -> &[Span] {
    record.spans.as_deref().unwrap_or_default()
}

/// Predictions may rightly hold none of the gold types, so a doubtful pair of names only warns.
fn respell_types(gold: &[Record], predicted: &mut [Record]) {
    let types_of = |records: &[Record]| -> Vec<String> {
        let types: BTreeSet<&String> = records
            .iter()
            .flat_map(spans)
            .map(|span| &span.label)
            .collect();
        types.into_iter().cloned().collect()
    };
    let (gold, other) = (types_of(gold), types_of(predicted));
    let renames = Renames::new(&gold, &other);
    if let Err(doubt) = types::check_pairing(&gold, &other, &renames) {
        tracing::warn!("{doubt}");
    }
    for span in predicted
        .iter_mut()
        .flat_map(|record| record.spans.iter_mut().flatten())
    {
        span.label = renames.name(&span.label).to_owned();
    }
}

/// Consecutive records as one text without white space, and their entities as offsets into it.
#[derive(Default)]
struct Stretch<'a> {
    records: usize,
    text: String,
    entities: Vec<((usize, usize), &'a str)>,
}

impl<'a> Stretch<'a> {
    fn push(&mut self, record: &'a Record) {
        let mut ends = vec![self.text.len()];
        for word in record.tokens() {
            self.text
                .extend(word.chars().filter(|&c| !words::is_space(c)));
            ends.push(self.text.len());
        }
        self.entities.extend(
            spans(record)
                .iter()
                .map(|span| ((ends[span.start], ends[span.end]), span.label.as_str())),
        );
        self.records += 1;
    }
}

/// The fewest records from the start of each side that hold the same text.
fn line_up<'a>(gold: &'a [Record], predicted: &'a [Record]) -> Result<(Stretch<'a>, Stretch<'a>)> {
    let (mut a, mut b) = (Stretch::default(), Stretch::default());
    a.push(&gold[0]);
    b.push(&predicted[0]);
    let mut checked = 0;
    loop {
        let (last_gold, last_predicted) =
            (&gold[a.records - 1].place, &predicted[b.records - 1].place);
        let shared = a.text.len().min(b.text.len());
        if let Some(at) =
            (checked..shared).find(|&at| a.text.as_bytes()[at] != b.text.as_bytes()[at])
        {
            let [here, there] = [&a.text, &b.text]
                .map(|text| excerpt(&text[text.floor_char_boundary(at.saturating_sub(15))..]));
            bail!(
                "{last_gold} and {last_predicted} hold different text (without spaces, `{here}` and `{there}`); both files must label the same text in the same order"
            );
        }
        if a.text.len() == b.text.len() {
            return Ok((a, b));
        }
        checked = shared;
        let (shorter, side) = if a.text.len() == shared {
            (&mut a, gold)
        } else {
            (&mut b, predicted)
        };
        match side.get(shorter.records) {
            Some(record) => shorter.push(record),
            None => bail!(
                "{last_gold} and {last_predicted}: one file ends while the other's text goes on; both must label the same text"
            ),
        }
    }
}
