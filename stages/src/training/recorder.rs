//! Runs a trainer inside a stage, and writes down what every run has: progress, losses and checkpoints.

use std::path::PathBuf;

use anyhow::Result;
use dsner_audit::log::{STEPS, StepRow, network_name};
use dsner_corpus::table::{Table, parts::Parts};
use dsner_engine::{Checkpoints, Job, Progress};
use dsner_train::{Callback, Schedule, StepLog, Task, Trainer};

/// The tables that are a task's own.
pub trait TaskLog<T: Task> {
    fn on_step(&mut self, _log: StepLog) -> Result<()> {
        Ok(())
    }

    fn on_iteration_end(&mut self, iteration: usize, trainer: &Trainer<T>) -> Result<()>;

    /// Makes all that it holds readable, and lists the files that a resumed run would not write again.
    fn flush(&mut self) -> Result<Vec<PathBuf>>;
}

/// Trains to the end, from a checkpoint if an earlier attempt left one. `open_log` sees the trainer as it
/// resumes. Returns whether any step had a loss.
pub fn train<T: Task, L: TaskLog<T>>(
    job: &Job,
    trainer: &mut Trainer<T>,
    open_log: impl FnOnce(&Trainer<T>) -> Result<L>,
) -> Result<bool> {
    let checkpoints = job.checkpoints()?;
    if let Some(checkpoint) = checkpoints.last() {
        trainer.load_checkpoint(&checkpoint)?;
        tracing::info!("resuming at step {}", trainer.next_step());
    }
    let progress = job.progress("training", trainer.schedule.steps as u64);
    progress.set(trainer.next_step() as u64);
    let mut recorder = Recorder {
        schedule: trainer.schedule,
        progress,
        log: open_log(trainer)?,
        steps: Parts::resume(job.output(STEPS)?, trainer.next_step())?,
        unwritten: Vec::new(),
        checkpoints,
    };
    trainer.run(&mut recorder)?;
    // The stored losses include those from before a resume.
    for path in recorder.steps.files()? {
        if Table::read(path)?
            .to_rows::<StepRow>()?
            .iter()
            .any(|step| step.loss != 0.0)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

struct Recorder<'a, L> {
    schedule: Schedule,
    progress: Progress,
    log: L,
    steps: Parts,
    unwritten: Vec<StepRow<'static>>,
    checkpoints: Checkpoints<'a>,
}

impl<L> Recorder<'_, L> {
    fn flush_steps(&mut self) -> Result<()> {
        let rows = std::mem::take(&mut self.unwritten);
        if let Some(first) = rows.first() {
            self.steps.append_rows(first.step, &rows)?;
        }
        self.steps.close()
    }
}

impl<T: Task, L: TaskLog<T>> Callback<T> for Recorder<'_, L> {
    fn on_steps(&mut self, logs: Vec<StepLog>) -> Result<()> {
        for log in logs {
            self.progress.set(log.step as u64 + 1);
            self.unwritten.push(StepRow {
                step: log.step,
                network: network_name(log.network),
                learning_rate: self.schedule.learning_rate(log.step),
                loss: log.loss,
                gradient_norm: log.gradient_norm,
            });
            self.log.on_step(log)?;
        }
        Ok(())
    }

    fn on_iteration_end(&mut self, iteration: usize, trainer: &Trainer<T>) -> Result<()> {
        self.flush_steps()?;
        self.log.on_iteration_end(iteration, trainer)
    }

    fn maybe_checkpoint(&mut self, trainer: &Trainer<T>) -> Result<()> {
        if !self.checkpoints.is_due() {
            return Ok(());
        }
        self.flush_steps()?;
        let finished = [self.steps.files()?, self.log.flush()?].concat();
        self.checkpoints
            .save(&finished, |path| trainer.save_checkpoint(path))
    }

    fn should_stop(&self) -> bool {
        self.checkpoints.is_stopping()
    }
}

/// Opens a table that gets one part as each iteration ends, named after the step that follows.
pub fn iteration_parts<T: Task>(folder: PathBuf, trainer: &Trainer<T>) -> Result<Parts> {
    let is_written = trainer.unclosed_iteration().is_none();
    Parts::resume(folder, trainer.next_step() + usize::from(is_written))
}
