//! A data file named in a pipeline, with how to read it.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use dsner_corpus::{
    WordLabel,
    read::{self, Format, Labels, Options, Records, Split},
};
use dsner_engine::{File, Job};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

#[derive(Serialize, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct DataFile {
    file: File,
    format: Option<Format>,
    /// Lines of tags that go with the lines of `file`.
    labels: Option<File>,
    text_column: Option<String>,
    label_column: Option<String>,
    word_column: Option<usize>,
    tag_column: Option<usize>,
    tag_map: Option<File>,
    /// Files to leave out, where `file` is a folder or a glob.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    exclude: Vec<File>,
    /// A hash of the files that a reader finds by itself, such as a tag map. It is worked out
    /// whenever the parameters are read, so every stage that has a data file has it in its key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    files_beside: Option<String>,
}

impl<'de> Deserialize<'de> for DataFile {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut data = Self::deserialize(deserializer)?;
        let hash = data.hash_files_beside();
        data.files_beside = hash.map_err(|error| D::Error::custom(format!("{error:#}")))?;
        Ok(data)
    }
}

impl Serialize for DataFile {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

impl DataFile {
    pub fn read(&self, job: &Job, labels: Labels) -> Result<Split> {
        read::load(&self.paths(job, &[])?, &self.options(job, labels)?)
    }

    pub fn read_labels(&self, job: &Job, text: &[Vec<String>]) -> Result<Vec<Vec<WordLabel>>> {
        let options = self.options(job, Labels::Required)?;
        read::load_labels(&self.paths(job, &[])?, &options, text)
    }

    /// Streams the records, whatever labels they have.
    pub fn records(&self, job: &Job) -> Result<Records> {
        self.stream(job, &self.options(job, Labels::Ignored)?)
    }

    /// Streams records whose spans need not have a type.
    pub fn partly_typed(&self, job: &Job) -> Result<Records> {
        let options = Options {
            allows_untyped: true,
            ..self.options(job, Labels::Required)?
        };
        self.stream(job, &options)
    }

    fn stream(&self, job: &Job, options: &Options) -> Result<Records> {
        let paths = self.paths(job, &[])?;
        if !self.file.is_listing() {
            return read::records(&paths[0], options);
        }
        let base = common_folder(&paths);
        Records::of_listing(paths, &base, options)
    }

    /// A hash of the files' paths below their common folder. The records of a folder name their
    /// files by these paths, while a cache key holds only the last part of each.
    pub fn hash_paths(&self) -> String {
        let paths = self.file.on_disk();
        let (base, mut hasher) = (common_folder(paths), blake3::Hasher::new());
        for path in paths
            .iter()
            .filter_map(|path| path.strip_prefix(&base).ok())
        {
            hasher
                .update(path.as_os_str().as_encoded_bytes())
                .update(b"\0");
        }
        short_hex(&hasher)
    }

    /// The size of the user's own files.
    pub fn bytes(&self) -> u64 {
        self.file
            .on_disk()
            .iter()
            .filter_map(|path| path.metadata().ok())
            .map(|file| file.len())
            .sum()
    }

    /// Every file that it names for text or labels.
    pub fn named_paths(&self, job: &Job) -> Result<Vec<PathBuf>> {
        fetch_all(job, [&self.file].into_iter().chain(&self.labels))
    }

    /// The files to read, which are never among `held_out`. There is at least one.
    pub fn paths(&self, job: &Job, held_out: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let excluded = [&fetch_all(job, &self.exclude)?, held_out].concat();
        let paths = data_files(job, &self.file, self.format)?;
        let paths = read::without(paths, &excluded);
        ensure!(
            !paths.is_empty(),
            "{} holds no text to read: it is empty, or it is also a dev or test file or a name list",
            self.file
        );
        Ok(paths)
    }

    pub fn options(&self, job: &Job, labels: Labels) -> Result<Options> {
        let single = |file: &Option<File>| {
            let Some(file) = file else { return Ok(None) };
            match job.fetch(file)?.as_slice() {
                [path] => Ok(Some(path.clone())),
                paths => bail!("{file} names {} files, where one is needed", paths.len()),
            }
        };
        Ok(Options {
            word_column: self.word_column,
            tag_column: self.tag_column,
            text_column: self.text_column.clone(),
            label_column: self.label_column.clone(),
            labels_file: single(&self.labels)?,
            tag_map: single(&self.tag_map)?,
            ..Options::new(self.format, labels)
        })
    }

    fn hash_files_beside(&self) -> Result<Option<String>> {
        let named = [&self.file].into_iter().chain(&self.labels);
        let named: Vec<PathBuf> = named.flat_map(File::on_disk).cloned().collect();
        let mut hasher = blake3::Hasher::new();
        for path in read::files_beside(&named) {
            let bytes =
                fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
            hasher.update(path.file_name().unwrap_or_default().as_encoded_bytes());
            hasher.update(blake3::hash(&bytes).as_bytes());
        }
        Ok((hasher.count() > 0).then(|| short_hex(&hasher)))
    }
}

fn short_hex(hasher: &blake3::Hasher) -> String {
    hasher.finalize().to_hex()[..16].to_owned()
}

/// Named from here, files read the same wherever the project stands.
fn common_folder(paths: &[PathBuf]) -> PathBuf {
    let holds_all = |folder: &&Path| paths.iter().all(|path| path.starts_with(folder));
    let folder = paths
        .first()
        .and_then(|first| first.ancestors().skip(1).find(holds_all));
    folder.map(Path::to_owned).unwrap_or_default()
}

fn fetch_all<'a>(job: &Job, files: impl IntoIterator<Item = &'a File>) -> Result<Vec<PathBuf>> {
    let paths: Result<Vec<_>> = files.into_iter().map(|file| job.fetch(file)).collect();
    Ok(paths?.concat())
}

/// The files of a parameter, without the READMEs and tag maps that a folder may hold.
pub fn data_files(job: &Job, file: &File, format: Option<Format>) -> Result<Vec<PathBuf>> {
    let mut paths = job.fetch(file)?;
    if file.is_listing() {
        paths = read::data_among(paths, format);
    }
    if paths.is_empty() {
        bail!("{file} holds no file of a known format; name one with `format`");
    }
    Ok(paths)
}
