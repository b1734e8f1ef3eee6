//! The child's side: one stage, run from a job file.

mod download;
mod progress;

use std::collections::BTreeMap;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::{fs, thread};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::error::panic_text;
use crate::file::Place;
use crate::store::{Work, create_folder};
use crate::{Facts, File, Host, Registry, Summary, versioned};
pub(crate) use download::percent_decode;
use progress::Board;
pub use progress::Progress;
pub(crate) use progress::{Snapshot, Task};

/// All that a child needs. Its paths are absolute, and the folder that holds it is the work folder.
#[derive(Serialize, Deserialize)]
pub(crate) struct JobFile {
    pub stage: String,
    pub kind: String,
    pub version: u32,
    pub parameters: serde_json::Value,
    pub inputs: BTreeMap<String, Vec<PathBuf>>,
    /// Relative to the stage folder.
    pub outputs: BTreeMap<String, String>,
    pub facts: Facts,
    pub host: Host,
    pub downloads: PathBuf,
    /// A file that the driver keeps locked for as long as it lives.
    pub driver_lock: PathBuf,
}

/// The child's answer. A child that leaves none has crashed.
#[derive(Serialize, Deserialize)]
pub(crate) struct Outcome {
    pub result: Result<Summary, String>,
}

/// What a running stage knows about its surroundings.
pub struct Job {
    file: JobFile,
    work: Work,
    dir: PathBuf,
    scratch: PathBuf,
    board: Arc<Board>,
}

impl Job {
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

    /// A folder that is deleted on publishing, for checkpoints. See [`Kind::RESUMES`](crate::Kind::RESUMES).
    pub fn scratch(&self) -> &Path {
        &self.scratch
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
        match file.place() {
            Place::Disk(paths) => Ok(paths.clone()),
            Place::Embedded(paths) => Ok(paths
                .iter()
                .map(|path| self.work.embedded().join(path))
                .collect()),
            Place::Pinned(pin) => Ok(vec![download::fetch(
                pin,
                &self.file.downloads,
                &self.board,
            )?]),
            Place::Awaited { hint } => bail!("`{file}` is missing: {hint}"),
        }
    }
}

/// Runs the stage that `job_file` describes; the process should exit with the code returned.
///
/// A stage's error goes to the driver, which reports it, so there is nothing left to print.
pub fn execute(job_file: &Path, registry: &Registry) -> ExitCode {
    let work = Work(job_file.parent().unwrap_or(Path::new("")).to_owned());
    let answer = || -> Result<bool> {
        let file = versioned::read(job_file)?;
        let result = catch_unwind(AssertUnwindSafe(|| perform(file, &work, registry)))
            .unwrap_or_else(|panic| Err(anyhow!("the stage panicked: {}", panic_text(&*panic))));
        let succeeded = result.is_ok();
        versioned::write(
            &work.outcome(),
            &Outcome {
                result: result.map_err(|error| format!("{error:#}")),
            },
        )?;
        Ok(succeeded)
    };
    match answer() {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            let _ = writeln!(std::io::stderr(), "error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn perform(file: JobFile, work: &Work, registry: &Registry) -> Result<Summary> {
    exit_with_driver(&file.driver_lock)?;
    let kind = registry
        .get(&file.kind)
        .with_context(|| format!("this program has no kind `{}`", file.kind))?;
    ensure!(
        kind.version == file.version,
        "the program was replaced during the run; run it again"
    );
    let job = Job {
        file,
        work: work.clone(),
        dir: work.out(),
        scratch: work.scratch(),
        board: Board::new(work.progress()),
    };
    (kind.run)(&job.file.parameters, &job)
}

/// Nobody would publish an orphan's result, and it would keep the next run waiting.
fn exit_with_driver(lock: &Path) -> Result<()> {
    let lock = fs::File::open(lock).context("the run that started this stage is gone")?;
    thread::spawn(move || {
        if lock.lock_shared().is_ok() {
            std::process::exit(1);
        }
    });
    Ok(())
}
