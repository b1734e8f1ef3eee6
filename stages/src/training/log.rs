//! The pseudo-label log, and the teachers' labels for the sentences that are followed.

use std::path::{Path, PathBuf};

use anyhow::Result;
use dsner_audit::log::{DECISIONS, FOLLOWED, network_name};
use dsner_corpus::table::{Table, parts::Parts};
use dsner_nn::{
    method::Decision,
    text::{Words, spread},
    train::{Entry, Schedule, Training},
};

use super::Data;

/// Rows gathered for one Parquet row group.
const GROUP_ROWS: usize = 50_000;

pub(super) struct Log<'a> {
    data: &'a Data,
    decisions: Parts,
    followed: Parts,
    sample: Vec<Words>,
    waiting: Vec<Entry>,
    waiting_rows: usize,
}

impl<'a> Log<'a> {
    pub fn resume(
        folder: &Path,
        data: &'a Data,
        training: &Training,
        followed: usize,
    ) -> Result<Self> {
        let (schedule, step) = (&training.schedule, training.next_step());
        let visits_all = schedule.iteration_steps.min(schedule.steps) >= schedule.epoch_steps();

        Ok(Self {
            data,
            decisions: Parts::resume(folder.join(DECISIONS), step)?,
            // A sample is named after the step that follows it, and is taken as its iteration closes.
            followed: Parts::resume(
                folder.join(FOLLOWED),
                step + usize::from(training.unclosed_iteration().is_none()),
            )?,
            sample: spread(&schedule.passages, if visits_all { 0 } else { followed }),
            waiting: Vec::new(),
            waiting_rows: 0,
        })
    }

    pub fn record(&mut self, entry: Entry, schedule: &Schedule) -> Result<()> {
        self.waiting_rows += entry.passages.iter().map(Words::len).sum::<usize>();
        self.waiting.push(entry);
        if self.waiting_rows >= GROUP_ROWS {
            self.flush(schedule)?;
        }
        Ok(())
    }

    pub fn files(&self) -> Result<Vec<PathBuf>> {
        Ok([self.decisions.files()?, self.followed.files()?].concat())
    }

    /// Makes everything recorded so far readable.
    pub fn close_part(&mut self, schedule: &Schedule) -> Result<()> {
        self.flush(schedule)?;
        self.decisions.close()
    }

    fn flush(&mut self, schedule: &Schedule) -> Result<()> {
        let entries = std::mem::take(&mut self.waiting);
        self.waiting_rows = 0;
        let Some(first) = entries.first() else {
            return Ok(());
        };
        let mut rows: Vec<(&Entry, usize, Decision)> = Vec::new();
        for entry in &entries {
            let decisions = entry
                .decisions
                .iter()
                .flat_map(|decisions| decisions.iter());
            let words = entry.passages.iter().cloned().flatten();
            rows.extend(
                words
                    .zip(decisions)
                    .map(|(word, decision)| (entry, word, decision)),
            );
        }
        let Data {
            sentences,
            tags,
            labels,
        } = self.data;
        let name = |id: usize| tags.name(id);
        let (steps, words) = (rows.iter().map(|row| row.0), rows.iter().map(|row| row.1));
        let decisions = || rows.iter().map(|row| &row.2);
        let table = Table::new()
            .with(
                "iteration",
                steps
                    .clone()
                    .map(|entry| schedule.iteration(entry.step) as i64),
            )
            .with(
                "network",
                steps.clone().map(|entry| network_name(entry.network)),
            )
            .with("step", steps.map(|entry| entry.step as i64))
            .with(
                "sentence_id",
                words.clone().map(|word| sentences.locate(word).0),
            )
            .with(
                "word_index",
                words.clone().map(|word| sentences.locate(word).1),
            )
            .with(
                "distant_label",
                words.map(|word| labels.distant[word].map(|id| name(id.into()))),
            )
            .with(
                "current_label",
                decisions().map(|row| row.current_label.map(name)),
            )
            .with(
                "teacher_label",
                decisions().map(|row| name(row.teacher_label)),
            )
            .with("confidence", decisions().map(|row| row.confidence))
            .with("uncertainty", decisions().map(|row| row.uncertainty))
            .with("confident", decisions().map(|row| row.confident))
            .with("certain", decisions().map(|row| row.certain))
            .with("agrees", decisions().map(|row| row.agrees))
            .with("from_peer", decisions().map(|row| row.from_peer))
            .with("trusted", decisions().map(|row| row.trusted))
            .with(
                "pseudo_label",
                decisions().map(|row| name(row.pseudo_label)),
            )
            .with("weight", decisions().map(|row| row.weight))
            .with("target", decisions().map(|row| row.target));
        self.decisions.append(first.step, &table)
    }

    /// Has every teacher label the fixed sample, so that its words have a history even when an
    /// iteration does not visit them.
    pub fn follow(&mut self, iteration: usize, training: &Training) -> Result<()> {
        let Data {
            sentences, tags, ..
        } = self.data;
        let words = self.sample.iter().cloned().flatten();
        for network in 0..training.pairs.len() {
            let opinions = training.teacher_labels(network, &self.sample);
            let table = Table::new()
                .with("iteration", opinions.iter().map(|_| iteration as i64))
                .with("network", opinions.iter().map(|_| network_name(network)))
                .with(
                    "sentence_id",
                    words.clone().map(|word| sentences.locate(word).0),
                )
                .with(
                    "word_index",
                    words.clone().map(|word| sentences.locate(word).1),
                )
                .with(
                    "teacher_label",
                    opinions.iter().map(|&(label, _)| tags.name(label)),
                )
                .with(
                    "confidence",
                    opinions.iter().map(|&(_, confidence)| confidence),
                );
            self.followed.append(training.next_step(), &table)?;
        }
        self.followed.close()
    }
}
