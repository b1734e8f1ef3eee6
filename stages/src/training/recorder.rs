//! Writes down what a training run does as it goes: progress, tables and checkpoints.

use std::path::PathBuf;

use anyhow::Result;
use dsner_audit::log::network_name;
use dsner_corpus::table::{Table, parts::Parts};
use dsner_engine::{Checkpoints, Job, Progress};
use dsner_nn::train::{Entry, Evaluation, Observer, Schedule, Training};

use super::{Data, log::Log};

pub struct Recorder<'a> {
    schedule: Schedule,
    progress: Progress,
    log: Option<Log<'a>>,
    steps: Parts,
    /// Step, network, loss and gradient norm, since `steps` was last written.
    losses: Vec<(usize, usize, f32, f32)>,
    dev_scores: PathBuf,
    checkpoints: Checkpoints<'a>,
}

impl<'a> Recorder<'a> {
    pub fn new(
        job: &Job,
        data: &'a Data,
        training: &Training,
        checkpoints: Checkpoints<'a>,
        followed: Option<usize>,
    ) -> Result<Self> {
        let schedule = training.schedule.clone();
        let (steps, epoch) = (schedule.steps, schedule.epoch_steps());
        tracing::info!(
            "{steps} steps, which is {:.2} epochs, in {} iterations",
            steps as f64 / epoch as f64,
            schedule.iteration(steps - 1)
        );
        let progress = job.progress("training", steps as u64);
        progress.set(training.next_step() as u64);
        let open_log = |followed| Log::resume(job.dir(), data, training, followed);
        Ok(Self {
            schedule,
            progress,
            log: followed.map(open_log).transpose()?,
            steps: Parts::resume(job.output("steps")?, training.next_step())?,
            losses: Vec::new(),
            dev_scores: job.output("dev_scores")?,
            checkpoints,
        })
    }

    /// Reads the stored losses, which include those from before a resume.
    pub fn trained_on_anything(&self) -> Result<bool> {
        for path in self.steps.files()? {
            if Table::read(path)?
                .column::<f32>("loss")?
                .iter()
                .any(|&loss| loss != 0.0)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn close_parts(&mut self) -> Result<()> {
        let losses = std::mem::take(&mut self.losses);
        if let Some(&(first_step, ..)) = losses.first() {
            let table = Table::new()
                .with("step", losses.iter().map(|row| row.0 as i64))
                .with("network", losses.iter().map(|row| network_name(row.1)))
                .with(
                    "learning_rate",
                    losses.iter().map(|row| self.schedule.learning_rate(row.0)),
                )
                .with("loss", losses.iter().map(|row| row.2))
                .with("gradient_norm", losses.iter().map(|row| row.3));
            self.steps.append(first_step, &table)?;
            self.steps.close()?;
        }
        self.log
            .as_mut()
            .map_or(Ok(()), |log| log.close_part(&self.schedule))
    }
}

/// How logs name an evaluated network. A lone pair needs no letter.
pub fn contestant(training: &Training, entry: &Evaluation) -> String {
    match training.pairs.len() {
        1 => entry.role.name().into(),
        _ => format!("{} {}", entry.role.name(), network_name(entry.network)),
    }
}

impl Observer for Recorder<'_> {
    fn record(&mut self, entries: Vec<Entry>) -> Result<()> {
        for entry in entries {
            self.progress.set(entry.step as u64 + 1);
            self.losses
                .push((entry.step, entry.network, entry.loss, entry.gradient_norm));
            if let Some(log) = &mut self.log {
                log.record(entry, &self.schedule)?;
            }
        }
        Ok(())
    }

    fn close_iteration(&mut self, iteration: usize, training: &Training) -> Result<()> {
        self.close_parts()?;
        if let Some(log) = &mut self.log {
            log.follow(iteration, training)?;
        }
        let history = training.contest.history();
        let describe =
            |entry: &Evaluation| format!("{} {:.2}", contestant(training, entry), entry.fit.f1);
        let latest: Vec<String> = history
            .iter()
            .filter(|entry| entry.iteration == iteration)
            .map(describe)
            .collect();
        if !latest.is_empty() {
            tracing::info!("iteration {iteration}, dev F1: {}", latest.join(", "));
        }
        // Renamed into place, because an audit may read it while training goes on.
        let draft = self.dev_scores.with_file_name(".dev_scores");
        Table::new()
            .with(
                "iteration",
                history.iter().map(|entry| entry.iteration as i64),
            )
            .with(
                "network",
                history.iter().map(|entry| network_name(entry.network)),
            )
            .with("role", history.iter().map(|entry| entry.role.name()))
            .with("precision", history.iter().map(|entry| entry.fit.precision))
            .with("recall", history.iter().map(|entry| entry.fit.recall))
            .with("f1", history.iter().map(|entry| entry.fit.f1))
            .with(
                "biases",
                history.iter().map(|entry| entry.fit.shifts.as_slice()),
            )
            .write(&draft)?;
        Ok(std::fs::rename(draft, &self.dev_scores)?)
    }

    fn rest(&mut self, training: &Training) -> Result<()> {
        if !self.checkpoints.is_due() {
            return Ok(());
        }
        self.close_parts()?;
        let mut finished = self.steps.files()?;
        finished.extend(
            self.log
                .as_ref()
                .map(Log::files)
                .transpose()?
                .unwrap_or_default(),
        );
        self.checkpoints
            .save(&finished, |path| training.save_checkpoint(path))
    }

    fn is_stopping(&self) -> bool {
        self.checkpoints.is_stopping()
    }
}
