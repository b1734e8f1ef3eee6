//! From a path that may be a folder or a glob to the files that it stands for.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::source::is_stdin;
use super::{Format, Options, tag_map};

/// The extension in lower case, under any `.gz`.
pub(crate) fn extension(path: &Path) -> String {
    let name = path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let name = name.strip_suffix(".gz").unwrap_or(&name);
    name.rsplit_once('.')
        .map_or("", |(_, extension)| extension)
        .to_owned()
}

/// The data files of a file, folder or glob, sorted so that sentence ids are the same everywhere.
///
/// A folder gives its files at any depth, but for hidden ones, READMEs and tag maps. Unless a format
/// is named, it gives only those with a known extension.
pub fn expand(path: &Path, format: Option<Format>) -> Result<Vec<PathBuf>> {
    let pattern = path.to_string_lossy();
    let mut files = Vec::new();
    if path.is_dir() {
        walk(path, format, &mut files)?;
        ensure!(
            !files.is_empty(),
            "the folder {pattern} holds no file with a known extension, such as .txt or .jsonl"
        );
    } else if is_stdin(path) || path.exists() || !pattern.contains(['*', '?', '[']) {
        files.push(path.to_owned());
    } else {
        for found in glob::glob(&pattern)
            .with_context(|| format!("{pattern} is neither a file nor a valid glob"))?
        {
            let found = found?;
            if found.is_dir() {
                walk(&found, format, &mut files)?;
            } else if !is_incidental(&found) {
                files.push(found);
            }
        }
        ensure!(!files.is_empty(), "no file matches {pattern}");
    }
    files.sort();
    files.dedup();
    Ok(files)
}

/// Every file that reading `path` may open, including tag maps found beside the data. A cache key
/// must cover them all.
pub fn dependencies(path: &Path, options: &Options) -> Result<Vec<PathBuf>> {
    let mut files = expand(path, options.format)?;
    let mut maps: Vec<PathBuf> = files
        .iter()
        .filter_map(|file| tag_map::find(file, options))
        .collect();
    maps.dedup();
    files.extend(maps);
    if let Some(labels) = &options.labels_file {
        files.push(labels.clone());
        files.extend(tag_map::find(labels, options));
    }
    Ok(files)
}

fn walk(folder: &Path, format: Option<Format>, files: &mut Vec<PathBuf>) -> Result<()> {
    for entry in folder
        .read_dir()
        .with_context(|| format!("cannot list {}", folder.display()))?
    {
        let path = entry?.path();
        if is_incidental(&path) {
            continue;
        }
        if path.is_dir() {
            walk(&path, format, files)?;
        } else if is_data(&path, format) {
            files.push(path);
        }
    }
    Ok(())
}

/// Whether a file found in a folder is to be read. Warns of one that only lacks a known extension.
pub fn is_data(path: &Path, format: Option<Format>) -> bool {
    if is_incidental(path) {
        return false;
    }
    let known = format.is_some() || Format::from_extension(&extension(path)).is_some();
    if !known {
        tracing::warn!("skipping {}: its extension names no format", path.display());
    }
    known
}

fn is_incidental(path: &Path) -> bool {
    let name = path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    name.starts_with(['.', '~']) || name.starts_with("readme.") || name == tag_map::FILE_NAME
}

/// Office files would otherwise fail as text in a wrong encoding, which points the wrong way.
pub(crate) fn refuse_documents(path: &Path) -> Result<()> {
    let advice = match extension(path).as_str() {
        "xlsx" | "xls" | "ods" | "numbers" => "save the sheet as \"CSV UTF-8\"",
        "docx" | "doc" | "odt" | "rtf" | "pdf" => "save its text as a UTF-8 .txt file",
        "zip" | "tar" | "tgz" | "bz2" | "xz" | "zst" | "7z" => "unpack it first",
        _ => return Ok(()),
    };
    anyhow::bail!("cannot read {} in this form; {advice}", path.display())
}
