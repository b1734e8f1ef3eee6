//! The record of one run, and how it is read.

use std::collections::{BTreeMap, HashMap};
use std::fmt::{self, Display};
use std::fs::{self, File, TryLockError};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::layout::{RUNS, Store};
use crate::disk::{names_in, without_dots};
use crate::identity::Origin;
use crate::key::StageKey;
use crate::{Summary, versioned};

#[derive(Clone, Debug)]
pub struct Run {
    pub id: u64,
    pub pipeline: String,
    /// The first release did not record it.
    pub(crate) origin: Option<Origin>,
    pub(crate) release: Option<String>,
    pub overrides: Vec<String>,
    pub until: Option<String>,
    pub started: jiff::Timestamp,
    pub ended: Option<jiff::Timestamp>,
    pub state: RunState,
    /// Those that the run reached.
    pub stages: Vec<StageRecord>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunState {
    Running,
    /// It was stopped, or its driver died.
    Interrupted,
    Failed,
    Finished,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StageRecord {
    pub name: String,
    pub kind: String,
    pub state: StageState,
    pub summary: Summary,
    pub seconds: f64,
    pub error: Option<String>,
    #[serde(rename = "recipe")]
    pub(crate) key: Option<StageKey>,
    pub(crate) inputs: BTreeMap<String, Vec<PathBuf>>,
    /// The id of its entry.
    pub(crate) result: Option<String>,
    pub(crate) bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StageState {
    Started,
    Cached,
    Ran,
    Failed,
    /// By Ctrl-C or SIGTERM.
    Stopped,
    /// A stage that it reads has no result.
    Blocked,
    /// Left out by `--until`.
    Skipped,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    pub pipeline: String,
    /// Its file is relative to the artifacts folder, so that the two can move together.
    pub origin: Option<Origin>,
    /// A hash of the program's kinds and built-in files.
    pub release: Option<String>,
    pub overrides: Vec<String>,
    pub until: Option<String>,
    pub started: String,
}

/// A later line about a stage replaces an earlier one.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Line {
    Stage(Box<StageRecord>),
    End { state: RunState, time: String },
}

impl StageRecord {
    pub fn has_result(&self) -> bool {
        self.result.is_some()
    }
}

impl Run {
    /// The file that was run, unless it was built in or the record does not say.
    pub fn file(&self) -> Option<&Path> {
        self.origin.as_ref()?.file.as_deref()
    }
}

/// The run on show: the one that finished last. A run that did not finish takes its place only
/// if it has a result for every stage on show, so a failed trial hides nothing.
pub(crate) fn shown(runs: &[Run]) -> Option<&Run> {
    let mut runs: Vec<_> = runs.iter().collect();
    runs.sort_by_key(|run| (run.ended.unwrap_or(run.started), run.id));
    runs.into_iter().reduce(|current, run| {
        let offered = results(run);
        let covers = || {
            results(current)
                .keys()
                .all(|stage| offered.contains_key(stage))
        };
        if run.state == RunState::Finished || covers() {
            run
        } else {
            current
        }
    })
}

pub(super) fn results(run: &Run) -> BTreeMap<&str, &str> {
    run.stages
        .iter()
        .filter_map(|record| Some((record.name.as_str(), record.result.as_deref()?)))
        .collect()
}

impl Store {
    pub(super) fn run_path(&self, id: u64) -> PathBuf {
        self.path(RUNS).join(format!("{id}.jsonl"))
    }

    /// Ascending.
    pub(super) fn run_ids(&self) -> Result<Vec<u64>> {
        let names = names_in(&self.path(RUNS))?;
        let mut ids: Vec<_> = names
            .iter()
            .filter_map(|name| name.strip_suffix(".jsonl")?.parse().ok())
            .collect();
        ids.sort_unstable();
        Ok(ids)
    }

    /// `None` if the run is gone, or belongs to another pipeline than the one asked for.
    pub(super) fn read_run(&self, id: u64, pipeline: Option<&str>) -> Result<Option<Run>> {
        let path = self.run_path(id);
        let file = match File::open(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
            file => file.with_context(|| format!("cannot read {}", path.display()))?,
        };
        let state = if is_held(&file) {
            RunState::Running
        } else {
            RunState::Interrupted
        };
        let mut lines = BufReader::new(file).split(b'\n');
        let header: Header =
            versioned::parse(&lines.next().transpose()?.unwrap_or_default(), &path)?;
        if pipeline.is_some_and(|name| name != header.pipeline) {
            return Ok(None);
        }
        let Header {
            pipeline,
            mut origin,
            release,
            overrides,
            until,
            started,
        } = header;
        if let Some(file) = origin.as_mut().and_then(|origin| origin.file.as_mut()) {
            *file = without_dots(&self.artifacts.canonicalize()?.join(&file));
        }
        let mut run = Run {
            id,
            pipeline,
            origin,
            release,
            overrides,
            until,
            started: started.parse()?,
            ended: None,
            state,
            stages: Vec::new(),
        };
        let mut positions = HashMap::new();
        for line in lines {
            match serde_json::from_slice(&line?) {
                Ok(Line::Stage(record)) => {
                    let at = *positions
                        .entry(record.name.clone())
                        .or_insert(run.stages.len());
                    match run.stages.get_mut(at) {
                        Some(earlier) => *earlier = *record,
                        None => run.stages.push(*record),
                    }
                }
                Ok(Line::End { state, time }) => {
                    (run.state, run.ended) = (state, Some(time.parse()?))
                }
                // A kill or a full disk cut the line short.
                Err(_) => {}
            }
        }
        Ok(Some(run))
    }
}

fn is_held(file: &File) -> bool {
    matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock))
}

pub(super) fn is_live(record: &Path) -> bool {
    fs::File::open(record).is_ok_and(|file| is_held(&file))
}

impl Display for RunState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Display for StageState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}
