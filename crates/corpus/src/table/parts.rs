//! A table that grows as a folder of Parquet files, each readable as soon as it has its name.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Table, TableWriter};

/// Hidden, so that readers of the folder pass over it.
const DRAFT: &str = ".open";

pub struct Parts {
    folder: PathBuf,
    open: Option<(TableWriter, PathBuf)>,
}

impl Parts {
    /// Goes on from `step`, dropping what an earlier attempt wrote from there on.
    pub fn resume(folder: PathBuf, step: usize) -> Result<Self> {
        fs::create_dir_all(&folder)?;
        for path in files(&folder)? {
            if path >= name(&folder, step) {
                fs::remove_file(path)?;
            }
        }
        Ok(Self { folder, open: None })
    }

    /// A part is named after the first step in it.
    pub fn append(&mut self, first_step: usize, table: &Table) -> Result<()> {
        let (writer, _) = match &mut self.open {
            Some(open) => open,
            None => self.open.insert((
                TableWriter::create(self.folder.join(DRAFT))?,
                name(&self.folder, first_step),
            )),
        };
        writer.append(table)
    }

    pub fn append_rows<'de, T: Serialize + Deserialize<'de>>(
        &mut self,
        first_step: usize,
        rows: &[T],
    ) -> Result<()> {
        self.append(first_step, &Table::from_rows(rows)?)
    }

    pub fn files(&self) -> Result<Vec<PathBuf>> {
        files(&self.folder)
    }

    pub fn close(&mut self) -> Result<()> {
        let Some((writer, path)) = self.open.take() else {
            return Ok(());
        };
        writer.finish()?;
        Ok(fs::rename(self.folder.join(DRAFT), path)?)
    }
}

fn name(folder: &Path, step: usize) -> PathBuf {
    folder.join(format!("step-{step:010}.parquet"))
}

/// The finished parts, in order.
pub fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths: Vec<PathBuf> = fs::read_dir(folder)?
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<_>>()?;
    paths.retain(|path| {
        path.extension()
            .is_some_and(|extension| extension == "parquet")
    });
    paths.sort();
    Ok(paths)
}

/// The rows of all finished parts, in order.
pub fn read_rows<T: DeserializeOwned>(folder: &Path) -> Result<Vec<T>> {
    let mut rows = Vec::new();
    for path in files(folder)? {
        rows.extend(Table::read_rows(path)?);
    }
    Ok(rows)
}
