//! Named columns in Parquet files that pandas, Polars and DuckDB open directly.
//!
//! The same rows always give the same bytes, because the cache compares outputs by their hash.

pub mod parts;
mod rows;
mod schema;
mod value;

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use arrow::array::{Array, ArrayRef, RecordBatch, RecordBatchReader, new_empty_array};
use arrow::compute::{cast, concat};
use arrow::datatypes::{DataType, SchemaRef};
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::arrow::{ArrowWriter, ProjectionMask};
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;

pub(crate) use schema::fields_of;
pub use value::{FromColumn, ToColumn};

/// Raised whenever an older program would misread a table.
pub const FORMAT_VERSION: u32 = 1;
const VERSION_KEY: &str = "dsner.format_version";

/// Columns of equal length, held in memory.
#[derive(Debug, Default, Clone)]
pub struct Table {
    columns: Vec<(String, ArrayRef)>,
    metadata: Vec<KeyValue>,
    source: Option<PathBuf>,
}

impl Table {
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a column. Strings are copied into one buffer, so pass `&str` where they repeat.
    #[must_use]
    pub fn with<T: ToColumn>(mut self, name: &str, values: impl IntoIterator<Item = T>) -> Self {
        self.columns
            .push((name.to_owned(), T::to_array(values.into_iter().map(Some))));
        self
    }

    /// Adds an entry to the footer of the file. Reading the table does not bring it back.
    #[must_use]
    pub fn with_metadata(mut self, key: &str, value: String) -> Self {
        self.metadata.push(KeyValue::new(key.to_owned(), value));
        self
    }

    /// An entry of a file's footer. No rows are read.
    pub fn metadata(path: impl AsRef<Path>, key: &str) -> Result<Option<String>> {
        let file = open_named(path.as_ref())?;
        let entries = file.metadata().file_metadata().key_value_metadata();
        Ok(entry(entries, key).map(str::to_owned))
    }

    pub fn has_column(path: impl AsRef<Path>, name: &str) -> Result<bool> {
        Ok(open_named(path.as_ref())?.schema().index_of(name).is_ok())
    }

    pub fn rows(&self) -> usize {
        self.columns.first().map_or(0, |(_, array)| array.len())
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().map(|(name, _)| name.as_str())
    }

    /// A column's values. One that has nulls must be read as an `Option`.
    pub fn column<'a, T: FromColumn<'a>>(&'a self, name: &str) -> Result<Vec<T>> {
        let Some((_, array)) = self.columns.iter().find(|(column, _)| column == name) else {
            let names = self.names().collect::<Vec<_>>().join(", ");
            bail!("{} has no column `{name}`; it has {names}", self.name());
        };
        value::values(array)
            .with_context(|| format!("cannot read column `{name}` of {}", self.name()))
    }

    fn name(&self) -> String {
        self.source
            .as_ref()
            .map_or("the table".into(), |path| path.display().to_string())
    }

    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        let mut writer = TableWriter::create(path)?;
        writer.append(self)?;
        writer.finish()
    }

    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::load(path, None).with_context(|| format!("cannot read {}", path.display()))
    }

    /// Reads the named columns only; the others are never decompressed.
    pub fn read_columns(path: impl AsRef<Path>, names: &[&str]) -> Result<Self> {
        let path = path.as_ref();
        Self::load(path, Some(names)).with_context(|| format!("cannot read {}", path.display()))
    }

    /// Reads the named columns, or all, some thousands of rows at a time.
    pub fn each_part(
        path: impl AsRef<Path>,
        names: Option<&[&str]>,
        mut visit: impl FnMut(&Self) -> Result<()>,
    ) -> Result<()> {
        let path = path.as_ref();
        let failed = || format!("cannot read {}", path.display());
        for batch in batches(path, names).with_context(failed)? {
            let part = || -> Result<Self> {
                let batch = batch?;
                let columns = batch.schema_ref().fields().iter().zip(batch.columns());
                let columns = columns.map(|(field, array)| {
                    Ok((
                        field.name().clone(),
                        cast(array, &in_memory(array.data_type()))?,
                    ))
                });
                Ok(Self {
                    columns: columns.collect::<Result<_>>()?,
                    source: Some(path.to_owned()),
                    ..Self::default()
                })
            };
            visit(&part().with_context(failed)?)?;
        }
        Ok(())
    }

    fn load(path: &Path, names: Option<&[&str]>) -> Result<Self> {
        let batches = batches(path, names)?;
        let fields = batches.schema().fields().clone();
        let mut parts: Vec<Vec<ArrayRef>> = fields
            .iter()
            .map(|field| vec![new_empty_array(&in_memory(field.data_type()))])
            .collect();
        for batch in batches {
            for (parts, array) in parts.iter_mut().zip(batch?.columns()) {
                parts.push(cast(array, &in_memory(array.data_type()))?);
            }
        }
        let columns = fields.iter().zip(parts).map(|(field, parts)| {
            let parts: Vec<&dyn Array> = parts.iter().map(Arc::as_ref).collect();
            Ok((field.name().clone(), concat(&parts)?))
        });
        Ok(Self {
            columns: columns.collect::<Result<_>>()?,
            source: Some(path.to_owned()),
            ..Self::default()
        })
    }

    fn batch(&self) -> Result<RecordBatch> {
        for (name, array) in &self.columns {
            let (rows, expected) = (array.len(), self.rows());
            ensure!(
                rows == expected,
                "column `{name}` has {rows} rows, but the first has {expected}"
            );
        }
        let columns = self
            .columns
            .iter()
            .map(|(name, array)| (name, array.clone(), true));
        Ok(RecordBatch::try_from_iter_with_nullable(columns)?)
    }
}

