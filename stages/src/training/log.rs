//! A tagger's tables: its dev scores, the pseudo-label log, and the teachers' labels for a fixed sample.

use std::{fs, path::PathBuf};

use anyhow::Result;
use dsner_audit::log::{
    DECISIONS, DevScoreRow, FOLLOWED, FollowedRow, PseudoLabelRow, network_name,
};
use dsner_corpus::table::{Table, parts::Parts};
use dsner_engine::Job;
use dsner_tagging::{Words, spread};
use dsner_train::{Evaluation, Schedule, StepLog, Trainer, tagging::Tagging};

use super::{
    data::Data,
    recorder::{TaskLog, iteration_parts},
};

/// Rows gathered for one Parquet row group.
const GROUP_ROWS: usize = 50_000;

pub struct TaggingLog<'a> {
    dev_scores: PathBuf,
    /// Warm-up has none.
    pseudo_labels: Option<PseudoLabelLog<'a>>,
}

struct PseudoLabelLog<'a> {
    data: &'a Data,
    schedule: Schedule,
    decisions: Parts,
    unwritten: Vec<PseudoLabelRow<'a>>,
    followed: Parts,
    sample: Vec<Words>,
}

impl<'a> TaggingLog<'a> {
    pub fn resume(
        job: &Job,
        data: &'a Data,
        trainer: &Trainer<Tagging>,
        followed: Option<usize>,
    ) -> Result<Self> {
        let (schedule, sampler) = (trainer.schedule, &trainer.task.sampler);
        let visits_all = schedule.iteration_steps.min(schedule.steps) >= sampler.epoch_steps();
        let open = |followed| -> Result<_> {
            Ok(PseudoLabelLog {
                data,
                schedule,
                decisions: Parts::resume(job.dir().join(DECISIONS), trainer.next_step())?,
                unwritten: Vec::new(),
                followed: iteration_parts(job.dir().join(FOLLOWED), trainer)?,
                sample: spread(&sampler.passages, if visits_all { 0 } else { followed }),
            })
        };
        Ok(Self {
            dev_scores: job.output("dev_scores")?,
            pseudo_labels: followed.map(open).transpose()?,
        })
    }

    fn write_dev_scores(&self, history: &[Evaluation]) -> Result<()> {
        let row = |entry: &Evaluation| DevScoreRow {
            iteration: entry.iteration,
            network: network_name(entry.network).into(),
            role: entry.role.name().into(),
            precision: entry.tuned.precision,
            recall: entry.tuned.recall,
            f1: entry.tuned.f1,
            biases: entry.tuned.biases.clone(),
        };
        // Renamed into place, because an audit may read it while training goes on.
        let draft = self.dev_scores.with_file_name(".dev_scores");
        Table::write_rows(&draft, &history.iter().map(row).collect::<Vec<_>>())?;
        Ok(fs::rename(draft, &self.dev_scores)?)
    }
}

/// How messages name an evaluated model. A lone pair needs no letter.
pub fn candidate_name(trainer: &Trainer<Tagging>, entry: &Evaluation) -> String {
    match trainer.pairs.len() {
        1 => entry.role.name().into(),
        _ => format!("{} {}", entry.role.name(), network_name(entry.network)),
    }
}

impl TaskLog<Tagging> for TaggingLog<'_> {
    fn on_step(&mut self, log: StepLog) -> Result<()> {
        self.pseudo_labels
            .as_mut()
            .map_or(Ok(()), |labels| labels.add(&log))
    }

    fn on_iteration_end(&mut self, iteration: usize, trainer: &Trainer<Tagging>) -> Result<()> {
        self.flush()?;
        if let Some(labels) = &mut self.pseudo_labels {
            labels.follow(iteration, trainer)?;
        }
        let history = &trainer.selector.history;
        let describe = |entry: &Evaluation| {
            format!("{} {:.2}", candidate_name(trainer, entry), entry.tuned.f1)
        };
        let latest = history.iter().filter(|entry| entry.iteration == iteration);
        let latest: Vec<String> = latest.map(describe).collect();
        if !latest.is_empty() {
            tracing::info!("iteration {iteration}, dev F1: {}", latest.join(", "));
        }
        self.write_dev_scores(history)
    }

    fn flush(&mut self) -> Result<Vec<PathBuf>> {
        let Some(labels) = &mut self.pseudo_labels else {
            return Ok(Vec::new());
        };
        labels.write()?;
        labels.decisions.close()?;
        Ok([labels.decisions.files()?, labels.followed.files()?].concat())
    }
}

impl PseudoLabelLog<'_> {
    fn add(&mut self, log: &StepLog) -> Result<()> {
        let data = self.data;
        let name = |id: f32| data.tags.name(id as usize);
        for (word, decision, target) in log.decisions.iter().flat_map(|all| all.iter()) {
            let (sentence_id, word_index) = data.sentences.locate(word);
            self.unwritten.push(PseudoLabelRow {
                iteration: self.schedule.iteration(log.step),
                network: network_name(log.network),
                step: log.step,
                sentence_id,
                word_index,
                distant_label: data.labels.distant[word].map(|id| data.tags.name(id.into())),
                current_label: (decision.current_label >= 0.0)
                    .then(|| name(decision.current_label)),
                teacher_label: name(decision.teacher_label),
                confidence: decision.confidence,
                uncertainty: Some(decision.uncertainty).filter(|value| !value.is_nan()),
                confident: decision.confident != 0.0,
                certain: decision.certain != 0.0,
                agrees: decision.agrees != 0.0,
                from_peer: decision.from_peer != 0.0,
                trusted: decision.trusted != 0.0,
                pseudo_label: name(decision.pseudo_label),
                weight: decision.weight,
                target: target.to_vec(),
            });
        }
        if self.unwritten.len() >= GROUP_ROWS {
            self.write()?;
        }
        Ok(())
    }

    fn write(&mut self) -> Result<()> {
        let rows = std::mem::take(&mut self.unwritten);
        rows.first().map_or(Ok(()), |first| {
            self.decisions.append_rows(first.step, &rows)
        })
    }

    /// Has every teacher label the fixed sample, so that its words have a history even when an
    /// iteration does not visit them.
    fn follow(&mut self, iteration: usize, trainer: &Trainer<Tagging>) -> Result<()> {
        for (network, pair) in trainer.pairs.iter().enumerate() {
            let batches = pair
                .teacher
                .batches(&trainer.task.pieces[network], &self.sample);
            let labels = batches.flat_map(|batch| trainer.teacher_labels(network, &batch));
            let row = |(word, (label, confidence))| {
                let (sentence_id, word_index) = self.data.sentences.locate(word);
                FollowedRow {
                    iteration,
                    network: network_name(network),
                    sentence_id,
                    word_index,
                    teacher_label: self.data.tags.name(label),
                    confidence,
                }
            };
            let rows: Vec<_> = self
                .sample
                .iter()
                .cloned()
                .flatten()
                .zip(labels)
                .map(row)
                .collect();
            self.followed.append_rows(trainer.next_step(), &rows)?;
        }
        self.followed.close()
    }
}
