//! What a kind's `run` is handed.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result};

use super::checkpoints::Checkpoints;
use super::download;
use super::messages::JobFile;
use super::progress::{Board, Progress};
use crate::disk::create_folder;
use crate::host::{MATRIX_FACT, SHARD_FACT};
use crate::work::Work;
use crate::{File, Host, Stop};

/// What a running stage knows about its surroundings.
pub struct Job {
    file: JobFile,
    work: Work,
    dir: PathBuf,
    board: Arc<Board>,
    stop: Stop,
    saves_on_stop: Arc<AtomicBool>,
}

impl Job {
    pub(super) fn new(
        file: JobFile,
        work: &Work,
        stop: Stop,
        saves_on_stop: Arc<AtomicBool>,
    ) -> Self {
        Self {
            file,
            work: work.clone(),
            dir: work.out(),
            board: Board::new(work.progress()),
            stop,
            saves_on_stop,
        }
    }

    pub fn input(&self, name: &str) -> Result<&Path> {
        self.optional_input(name)
            .with_context(|| format!("the input `{name}` is not wired"))
    }

    pub fn optional_input(&self, name: &str) -> Option<&Path> {
        self.input_list(name).first().map(PathBuf::as_path)
    }

    pub fn input_list(&self, name: &str) -> &[PathBuf] {
        self.file.inputs.get(name).map_or(&[], Vec::as_slice)
    }

    /// Where to write a declared output. The folder above it exists.
    pub fn output(&self, name: &str) -> Result<PathBuf> {
        let relative = self
            .file
            .outputs
            .get(name)
            .with_context(|| format!("the output `{name}` is not declared"))?;
        let path: PathBuf = self.dir.join(relative).components().collect();
        path.parent().map(create_folder).transpose()?;
        Ok(path)
    }

    /// The folder that will be published, with any extra files. The engine keeps `manifest.json`
    /// and `stage.log` in it.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// The stage's checkpoints, which are deleted on publishing. See [`Kind::RESUMES`](crate::Kind::RESUMES).
    pub fn checkpoints(&self) -> Result<Checkpoints<'_>> {
        Checkpoints::open(&self.work, &self.stop, &self.saves_on_stop)
    }

    /// This job's number, from 0, and how many there are. See [`Kind::shards`](crate::Kind::shards).
    pub fn shard(&self) -> Option<(usize, usize)> {
        let (number, count) = self.file.facts.get(SHARD_FACT)?.split_once('/')?;
        number.parse().ok().zip(count.parse().ok())
    }

    /// Each combination as pairs of axis and value. See [`Kind::GATHERS`](crate::Kind::GATHERS).
    pub fn matrix(&self) -> Result<Vec<Vec<(String, String)>>> {
        Ok(serde_json::from_str(self.fact(MATRIX_FACT)?)?)
    }

    pub fn host(&self) -> &Host {
        &self.file.host
    }

    pub fn fact(&self, name: &str) -> Result<&str> {
        self.file
            .facts
            .get(name)
            .map(String::as_str)
            .with_context(|| format!("the fact `{name}` was not resolved"))
    }

    /// For messages only. The name is not in the key, so outputs must not depend on it.
    pub fn stage(&self) -> &str {
        &self.file.stage
    }

    /// Shows a task of `total` steps until the result is dropped.
    pub fn progress(&self, label: &str, total: u64) -> Progress {
        self.board.start(label, total)
    }

    /// The local paths of a file parameter, in sorted order. A pinned file is downloaded first.
    pub fn fetch(&self, file: &File) -> Result<Vec<PathBuf>> {
        download::fetch(
            file,
            &self.work.embedded(),
            &self.file.downloads,
            &self.board,
        )
    }
}
