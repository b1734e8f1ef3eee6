//! When a stage saves its progress, and whether what it saved is still whole.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::disk::{flush, remove_file};
use crate::interrupt::{Stop, Stopped};
use crate::versioned;
use crate::work::Work;

const INTERVAL_VARIABLE: &str = "DSNER_CHECKPOINT_SECONDS";
const INTERVAL_SECONDS: u64 = 240;

/// Replacing this file is what makes a checkpoint the current one. Paths are within the work folder.
#[derive(Default, Serialize, Deserialize)]
struct Checksums {
    number: u64,
    files: BTreeMap<PathBuf, Digest>,
}

impl Checksums {
    /// Two names take turns, so the current checkpoint stays whole while the next is written.
    fn file(number: u64) -> PathBuf {
        Path::new("scratch").join(format!("checkpoint-{}", number % 2))
    }
}

/// While this lives, a request to stop no longer ends the process: the stage has to ask
/// [`is_due`](Self::is_due) often, and [`save`](Self::save).
pub struct Checkpoints<'a> {
    work: &'a Work,
    stop: &'a Stop,
    saves_on_stop: &'a AtomicBool,
    checksums: Checksums,
    interval: Duration,
    saved: Instant,
}

impl<'a> Checkpoints<'a> {
    pub(super) fn open(
        work: &'a Work,
        stop: &'a Stop,
        saves_on_stop: &'a AtomicBool,
    ) -> Result<Self> {
        let seconds = env::var(INTERVAL_VARIABLE).map_or(Ok(INTERVAL_SECONDS), |text| text.parse());
        let seconds =
            seconds.with_context(|| format!("{INTERVAL_VARIABLE} must be a whole number"))?;
        let checksums = match verify(work) {
            Err(error) if !error.is::<versioned::Newer>() => {
                tracing::warn!("starting again, as the checkpoint is damaged: {error:#}");
                remove_file(&work.checkpoint())?;
                Checksums::default()
            }
            checksums => checksums?,
        };
        saves_on_stop.store(true, Ordering::Relaxed);
        Ok(Self {
            work,
            stop,
            saves_on_stop,
            checksums,
            interval: Duration::from_secs(seconds),
            saved: Instant::now(),
        })
    }

    /// The file that the latest [`save`](Self::save) of any attempt wrote.
    pub fn last(&self) -> Option<PathBuf> {
        (self.checksums.number > 0)
            .then(|| self.work.0.join(Checksums::file(self.checksums.number)))
    }

    pub fn is_stopping(&self) -> bool {
        self.stop.is_requested()
    }

    pub fn is_due(&self) -> bool {
        self.is_stopping() || self.saved.elapsed() >= self.interval
    }

    /// Has `write` fill a file. `finished` names files in the stage's folder that a resumed attempt
    /// would not write again. If the stage is stopping, this then fails, and so ends it.
    pub fn save(
        &mut self,
        finished: &[PathBuf],
        write: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<()> {
        let (work, started, number) = (self.work, Instant::now(), self.checksums.number + 1);
        let own = work.0.join(Checksums::file(number));
        write(&own)?;
        let mut files = BTreeMap::new();
        for path in finished.iter().chain([&own]) {
            let name = path.strip_prefix(&work.0)?;
            let known = self.checksums.files.get(name);
            if known.is_none() {
                flush(path)?;
            }
            files.insert(name.to_owned(), Digest::of(path, known)?);
        }
        let previous = self.last();
        self.checksums = Checksums { number, files };
        versioned::write(&work.checkpoint(), &self.checksums)?;
        flush(&work.checkpoint())?;
        previous.as_deref().map(remove_file).transpose()?;
        self.saved = Instant::now();
        tracing::info!(
            "saved a checkpoint in {:.1}s",
            started.elapsed().as_secs_f64()
        );
        ensure!(!self.is_stopping(), Stopped);
        Ok(())
    }
}

impl Drop for Checkpoints<'_> {
    fn drop(&mut self) {
        // A stage that is already stopping is on its way out, and reports that itself.
        self.saves_on_stop
            .store(self.is_stopping(), Ordering::Relaxed);
    }
}

fn verify(work: &Work) -> Result<Checksums> {
    if !fs::exists(work.checkpoint())? {
        return Ok(Checksums::default());
    }
    let checksums: Checksums = versioned::read(&work.checkpoint())?;
    for (name, recorded) in &checksums.files {
        let now = Digest::of(&work.0.join(name), Some(recorded))?;
        ensure!(now.hash == recorded.hash, "{} was changed", name.display());
    }
    Ok(checksums)
}
