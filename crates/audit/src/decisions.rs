//! Reads the log into rows that refer to words by position, and to tags by id.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use dsner_corpus::table::{Table, parts};

use crate::{
    AuditInput,
    log::{DECISIONS, DEV_SCORES, DevScoreRow, FOLLOWED, FollowedRow, NETWORKS, PseudoLabelRow},
};

/// Why a word was or was not trained on. A word that fails several filters counts under the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Trusted,
    Peer,
    Selected,
    Unconfident,
    Uncertain,
    Disagrees,
    /// No filter failed, but its loss was not among the smallest.
    Unpicked,
}

impl Outcome {
    pub const NAMES: [&str; 7] = [
        "trusted",
        "peer",
        "selected",
        "unconfident",
        "uncertain",
        "disagrees",
        "unpicked",
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}

/// One word, as one student met it in one step.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Decision {
    pub iteration: usize,
    pub network: usize,
    pub step: usize,
    pub sentence: usize,
    pub position: usize,
    pub current: Option<usize>,
    pub teacher: usize,
    pub pseudo: usize,
    pub confidence: f32,
    pub uncertainty: Option<f32>,
    pub confident: bool,
    pub certain: bool,
    pub agrees: bool,
    pub from_peer: bool,
    pub trusted: bool,
    pub weight: f32,
}

impl Decision {
    pub fn outcome(&self) -> Outcome {
        match self {
            Self { trusted: true, .. } => Outcome::Trusted,
            Self {
                from_peer: true, ..
            } => Outcome::Peer,
            Self {
                confident: false, ..
            } => Outcome::Unconfident,
            Self { certain: false, .. } => Outcome::Uncertain,
            Self { agrees: false, .. } => Outcome::Disagrees,
            Self { weight: 0.0, .. } => Outcome::Unpicked,
            _ => Outcome::Selected,
        }
    }

    /// Whether the teacher's own label passed every filter.
    pub fn passes(&self) -> bool {
        self.confident && self.certain && self.agrees
    }
}

/// The runs of rows in which one student read one sentence, or one passage of a very long one.
pub(crate) fn visits(rows: &[Decision]) -> impl Iterator<Item = &[Decision]> {
    rows.chunk_by(|a, b| {
        (a.step, a.network, a.sentence, a.position + 1)
            == (b.step, b.network, b.sentence, b.position)
    })
}

/// A teacher's label for a word of a followed sentence.
pub(crate) struct Followed {
    pub iteration: usize,
    pub network: usize,
    pub sentence: usize,
    pub position: usize,
    pub teacher: usize,
    pub confidence: f32,
}

impl AuditInput {
    /// Hands over the rows one iteration at a time, so that a long log need not fit in memory.
    pub(crate) fn each_iteration(&self, mut visit: impl FnMut(&[Decision])) -> Result<()> {
        let mut rows: Vec<Decision> = Vec::new();
        for path in self.parts(DECISIONS)? {
            // No part spans two iterations.
            let part = self.read_rows(&path)?;
            if rows
                .first()
                .zip(part.first())
                .is_some_and(|(old, new)| old.iteration != new.iteration)
            {
                visit(&rows);
                rows.clear();
            }
            rows.extend(part);
        }
        if !rows.is_empty() {
            visit(&rows);
        }
        Ok(())
    }

    fn parts(&self, folder: &str) -> Result<Vec<PathBuf>> {
        parts::files(&self.folder.join(folder))
    }

    fn read_rows(&self, path: &Path) -> Result<Vec<Decision>> {
        let mut rows = Vec::new();
        Table::each_part(path, None, |table| {
            for row in table.to_rows::<PseudoLabelRow>()? {
                rows.push(Decision {
                    iteration: row.iteration,
                    network: network_number(row.network)?,
                    step: row.step,
                    sentence: row.sentence_id,
                    position: self.position(row.sentence_id, row.word_index)?,
                    current: row.current_label.map(|tag| self.tag(tag)).transpose()?,
                    teacher: self.tag(row.teacher_label)?,
                    pseudo: self.tag(row.pseudo_label)?,
                    confidence: row.confidence,
                    uncertainty: row.uncertainty,
                    confident: row.confident,
                    certain: row.certain,
                    agrees: row.agrees,
                    from_peer: row.from_peer,
                    trusted: row.trusted,
                    weight: row.weight,
                });
            }
            Ok(())
        })?;
        Ok(rows)
    }

    pub(crate) fn followed(&self) -> Result<Vec<Followed>> {
        let mut rows = Vec::new();
        for path in self.parts(FOLLOWED)? {
            for row in Table::read(path)?.to_rows::<FollowedRow>()? {
                rows.push(Followed {
                    iteration: row.iteration,
                    network: network_number(row.network)?,
                    sentence: row.sentence_id,
                    position: self.position(row.sentence_id, row.word_index)?,
                    teacher: self.tag(row.teacher_label)?,
                    confidence: row.confidence,
                });
            }
        }
        Ok(rows)
    }

    fn position(&self, sentence: usize, word_index: usize) -> Result<usize> {
        let words = (sentence < self.text.len()).then(|| self.words(sentence));
        words
            .and_then(|mut words| words.nth(word_index))
            .context("the log is not of this text")
    }

    fn tag(&self, name: &str) -> Result<usize> {
        self.tags
            .id(name)
            .with_context(|| format!("the log has {name}, which the distant labels lack"))
    }

    pub(crate) fn dev_scores(&self) -> Result<Vec<DevScoreRow>> {
        Table::read_rows(self.folder.join(DEV_SCORES))
    }
}

fn network_number(name: &str) -> Result<usize> {
    NETWORKS
        .find(name)
        .context("the log names an unknown network")
}

#[cfg(test)]
impl Decision {
    /// A selected word that the teacher labels `teacher`.
    pub fn example(teacher: usize) -> Self {
        Self {
            iteration: 1,
            network: 0,
            step: 0,
            sentence: 0,
            position: 0,
            current: Some(teacher),
            teacher,
            pseudo: teacher,
            confidence: 1.0,
            uncertainty: None,
            confident: true,
            certain: true,
            agrees: true,
            from_peer: false,
            trusted: false,
            weight: 1.0,
        }
    }
}
