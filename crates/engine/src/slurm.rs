//! Slurm's commands. Every name and path is one argument, and none is read by a shell.

use std::collections::HashMap;
use std::env;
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
    /// Where `sbatch` was told to send it, if not to the local cluster. `squeue` and `scancel` do
    /// not read the same variable, and the next driver may not have it.
    #[serde(default)]
    clusters: Option<String>,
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
            clusters: ["SBATCH_CLUSTERS", "SLURM_CLUSTERS"]
                .into_iter()
                .find_map(|name| env::var(name).ok().filter(|value| !value.is_empty())),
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
    /// Why it waits, or how it ended.
    pub reason: String,
    /// Several, with commas, while it may still start in any of them.
    partition: String,
    cluster: String,
}

impl Listed {
    /// What to change, if the job asks for something that it will never get. Slurm accepts such a
    /// job, and leaves it pending in case an administrator raises the limit.
    pub fn hopeless(&self) -> Option<&'static str> {
        // With several partitions, the reason is that of one alone.
        if self.state != "PENDING" || self.partition.contains(',') {
            return None;
        }
        let reason = self.reason.as_str();
        let too_much = [
            "PartitionTimeLimit",
            "PartitionNodeLimit",
            "PartitionConfig",
            "BadConstraints",
        ];
        let limits = ["PerJob", "PerJobLimit", "PerNode", "PerNodeLimit"];
        if too_much.contains(&reason)
            || limits.iter().any(|limit| reason.ends_with(limit))
            || reason.starts_with("QOSMin")
        {
            Some(
                "fit `resources.time` and the other resources to the limits of the partition and \
                 the QOS, or choose another `resources.partition`",
            )
        } else if ["AccountNotAllowed", "QOSNotAllowed"].contains(&reason) {
            Some("choose another `resources.partition`, or set SBATCH_ACCOUNT or SBATCH_QOS")
        } else {
            None
        }
    }

    /// Whether the stage had the time to write its outcome. A crash or a kill leaves it none.
    pub fn should_have_an_outcome(&self) -> bool {
        ["COMPLETED", "TIMEOUT"].contains(&self.state.as_str()) || self.reason == "NonZeroExitCode"
    }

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

/// The user's jobs by name, and when they were listed.
type Listing = (Instant, HashMap<String, Listed>);

/// All stages share one listing of their clusters, so a large sweep is no load on the controller.
#[derive(Default)]
pub(crate) struct Queue(Mutex<HashMap<Option<String>, Listing>>);

impl Queue {
    /// The job, in a listing made after `since`. Slurm forgets a job some minutes after its end.
    pub fn find(&self, slurm_job: &SlurmJob, since: Instant) -> Result<Option<Listed>> {
        let mut listings = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let clusters = &slurm_job.clusters;
        if listings
            .get(clusters)
            .is_none_or(|listing| listing.0 < since)
        {
            listings.insert(
                clusters.clone(),
                (Instant::now(), list(clusters.as_deref())?),
            );
        }
        Ok(listings[clusters].1.get(&slurm_job.name).cloned())
    }

    pub fn is_alive(&self, slurm_job: &SlurmJob) -> Result<bool> {
        Ok(self
            .find(slurm_job, Instant::now())?
            .is_some_and(|job| !job.has_ended()))
    }
}

/// `squeue` or `scancel`, without the user's own defaults for it. They could narrow a listing, and
/// so make a running job look gone.
fn tool(program: &str, clusters: Option<&str>) -> Command {
    let mut command = Command::new(program);
    let prefix = format!("{}_", program.to_uppercase());
    for (name, _) in env::vars_os() {
        if name.as_bytes().starts_with(prefix.as_bytes()) || name == "SLURM_CLUSTERS" {
            command.env_remove(name);
        }
    }
    command.args(clusters.map(|names| format!("--clusters={names}")));
    command
}

fn list(clusters: Option<&str>) -> Result<HashMap<String, Listed>> {
    let mut squeue = tool("squeue", clusters);
    squeue.args([
        "--me",
        "--all",
        "--states=all",
        "--noheader",
        "--Format=JobID:|,State:|,Partition:|,Cluster:|,Name:|,Reason:|",
    ]);
    let row = |line: &str| {
        let fields: Vec<_> = line.split('|').map(str::trim).collect();
        let &[id, state, partition, cluster, name, reason, ..] = fields.as_slice() else {
            return None;
        };
        let job = Listed {
            id: id.into(),
            state: state.into(),
            reason: reason.into(),
            partition: partition.into(),
            cluster: cluster.into(),
        };
        Some((name.to_owned(), job))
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
        ("gres", resources.gres()),
        ("constraint", resources.constraint.clone()),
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

pub(crate) fn cancel(slurm_job: &SlurmJob, job: &Listed) -> Result<()> {
    // Each cluster numbers its own jobs.
    let cluster = slurm_job.clusters.as_ref().map(|_| job.cluster.as_str());
    call(tool("scancel", cluster).arg(&job.id)).map(drop)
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
