//! The paper's Tables 3 and 4: labels against the gold training labels, entity by entity.

use std::collections::BTreeMap;

use dsner_corpus::score::Scores;
use serde::{Deserialize, Serialize};

use crate::{
    AuditInput,
    decisions::{Decision, visits},
    log::network_name,
};

/// Strict scores over the sentences that one student visited in one iteration.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Quality {
    pub iteration: usize,
    pub network: &'static str,
    /// `distant`; `teacher`, before any filter (Table 4); or `selected`, the labels trained
    /// on, with masked words read as O (Table 3).
    pub labels: &'static str,
    /// `None` for all types together.
    pub r#type: Option<String>,
    pub correct: usize,
    pub predicted: usize,
    pub gold: usize,
    pub precision: f64,
    pub recall: f64,
    pub f1: f64,
}

/// A kind of label, and how to read it from a row.
type Reading<'a> = (&'static str, &'a dyn Fn(&Decision) -> usize);

pub(crate) fn quality(input: &AuditInput, gold: &[usize], rows: &[Decision]) -> Vec<Quality> {
    let readings: [Reading; 3] = [
        ("distant", &|row| input.distant[row.position].unwrap_or(0)),
        ("teacher", &|row| row.teacher),
        ("selected", &|row| {
            if row.weight > 0.0 { row.pseudo } else { 0 }
        }),
    ];
    let mut groups: BTreeMap<(usize, usize), Scores> = BTreeMap::new();
    for visit in visits(rows) {
        let truth = input.tags.spans(&gold[visit[0].position..][..visit.len()]);
        for (reading, (_, label)) in readings.iter().enumerate() {
            let ids: Vec<usize> = visit.iter().map(label).collect();
            groups
                .entry((visit[0].network, reading))
                .or_default()
                .add(&truth, &input.tags.spans(&ids));
        }
    }
    let mut table = Vec::new();
    for ((network, reading), scores) in groups {
        let types = scores
            .types
            .into_iter()
            .map(|(name, counts)| (Some(name), counts));
        table.extend(
            [(None, scores.total)]
                .into_iter()
                .chain(types)
                .map(|(name, counts)| Quality {
                    iteration: rows[0].iteration,
                    network: network_name(network),
                    labels: readings[reading].0,
                    r#type: name,
                    correct: counts.correct,
                    predicted: counts.predicted,
                    gold: counts.gold,
                    precision: counts.precision(),
                    recall: counts.recall(),
                    f1: counts.f1(),
                }),
        );
    }
    table
}
