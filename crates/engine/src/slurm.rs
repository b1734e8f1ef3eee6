//! Slurm's commands. Every name and path is one argument, and none is read by a shell.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::File;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::resources::Resources;
use crate::versioned;
use crate::work::Work;

/// The whole batch script: what to run comes as its arguments.
pub(crate) const SCRIPT: &str = "#!/bin/sh\nexec \"$@\"\n";

/// A job's name, stored in its work folder before the job is submitted. So whenever a driver
/// dies, the next one can find the job.
#[derive(Serialize, Deserialize)]
pub(crate) struct SlurmJob {
    pub name: String,
}

impl SlurmJob {
    pub fn issue(stage: &str, work: &Work) -> Result<Self> {
        let unique = format!(
            "{:?} {} {}",
            work.0,
            std::process::id(),
            jiff::Timestamp::now()
        );
        let slurm_job = Self {
            name: format!(
                "dsner-{stage}-{}",
                &crate::digest::of_bytes(unique.as_bytes())[..12]
            ),
        };
        versioned::write(&work.slurm_job(), &slurm_job)?;
        Ok(slurm_job)
    }

    pub fn of(work: &Work) -> Option<Self> {
        versioned::read(&work.slurm_job()).ok()
    }
}

#[derive(Clone)]
pub(crate) struct Listed {
    pub id: String,
    pub state: String,
}

impl Listed {
    /// Slurm's base states for a job that will not run again. Every other state may still run.
    pub fn has_ended(&self) -> bool {
        let ends = [
            "BOOT_FAIL",
            "CANCELLED",
            "COMPLETED",
            "DEADLINE",
            "FAILED",
            "NODE_FAIL",
            "OUT_OF_MEMORY",
            "PREEMPTED",
            "TIMEOUT",
        ];
        ends.contains(&self.state.as_str())
    }
}

/// The user's jobs by name. All stages share one listing, so a large sweep is no load on the controller.
#[derive(Default)]
pub(crate) struct Queue(Mutex<Option<(Instant, HashMap<String, Listed>)>>);

impl Queue {
    /// The job, in a listing made after `since`. Slurm forgets a job some minutes after its end.
    pub fn find(&self, slurm_job: &SlurmJob, since: Instant) -> Result<Option<Listed>> {
        let mut listing = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (_, jobs) = match &mut *listing {
            Some(fresh) if fresh.0 >= since => fresh,
            stale => stale.insert((Instant::now(), list()?)),
        };
        Ok(jobs.get(&slurm_job.name).cloned())
    }

    pub fn is_alive(&self, slurm_job: &SlurmJob) -> Result<bool> {
        Ok(self
            .find(slurm_job, Instant::now())?
            .is_some_and(|job| !job.has_ended()))
    }
}

fn list() -> Result<HashMap<String, Listed>> {
    let mut squeue = Command::new("squeue");
    squeue.args([
        "--me",
        "--all",
        "--states=all",
        "--noheader",
        "--format=%i %T %j",
    ]);
    // These would narrow the listing, and make a running job look gone.
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_bytes().starts_with(b"SQUEUE_"))
    {
        squeue.env_remove(name);
    }
    let row = |line: &str| {
        let (id, rest) = line.split_once(' ')?;
        let (state, name) = rest.split_once(' ')?;
        Some((
            name.to_owned(),
            Listed {
                id: id.into(),
                state: state.into(),
            },
        ))
    };
    Ok(call(&mut squeue)?.lines().filter_map(row).collect())
}

/// Submits `script` with `arguments`, and returns the job's id. `sbatch` holds `lock` until it has
/// its answer, even if the driver dies meanwhile.
pub(crate) fn submit(
    slurm_job: &SlurmJob,
    resources: &Resources,
    log: &Path,
    script: &Path,
    arguments: &[OsString],
    lock: &File,
) -> Result<String> {
    let mut sbatch = Command::new("sbatch");
    let cpus = resources.cpus.unwrap_or(1);
    sbatch.args([
        "--parsable",
        "--requeue",
        "--nodes=1",
        "--ntasks=1",
        "--open-mode=append",
        "--export=ALL",
    ]);
    let options = [
        ("job-name", Some(slurm_job.name.clone())),
        ("cpus-per-task", Some(cpus.to_string())),
        ("mem", resources.memory.clone()),
        (
            "gres",
            (resources.gpus > 0).then(|| format!("gpu:{}", resources.gpus)),
        ),
        ("time", resources.time.clone()),
        ("partition", resources.partition.clone()),
    ];
    sbatch.args(
        options
            .into_iter()
            .filter_map(|(name, value)| Some(format!("--{name}={}", value?))),
    );
    for stream in ["--output", "--error"] {
        sbatch.arg(stream).arg(literal(log));
    }
    sbatch
        .arg(script)
        .args(arguments)
        .envs(crate::resources::threads(cpus));
    let answer = call(sbatch.stdin(Stdio::from(lock.try_clone()?)))?;
    Ok(answer
        .trim()
        .split(';')
        .next()
        .unwrap_or_default()
        .to_owned())
}

pub(crate) fn cancel(id: &str) -> Result<()> {
    call(Command::new("scancel").arg(id)).map(drop)
}

/// Slurm reads a log's path as a pattern, in which `%` starts a field unless there is a backslash.
fn literal(path: &Path) -> OsString {
    let bytes = path.as_os_str().as_bytes();
    let special = if bytes.contains(&b'\\') { b'\\' } else { b'%' };
    let doubled = bytes
        .iter()
        .flat_map(|&byte| std::iter::repeat_n(byte, 1 + usize::from(byte == special)));
    OsString::from_vec(doubled.collect())
}

fn call(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    // In a group of its own, so that Ctrl-C cannot cut it off between Slurm's doing and its saying so.
    let output = command.process_group(0).output().with_context(|| {
        format!("cannot start `{program}`; is this a machine that can submit Slurm jobs?")
    })?;
    ensure!(
        output.status.success(),
        "`{program}` failed: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
