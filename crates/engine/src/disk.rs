//! File operations whose errors name the path.

use std::fs;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};

pub(crate) fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).with_context(|| format!("cannot create the folder {}", path.display()))
}

pub(crate) fn remove_file(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => result.with_context(|| format!("cannot remove {}", path.display())),
    }
}

/// The names in a folder that may not exist.
pub(crate) fn names_in(folder: &Path) -> Result<Vec<String>> {
    match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        items => items
            .and_then(|items| {
                items
                    .map(|item| Ok(item?.file_name().to_string_lossy().into_owned()))
                    .collect()
            })
            .with_context(|| format!("cannot list {}", folder.display())),
    }
}

/// Without this, a power cut could leave a published file with the right stamp and no content.
pub(crate) fn flush(path: &Path) -> Result<()> {
    fs::File::open(path)
        .and_then(|file| file.sync_all())
        .with_context(|| format!("cannot save {}", path.display()))
}

/// Resolves `.` and `..` without asking the system.
pub(crate) fn without_dots(path: &Path) -> PathBuf {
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

/// An absolute path with no link above the file. The file itself may be a link, and then its own
/// name is the one that counts.
pub(crate) fn with_real_folder(file: &Path) -> std::io::Result<PathBuf> {
    let folder = Path::new(".").join(file.parent().unwrap_or(Path::new("")));
    Ok(folder
        .canonicalize()?
        .join(file.file_name().unwrap_or_default()))
}
