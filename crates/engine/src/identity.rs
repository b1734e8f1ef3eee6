//! Which pipeline a run belongs to. Two files may share a name, so the file counts too.

use std::collections::HashSet;
use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug)]
pub struct Identity {
    pub name: String,
    /// `None` for a name that no file has, which stands for every run recorded under it.
    pub(crate) origin: Option<Origin>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Origin {
    /// With its folder's real path. `None` for a built-in pipeline.
    pub file: Option<PathBuf>,
    /// A hash of the file's text, by which it is recognised after a move.
    pub text: String,
}

impl Identity {
    pub fn named(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            origin: None,
        }
    }

    /// Whether a pipeline, of the user's or built in, goes with the name.
    pub fn is_defined(&self) -> bool {
        self.origin.is_some()
    }

    /// The user's file.
    pub fn file(&self) -> Option<&Path> {
        self.origin.as_ref()?.file.as_deref()
    }

    /// The files, of those that were run under this name, that are this pipeline: its own, and any
    /// that is gone and once had a text that this one has had, as after renaming a folder.
    pub(crate) fn files_among(&self, recorded: &[&Origin]) -> HashSet<Option<PathBuf>> {
        let Some(own) = &self.origin else {
            return recorded.iter().map(|origin| origin.file.clone()).collect();
        };
        let mut texts = HashSet::from([&own.text]);
        let mut files = HashSet::from([own.file.clone()]);
        // Newest first, so that a chain of moves is followed back.
        for origin in recorded.iter().rev() {
            let is_gone = || origin.file.as_ref().is_some_and(|file| !file.exists());
            if files.contains(&origin.file) || (texts.contains(&origin.text) && is_gone()) {
                texts.insert(&origin.text);
                files.insert(origin.file.clone());
            }
        }
        files
    }
}

impl Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}
