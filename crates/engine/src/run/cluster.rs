//! Runs a stage as a Slurm job, which outlives the driver and may be cut short by the cluster.

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::absolute;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use super::child::ChildCommand;
use super::watch::{POLL, Watch};
use crate::Summary;
use crate::disk::remove_file;
use crate::interrupt::Stopped;
use crate::job::Outcome;
use crate::pipeline::Stage;
use crate::slurm::{self, Listed, Queue, SlurmJob};
use crate::work::Work;

/// The queue is first listed after the short gap, and then ever more rarely.
const SHORT_GAP: Duration = Duration::from_millis(500);
const LONG_GAP: Duration = Duration::from_secs(15);
/// How long a network file system may take to show what a finished job wrote.
const FILE_DELAY: Duration = Duration::from_secs(60);
/// Attempts in a row that the cluster may cut short before they save anything.
const FRUITLESS_ATTEMPTS: usize = 3;

/// The job that an earlier driver left in `work`, if it is still going or has succeeded.
pub(super) fn left_behind(queue: &Queue, work: &Work) -> Result<Option<SlurmJob>> {
    let Some(slurm_job) = SlurmJob::of(work).filter(|_| work.out().exists()) else {
        return Ok(None);
    };
    let is_done = || matches!(Outcome::of(work), Some(Outcome::Done(_)));
    let advice = || {
        format!(
            "a Slurm job may still be working in {}; if none is, delete that folder",
            work.0.display()
        )
    };
    // The job may succeed while the queue is being listed.
    let counts = is_done() || queue.is_alive(&slurm_job).with_context(advice)? || is_done();
    Ok(counts.then_some(slurm_job))
}

pub(super) struct Submission<'a> {
    pub queue: &'a Queue,
    pub command: &'a ChildCommand,
    pub stage: &'a Stage,
    pub lock: &'a File,
    pub watch: Watch<'a>,
}

impl Submission<'_> {
    /// Submits the stage, unless `earlier` is its job, and again while that is worth it.
    pub fn run(mut self, mut earlier: Option<SlurmJob>) -> Result<Summary> {
        let (work, mut fruitless) = (self.watch.work, 0);
        loop {
            let checkpoint = fs::read(work.checkpoint()).ok();
            let slurm_job = earlier.take().map_or_else(|| self.submit(), Ok)?;
            let job = self.follow(&slurm_job)?;
            let state = job.as_ref().map_or("unknown", |job| job.state.as_str());
            if !matches!(Outcome::of(work), Some(Outcome::Done(_))) {
                // The job is over, so a later run need not ask Slurm about it.
                remove_file(&work.slurm_job())?;
            }
            match Outcome::of(work) {
                Some(Outcome::Done(_) | Outcome::Failed(_)) => {
                    return self.watch.conclude(String::new);
                }
                _ if self.watch.stop.is_requested() => bail!(Stopped),
                _ => remove_file(&work.outcome())?,
            }
            let saved_more = fs::read(work.checkpoint()).ok() != checkpoint;
            fruitless = if saved_more { 0 } else { fruitless + 1 };
            let advice = match state {
                "TIMEOUT" if fruitless > 0 => {
                    " before it had saved anything; raise `resources.time`"
                }
                "OUT_OF_MEMORY" => "; raise `resources.memory`",
                "TIMEOUT" | "PREEMPTED" | "NODE_FAIL" | "BOOT_FAIL" | "unknown"
                    if fruitless < FRUITLESS_ATTEMPTS =>
                {
                    self.watch
                        .relay
                        .print(&format!("the job ended as {state}; submitting it again"));
                    continue;
                }
                _ => "",
            };
            let id = job.as_ref().map_or(&slurm_job.name, |job| &job.id);
            return self
                .watch
                .conclude(|| format!("Slurm job {id} ended as {state}{advice}"));
        }
    }

    fn submit(&self) -> Result<SlurmJob> {
        let work = self.watch.work;
        let script = absolute(work.0.join("job.sh"))?;
        fs::write(&script, slurm::SCRIPT)
            .with_context(|| format!("cannot write {}", script.display()))?;
        let mut arguments = vec![self.command.program.clone().into_os_string()];
        arguments.extend(self.command.args.iter().cloned());
        arguments.push(absolute(work.job())?.into());
        let slurm_job = SlurmJob::issue(&self.stage.name, work)?;
        let id = slurm::submit(
            &slurm_job,
            &self.stage.resources,
            &absolute(work.log())?,
            &script,
            &arguments,
            self.lock,
        );
        // `sbatch` can time out on a job that was accepted all the same.
        if id.is_err() && !self.queue.is_alive(&slurm_job).unwrap_or(false) {
            remove_file(&work.slurm_job())?;
        }
        let id = id?;
        self.watch
            .relay
            .print(&format!("submitted as Slurm job {id}"));
        Ok(slurm_job)
    }

    /// Waits until the job has succeeded or left the queue, and returns how Slurm last listed it.
    fn follow(&mut self, slurm_job: &SlurmJob) -> Result<Option<Listed>> {
        let (mut asked, mut gap, mut cancelled, mut warned) =
            (Instant::now(), SHORT_GAP, false, false);
        let mut told = HashSet::new();
        loop {
            thread::sleep(POLL);
            self.watch.update();
            let outcome = Outcome::of(self.watch.work);
            if matches!(outcome, Some(Outcome::Done(_))) {
                return Ok(None);
            }
            let stopping = self.watch.stop.is_requested();
            if asked.elapsed() < if stopping { SHORT_GAP } else { gap } {
                continue;
            }
            match self.queue.find(slurm_job, asked) {
                Ok(Some(job)) if !job.has_ended() => {
                    if stopping && !std::mem::replace(&mut cancelled, true) {
                        slurm::cancel(slurm_job, &job)?;
                    }
                    let Listed {
                        id, state, reason, ..
                    } = &job;
                    if let Some(advice) = job.hopeless().filter(|_| !stopping) {
                        slurm::cancel(slurm_job, &job)?;
                        remove_file(&self.watch.work.slurm_job())?;
                        bail!(
                            "Slurm job {id} would never start ({reason}), so it was cancelled: {advice}"
                        );
                    }
                    if state == "PENDING" && reason != "None" && told.insert(reason.clone()) {
                        self.watch
                            .relay
                            .print(&format!("job {id} is pending: {reason}"));
                    }
                }
                Ok(job) => {
                    while job.as_ref().is_some_and(Listed::should_have_an_outcome)
                        && Outcome::of(self.watch.work).is_none()
                        && !self.watch.stop.is_requested()
                        && asked.elapsed() < FILE_DELAY
                    {
                        thread::sleep(POLL);
                    }
                    return Ok(job);
                }
                Err(error) if stopping => {
                    return Err(error.context(format!("cannot cancel the job {}", slurm_job.name)));
                }
                // The job goes on while the controller is away.
                Err(error) if !std::mem::replace(&mut warned, true) => {
                    self.watch.relay.print(&format!("still waiting: {error:#}"))
                }
                Err(_) => {}
            }
            (asked, gap) = (Instant::now(), LONG_GAP.min(gap.mul_f64(1.2)));
        }
    }
}
