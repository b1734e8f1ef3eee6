//! Finds a pretrained encoder's files: in a local folder, or on the Hugging Face Hub.
//!
//! The Hub's files are kept in the cache of Python's `huggingface_hub`, in its layout and under its
//! locks. Each is checked against its checksum when it arrives, and again whenever it is used.

mod cache;
mod checksum;
mod client;
mod download;
mod repository;
mod settings;
#[cfg(test)]
mod tests;

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

use self::{
    repository::{CONFIG, Repository, lacks},
    settings::Settings,
};

#[derive(Clone, Debug)]
pub enum Source {
    Folder(PathBuf),
    Hub { name: String, revision: String },
}

impl Source {
    /// Reads `owner/name` or `owner/name@revision`.
    pub fn hub(text: &str) -> Self {
        let (name, revision) = text.split_once('@').unwrap_or((text, "main"));
        Self::Hub {
            name: name.into(),
            revision: revision.into(),
        }
    }

    /// The commit that a Hub revision stands for. A pinned commit needs no network.
    pub fn commit(&self) -> Result<Option<String>> {
        let Self::Hub { revision, .. } = self else {
            return Ok(None);
        };
        if cache::is_commit(revision) {
            return Ok(Some(revision.clone()));
        }
        // The Hub's cache keeps each file under `snapshots/COMMIT/`.
        let config = self.file(CONFIG)?;
        let commit = config
            .parent()
            .and_then(Path::file_name)
            .and_then(OsStr::to_str);
        Ok(Some(
            commit
                .context("the Hub's cache has an unknown layout")?
                .into(),
        ))
    }

    /// The local path of one of the model's files, downloaded unless the Hub's cache has it whole.
    pub fn file(&self, file: &str) -> Result<PathBuf> {
        match self {
            Self::Folder(folder) => {
                let path = folder.join(file);
                ensure!(path.is_file(), lacks(&folder.display().to_string(), file));
                Ok(path)
            }
            Self::Hub { name, revision } => {
                Repository::new(&Settings::from_environment()?, name, revision)?.file(file)
            }
        }
    }
}
