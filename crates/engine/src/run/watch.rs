//! Follows a child through its work folder, which is all that passes between it and the driver.

use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::console::Relay;
use crate::interrupt::{Stop, Stopped};
use crate::job::Outcome;
use crate::terminal::printable;
use crate::work::Work;
use crate::{Summary, versioned};

pub(super) const POLL: Duration = Duration::from_millis(100);
/// How much of the log an error repeats.
const LAST_LINES: usize = 10;

pub(super) struct Watch<'a> {
    pub work: &'a Work,
    pub log: File,
    tail: File,
    pub relay: Relay<'a>,
    pub stop: &'a Stop,
}

impl<'a> Watch<'a> {
    pub fn new(work: &'a Work, relay: Relay<'a>, stop: &'a Stop) -> Result<Self> {
        let open = || -> std::io::Result<_> {
            let log = File::options().create(true).append(true).open(work.log())?;
            let mut tail = File::open(work.log())?;
            tail.seek(SeekFrom::End(0))?;
            Ok((log, tail))
        };
        let (log, tail) =
            open().with_context(|| format!("cannot write {}", work.log().display()))?;
        Ok(Self {
            work,
            log,
            tail,
            relay,
            stop,
        })
    }

    /// Shows what the child has logged since the last call, and how far it is.
    pub fn update(&mut self) {
        self.relay.copy_lines(&mut self.tail);
        self.relay
            .show(versioned::read(&self.work.progress()).unwrap_or_default());
    }

    /// `death` says what happened to a child that left no outcome; its last lines may say why.
    pub fn conclude(mut self, death: impl FnOnce() -> String) -> Result<Summary> {
        self.relay.copy_lines(&mut self.tail);
        let (error, last_lines) = match Outcome::of(self.work) {
            Some(Outcome::Done(summary)) => return Ok(summary),
            Some(Outcome::Stopped) => bail!(Stopped),
            Some(Outcome::Failed(error)) => (error, String::new()),
            None => (death(), self.last_lines()),
        };
        // The error matters more than a log that cannot take it.
        let _ = writeln!(self.log, "error: {}", printable(&error));
        bail!("{error}\nlog: {}{last_lines}", self.work.log().display())
    }

    fn last_lines(&self) -> String {
        let log = fs::read(self.work.log()).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let skipped = log.lines().count().saturating_sub(LAST_LINES);
        log.lines()
            .skip(skipped)
            .flat_map(|line| ["\n  ", line])
            .collect()
    }
}
