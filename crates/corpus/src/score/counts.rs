//! Counting the entities that two labellings share.

use std::collections::{BTreeMap, HashSet};
use std::fmt;

use serde::ser::{Serialize, SerializeStruct, Serializer};

use crate::Span;
use crate::table::Table;
use crate::tags::{self, Position};

/// How many entities were right, were predicted, and are in the gold labels.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub struct Counts {
    pub correct: usize,
    pub predicted: usize,
    pub gold: usize,
}

impl Counts {
    /// In percent; 0 when nothing was predicted.
    pub fn precision(&self) -> f64 {
        percent(self.correct, self.predicted)
    }

    /// In percent; 0 when there is no gold entity.
    pub fn recall(&self) -> f64 {
        percent(self.correct, self.gold)
    }

    /// In percent.
    pub fn f1(&self) -> f64 {
        percent(2 * self.correct, self.predicted + self.gold)
    }

    fn fields<S: SerializeStruct>(&self, out: &mut S) -> Result<(), S::Error> {
        out.serialize_field("precision", &self.precision())?;
        out.serialize_field("recall", &self.recall())?;
        out.serialize_field("f1", &self.f1())?;
        out.serialize_field("correct", &self.correct)?;
        out.serialize_field("predicted", &self.predicted)?;
        out.serialize_field("gold", &self.gold)
    }
}

pub(crate) fn percent(part: usize, whole: usize) -> f64 {
    if whole == 0 {
        0.0
    } else {
        100.0 * part as f64 / whole as f64
    }
}

/// Counts over all entities (the micro average), and for each type.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Scores {
    pub total: Counts,
    pub types: BTreeMap<String, Counts>,
}

impl Scores {
    /// Adds one sentence. An entity is correct if both ends and the type agree.
    pub fn add(&mut self, gold: &[Span], predicted: &[Span]) {
        fn entity(span: &Span) -> ((usize, usize), &str) {
            ((span.start, span.end), &span.label)
        }
        self.add_entities(gold.iter().map(entity), predicted.iter().map(entity));
    }

    /// Adds gold entities of these types that were not found.
    pub fn add_missed(&mut self, labels: &[String]) {
        for label in labels {
            self.count(label, |counts| counts.gold += 1);
        }
    }

    /// Adds entities whose places are in any unit, so long as both sides use the same.
    pub(super) fn add_entities<'a, Place: Eq + std::hash::Hash>(
        &mut self,
        gold: impl Iterator<Item = (Place, &'a str)>,
        predicted: impl Iterator<Item = (Place, &'a str)>,
    ) {
        let mut unclaimed = HashSet::new();
        for entity in gold {
            self.count(entity.1, |counts| counts.gold += 1);
            unclaimed.insert(entity);
        }
        for entity in predicted {
            let correct = usize::from(unclaimed.remove(&entity));
            self.count(entity.1, |counts| {
                counts.predicted += 1;
                counts.correct += correct;
            });
        }
    }

    fn count(&mut self, label: &str, update: impl Fn(&mut Counts)) {
        update(&mut self.total);
        update(self.types.entry(label.to_owned()).or_default());
    }
}

/// Adds the counts and the three scores as columns, one row for each of `rows`.
pub fn with_counts(table: Table, rows: &[Counts]) -> Table {
    table
        .with("correct", rows.iter().map(|counts| counts.correct as i64))
        .with(
            "predicted",
            rows.iter().map(|counts| counts.predicted as i64),
        )
        .with("gold", rows.iter().map(|counts| counts.gold as i64))
        .with("precision", rows.iter().map(Counts::precision))
        .with("recall", rows.iter().map(Counts::recall))
        .with("f1", rows.iter().map(Counts::f1))
}

/// The score of conlleval, which is seqeval's default.
///
/// # Panics
/// If the two sides differ in their number of sentences.
pub fn strict(gold: &[Vec<Span>], predicted: &[Vec<Span>]) -> Scores {
    assert_eq!(
        gold.len(),
        predicted.len(),
        "gold and predicted sentences must pair up"
    );
    let mut scores = Scores::default();
    for (gold, predicted) in gold.iter().zip(predicted) {
        scores.add(gold, predicted);
    }
    scores
}

/// The score that the CENSOR paper and its predecessors report, for comparing with their tables.
/// It is usually higher than [`strict`]: see [`papers_spans`].
pub fn papers(gold_tags: &[Vec<String>], predicted_tags: &[Vec<String>]) -> Scores {
    let spans = |sentences: &[Vec<String>]| -> Vec<Vec<Span>> {
        sentences.iter().map(|tags| papers_spans(tags)).collect()
    };
    strict(&spans(gold_tags), &spans(predicted_tags))
}

/// Reads IOB2 tags as the papers' scorer does: only `B-` opens an entity, and any tag of the same
/// type extends it, so neighbours of one type merge.
pub fn papers_spans(tags: &[impl AsRef<str>]) -> Vec<Span> {
    let mut spans: Vec<Span> = Vec::new();
    for (index, tag) in tags.iter().enumerate() {
        let Some((position, label)) = tags::parse(tag.as_ref()) else {
            continue;
        };
        match spans.last_mut() {
            Some(last) if last.end == index && last.label == label => last.end += 1,
            _ if position == Position::Begin => spans.push(Span::new(index..index + 1, label)),
            _ => {}
        }
    }
    spans
}

impl Serialize for Counts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut out = serializer.serialize_struct("Counts", 6)?;
        self.fields(&mut out)?;
        out.end()
    }
}

impl Serialize for Scores {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut out = serializer.serialize_struct("Scores", 7)?;
        self.total.fields(&mut out)?;
        out.serialize_field("types", &self.types)?;
        out.end()
    }
}

impl fmt::Display for Scores {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self
            .types
            .keys()
            .map(|name| name.chars().count())
            .fold(4, usize::max);
        write!(
            f,
            "{:width$}  precision  recall      f1     gold  predicted",
            "type"
        )?;
        let types = self
            .types
            .iter()
            .map(|(name, counts)| (name.as_str(), counts));
        for (name, counts) in types.chain([("all", &self.total)]) {
            let Counts {
                gold, predicted, ..
            } = counts;
            let (precision, recall, f1) = (counts.precision(), counts.recall(), counts.f1());
            write!(
                f,
                "\n{name:width$}  {precision:9.2}  {recall:6.2}  {f1:6.2}  {gold:7}  {predicted:9}"
            )?;
        }
        Ok(())
    }
}