fn open(path: &Path) -> Result<ParquetRecordBatchReaderBuilder<File>> {
    let builder = ParquetRecordBatchReaderBuilder::try_new(File::open(path)?)?;
    check_version(builder.metadata().file_metadata().key_value_metadata())?;
    Ok(builder)
}

fn open_named(path: &Path) -> Result<ParquetRecordBatchReaderBuilder<File>> {
    open(path).with_context(|| format!("cannot read {}", path.display()))
}

fn batches(path: &Path, names: Option<&[&str]>) -> Result<ParquetRecordBatchReader> {
    let builder = open(path)?;
    let mask = match names {
        Some(names) => {
            let wanted: Result<Vec<_>, _> = names
                .iter()
                .map(|name| builder.schema().index_of(name))
                .collect();
            ProjectionMask::roots(builder.parquet_schema(), wanted?)
        }
        None => ProjectionMask::all(),
    };
    Ok(builder
        .with_projection(mask)
        .with_batch_size(1 << 16)
        .build()?)
}

/// Strings get 64-bit offsets in memory, so that a column may exceed 2 GB.
fn in_memory(stored: &DataType) -> DataType {
    match stored {
        DataType::Utf8 | DataType::Utf8View => DataType::LargeUtf8,
        other => other.clone(),
    }
}

fn entry<'a>(metadata: Option<&'a Vec<KeyValue>>, key: &str) -> Option<&'a str> {
    let entry = metadata?.iter().find(|entry| entry.key == key)?;
    entry.value.as_deref()
}

pub(crate) fn check_version(metadata: Option<&Vec<KeyValue>>) -> Result<()> {
    if let Some(version) = entry(metadata, VERSION_KEY) {
        ensure!(
            version
                .parse()
                .is_ok_and(|version: u32| version <= FORMAT_VERSION),
            "it has format version {version}, and this dsner reads up to {FORMAT_VERSION}; upgrade dsner"
        );
    }
    Ok(())
}

/// A Parquet writer with the settings that every file of ours shares.
pub(crate) fn parquet_writer<W: Write + Send>(out: W, schema: SchemaRef) -> Result<ArrowWriter<W>> {
    // A fixed `created_by` keeps a library upgrade from changing every hash in the cache.
    let properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .set_created_by("dsner".to_owned())
        .set_key_value_metadata(Some(vec![KeyValue::new(
            VERSION_KEY.to_owned(),
            FORMAT_VERSION.to_string(),
        )]))
        .build();
    let options = ArrowWriterOptions::new()
        .with_properties(properties)
        .with_skip_arrow_metadata(true);
    Ok(ArrowWriter::try_new_with_options(out, schema, options)?)
}

/// Writes a table piece by piece. The file is readable only after [`finish`](Self::finish).
pub struct TableWriter {
    path: PathBuf,
    file: File,
    started: Option<(ArrowWriter<File>, SchemaRef)>,
}

impl TableWriter {
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref().to_owned();
        let file =
            File::create(&path).with_context(|| format!("cannot create {}", path.display()))?;
        Ok(Self {
            path,
            file,
            started: None,
        })
    }

    /// Writes `table` as a row group. The first fixes the columns and metadata, even without rows.
    /// Readers are slow on tiny row groups, so gather some thousands of rows for each call.
    pub fn append(&mut self, table: &Table) -> Result<()> {
        self.write_group(table)
            .with_context(|| format!("cannot write {}", self.path.display()))
    }

    fn write_group(&mut self, table: &Table) -> Result<()> {
        let batch = table.batch()?;
        let (writer, schema) = match &mut self.started {
            Some(started) => started,
            empty => {
                let mut writer = parquet_writer(self.file.try_clone()?, batch.schema())?;
                for entry in &table.metadata {
                    writer.append_key_value_metadata(entry.clone());
                }
                empty.insert((writer, batch.schema()))
            }
        };
        ensure!(
            *schema == batch.schema(),
            "the columns differ from those of the rows before"
        );
        writer.write(&batch)?;
        Ok(writer.flush()?)
    }

    /// Closes the file. At least one table must have been appended, to give it columns.
    pub fn finish(self) -> Result<()> {
        let failed = || format!("cannot write {}", self.path.display());
        let (writer, _) = self
            .started
            .context("it was given no columns")
            .with_context(failed)?;
        writer.close().with_context(failed)?;
        Ok(())
    }
}
