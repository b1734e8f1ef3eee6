//! Writes the record of a run: a file of JSON lines that only grows, so a killed run leaves a true one.
//!
//! The driver holds the file's lock while it lives. That tells a live run from an interrupted
//! one, and tells a child that its driver is gone.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::layout::{GC_LOCK, RUNS, Store};
use super::record::{Header, Line, RunState, StageRecord};
use crate::{Pipeline, versioned};

#[derive(Default, Serialize, Deserialize)]
struct Counter {
    last: u64,
}

/// The record of this process's run, open for writing.
pub(crate) struct Journal {
    pub id: u64,
    pub path: PathBuf,
    store: Store,
    file: Mutex<File>,
}

impl Journal {
    pub fn begin(store: &Store, pipeline: &Pipeline, until: Option<&str>) -> Result<Self> {
        store.create()?;
        // The counter keeps a forgotten run's id from coming back as another run.
        let _numbering = store.lock("numbering")?;
        let counter_path = store.path(RUNS).join("counter.json");
        let counter: Counter = versioned::read(&counter_path).unwrap_or_default();
        let id = store.run_ids()?.into_iter().fold(counter.last, u64::max) + 1;
        versioned::write(&counter_path, &Counter { last: id })?;

        let mut origin = pipeline.identity().origin.clone();
        if let Some(file) = origin.as_mut().and_then(|origin| origin.file.as_mut()) {
            let relative = pathdiff::diff_paths(&file, store.artifacts.canonicalize()?);
            // JSON holds only Unicode.
            *file = relative
                .unwrap_or_default()
                .to_string_lossy()
                .as_ref()
                .into();
        }
        let header = Header {
            pipeline: pipeline.name().to_owned(),
            origin,
            release: Some(pipeline.release.clone()),
            overrides: pipeline.overrides.clone(),
            until: until.map(str::to_owned),
            started: jiff::Timestamp::now().to_string(),
        };
        let path = store.run_path(id);
        let create = || -> Result<File> {
            let mut file = versioned::temporary_beside(&path)?;
            file.as_file().lock()?;
            file.write_all(&json_line(&versioned::tag(&header))?)?;
            Ok(file.persist(&path)?)
        };
        let file = create().with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self {
            id,
            path,
            store: store.clone(),
            file: Mutex::new(file),
        })
    }

    /// Once this returns, gc leaves alone whatever the record names.
    pub fn record(&self, record: &StageRecord) -> Result<()> {
        self.append(&Line::Stage(Box::new(record.clone())))
    }

    pub fn end(&self, state: RunState) -> Result<()> {
        self.append(&Line::End {
            state,
            time: jiff::Timestamp::now().to_string(),
        })
    }

    fn append(&self, line: &Line) -> Result<()> {
        let no_gc = self.store.lock_file(GC_LOCK)?;
        no_gc
            .lock_shared()
            .context("cannot lock the artifacts folder")?;
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.write_all(&json_line(line)?)
            .with_context(|| format!("cannot write {}", self.path.display()))
    }
}

fn json_line(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    Ok(line)
}
