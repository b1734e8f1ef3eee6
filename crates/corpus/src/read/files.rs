//! From a path that may be a folder or a glob to the files that it stands for.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use dsner_files::LeftOut;

use super::format::Format;
use super::tag_map;
use super::text_file::is_stdin;

const PACKED: [&str; 2] = [".gz", ".bz2"];

pub(super) fn is_packed(path: &Path) -> bool {
    let name = path.to_string_lossy().to_lowercase();
    PACKED.iter().any(|suffix| name.ends_with(suffix))
}

/// The extension in lower case, under any `.gz` or `.bz2`.
pub(crate) fn extension(path: &Path) -> String {
    let name = path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let packed = PACKED.iter().find_map(|suffix| name.strip_suffix(suffix));
    let name = packed.unwrap_or(&name);
    name.rsplit_once('.')
        .map_or("", |(_, extension)| extension)
        .to_owned()
}

/// Whether `path` stands for the files of a folder or a glob.
pub(super) fn is_listing(path: &Path) -> bool {
    let is_glob = || !path.exists() && path.to_string_lossy().contains(['*', '?', '[']);
    !is_stdin(path) && (path.is_dir() || is_glob())
}

/// The data files of a file, folder or glob, sorted so that sentence ids are the same everywhere.
/// A warning names each file that is left out.
pub fn expand(path: &Path, format: Option<Format>) -> Result<Vec<PathBuf>> {
    if !is_listing(path) {
        return Ok(vec![path.to_owned()]);
    }
    let (listing, shown) = (dsner_files::list(path)?, path.display());
    for left_out in &listing.left_out {
        tracing::warn!("{left_out}");
    }
    ensure!(
        path.is_dir() || !listing.files.is_empty(),
        "no file matches {shown}"
    );
    let files = data_among(listing.files, format);
    ensure!(
        !files.is_empty(),
        "{shown} holds no file with a known extension, such as .txt or .jsonl; name the format"
    );
    Ok(files)
}

/// The data among the files of a folder or glob. A warning names each other file, unless it is one
/// of the [`files_beside`].
pub fn data_among(files: Vec<PathBuf>, format: Option<Format>) -> Vec<PathBuf> {
    let name = |path: &Path| {
        let name = path.file_name().unwrap_or_default();
        name.to_string_lossy().to_lowercase()
    };
    let is_known = |path: &Path| Format::from_extension(&extension(path)).is_some();
    // `part-*` and `wiki_00` can only be meant as data, whatever their names end in.
    let takes_any = format.is_some_and(|format| format != Format::Brat)
        || files.iter().all(|path| extension(path).is_empty());
    let listed: HashSet<&PathBuf> = files.iter().collect();
    let is_data = |path: &&PathBuf| {
        let name = name(path);
        let reason = if name == tag_map::FILE_NAME
            || (name.ends_with(".ann") && listed.contains(&path.with_extension("txt")))
        {
            return false;
        } else if name.starts_with("~$") {
            "it is the lock of an open Office file"
        } else if name == "readme" || name.starts_with("readme.") {
            "it is a README"
        } else if !takes_any && !is_known(path) {
            "its extension names no format"
        } else {
            return true;
        };
        let path = (*path).clone();
        tracing::warn!("{}", LeftOut { path, reason });
        false
    };
    files.iter().filter(is_data).cloned().collect()
}

/// `files` without those of `exclude`, and without empty ones. An empty file may be the output of
/// this very command, and would grow for ever as it is read.
pub fn without(mut files: Vec<PathBuf>, exclude: &[PathBuf]) -> Vec<PathBuf> {
    files.retain(|path| {
        let reason = if exclude.iter().any(|other| is_same_file(path, other)) {
            "it is also the output, a name list, or a dev or test file"
        } else if path.metadata().is_ok_and(|file| file.len() == 0) && extension(path) != "ann" {
            "it is empty"
        } else {
            return true;
        };
        let path = path.clone();
        tracing::warn!("{}", LeftOut { path, reason });
        false
    });
    files
}

/// Whether two paths lead to one file, or to copies of one.
pub(super) fn is_same_file(a: &Path, b: &Path) -> bool {
    let (Ok(first), Ok(second)) = (a.metadata(), b.metadata()) else {
        return false;
    };
    let is_copy = || matches!((fs::read(a), fs::read(b)), (Ok(a), Ok(b)) if a == b);
    first.is_file()
        && second.is_file()
        && first.len() == second.len()
        && ((first.dev(), first.ino()) == (second.dev(), second.ino())
            || (first.len() > 0 && is_copy()))
}

/// The text and the annotations of a brat document, given either, if both exist.
pub(super) fn brat_pair(path: &Path) -> Option<[PathBuf; 2]> {
    let pair = ["txt", "ann"].map(|extension| path.with_extension(extension));
    (pair.iter().any(|file| file == path) && pair.iter().all(|file| file.is_file())).then_some(pair)
}

/// The other files that reading `files` may open: tag maps, and the other half of a brat document.
/// A cache key must cover them.
pub fn files_beside(files: &[PathBuf]) -> BTreeSet<PathBuf> {
    let maps = files.iter().filter_map(|file| tag_map::beside(file));
    let pairs = files.iter().filter_map(|file| brat_pair(file)).flatten();
    let mut found: BTreeSet<PathBuf> = maps.chain(pairs).collect();
    for file in files {
        found.remove(file);
    }
    found
}

/// Office files would otherwise fail as text in a wrong encoding, which points the wrong way.
pub(crate) fn refuse_documents(path: &Path) -> Result<()> {
    let advice = match extension(path).as_str() {
        "xlsx" | "xls" | "ods" | "numbers" => "save the sheet as \"CSV UTF-8\"",
        "docx" | "doc" | "odt" | "rtf" | "pdf" => "save its text as a UTF-8 .txt file",
        "zip" | "tar" | "tgz" | "xz" | "zst" | "7z" => "unpack it first",
        "spacy" => "save each Doc with to_json(), one on each line",
        _ => return Ok(()),
    };
    anyhow::bail!("cannot read {} in this form; {advice}", path.display())
}
