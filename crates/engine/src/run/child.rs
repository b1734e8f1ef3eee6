//! Runs a stage as a child process on this machine.

use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::{env, thread};

use anyhow::{Context, Result, ensure};

use super::watch::{POLL, Watch};
use crate::interrupt::Stopped;
use crate::{Summary, resources};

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

/// `threads` is the child's share of the cores, where it has to share them.
pub(super) fn run(
    command: &ChildCommand,
    threads: Option<usize>,
    lock: &File,
    mut watch: Watch,
) -> Result<Summary> {
    let limits = threads.into_iter().flat_map(resources::threads);
    let mut child = Command::new(&command.program)
        .args(&command.args)
        .arg(std::path::absolute(watch.work.job())?)
        .envs(limits.filter(|(name, _)| env::var_os(name).is_none()))
        // The lock file is empty, so it serves as input; and as long as the child has it open,
        // the work folder stays locked even if the driver is killed.
        .stdin(lock.try_clone()?)
        .stdout(watch.log.try_clone()?)
        .stderr(watch.log.try_clone()?)
        .spawn()
        .with_context(|| format!("cannot start {}", command.program.display()))?;

    let (exited, exit) = mpsc::channel();
    thread::spawn(move || exited.send(child.wait()));
    let mut told = false;
    let status = loop {
        match exit.recv_timeout(POLL) {
            Err(RecvTimeoutError::Timeout) => watch.update(),
            status => break status?.context("cannot wait for the stage")?,
        }
        if watch.stop.is_requested() && !std::mem::replace(&mut told, true) {
            watch
                .relay
                .print("stopping; a second Ctrl-C does not wait for a checkpoint");
            // Ctrl-C reaches the child too, but a SIGTERM may not. If the disk is too full for this
            // file, it is too full for a checkpoint.
            let _ = fs::write(watch.work.stop(), "");
        }
    };
    // A child dies of these only before it has started to listen.
    ensure!(
        !matches!(status.signal(), Some(libc::SIGINT | libc::SIGTERM)),
        Stopped
    );
    watch.conclude(|| describe(status))
}

fn describe(status: ExitStatus) -> String {
    match status.signal() {
        Some(libc::SIGKILL) => {
            "the stage was killed (SIGKILL); unless you did that, memory probably ran out"
                .to_owned()
        }
        Some(_) => format!("the stage crashed ({status})"),
        None => format!("the stage ended without a result ({status})"),
    }
}
