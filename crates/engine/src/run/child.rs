//! Starts the child that runs a stage, and follows it to its end.
//!
//! All that passes between the two goes through the work folder, so only [`spawn`] knows where
//! the child runs.

use std::ffi::OsString;
use std::fs::File;
use std::io::{Seek, SeekFrom, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::console::Relay;
use crate::job::Outcome;
use crate::store::{LOG, Work};
use crate::{Summary, versioned};

const POLL: Duration = Duration::from_millis(100);

/// A command that calls [`execute`](crate::execute) on the path that is appended to it.
#[derive(Clone, Debug)]
pub struct ChildCommand {
    pub program: PathBuf,
    pub args: Vec<OsString>,
}

impl ChildCommand {
    pub fn new(
        program: impl Into<PathBuf>,
        args: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> Self {
        Self {
            program: program.into(),
            args: args.into_iter().map(Into::into).collect(),
        }
    }
}

fn spawn(command: &ChildCommand, work: &Work, lock: &File, log: &File) -> std::io::Result<Child> {
    Command::new(&command.program)
        .args(&command.args)
        .arg(std::path::absolute(work.job())?)
        // The lock file is empty, so it serves as input; and as long as the child has it open,
        // the work folder stays locked even if the driver is killed.
        .stdin(lock.try_clone()?)
        .stdout(log.try_clone()?)
        .stderr(log.try_clone()?)
        .spawn()
}

pub(super) fn run(
    command: &ChildCommand,
    work: &Work,
    lock: &File,
    mut relay: Relay,
) -> Result<Summary> {
    let log_path = work.out().join(LOG);
    let open = || -> std::io::Result<_> {
        let log = File::options().create(true).append(true).open(&log_path)?;
        let mut tail = File::open(&log_path)?;
        tail.seek(SeekFrom::End(0))?;
        Ok((log, tail))
    };
    let (mut log, mut tail) =
        open().with_context(|| format!("cannot write {}", log_path.display()))?;
    let mut child = spawn(command, work, lock, &log)
        .with_context(|| format!("cannot start {}", command.program.display()))?;

    let (exited, exit) = mpsc::channel();
    thread::spawn(move || exited.send(child.wait()));
    let status = loop {
        let status = exit.recv_timeout(POLL);
        relay.copy_lines(&mut tail);
        match status {
            Err(RecvTimeoutError::Timeout) => {
                relay.show(versioned::read(&work.progress()).unwrap_or_default())
            }
            status => break status?.context("cannot wait for the stage")?,
        }
    };
    drop(relay);

    let error = match versioned::read(&work.outcome()) {
        Ok(Outcome {
            result: Ok(summary),
        }) if status.success() => return Ok(summary),
        Ok(Outcome { result: Err(error) }) => error,
        _ => describe(status),
    };
    // The error matters more than a log that cannot take it.
    let _ = writeln!(log, "error: {error}");
    bail!("{error}\nlog: {}", log_path.display())
}

fn describe(status: ExitStatus) -> String {
    match status.signal() {
        Some(libc::SIGKILL) => {
            "the stage was killed (SIGKILL); unless you did that, memory probably ran out"
                .to_owned()
        }
        Some(libc::SIGINT | libc::SIGTERM | libc::SIGHUP) => {
            format!("the stage was stopped ({status})")
        }
        Some(_) => format!("the stage crashed ({status})"),
        None => format!("the stage ended without a result ({status})"),
    }
}
