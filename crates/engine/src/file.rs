//! Parameter types that name files.
//!
//! The pipeline reader knows them by their serde names and resolves them against the file that
//! names them. They serialise as marked objects, which lets the cache key find them at any depth.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub(crate) const FILE_TYPE: &str = "$File";
pub(crate) const FILE_MARK: &str = "$file";
pub(crate) const FOLDER_TYPE: &str = "$FolderOrName";
pub(crate) const FOLDER_MARK: &str = "$folder";

/// A file, folder, glob or pinned download. [`Job::fetch`](crate::Job::fetch) gives its paths.
///
/// A struct whose first field is called `file` may be written as that file alone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename = "$File")]
pub struct File(MarkedFile);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(expecting = "a file outside any flattened, untagged or internally tagged type")]
struct MarkedFile {
    #[serde(rename = "$file")]
    named: (String, Place),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Place {
    /// Absolute and sorted.
    Disk(Vec<PathBuf>),
    /// Sorted paths among the [`Builtins`](crate::Builtins).
    Embedded(Vec<PathBuf>),
    Pinned(Pin),
    /// Not there yet, but the pipeline says how to get it.
    Awaited {
        hint: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Pin {
    pub url: String,
    pub name: String,
    pub sha256: String,
}

impl File {
    pub(crate) fn new(written: &str, place: Place) -> Self {
        Self(MarkedFile {
            named: (written.to_owned(), place),
        })
    }

    /// The user's own files that it names; none for a download or a built-in file.
    pub fn on_disk(&self) -> &[PathBuf] {
        match self.place() {
            Place::Disk(paths) => paths,
            _ => &[],
        }
    }

    /// Whether it stands for what a folder or a glob holds, rather than for one file by name.
    pub fn is_listing(&self) -> bool {
        match self.place() {
            Place::Disk(paths) | Place::Embedded(paths) => {
                let written = Path::new(&self.0.named.0).file_name();
                paths.len() != 1 || paths[0].file_name() != written
            }
            Place::Pinned(_) | Place::Awaited { .. } => false,
        }
    }

    pub(crate) fn place(&self) -> &Place {
        &self.0.named.1
    }
}

/// The path or URL as the user wrote it.
impl Display for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.named.0)
    }
}

/// A local folder if one of that name exists, or else a name for the kind to look up.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "FolderWire", into = "FolderWire")]
pub enum FolderOrName {
    /// Keyed by the files at its top, wherever it stands.
    Folder(PathBuf),
    Name(String),
}

impl Display for FolderOrName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(path) => path.display().fmt(f),
            Self::Name(name) => name.fmt(f),
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "$FolderOrName")]
struct FolderWire(MarkedFolder);

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum MarkedFolder {
    Name(String),
    Folder {
        #[serde(rename = "$folder")]
        path: PathBuf,
    },
}

impl From<FolderWire> for FolderOrName {
    fn from(wire: FolderWire) -> Self {
        match wire.0 {
            MarkedFolder::Name(name) => Self::Name(name),
            MarkedFolder::Folder { path } => Self::Folder(path),
        }
    }
}

impl From<FolderOrName> for FolderWire {
    fn from(value: FolderOrName) -> Self {
        Self(match value {
            FolderOrName::Name(name) => MarkedFolder::Name(name),
            FolderOrName::Folder(path) => MarkedFolder::Folder { path },
        })
    }
}
