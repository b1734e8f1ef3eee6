//! What happened to chosen words, across iterations and networks, and why.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use serde::Serialize;

use crate::{
    AuditInput,
    decisions::{Decision, Outcome},
    log::network_name,
};

/// Every field that is set must hold.
#[derive(Default, PartialEq)]
pub struct Query {
    pub iteration: Option<usize>,
    /// Compared without regard to case. Several words find that phrase.
    pub word: Option<String>,
    pub sentence: Option<usize>,
    /// The type of the distant label, the teacher's or the one trained on.
    pub label: Option<String>,
    pub outcome: Option<String>,
}

/// The outcome of a word that a teacher labelled only because its sentence is followed.
pub const FOLLOWED: &str = "followed";

#[derive(Serialize)]
pub struct Event<'a> {
    pub sentence_id: usize,
    pub word_index: usize,
    pub word: &'a str,
    pub entry: Option<&'a str>,
    pub distant_label: Option<&'a str>,
    pub gold_label: Option<&'a str>,
    pub iteration: usize,
    pub network: &'static str,
    pub step: Option<usize>,
    pub teacher_label: &'a str,
    pub confidence: f32,
    pub uncertainty: Option<f32>,
    pub pseudo_label: Option<&'a str>,
    pub weight: Option<f32>,
    pub outcome: &'static str,
    pub reason: String,
}

impl AuditInput {
    /// The events that answer `query`, word by word and then in time.
    pub fn history(&self, query: &Query) -> Result<Vec<Event<'_>>> {
        let count = self.text.len();
        ensure!(
            query.sentence.is_none_or(|id| id < count),
            "sentence ids run from 0 to {}",
            count - 1
        );
        let mut types = self.tags.types().iter().map(String::as_str).chain(["O"]);
        let known = self.tags.types().join(", ");
        ensure!(
            query
                .label
                .as_ref()
                .is_none_or(|label| types.any(|name| name == label)),
            "the types are {known} and O"
        );

        let phrase = query.word.as_deref().map(|phrase| self.occurrences(phrase));
        let wanted = |iteration, sentence, position, labels: [usize; 2]| {
            let mut labels = labels.into_iter().chain(self.distant[position]);
            query.iteration.is_none_or(|wanted| wanted == iteration)
                && query.sentence.is_none_or(|wanted| wanted == sentence)
                && phrase
                    .as_ref()
                    .is_none_or(|positions| positions.contains(&position))
                && query
                    .label
                    .as_ref()
                    .is_none_or(|wanted| labels.any(|tag| self.type_name(tag) == wanted))
        };
        let has_outcome = |outcome: &str| {
            query
                .outcome
                .as_ref()
                .is_none_or(|wanted| wanted == outcome)
        };

        let mut events = Vec::new();
        self.each_iteration(|rows| {
            let rows = rows.iter().filter(|row| {
                wanted(
                    row.iteration,
                    row.sentence,
                    row.position,
                    [row.teacher, row.pseudo],
                )
            });
            events.extend(
                rows.filter(|row| has_outcome(row.outcome().name()))
                    .map(|row| Event {
                        step: Some(row.step),
                        uncertainty: row.uncertainty,
                        pseudo_label: Some(self.tags.name(row.pseudo)),
                        weight: Some(row.weight),
                        outcome: row.outcome().name(),
                        reason: self.reason(row),
                        ..self.event(
                            [
                                row.iteration,
                                row.network,
                                row.sentence,
                                row.position,
                                row.teacher,
                            ],
                            row.confidence,
                        )
                    }),
            );
        })?;
        for row in self.followed()?.iter().filter(|_| has_outcome(FOLLOWED)) {
            if wanted(row.iteration, row.sentence, row.position, [row.teacher; 2]) {
                events.push(self.event(
                    [
                        row.iteration,
                        row.network,
                        row.sentence,
                        row.position,
                        row.teacher,
                    ],
                    row.confidence,
                ));
            }
        }
        events.sort_by_key(|event| {
            (
                event.sentence_id,
                event.word_index,
                event.iteration,
                event.step.is_none(),
                event.network,
            )
        });
        Ok(events)
    }

    pub fn sentence(&self, id: usize) -> &[String] {
        &self.text[id]
    }

    fn occurrences(&self, phrase: &str) -> HashSet<usize> {
        let parts: Vec<String> = phrase.split_whitespace().map(str::to_lowercase).collect();
        let mut positions = HashSet::new();
        for (sentence, words) in self.text.iter().enumerate() {
            for (at, window) in words.windows(parts.len().max(1)).enumerate() {
                if window
                    .iter()
                    .map(|word| word.to_lowercase())
                    .eq(parts.iter().cloned())
                {
                    positions.extend(self.words(sentence).skip(at).take(parts.len()));
                }
            }
        }
        positions
    }

    fn event(
        &self,
        [iteration, network, sentence, position, teacher]: [usize; 5],
        confidence: f32,
    ) -> Event<'_> {
        let word_index = position - self.words(sentence).start;
        Event {
            sentence_id: sentence,
            word_index,
            word: &self.text[sentence][word_index],
            entry: self.entry(position),
            distant_label: self.distant[position].map(|tag| self.tags.name(tag)),
            gold_label: self
                .gold
                .as_ref()
                .map(|gold| self.tags.name(gold[position])),
            iteration,
            network: network_name(network),
            step: None,
            teacher_label: self.tags.name(teacher),
            confidence,
            uncertainty: None,
            pseudo_label: None,
            weight: None,
            outcome: FOLLOWED,
            reason: "labelled for the record, not trained on".into(),
        }
    }

    fn reason(&self, row: &Decision) -> String {
        let label = self.tags.name(row.pseudo);
        let mut failures = Vec::new();
        if !row.confident {
            failures.push(format!(
                "confidence is not above {}",
                self.settings.sigma_confidence
            ));
        }
        if let Some(threshold) = self.settings.sigma_uncertainty.filter(|_| !row.certain) {
            failures.push(format!("uncertainty is not below {threshold}"));
        }
        if let Some(current) = row.current.filter(|_| !row.agrees) {
            failures.push(format!("the current label is {}", self.tags.name(current)));
        }
        match row.outcome() {
            Outcome::Trusted => format!("trained as {label}: a trusted label"),
            Outcome::Peer => format!("trained as {label}: among the peer's smallest losses"),
            Outcome::Selected => format!("trained as {label}: passed every filter"),
            Outcome::Unpicked => "masked: not among the smallest losses".into(),
            _ => format!("masked: {}", failures.join(", and ")),
        }
    }
}
