//! Which artifacts folder a command uses.
//!
//! It is `artifacts` in the working folder, except that a project, which is a folder with a
//! `pipeline.toml`, goes on using the one in which it first ran.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use dsner_engine::{Freed, Identity, PROJECT_FILE, Pipeline, Store};

use crate::BUILTINS;

const ARTIFACTS: &str = "artifacts";
/// In a project whose artifacts folder is neither in it nor above it: the path of that folder.
const POINTER: &str = ".artifacts";
/// The kinds of stage whose result is a trained model.
const MODEL_KINDS: [&str; 3] = ["export", "self_train", "mean_teacher"];

/// Where a command works.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The working folder. Empty for the process's own.
    pub folder: PathBuf,
    /// The artifacts folder, in place of the one that would be found.
    pub artifacts: Option<PathBuf>,
    /// Overrides, each `STAGE.KEY=VALUE`.
    pub set: Vec<String>,
}

impl Settings {
    /// The store for a command that names no pipeline. Inside a project, it is the project's.
    pub fn store(&self) -> Result<Store> {
        if self.artifacts.is_none() && self.folder.join(PROJECT_FILE).is_file() {
            // A faulty pipeline file must not keep `runs` or `gc` from working.
            if let Ok(project) = Pipeline::identify(&self.folder, PROJECT_FILE, BUILTINS) {
                return self.store_of(&project);
            }
        }
        self.local_store()
    }

    fn local_store(&self) -> Result<Store> {
        let name = self.artifacts.as_deref().unwrap_or(ARTIFACTS.as_ref());
        Ok(Store::open(self.folder.join(name))?)
    }

    pub(crate) fn store_of(&self, pipeline: &Identity) -> Result<Store> {
        let local = self.local_store()?;
        let has_runs = |store: &Store| store.runs_of(pipeline).is_ok_and(|runs| !runs.0.is_empty());
        let Some(project) = self.project_folder(pipeline).filter(|_| !has_runs(&local)) else {
            return Ok(local);
        };
        let pointed = fs::read_to_string(project.join(POINTER)).ok();
        let pointed = pointed.and_then(|path| project.join(path.trim_end()).canonicalize().ok());
        let above = project.ancestors().map(|folder| folder.join(ARTIFACTS));
        let mut stores = pointed.into_iter().chain(above).flat_map(Store::open);
        Ok(stores.find(has_runs).unwrap_or(local))
    }

    /// Makes sure that [`Self::store_of`] will find `store` from any working folder.
    pub(crate) fn remember(&self, pipeline: &Identity, store: &Store) -> Result<()> {
        let Some(project) = self.project_folder(pipeline) else {
            return Ok(());
        };
        let (artifacts, pointer) = (std::path::absolute(store.folder())?, project.join(POINTER));
        let home = artifacts.parent().unwrap_or(&artifacts).canonicalize()?;
        if !project.starts_with(&home) {
            let relative = pathdiff::diff_paths(&home, project).unwrap_or(home);
            let text = format!("{}\n", relative.join(ARTIFACTS).display());
            if fs::read_to_string(&pointer).ok().as_ref() != Some(&text) {
                fs::write(pointer, text)?;
            }
        }
        Ok(())
    }

    /// `None` for a pipeline that is no project, and where the artifacts folder is given.
    fn project_folder<'a>(&self, pipeline: &'a Identity) -> Option<&'a Path> {
        let file = pipeline
            .file()
            .filter(|file| file.ends_with(PROJECT_FILE))?;
        file.parent().filter(|_| self.artifacts.is_none())
    }

    /// Downloads are kept beside the artifacts folder, unless that was given.
    pub(crate) fn downloads(&self, store: &Store) -> PathBuf {
        let home = store.folder().parent().filter(|_| self.artifacts.is_none());
        home.unwrap_or(&self.folder).join("data/downloads")
    }
}

/// Frees what no recorded run uses. With `keep`, it first forgets all but that many of each
/// pipeline's latest runs, and those that hold its latest models.
pub fn gc(settings: &Settings, keep: Option<usize>, dry_run: bool) -> Result<Freed> {
    Ok(settings.store()?.gc(keep, &MODEL_KINDS, dry_run)?)
}
