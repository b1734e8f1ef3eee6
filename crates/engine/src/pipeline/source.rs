//! Finds pipeline files, on disk or built in, and decodes them.

use std::fs;
use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use crate::suggest;

/// Where names are looked up, on disk and among the built-in files.
const PIPELINES: &str = "pipelines";
const MAX_BYTES: u64 = 16 << 20;

/// Files compiled into the program, by their path in the checkout, such as `pipelines/demo.toml`.
#[derive(Clone, Copy, Default)]
pub struct Builtins(pub &'static [(&'static str, &'static [u8])]);

impl Builtins {
    pub(crate) fn paths(self) -> impl Iterator<Item = &'static Path> {
        self.0.iter().map(|(path, _)| Path::new(*path))
    }

    pub(crate) fn read(self, path: &Path) -> Result<&'static [u8]> {
        let found = self.0.iter().find(|(name, _)| Path::new(name) == path);
        found
            .map(|(_, bytes)| *bytes)
            .with_context(|| format!("{} is not built in", path.display()))
    }
}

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

    fn exists(&self, builtins: Builtins) -> bool {
        match self {
            Self::Builtin(path) => builtins.read(path).is_ok(),
            _ => self.path().is_file(),
        }
    }
}

/// Finds the PIPELINE of the command line.
pub(super) fn find(pipeline: &Path, builtins: Builtins) -> Result<Location> {
    let is_path = pipeline
        .extension()
        .is_some_and(|extension| extension == "toml")
        || pipeline.components().count() > 1;
    let mut candidates = by_name(pipeline);
    let position = if is_path { 0 } else { candidates.len() };
    candidates.insert(position, Location::Disk(pipeline.to_owned()));
    candidates.push(Location::Disk(pipeline.join("pipeline.toml")));
    candidates
        .into_iter()
        .find(|location| location.exists(builtins))
        .with_context(|| {
            let advice = advice(&pipeline.to_string_lossy(), builtins);
            format!(
                "there is no pipeline file or name `{}`; {advice}",
                pipeline.display()
            )
        })
}

/// Finds what `from` extends. A file may extend the built-in pipeline whose name it shares.
pub(super) fn find_base(written: &str, from: &Location, builtins: Builtins) -> Option<Location> {
    let path = from.resolve(written);
    let mut candidates = Vec::new();
    for path in [path.clone(), with_toml(&path)] {
        if matches!(from, Location::Builtin(_)) {
            candidates.push(Location::Builtin(path.clone()));
        }
        candidates.push(Location::Disk(path));
    }
    candidates.extend(by_name(Path::new(written)));
    candidates.retain(|location| location.exists(builtins));
    let other = candidates
        .iter()
        .find(|location| location.identity() != from.identity());
    other.or(candidates.first()).cloned()
}

/// Offers the known name that is nearest to `written`.
pub(super) fn advice(written: &str, builtins: Builtins) -> String {
    let on_disk = crate::digest::files_under(Path::new(PIPELINES)).unwrap_or_default();
    let mut names = Vec::new();
    for path in builtins.paths().map(Path::to_owned).chain(on_disk) {
        let name = path.strip_prefix(PIPELINES).ok().and_then(Path::to_str);
        names.extend(
            name.and_then(|name| name.strip_suffix(".toml"))
                .map(str::to_owned),
        );
    }
    names.sort();
    names.dedup();
    if names.is_empty() {
        return "give the path of a TOML file".to_owned();
    }
    suggest::advice(
        written.trim_end_matches(".toml"),
        names.iter().map(String::as_str),
    )
}

fn by_name(name: &Path) -> Vec<Location> {
    let path = Path::new(PIPELINES).join(with_toml(name));
    vec![Location::Disk(path.clone()), Location::Builtin(path)]
}

fn with_toml(path: &Path) -> PathBuf {
    match path.extension() {
        Some(extension) if extension == "toml" => path.to_owned(),
        _ => path.with_added_extension("toml"),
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
