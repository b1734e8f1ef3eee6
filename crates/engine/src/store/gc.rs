//! Frees what no recorded run uses.
//!
//! A run records a stage's key before it touches anything of that key, and cannot record while
//! gc holds its lock. So gc either sees the claim, or is done before the run looks.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt::{self, Display};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};

use super::layout::{GC_LOCK, LOCKS, RESULTS, RUNS, Store, TRASH, WORK};
use super::record::{Run, RunState, is_live};
use crate::disk::{names_in, remove_file};
use crate::slurm::{Queue, SlurmJob};
use crate::{Error, table};

/// What gc removed or, in a dry run, would remove.
#[derive(Clone, Debug, Default)]
pub struct Freed {
    pub dry_run: bool,
    /// The ids of the runs that `keep` forgot.
    pub forgotten: Vec<u64>,
    /// The ids of older runs that stay because they hold a latest model.
    pub spared: Vec<u64>,
    pub folders: Vec<PathBuf>,
    pub bytes: u64,
}

impl Store {
    /// Drops a run's record. Its results stay until the next gc.
    pub fn forget(&self, id: &str) -> Result<(), Error> {
        let known = id.parse().ok().filter(|&id| self.run_path(id).exists());
        let id = known.with_context(|| format!("there is no run `{id}`; `runs` lists them"))?;
        if is_live(&self.run_path(id)) {
            return Err(anyhow!("run {id} is still running; stop it first").into());
        }
        let run = self.read_run(id, None).ok().flatten();
        remove_file(&self.run_path(id))?;
        run.map_or(Ok(()), |run| self.refresh_view(&run.pipeline))
    }

    /// With `keep`, first forgets all but that many of each pipeline's latest runs. Unless that is
    /// 0, each pipeline also keeps its latest result of each of `model_kinds`, and the latest that
    /// was made without overrides: neither a failure nor a trial may cost a trained model.
    pub fn gc(
        &self,
        keep: Option<usize>,
        model_kinds: &[&str],
        dry_run: bool,
    ) -> Result<Freed, Error> {
        let mut freed = Freed {
            dry_run,
            ..Freed::default()
        };
        if !self.path(RUNS).exists() {
            return Ok(freed);
        }
        self.create()?;
        let lock = self.lock(GC_LOCK)?;
        let (mut kept, older) = split_by_age(self.all_runs()?, keep.unwrap_or(usize::MAX));
        let with_models = latest_models(kept.iter().chain(&older), model_kinds);
        let (spared, forgotten): (Vec<_>, Vec<_>) = older
            .into_iter()
            .partition(|run| keep != Some(0) && with_models.contains(&run.id));
        freed.spared = spared.iter().rev().map(|run| run.id).collect();
        kept.extend(spared);
        let (folders, idle_keys) = self.unused(&kept)?;
        freed.forgotten = forgotten.iter().rev().map(|run| run.id).collect();
        freed.bytes = folders.iter().map(|folder| size_of(folder)).sum();
        freed.folders = folders;
        if dry_run {
            return Ok(freed);
        }

        for folder in &freed.folders {
            if let Ok(id) = folder.strip_prefix(self.path(RESULTS)) {
                self.rescue_edits(&id.to_string_lossy())?;
            }
        }
        for run in &forgotten {
            remove_file(&self.run_path(run.id))?;
        }
        for pipeline in forgotten
            .iter()
            .map(|run| &run.pipeline)
            .collect::<BTreeSet<_>>()
        {
            self.refresh_view(pipeline)?;
        }
        for folder in &freed.folders {
            self.move_to_trash(folder)?;
        }
        for key in idle_keys {
            remove_file(&self.path(LOCKS).join(&key))?;
            // Succeeds once the key's last result has gone.
            let _ = fs::remove_dir(self.result_path(key));
        }
        drop(lock);
        self.empty_trash()?;
        Ok(freed)
    }

    /// Newest first. A record that cannot be read stops gc,
    /// since there is no telling what it uses.
    fn all_runs(&self) -> Result<Vec<Run>> {
        let mut runs = Vec::new();
        for id in self.run_ids()?.into_iter().rev() {
            runs.extend(self.read_run(id, None).with_context(|| {
                format!("cannot tell what run {id} uses (`runs --forget {id}` drops it)")
            })?);
        }
        Ok(runs)
    }

