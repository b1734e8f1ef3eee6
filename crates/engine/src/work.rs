//! The layout of a stage's work folder.

use std::path::PathBuf;

pub(crate) const LOG: &str = "stage.log";

/// The folder in which a stage runs, and through which the driver and the child talk.
#[derive(Clone, Debug)]
pub(crate) struct Work(pub PathBuf);

impl Work {
    /// Becomes the published folder.
    pub fn out(&self) -> PathBuf {
        self.0.join("out")
    }

    pub fn scratch(&self) -> PathBuf {
        self.0.join("scratch")
    }

    pub fn embedded(&self) -> PathBuf {
        self.0.join("built-in")
    }

    pub fn job(&self) -> PathBuf {
        self.0.join("job.json")
    }

    pub fn progress(&self) -> PathBuf {
        self.0.join("progress.json")
    }

    pub fn outcome(&self) -> PathBuf {
        self.0.join("outcome.json")
    }

    pub fn log(&self) -> PathBuf {
        self.out().join(LOG)
    }

    /// Names the current checkpoint.
    pub fn checkpoint(&self) -> PathBuf {
        self.0.join("checkpoint.json")
    }

    /// Asks the child to stop.
    pub fn stop(&self) -> PathBuf {
        self.0.join("stop")
    }

    /// Names the Slurm job that works here.
    pub fn slurm_job(&self) -> PathBuf {
        self.0.join("slurm.json")
    }
}
