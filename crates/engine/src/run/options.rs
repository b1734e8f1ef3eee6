//! How a pipeline is run.

use std::path::PathBuf;

use super::child::ChildCommand;
use super::eta::Forecast;
use crate::{Executor, Host, Stop};

#[derive(Clone, Debug)]
pub struct RunOptions {
    /// Runs only this stage and those that it needs.
    pub until: Option<String>,
    /// Stages to run afresh even if they are cached.
    pub force: Vec<String>,
    /// How many stages may run at once.
    pub jobs: usize,
    /// The cores that local stages share.
    pub cores: usize,
    /// The devices that local stages take turns on, one stage each.
    pub gpus: Vec<String>,
    pub host: Host,
    /// Where pinned downloads are kept.
    pub downloads: PathBuf,
    pub child: ChildCommand,
    pub forecast: Option<Forecast>,
    /// Ends the run early, after checkpoints.
    pub stop: Stop,
    /// Writes the stages' logs and progress bars to standard error. Otherwise their lines are
    /// `tracing` events, like the driver's own.
    pub console: bool,
}

impl RunOptions {
    /// Every stage, one at a time.
    pub fn new(host: Host, downloads: impl Into<PathBuf>, child: ChildCommand) -> Self {
        Self {
            until: None,
            force: Vec::new(),
            jobs: 1,
            cores: std::thread::available_parallelism().map_or(1, usize::from),
            gpus: Vec::new(),
            host,
            downloads: downloads.into(),
            child,
            forecast: None,
            stop: Stop::default(),
            console: false,
        }
    }

    pub(super) fn side_by_side(&self) -> usize {
        match self.host.executor {
            Executor::Local => self.jobs.min(self.cores),
            Executor::Slurm => self.jobs,
        }
    }

    /// Every stage gets the same share, since the thread count can change a result's last bits.
    pub(super) fn threads(&self) -> Option<usize> {
        (self.side_by_side() > 1).then(|| self.cores / self.side_by_side())
    }
}
