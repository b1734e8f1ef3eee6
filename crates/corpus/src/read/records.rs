//! The records of files, whatever their format.

use std::collections::hash_map::{Entry, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::value::to_raw_value;

use super::draft::{Draft, FormatReader};
use super::format::Format;
use super::formats::{brat, columns, conllu, csv, lines, named_rows, parquet, pubtator};
use super::json::JsonObjects;
use super::options::{Labels, Options};
use super::tag_map::TagMap;
use super::text_file::TextFile;
use super::{counting, detect, files, offsets};
use crate::{Record, types};

/// The records of a file, a folder, a glob, or standard input for `-`.
///
/// Text alone streams in constant memory. Labels are judged a file at a time, so that much is held.
pub fn records(path: impl AsRef<Path>, options: &Options) -> Result<Records> {
    let path = path.as_ref();
    let listed = files::expand(path, options.format)?;
    if files::is_listing(path) {
        return Records::of_listing(listed, Path::new(""), options);
    }
    ensure!(
        !options
            .exclude
            .iter()
            .any(|other| files::is_same_file(path, other)),
        "{} is also the output, a name list, or a dev or test file; give the text a file of its own",
        path.display()
    );
    Records::new(listed, None, options)
}

/// An iterator of records, which ends after its first error.
pub struct Records {
    files: std::vec::IntoIter<PathBuf>,
    /// If set, each record names its file, relative to this folder.
    base: Option<PathBuf>,
    current: Option<OpenFile>,
    options: Options,
    /// The first spelling of each type, which the others take.
    types: HashMap<String, String>,
}

struct OpenFile {
    path: PathBuf,
    live: bool,
    records: Box<dyn Iterator<Item = Result<Record>> + Send>,
}

impl Records {
    /// Reads the data files of a folder or glob. Each record gets the fields `source_file`, which is
    /// relative to `base`, and `source_line`.
    pub fn of_listing(files: Vec<PathBuf>, base: &Path, options: &Options) -> Result<Self> {
        let files = files::without(files, &options.exclude);
        Self::new(files, Some(base.to_owned()), options)
    }

    fn new(files: Vec<PathBuf>, base: Option<PathBuf>, options: &Options) -> Result<Self> {
        ensure!(
            options.labels_file.is_none() || files.len() == 1,
            "a file of labels goes with one file of text"
        );
        let mut records = Self {
            files: files.into_iter(),
            base,
            current: None,
            options: options.clone(),
            types: HashMap::new(),
        };
        records.open_next()?;
        Ok(records)
    }

    /// Whether the input is a pipe or a terminal, whose writer may wait for an answer to each line.
    pub fn is_live(&self) -> bool {
        self.current.as_ref().is_some_and(|file| file.live)
    }

    /// The files that are not yet read to their end.
    pub(super) fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.current
            .iter()
            .map(|file| &file.path)
            .chain(self.files.as_slice())
    }

    fn open_next(&mut self) -> Result<()> {
        let next = self.files.next().map(|path| open(path, &self.options));
        self.current = next.transpose()?;
        Ok(())
    }

    fn read(&mut self) -> Result<Option<Record>> {
        while let Some(file) = &mut self.current {
            let Some(mut record) = file.records.next().transpose()? else {
                self.open_next()?;
                continue;
            };
            if let Some(base) = &self.base {
                let name = file.path.strip_prefix(base).unwrap_or(&file.path);
                let line = record.place.line.or(record.place.record);
                record.set_field("source_file", to_raw_value(&name.to_string_lossy())?);
                record.set_field("source_line", to_raw_value(&line)?);
            }
            self.check(&mut record)
                .with_context(|| record.place.clone())?;
            return Ok(Some(record));
        }
        Ok(None)
    }

    fn check(&mut self, record: &mut Record) -> Result<()> {
        ensure!(
            self.options.labels != Labels::Required
                || record.spans.is_some()
                || record.rejected
                || record.words.is_empty(),
            "this record has no labels; give `tokens` with `tags`, `text` with `spans`, or columns of words and tags, or name the label column"
        );
        for span in record.spans.iter_mut().flatten() {
            let count = self.types.len();
            match self.types.entry(types::key(&span.label)) {
                Entry::Occupied(first) => span.label.clone_from(first.get()),
                Entry::Vacant(new) => types::check_new(count + 1, new.insert(span.label.clone()))?,
            }
        }
        Ok(())
    }
}

