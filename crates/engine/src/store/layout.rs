//! The folders and locks of the store.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result};
use serde::de::IgnoredAny;

use crate::disk::create_folder;
use crate::versioned;
use crate::work::Work;

/// Hidden, so that no pipeline's name can collide with it.
pub(super) const STORE: &str = ".store";
pub(super) const RESULTS: &str = "results";
pub(super) const WORK: &str = "work";
pub(super) const RUNS: &str = "runs";
pub(super) const LOCKS: &str = "locks";
pub(super) const TRASH: &str = "trash";
const LAYOUT: &str = "layout.json";
/// The lock that gc holds alone, and that a run shares while it records a stage.
pub(super) const GC_LOCK: &str = "gc";

/// An artifacts folder, which need not exist yet.
#[derive(Clone, Debug)]
pub struct Store {
    pub(super) artifacts: PathBuf,
}

impl Store {
    /// Creates nothing. Fails if a newer release wrote the folder.
    pub fn open(artifacts: impl Into<PathBuf>) -> Result<Self, crate::Error> {
        let store = Self {
            artifacts: artifacts.into(),
        };
        if store.artifacts.is_file() {
            let path = store.artifacts.display();
            return Err(
                anyhow::anyhow!("{path} is a file; choose a folder with --artifacts").into(),
            );
        }
        match versioned::read::<IgnoredAny>(&store.path(LAYOUT)) {
            Err(error) if error.is::<versioned::Newer>() => Err(error.into()),
            _ => Ok(store),
        }
    }

    pub fn folder(&self) -> &Path {
        &self.artifacts
    }

    pub(crate) fn create(&self) -> Result<()> {
        for folder in [RESULTS, WORK, RUNS, LOCKS, TRASH] {
            create_folder(&self.path(folder))?;
        }
        if !self.path(LAYOUT).exists() {
            versioned::write(&self.path(LAYOUT), &serde_json::Map::new())?;
        }
        Ok(())
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.artifacts.join(STORE).join(name)
    }

    /// A published folder, or something in one.
    pub(crate) fn result_path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.path(RESULTS).join(relative)
    }

    pub(crate) fn work(&self, key: &str) -> Work {
        Work(self.path(WORK).join(key))
    }

    /// The file whose lock stands for `name`. The system drops a lock when its holder dies.
    pub(super) fn lock_file(&self, name: &str) -> Result<File> {
        let path = self.path(LOCKS).join(name);
        let file = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(&path);
        file.with_context(|| format!("cannot open {}", path.display()))
    }

    pub(crate) fn lock(&self, name: &str) -> Result<File> {
        let file = self.lock_file(name)?;
        file.lock().with_context(|| self.cannot_lock())?;
        Ok(file)
    }

    /// `None` if another process has the lock.
    pub(crate) fn try_lock(&self, name: &str) -> Result<Option<File>> {
        let file = self.lock_file(name)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).with_context(|| self.cannot_lock()),
        }
    }

    fn cannot_lock(&self) -> String {
        format!(
            "cannot lock a file in {}; the artifacts folder needs a file system with `flock`",
            self.path(LOCKS).display()
        )
    }

    /// Takes a folder out of use in one step. Deleting it takes time, and may be cut short.
    pub(super) fn move_to_trash(&self, folder: &Path) -> Result<PathBuf> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let now = jiff::Timestamp::now().as_nanosecond();
        let name = format!(
            "{now}-{}-{}",
            std::process::id(),
            COUNT.fetch_add(1, Ordering::Relaxed)
        );
        let target = self.path(TRASH).join(name);
        fs::rename(folder, &target)
            .with_context(|| format!("cannot remove {}", folder.display()))?;
        Ok(target)
    }

    pub(crate) fn discard(&self, work: &Work) -> Result<()> {
        if work.0.exists() {
            // Whatever stays in the trash goes with the next gc.
            let _ = fs::remove_dir_all(self.move_to_trash(&work.0)?);
        }
        Ok(())
    }
}
