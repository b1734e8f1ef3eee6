//! Finds the file that a pipeline's name or path stands for.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};

use super::builtins::Builtins;
use super::source::{Location, PipelineText};
use crate::suggest;

/// Where names are looked up, on disk and among the built-in files.
const PIPELINES: &str = "pipelines";
/// The folders under [`PIPELINES`] whose files are named by their stem alone.
const GROUPS: [&str; 5] = ["", "benchmarks", "field", "papers", "studies"];
/// The pipeline of a project's folder.
pub const PROJECT_FILE: &str = "pipeline.toml";

/// Finds the PIPELINE of the command line. The user's own files come before built-in ones.
pub(super) fn find(folder: &Path, pipeline: &Path, builtins: Builtins) -> Result<Option<Location>> {
    let project = Location::Disk(folder.join(pipeline).join(PROJECT_FILE));
    let file = Location::Disk(folder.join(pipeline));
    let is_path = is_toml(pipeline) || pipeline.as_os_str().as_encoded_bytes().contains(&b'/');
    let rival = Path::new(PIPELINES).join(with_toml(pipeline));
    ensure!(
        is_path
            || !project.exists(builtins)
            || !folder.join(&rival).is_file()
            || builtins.read(&rival).is_ok(),
        "`{}` could be {} or {}; give one of these paths",
        pipeline.display(),
        project.path().display(),
        rival.display()
    );
    let mut candidates = vec![project];
    candidates.extend(named(folder, pipeline).map(Location::Disk));
    candidates.extend(named(Path::new(""), pipeline).map(Location::Builtin));
    candidates.insert(if is_path { 0 } else { candidates.len() }, file);
    let mut candidates = candidates.into_iter();
    Ok(candidates.find(|location| location.exists(builtins)))
}

pub(super) fn not_found(folder: &Path, pipeline: &Path, builtins: Builtins) -> anyhow::Error {
    let advice = advice(folder, &pipeline.to_string_lossy(), builtins);
    anyhow!(
        "there is no pipeline file or name `{}`; {advice}",
        pipeline.display()
    )
}

/// Finds what `from` extends: a file relative to it, or else a name. A name is looked up in the
/// `pipelines` folders beside and above `from`, then among the built-in files, and only then in the
/// working folder, so that where a command is run cannot change what a name means.
///
/// A file may extend the built-in pipeline whose name it shares.
pub(super) fn find_base(
    written: &str,
    from: &PipelineText,
    builtins: Builtins,
) -> Option<Location> {
    let name = Path::new(written);
    let spellings = |path: PathBuf| [path.clone(), with_toml(&path)];
    let mut candidates = Vec::new();
    if matches!(from.location, Location::Builtin(_)) {
        candidates.extend(spellings(from.location.resolve(written)).map(Location::Builtin));
    } else {
        candidates.extend(spellings(from.on_disk(written)).map(Location::Disk));
        let folder = Path::new(".").join(from.folder()).canonicalize();
        for root in folder.iter().flat_map(|folder| folder.ancestors()) {
            candidates.extend(named(root, name).map(Location::Disk));
        }
    }
    candidates.extend(named(Path::new(""), name).map(Location::Builtin));
    candidates.extend(named(&from.working_folder, name).map(Location::Disk));
    candidates.retain(|location| location.exists(builtins));
    let other = candidates
        .iter()
        .find(|location| location.identity() != from.location.identity());
    other.or(candidates.first()).cloned()
}

/// Offers the known name that is nearest to `written`.
pub(super) fn advice(folder: &Path, written: &str, builtins: Builtins) -> String {
    let on_disk = dsner_files::list_from(folder, &folder.join(PIPELINES)).unwrap_or_default();
    let on_disk = on_disk
        .files
        .iter()
        .filter_map(|path| path.strip_prefix(folder).ok());
    let names = names(builtins.paths().chain(on_disk.map(Path::to_owned)));
    if names.is_empty() {
        return "give the path of a TOML file".to_owned();
    }
    suggest::advice(
        written.trim_end_matches(".toml"),
        names.iter().map(String::as_str),
    )
}

/// The sorted names of the built-in pipelines, without the recipes.
pub fn builtin_names(builtins: Builtins) -> Vec<String> {
    let mut names = names(builtins.paths());
    names.retain(|name| !name.contains('/'));
    names
}

/// The sorted names of the pipelines and recipes among `paths`.
fn names(paths: impl Iterator<Item = PathBuf>) -> Vec<String> {
    let name = |path: PathBuf| {
        let below = path.strip_prefix(PIPELINES).ok()?;
        let mut groups = GROUPS.iter().rev();
        let name = groups.find_map(|group| below.strip_prefix(group).ok())?;
        Some(name.to_str()?.strip_suffix(".toml")?.to_owned())
    };
    let mut names: Vec<_> = paths.filter_map(name).collect();
    names.sort();
    names.dedup();
    names
}

/// Where a pipeline called `name` may be, under `root`.
fn named(root: &Path, name: &Path) -> impl Iterator<Item = PathBuf> {
    let (folder, file) = (root.join(PIPELINES), with_toml(name));
    // `./x` and `../x` are paths, which no folder of names should answer to.
    let is_name = matches!(
        name.components().next(),
        Some(std::path::Component::Normal(_))
    );
    let groups = GROUPS.iter().filter(move |_| is_name);
    groups.map(move |group| folder.join(group).join(&file))
}

fn is_toml(path: &Path) -> bool {
    path.extension().is_some_and(|suffix| suffix == "toml")
}

fn with_toml(path: &Path) -> PathBuf {
    match is_toml(path) {
        true => path.to_owned(),
        false => path.with_added_extension("toml"),
    }
}
