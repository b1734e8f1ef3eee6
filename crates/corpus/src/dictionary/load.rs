//! From files to a dictionary: each goes to the reader of its format.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use dsner_files::LeftOut;
use serde_json::json;

use super::entries::{Dictionary, Meaning};
use super::file::{DictionaryFile, Settings};
use super::format::DictionaryFormat;
use super::{list, patterns, table, vocabulary};
use crate::read::text_file::TextFile;
use crate::read::{Format, files};

/// Reading more than this takes long enough that it should happen only once.
const LARGE_BYTES: u64 = 256 << 20;

impl Dictionary {
    pub fn load(files: &[DictionaryFile]) -> Result<Self> {
        let mut dictionary = Self::new();
        for file in files {
            dictionary.add_files(&file.paths()?, file)?;
        }
        Ok(dictionary)
    }

    /// Adds a file, folder or glob. `meaning` applies to every name, in place of what the file says.
    pub fn add_file(&mut self, path: impl AsRef<Path>, meaning: Option<Meaning>) -> Result<()> {
        let settings = Settings::default();
        self.read(
            &settings.with_path(path.as_ref().to_owned()).paths()?,
            &settings,
            meaning,
        )
    }

    /// Adds the `paths` that `file` stands for, with its settings.
    pub fn add_files<P>(&mut self, paths: &[PathBuf], file: &DictionaryFile<P>) -> Result<()> {
        self.read(
            paths,
            &file.with_path(()),
            file.label.as_deref().map(Meaning::Type),
        )
    }

    fn read(
        &mut self,
        paths: &[PathBuf],
        settings: &Settings,
        meaning: Option<Meaning>,
    ) -> Result<()> {
        let mut vocabularies: BTreeMap<DictionaryFormat, Vec<PathBuf>> = BTreeMap::new();
        for path in paths {
            let format = format_of(path, settings)?;
            if let Some(key) = settings
                .keys()
                .iter()
                .find(|key| !format.keys().contains(&key.as_str()))
            {
                bail!(
                    "{} is read in the format {}, to which `{key}` does not apply; it takes {}",
                    path.display(),
                    json!(format),
                    [&["type", "format"], format.keys()].concat().join(", ")
                );
            }
            let before = self.len();
            match format {
                DictionaryFormat::List => list::read(self, path, settings, meaning)?,
                DictionaryFormat::Table => table::read(self, path, settings, meaning)?,
                DictionaryFormat::Spacy => patterns::read(self, TextFile::open(path)?, meaning)?,
                _ => vocabularies.entry(format).or_default().push(path.clone()),
            }
            if self.len() == before && !format.is_vocabulary() {
                tracing::warn!("{} holds no names", path.display());
            }
        }
        for (format, paths) in vocabularies {
            vocabulary::read(self, format, &paths, settings, meaning)?;
        }
        Ok(())
    }
}

fn format_of(path: &Path, settings: &Settings) -> Result<DictionaryFormat> {
    let names_columns = || settings.keys().iter().any(|key| key.contains("_column"));
    let of_list = || !settings.keys().iter().all(|key| key == "header");
    Ok(
        match settings
            .format
            .map_or_else(|| DictionaryFormat::of_file(path), Ok)?
        {
            DictionaryFormat::List if settings.format.is_none() && of_list() => {
                DictionaryFormat::Table
            }
            DictionaryFormat::Spacy if settings.format.is_none() && names_columns() => {
                DictionaryFormat::Table
            }
            format => format,
        },
    )
}

impl DictionaryFile {
    fn paths(&self) -> Result<Vec<PathBuf>> {
        // Naming a format of text lets files of any extension through.
        let paths = files::expand(&self.path, Some(Format::Text))?;
        if paths == [self.path.clone()] {
            return Ok(paths);
        }
        dictionaries_among(paths, self)
    }

    /// Whether it is a published vocabulary, as opposed to lists and tables.
    pub fn is_vocabulary(&self) -> Result<bool> {
        let settings = self.with_path(());
        let formats = self
            .paths()?
            .into_iter()
            .map(|path| format_of(&path, &settings));
        Ok(formats
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .any(DictionaryFormat::is_vocabulary))
    }

    /// Whether it is a vocabulary too large to read just for a preview.
    pub fn is_large(&self) -> Result<bool> {
        let files = self
            .paths()?
            .into_iter()
            .filter_map(|path| path.metadata().ok());
        Ok(files.map(|file| file.len()).sum::<u64>() > LARGE_BYTES && self.is_vocabulary()?)
    }
}

/// The dictionaries among the files of a folder or glob. A warning names each other file.
pub fn dictionaries_among<P>(
    mut paths: Vec<PathBuf>,
    file: &DictionaryFile<P>,
) -> Result<Vec<PathBuf>> {
    let takes_any =
        file.format.is_some() || paths.iter().all(|path| files::extension(path).is_empty());
    let first = paths
        .first()
        .map(|path| path.display().to_string())
        .unwrap_or_default();
    paths.retain(|path| {
        let is_known =
            takes_any || DictionaryFormat::of_extension(&files::extension(path)).is_some();
        if !is_known {
            let (path, reason) = (path.clone(), "its extension names no format of dictionary");
            tracing::warn!("{}", LeftOut { path, reason });
        }
        is_known
    });
    ensure!(
        !paths.is_empty(),
        "no file beside {first} is a dictionary by its extension; set `format`"
    );
    Ok(paths)
}
