//! Labelled records as Parquet, one in each row, with the fields of the JSON output as columns.
//!
//! A file's columns are fixed by its first rows. A field that is a string, number or boolean there
//! gets a column; whatever fits no column later goes into `other_fields`, so nothing is lost.

use std::io::Write;
use std::sync::Arc;

use anyhow::Result;
use arrow::array::{ArrayRef, BooleanArray, Float64Array, Int64Array, RecordBatch, StringArray};
use arrow::datatypes::DataType;
use parquet::arrow::ArrowWriter;
use serde_arrow::ArrayBuilder;
use serde_json::Value;
use serde_json::value::RawValue;

use super::labelled::Labelled;
use crate::read::OTHER_FIELDS;
use crate::{Fields, table};

/// About how much text goes into one row group.
const GROUP_BYTES: usize = 4 << 20;

pub(super) struct ParquetOut<W: Write + Send> {
    /// Until the first group has fixed the schema, and the writer takes it.
    out: Option<W>,
    writer: Option<ArrowWriter<W>>,
    columns: Vec<(String, DataType)>,
    // The row group that is being gathered.
    own: ArrayBuilder,
    passing: Vec<Fields>,
    bytes: usize,
}

impl<W: Write + Send> ParquetOut<W> {
    pub fn new(out: W) -> Result<Self> {
        Ok(Self {
            out: Some(out),
            writer: None,
            columns: Vec::new(),
            own: ArrayBuilder::from_arrow(&table::fields_of::<Labelled>()?)?,
            passing: Vec::new(),
            bytes: 0,
        })
    }

    pub fn write(&mut self, labelled: &Labelled, passing: Fields) -> Result<()> {
        self.own.push(labelled)?;
        let others: usize = passing.iter().map(|(_, value)| value.get().len()).sum();
        self.bytes += 64 + labelled.text.len() + others;
        self.passing.push(passing);
        if self.bytes >= GROUP_BYTES {
            self.write_group()?;
        }
        Ok(())
    }

    pub fn finish(&mut self) -> Result<()> {
        if self.out.is_some() || !self.passing.is_empty() {
            self.write_group()?;
        }
        if let Some(mut writer) = self.writer.take() {
            writer.finish()?;
            writer.inner_mut().flush()?;
        }
        Ok(())
    }

    fn write_group(&mut self) -> Result<()> {
        let mut passing = std::mem::take(&mut self.passing);
        self.bytes = 0;
        if self.out.is_some() {
            self.columns = choose_columns(&passing);
        }
        let own = self.own.to_record_batch()?;
        let names = own
            .schema_ref()
            .fields()
            .iter()
            .map(|field| field.name().as_str());
        let mut arrays: Vec<(&str, ArrayRef)> = names.zip(own.columns().to_vec()).collect();
        for (name, kind) in &self.columns {
            arrays.push((name, take_column(&mut passing, name, kind)));
        }
        let others: StringArray = passing.iter().map(object).collect();
        arrays.push((OTHER_FIELDS, Arc::new(others)));

        let batch = RecordBatch::try_from_iter_with_nullable(
            arrays.into_iter().map(|(name, array)| (name, array, true)),
        )?;
        if let Some(out) = self.out.take() {
            self.writer = Some(table::parquet_writer(out, batch.schema())?);
        }
        if let Some(writer) = &mut self.writer {
            writer.write(&batch)?;
            writer.flush()?;
        }
        Ok(())
    }
}

/// Without its footer, the rows written before an error could not be read.
impl<W: Write + Send> Drop for ParquetOut<W> {
    fn drop(&mut self) {
        if self.writer.is_some() || !self.passing.is_empty() {
            // The error that is on its way matters more than this one.
            let _ = self.finish();
        }
    }
}

/// A value with the type of column that holds it without loss, if there is one.
fn scalar(json: &RawValue) -> Option<(DataType, Value)> {
    let value = serde_json::from_str(json.get()).ok()?;
    let kind = match &value {
        Value::String(_) => DataType::Utf8,
        Value::Bool(_) => DataType::Boolean,
        Value::Number(number) if number.is_i64() => DataType::Int64,
        Value::Number(_) if json.get().contains(['.', 'e', 'E']) => DataType::Float64,
        _ => return None,
    };
    Some((kind, value))
}

fn choose_columns(rows: &[Fields]) -> Vec<(String, DataType)> {
    const MAX_COLUMNS: usize = 200;
    let mut columns: Vec<(String, DataType)> = Vec::new();
    for (name, value) in rows.iter().flatten() {
        if columns.len() < MAX_COLUMNS
            && name != OTHER_FIELDS
            && columns.iter().all(|(known, _)| known != name)
        {
            columns.extend(scalar(value).map(|(kind, _)| (name.clone(), kind)));
        }
    }
    columns
}

/// Moves the values that fit a column out of `rows`.
fn take_column(rows: &mut [Fields], name: &str, kind: &DataType) -> ArrayRef {
    let values = rows.iter_mut().map(|fields| {
        let index = fields.iter().position(|(field, _)| field == name)?;
        let (_, value) = scalar(&fields[index].1).filter(|(found, _)| found == kind)?;
        fields.remove(index);
        Some(value)
    });
    match kind {
        DataType::Boolean => Arc::new(
            values
                .map(|value| value?.as_bool())
                .collect::<BooleanArray>(),
        ),
        DataType::Int64 => Arc::new(values.map(|value| value?.as_i64()).collect::<Int64Array>()),
        DataType::Float64 => Arc::new(
            values
                .map(|value| value?.as_f64())
                .collect::<Float64Array>(),
        ),
        _ => Arc::new(
            values
                .map(|value| value?.as_str().map(str::to_owned))
                .collect::<StringArray>(),
        ),
    }
}

fn object(fields: &Fields) -> Option<String> {
    let members: Vec<String> = fields
        .iter()
        .map(|(name, value)| format!("{}:{value}", Value::from(name.as_str())))
        .collect();
    (!members.is_empty()).then(|| format!("{{{}}}", members.join(",")))
}
