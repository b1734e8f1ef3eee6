//! The text of a pipeline file, and where it came from.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::builtins::Builtins;
use crate::disk::without_dots;

const MAX_BYTES: u64 = 16 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Location {
    Disk(PathBuf),
    Builtin(PathBuf),
    CommandLine,
}

/// The text of a pipeline file or of an override.
#[derive(Debug)]
pub(crate) struct PipelineText {
    pub name: String,
    pub text: String,
    pub location: Location,
    /// What the paths of an override or of a built-in file are relative to, on disk.
    pub working_folder: PathBuf,
}

impl PipelineText {
    /// The path on disk that `written` means here.
    pub fn on_disk(&self, written: &str) -> PathBuf {
        match &self.location {
            Location::Disk(_) => self.location.resolve(written),
            _ => self.working_folder.join(self.location.resolve(written)),
        }
    }

    /// The folder on disk that its paths start from.
    pub fn folder(&self) -> &Path {
        match &self.location {
            Location::Disk(_) => self.location.folder(),
            _ => &self.working_folder,
        }
    }
}

impl Location {
    pub fn path(&self) -> &Path {
        match self {
            Self::Disk(path) | Self::Builtin(path) => path,
            Self::CommandLine => Path::new(""),
        }
    }

    /// The path that `written` means here.
    pub fn resolve(&self, written: &str) -> PathBuf {
        let home = std::env::home_dir().zip(Path::new(written).strip_prefix("~").ok());
        if let Some((home, rest)) = home {
            return home.join(rest);
        }
        let path = self.folder().join(written);
        // A built-in file's folder may not exist, so the system cannot follow `..` out of it.
        if matches!(self, Self::Builtin(_)) {
            without_dots(&path)
        } else {
            path
        }
    }

    pub fn folder(&self) -> &Path {
        self.path().parent().unwrap_or(Path::new(""))
    }

    /// Equal for two paths to one file.
    pub fn identity(&self) -> Self {
        match self {
            Self::Disk(path) => Self::Disk(path.canonicalize().unwrap_or_else(|_| path.clone())),
            other => other.clone(),
        }
    }

    /// Whether it is built in, or is a checkout's copy of a built-in file.
    pub fn is_shipped(&self, builtins: Builtins) -> bool {
        match self {
            Self::Builtin(_) => true,
            Self::Disk(path) => path.ancestors().any(|root| {
                let below = path.strip_prefix(root);
                below.is_ok_and(|below| builtins.read(below).is_ok())
            }),
            Self::CommandLine => false,
        }
    }

    pub fn read(self, working_folder: &Path, builtins: Builtins) -> Result<Arc<PipelineText>> {
        let mut name = self.path().display().to_string();
        let mut bytes = Vec::new();
        if let Self::Builtin(path) = &self {
            name = format!("(built in) {name}");
            bytes.extend(builtins.read(path)?);
        } else {
            fs::File::open(self.path())
                .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
                .with_context(|| format!("cannot read {name}"))?;
        }
        ensure!(
            bytes.len() as u64 <= MAX_BYTES,
            "{name} is over 16 MB, too large for a pipeline file"
        );
        let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        if malformed || text.contains('\0') {
            let before = text.split(['\u{fffd}', '\0']).next().unwrap_or_default();
            let line = before.matches('\n').count() + 1;
            bail!("{name}:{line}: this is not UTF-8 text; save the file as UTF-8");
        }
        let text = text.replace("\r\n", "\n");
        Ok(Arc::new(PipelineText {
            name,
            text,
            location: self,
            working_folder: working_folder.to_owned(),
        }))
    }

    pub fn exists(&self, builtins: Builtins) -> bool {
        match self {
            Self::Builtin(path) => builtins.read(path).is_ok(),
            _ => self.path().is_file(),
        }
    }
}
