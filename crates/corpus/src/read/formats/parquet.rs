//! Parquet with a record in each row, as Hugging Face data sets store it.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use arrow::array::{Array, AsArray, RecordBatch};
use arrow::datatypes::DataType;
use arrow::util::display::array_value_to_string;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};
use parquet::basic::Compression;
use serde_json::value::to_raw_value;
use serde_json::{Value, json};

use crate::read::fields::TAGS;
use crate::read::json::parse_object;
use crate::read::options::Options;
use crate::read::tag_map::TagMap;
use crate::read::text_file::{MAX_RECORD_BYTES, check_size, is_stdin};
use crate::{Fields, Place, table};

/// The column in which our own output keeps, as a JSON object, the fields that have no column.
pub const OTHER_FIELDS: &str = "other_fields";

pub struct ParquetRows {
    batches: ParquetRecordBatchReader,
    batch: Option<RecordBatch>,
    row: usize,
    place: Place,
}

impl ParquetRows {
    /// Also returns the tag names that the file's metadata holds, if any.
    pub(crate) fn open(path: &Path, options: &Options) -> Result<(Self, Option<TagMap>)> {
        ensure!(
            !is_stdin(path),
            "Parquet cannot be read from standard input; give a file"
        );
        let place = Place {
            file: path.to_string_lossy().into(),
            ..Place::default()
        };
        let open = || {
            let builder = ParquetRecordBatchReaderBuilder::try_new(File::open(path)?)?;
            table::check_version(builder.metadata().file_metadata().key_value_metadata())?;
            for column in builder
                .metadata()
                .row_groups()
                .iter()
                .take(1)
                .flat_map(|group| group.columns())
            {
                ensure!(
                    matches!(
                        column.compression(),
                        Compression::UNCOMPRESSED | Compression::SNAPPY | Compression::ZSTD(_)
                    ),
                    "its compression is not supported; save it with snappy or zstd"
                );
            }
            let map = builder
                .schema()
                .metadata()
                .get("huggingface")
                .and_then(|json| class_names(json, options));
            // A row is decoded whole before its size is known, so the footer's sizes are used first.
            let groups = builder.metadata().row_groups().iter();
            let row_bytes = groups.map(|group| group.total_byte_size() / group.num_rows().max(1));
            let row_bytes = row_bytes.max().unwrap_or(0).max(1) as usize;
            check_size(row_bytes, || place.clone())?;
            let rows = (MAX_RECORD_BYTES / row_bytes).min(256);
            anyhow::Ok((builder.with_batch_size(rows).build()?, map))
        };
        let (batches, map) =
            open().with_context(|| format!("cannot read {} as Parquet", path.display()))?;
        Ok((
            Self {
                batches,
                batch: None,
                row: 0,
                place,
            },
            map,
        ))
    }

    pub fn read(&mut self) -> Result<Option<(Fields, Place)>> {
        self.place.record = Some(self.place.record.unwrap_or(0) + 1);
        loop {
            if let Some(batch) = self
                .batch
                .as_ref()
                .filter(|batch| self.row < batch.num_rows())
            {
                let fields = fields(batch, self.row).with_context(|| self.place.clone())?;
                check_size(
                    fields.iter().map(|(_, value)| value.get().len()).sum(),
                    || self.place.clone(),
                )?;
                self.row += 1;
                return Ok(Some((fields, self.place.clone())));
            }
            let Some(batch) = self.batches.next() else {
                return Ok(None);
            };
            (self.batch, self.row) = (Some(batch.with_context(|| self.place.clone())?), 0);
        }
    }
}

/// The names of the tag column's `ClassLabel`.
fn class_names(metadata: &str, options: &Options) -> Option<TagMap> {
    let metadata: Value = serde_json::from_str(metadata).ok()?;
    let named = options.label_column.as_deref().into_iter();
    let column = named
        .chain(TAGS.iter().copied())
        .find_map(|name| metadata["info"]["features"].get(name))?;
    let item = column.get("feature").or_else(|| column.get(0))?;
    TagMap::from_json(item.get("names")?).ok()
}

fn fields(batch: &RecordBatch, row: usize) -> Result<Fields> {
    let ours = batch.column_by_name(OTHER_FIELDS).is_some();
    let mut fields = Fields::new();
    for (field, array) in batch.schema_ref().fields().iter().zip(batch.columns()) {
        match value(array, row)? {
            Value::Null if ours => {}
            Value::String(object) if field.name() == OTHER_FIELDS => {
                fields.extend(parse_object(&object)?)
            }
            value => fields.push((field.name().clone(), to_raw_value(&value)?)),
        }
    }
    Ok(fields)
}

/// A cell as JSON. Types that JSON lacks, such as dates, become strings.
fn value(array: &dyn Array, row: usize) -> Result<Value> {
    let list = |items: &dyn Array| {
        (0..items.len())
            .map(|row| value(items, row))
            .collect::<Result<Value>>()
    };
    match array.data_type() {
        kind if kind.is_null() || array.is_null(row) => Ok(Value::Null),
        DataType::Utf8 => Ok(array.as_string::<i32>().value(row).into()),
        // Some writers store text as bytes. Other bytes must not pass for text.
        DataType::Binary | DataType::LargeBinary | DataType::BinaryView => {
            let text = arrow::compute::cast(&array.slice(row, 1), &DataType::Utf8)?;
            match value(&text, 0)? {
                Value::Null => Ok(json!({ "hex": array_value_to_string(array, row)? })),
                text => Ok(text),
            }
        }
        DataType::Dictionary(_, kind) => {
            value(&arrow::compute::cast(&array.slice(row, 1), kind)?, 0)
        }
        DataType::List(_) => list(&array.as_list::<i32>().value(row)),
        DataType::LargeList(_) => list(&array.as_list::<i64>().value(row)),
        DataType::FixedSizeList(..) => list(&array.as_fixed_size_list().value(row)),
        DataType::Struct(fields) => {
            let children = fields.iter().zip(array.as_struct().columns());
            children
                .map(|(field, child)| Ok((field.name().clone(), value(child, row)?)))
                .collect()
        }
        // A named time zone would need a time-zone database to print.
        DataType::Timestamp(unit, Some(_)) => {
            let utc =
                arrow::compute::cast(&array.slice(row, 1), &DataType::Timestamp(*unit, None))?;
            Ok(format!("{}Z", array_value_to_string(&utc, 0)?).into())
        }
        kind if kind.is_integer() || kind.is_floating() || *kind == DataType::Boolean => {
            Ok(serde_json::from_str(&array_value_to_string(array, row)?).unwrap_or(Value::Null))
        }
        _ => Ok(array_value_to_string(array, row)?.into()),
    }
}
