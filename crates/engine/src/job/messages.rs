//! What the driver tells a child, and what the child answers.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::digest::Stamp;
use crate::work::Work;
use crate::{Facts, Host, Summary, versioned};

/// All that a child needs. Its paths are absolute, and the folder that holds it is the work folder.
#[derive(Serialize, Deserialize)]
pub(crate) struct JobFile {
    pub stage: String,
    pub kind: String,
    pub version: u32,
    pub parameters: serde_json::Value,
    /// Of the files that the parameters name, when the job was made.
    pub stamps: BTreeMap<PathBuf, Stamp>,
    pub inputs: BTreeMap<String, Vec<PathBuf>>,
    /// Relative to the stage folder.
    pub outputs: BTreeMap<String, String>,
    pub facts: Facts,
    pub host: Host,
    pub downloads: PathBuf,
    /// A file that the driver keeps locked for as long as it lives. A Slurm job has none.
    pub driver_lock: Option<PathBuf>,
}

/// The child's answer. A child that leaves none has crashed.
#[derive(Serialize, Deserialize)]
#[serde(tag = "ending", content = "with", rename_all = "snake_case")]
pub(crate) enum Outcome {
    Done(Summary),
    Failed(String),
    Stopped,
}

impl Outcome {
    pub fn of(work: &Work) -> Option<Self> {
        versioned::read(&work.outcome()).ok()
    }
}
