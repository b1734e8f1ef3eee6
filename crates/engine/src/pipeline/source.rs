//! The text of a pipeline file, and where it came from.

use std::fs;
use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::builtins::Builtins;

const MAX_BYTES: u64 = 16 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Location {
    Disk(PathBuf),
    Builtin(PathBuf),
    CommandLine,
}

/// The text of a pipeline file or of an override.
#[derive(Debug)]
pub(crate) struct Source {
    pub name: String,
    pub text: String,
    pub location: Location,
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

    pub fn read(self, builtins: Builtins) -> Result<Arc<Source>> {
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
        Ok(Arc::new(Source {
            name,
            text,
            location: self,
        }))
    }

    pub fn exists(&self, builtins: Builtins) -> bool {
        match self {
            Self::Builtin(path) => builtins.read(path).is_ok(),
            _ => self.path().is_file(),
        }
    }
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => {
                plain.pop();
            }
            other => plain.push(other),
        }
    }
    plain
}