    /// The folders that `runs` do not use, and the keys that nobody is working on.
    fn unused(&self, runs: &[Run]) -> Result<(Vec<PathBuf>, Vec<String>)> {
        let (mut results, mut unfinished, mut claimed) =
            (HashSet::new(), HashSet::new(), HashSet::new());
        for run in runs {
            for record in &run.stages {
                if let Some(id) = &record.result {
                    results.insert(id.as_str());
                } else if let Some(key) = &record.key {
                    unfinished.insert(key.hash());
                    if run.state == RunState::Running {
                        claimed.insert(key.hash());
                    }
                }
            }
        }
        let mut keys = BTreeSet::new();
        for folder in [RESULTS, WORK, LOCKS] {
            keys.extend(
                names_in(&self.path(folder))?
                    .into_iter()
                    .filter(|name| is_key(name)),
            );
        }
        let (mut folders, mut idle, queue) = (Vec::new(), Vec::new(), Queue::default());
        for key in keys {
            // A child may hold the lock for a moment longer than its dead driver.
            // A Slurm job may go on for much longer.
            let has_job = || {
                SlurmJob::of(&self.work(&key))
                    .is_some_and(|job| queue.is_alive(&job).unwrap_or(true))
            };
            if claimed.contains(&key) || self.try_lock(&key)?.is_none() || has_job() {
                continue;
            }
            if !self.result_path(&key).is_symlink() {
                let ids = self
                    .generations(&key)?
                    .into_iter()
                    .map(|number| format!("{key}/{number}"));
                folders.extend(
                    ids.filter(|id| !results.contains(id.as_str()))
                        .map(|id| self.result_path(id)),
                );
            }
            if !unfinished.contains(&key) && self.work(&key).0.exists() {
                folders.push(self.work(&key).0);
            }
            idle.push(key);
        }
        Ok((folders, idle))
    }

    fn empty_trash(&self) -> Result<()> {
        for name in names_in(&self.path(TRASH))? {
            let path = self.path(TRASH).join(name);
            // A run may be deleting the same folder.
            fs::remove_dir_all(&path)
                .or_else(|error| {
                    if error.kind() == std::io::ErrorKind::NotFound {
                        Ok(())
                    } else {
                        Err(error)
                    }
                })
                .with_context(|| format!("cannot delete {}", path.display()))?;
        }
        Ok(())
    }
}

/// Tells pipelines apart, even two files with one name.
fn pipeline_of(run: &Run) -> (String, Option<PathBuf>) {
    (run.pipeline.clone(), run.file().map(Path::to_owned))
}

/// The live runs and each pipeline's `keep` latest, and the others. `runs` is newest first.
fn split_by_age(runs: Vec<Run>, keep: usize) -> (Vec<Run>, Vec<Run>) {
    let mut counts = HashMap::new();
    runs.into_iter().partition(|run| {
        let count = counts.entry(pipeline_of(run)).or_insert(0);
        *count += 1;
        *count <= keep || run.state == RunState::Running
    })
}

/// For each pipeline and each of `kinds`, the ids of the latest run with a result of that kind, and
/// of the latest such run without overrides.
fn latest_models<'a>(runs: impl Iterator<Item = &'a Run>, kinds: &[&str]) -> HashSet<u64> {
    let mut latest = HashMap::new();
    for run in runs {
        let finished = run.stages.iter().filter(|record| record.result.is_some());
        for record in finished.filter(|record| kinds.contains(&record.kind.as_str())) {
            for is_plain in [false, run.overrides.is_empty()] {
                let id = latest
                    .entry((pipeline_of(run), &record.kind, is_plain))
                    .or_insert(0);
                *id = run.id.max(*id);
            }
        }
    }
    latest.into_values().collect()
}

fn is_key(name: &str) -> bool {
    name.len() == 32 && name.bytes().all(|digit| digit.is_ascii_hexdigit())
}

fn size_of(folder: &Path) -> u64 {
    let files = dsner_files::list(folder).unwrap_or_default().files;
    files
        .iter()
        .filter_map(|file| file.symlink_metadata().ok())
        .map(|metadata| metadata.len())
        .sum()
}

impl Display for Freed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (forgot, freed) = if self.dry_run {
            ("would forget", "would free")
        } else {
            ("forgot", "freed")
        };
        for id in &self.forgotten {
            writeln!(f, "{forgot} run {id}")?;
        }
        for id in &self.spared {
            writeln!(
                f,
                "run {id} stays, as it holds a pipeline's latest model; `runs --forget {id}` drops it"
            )?;
        }
        let count = self.folders.len();
        let entries = if count == 1 { "entry" } else { "entries" };
        writeln!(
            f,
            "{freed} {} in {count} cache {entries}",
            table::size(self.bytes)
        )
    }
}
