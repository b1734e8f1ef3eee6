//! Loading dictionaries: names with their types, names of unknown type, and names never to match.

mod entries;
mod patterns;
mod store;
mod table;

use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result};

pub use self::entries::{Dictionary, MAX_ENTRY_WORDS, Meaning};
pub(crate) use self::entries::{Entry, Kind};
use crate::read::text_file::TextFile;
use crate::read::{Format, files};

/// A dictionary file, folder or glob, written `[TYPE=]PATH`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DictionaryFile {
    /// The type of every name in it. Without one, a bare list takes its file's stem.
    pub label: Option<String>,
    pub path: PathBuf,
}

impl FromStr for DictionaryFile {
    type Err = Infallible;

    fn from_str(spec: &str) -> Result<Self, Infallible> {
        let is_type = |label: &str| {
            !label.is_empty() && !label.contains(['/', '\\']) && !Path::new(spec).exists()
        };
        Ok(
            match spec.split_once('=').filter(|(label, _)| is_type(label)) {
                Some((label, path)) => Self {
                    label: Some(label.to_owned()),
                    path: path.into(),
                },
                None => Self {
                    label: None,
                    path: spec.into(),
                },
            },
        )
    }
}

impl Dictionary {
    pub fn load(files: &[DictionaryFile]) -> Result<Self> {
        let mut dictionary = Self::new();
        for file in files {
            dictionary.add_file(&file.path, file.label.as_deref().map(Meaning::Type))?;
        }
        Ok(dictionary)
    }

    /// Adds a file, folder or glob. `meaning` applies to every name, in place of what the file says.
    pub fn add_file(&mut self, path: impl AsRef<Path>, meaning: Option<Meaning>) -> Result<()> {
        for file in files::expand(path.as_ref(), None)? {
            let before = self.len();
            self.read(&file, meaning)?;
            if self.len() == before {
                tracing::warn!("{} holds no names", file.display());
            }
        }
        Ok(())
    }

    fn read(&mut self, path: &Path, meaning: Option<Meaning>) -> Result<()> {
        files::refuse_documents(path)?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let stem = Path::new(name.strip_suffix(".gz").unwrap_or(&name))
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy();
        let of_list = meaning.unwrap_or(Meaning::Type(&stem));

        let mut source = TextFile::open(path)?;
        let head = source.head()?;
        let tabbed = 2 * head
            .iter()
            .filter(|line| line.trim().contains('\t'))
            .count()
            > head.len();
        match Format::from_extension(&files::extension(path)) {
            Some(Format::Json) => patterns::read(self, source, meaning),
            Some(Format::Csv | Format::Tsv) => table::read(self, source, &head, meaning, of_list),
            _ if tabbed => table::read(self, source, &head, meaning, of_list),
            _ => {
                while let Some(name) = source.next_line()? {
                    self.add(&name, of_list).with_context(|| source.place())?;
                }
                Ok(())
            }
        }
    }
}