impl Iterator for Records {
    type Item = Result<Record>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().inspect_err(|_| self.current = None).transpose()
    }
}

fn open(path: PathBuf, options: &Options) -> Result<OpenFile> {
    if options.format.is_none() {
        files::refuse_documents(&path)?;
    }
    let mut file = TextFile::open(&path)?;
    file.live &= !options.reads_labels();
    let live = file.live;
    let mut reader = reader(&path, file, options)?;
    let drafts = std::iter::from_fn(move || reader.read().transpose());
    let records: Box<dyn Iterator<Item = _> + Send> = if options.reads_labels() {
        Box::new(label(drafts)?)
    } else {
        Box::new(drafts.map(|draft| Ok(draft?.record)))
    };
    Ok(OpenFile {
        path,
        live,
        records,
    })
}

fn reader(path: &Path, mut file: TextFile, options: &Options) -> Result<Box<dyn FormatReader>> {
    let map = || TagMap::for_file(path, options);
    let format = detect::format(path, &mut file, options)?;
    Ok(match format {
        Format::Text => Box::new(lines::PlainText(file)),
        Format::Parallel => Box::new(lines::Parallel::new(file, options)?),
        Format::Columns => Box::new(columns::Columns::new(file, options, map()?)?),
        Format::Conllu => Box::new(conllu::Conllu::new(file, options, map()?)),
        Format::Brat => Box::new(brat::Brat::open(path, file, options)?),
        Format::Pubtator => Box::new(pubtator::Pubtator::new(file, options)),
        Format::Json => {
            let mut objects = match detect::has_numbered_records(&mut file)? {
                true => JsonObjects::numbered(file),
                false => JsonObjects::new(file),
            };
            named_rows::reader(move || objects.read(), format, options, map()?)?
        }
        Format::Csv | Format::Tsv => {
            let mut rows = csv::CsvRows::new(file, options)?;
            named_rows::reader(move || rows.read(), format, options, map()?)?
        }
        Format::Parquet => {
            let (mut rows, own_map) = parquet::ParquetRows::open(path, options)?;
            let map = own_map
                .filter(|_| options.tag_map.is_none())
                .map_or_else(map, Ok)?;
            named_rows::reader(move || rows.read(), format, options, map)?
        }
    })
}

/// Settles what only the whole file can tell: how it counts offsets, and whether a record without
/// labels has no entities.
fn label<I: Iterator<Item = Result<Draft>>>(
    drafts: I,
) -> Result<impl Iterator<Item = Result<Record>> + use<I>> {
    let mut fault = None;
    let drafts: Vec<Draft> = drafts
        .map_while(|draft| draft.map_err(|error| fault = Some(error)).ok())
        .collect();
    let counting = counting::judge(&drafts)?;
    let lists_entities = drafts.iter().any(|draft| draft.lists_entities);
    let mut rejected = drafts.iter().filter(|draft| draft.record.rejected);
    if let Some(first) = rejected.next() {
        let (count, place) = (rejected.count() + 1, &first.record.place);
        tracing::warn!(
            "leaving out the labels of {count} record(s) that were rejected, skipped or never annotated, first at {place}"
        );
    }

    let mut warned = false;
    let records = drafts.into_iter().map(move |draft| {
        let mut record = draft.record;
        if let Some(spans) = draft.offsets {
            let place = record.place.clone();
            let cut = offsets::attach(&mut record, &spans, counting).context(place.clone())?;
            // A span inside a word is allowed, but wrong offsets look just the same.
            if let Some(word) = cut.filter(|_| !warned && !record.presplit) {
                tracing::warn!(
                    "{place}: a span starts or ends inside `{word}`, so the word is split; if that is not meant, check the offsets"
                );
                warned = true;
            }
        } else if lists_entities && !record.rejected {
            record.spans.get_or_insert_default();
        }
        Ok(record)
    });
    Ok(records.chain(fault.map(Err)))
}
