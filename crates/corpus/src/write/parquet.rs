//! Labelled records as Parquet, one in each row, with the fields of the JSON output as columns.
//!
//! A file's columns are fixed by its first rows. A field that is a string, number or boolean there
//! gets a column; whatever fits no column later goes into `other_fields`, so nothing is lost.

use std::io::Write;
use std::sync::Arc;

use anyhow::Result;
use arrow::array::{
    ArrayBuilder, ArrayRef, BooleanArray, Float32Builder, Float64Array, Int64Array, Int64Builder,
    ListArray, ListBuilder, RecordBatch, StringArray, StringBuilder, StructArray,
};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{DataType, Field};
use parquet::arrow::ArrowWriter;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Entity, passing};
use crate::read::parquet::OTHER_FIELDS;
use crate::{Fields, Record, table};

/// About how much text goes into one row group.
const GROUP_BYTES: usize = 4 << 20;

#[derive(Default)]
struct Group {
    bytes: usize,
    text: StringBuilder,
    tokens: ListBuilder<StringBuilder>,
    tags: ListBuilder<StringBuilder>,
    span_counts: Vec<usize>,
    starts: Int64Builder,
    ends: Int64Builder,
    labels: StringBuilder,
    texts: StringBuilder,
    scores: Float32Builder,
    fields: Vec<Fields>,
}

pub(super) struct ParquetOut<W: Write + Send> {
    /// Until the first group has fixed the schema, and the writer takes it.
    out: Option<W>,
    writer: Option<ArrowWriter<W>>,
    columns: Vec<(String, DataType)>,
    group: Group,
}

impl<W: Write + Send> ParquetOut<W> {
    pub fn new(out: W) -> Self {
        Self {
            out: Some(out),
            writer: None,
            columns: Vec::new(),
            group: Group::default(),
        }
    }

    pub fn write(&mut self, record: &Record, tags: &[String], entities: &[Entity]) -> Result<()> {
        let group = &mut self.group;
        group.text.append_value(&record.text);
        group
            .tokens
            .append_value(record.tokens().into_iter().map(Some));
        group.tags.append_value(tags.iter().map(Some));
        group.span_counts.push(entities.len());
        for entity in entities {
            group.starts.append_value(entity.start as i64);
            group.ends.append_value(entity.end as i64);
            group.labels.append_value(entity.label);
            group.texts.append_value(entity.text);
            group.scores.append_option(entity.score);
        }
        group.fields.push(
            passing(record)
                .map(|(name, value)| (name.to_owned(), value.to_owned()))
                .collect(),
        );
        group.bytes += 64
            + record.text.len()
            + passing(record)
                .map(|(_, value)| value.get().len())
                .sum::<usize>();
        if group.bytes >= GROUP_BYTES {
            self.write_group()?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        if self.writer.is_none() || !self.group.text.is_empty() {
            self.write_group()?;
        }
        if let Some(mut writer) = self.writer {
            writer.finish()?;
            writer.inner_mut().flush()?;
        }
        Ok(())
    }

    fn write_group(&mut self) -> Result<()> {
        let mut group = std::mem::take(&mut self.group);
        if self.writer.is_none() {
            self.columns = choose_columns(&group.fields);
        }
        let spans = StructArray::from(vec![
            child("start", Arc::new(group.starts.finish())),
            child("end", Arc::new(group.ends.finish())),
            child("label", Arc::new(group.labels.finish())),
            child("text", Arc::new(group.texts.finish())),
            child("score", Arc::new(group.scores.finish())),
        ]);
        let (item, spans) = child("item", Arc::new(spans));
        let spans = ListArray::try_new(
            item,
            OffsetBuffer::from_lengths(group.span_counts),
            spans,
            None,
        )?;
        let mut arrays: Vec<(&str, ArrayRef)> = vec![
            ("text", Arc::new(group.text.finish())),
            ("tokens", Arc::new(group.tokens.finish())),
            ("tags", Arc::new(group.tags.finish())),
            ("spans", Arc::new(spans)),
        ];
        for (name, kind) in &self.columns {
            arrays.push((name, take_column(&mut group.fields, name, kind)));
        }
        arrays.push((
            OTHER_FIELDS,
            Arc::new(group.fields.iter().map(object).collect::<StringArray>()),
        ));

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

fn child(name: &str, array: ArrayRef) -> (Arc<Field>, ArrayRef) {
    (
        Arc::new(Field::new(name, array.data_type().clone(), true)),
        array,
    )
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
