//! JSON documents that carry the version of their format.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The version of everything that the engine stores.
const FORMAT: u64 = 1;

/// Unlike damage, this must never be repaired by overwriting.
#[derive(Debug, thiserror::Error)]
#[error(
    "{} has format {found}, but this release reads only up to format {FORMAT}; upgrade, or choose another folder with --artifacts",
    path.display()
)]
pub(crate) struct Newer {
    path: PathBuf,
    found: u64,
}

#[derive(Serialize)]
pub(crate) struct Tagged<'a, T> {
    format: u64,
    #[serde(flatten)]
    body: &'a T,
}

pub(crate) fn tag<T>(body: &T) -> Tagged<'_, T> {
    Tagged {
        format: FORMAT,
        body,
    }
}

pub(crate) fn parse<T: DeserializeOwned>(bytes: &[u8], path: &Path) -> Result<T> {
    #[derive(Deserialize)]
    struct Version {
        format: u64,
    }
    let damaged = || format!("{} is damaged", path.display());
    let Version { format } = serde_json::from_slice(bytes).with_context(damaged)?;
    if format > FORMAT {
        return Err(Newer {
            path: path.to_owned(),
            found: format,
        }
        .into());
    }
    serde_json::from_slice(bytes).with_context(damaged)
}

pub(crate) fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    parse(&bytes, path)
}

/// Replaces the file in one step, so that a reader never sees half of it.
pub(crate) fn write(path: &Path, body: &impl Serialize) -> Result<()> {
    let attempt = || -> Result<()> {
        let mut bytes = serde_json::to_vec_pretty(&tag(body))?;
        bytes.push(b'\n');
        let mut file = temporary_beside(path)?;
        file.write_all(&bytes)?;
        file.persist(path)?;
        Ok(())
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

/// A hidden file that can be renamed to `path`, as readable by others as any new file.
pub(crate) fn temporary_beside(path: &Path) -> std::io::Result<tempfile::NamedTempFile> {
    tempfile::Builder::new()
        .permissions(fs::Permissions::from_mode(0o666))
        .tempfile_in(path.parent().unwrap_or(Path::new(".")))
}
