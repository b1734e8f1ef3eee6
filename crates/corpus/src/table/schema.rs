//! The columns that a struct's fields become.

use std::sync::Arc;

use anyhow::Result;
use arrow::datatypes::{DataType, Field, FieldRef};
use serde::Deserialize;
use serde_arrow::schema::{SchemaLike, TracingOptions};

pub(crate) fn fields_of<'de, T: Deserialize<'de>>() -> Result<Vec<FieldRef>> {
    let options = TracingOptions::default().enums_without_data_as_strings(true);
    let traced = Vec::<FieldRef>::from_type::<T>(options)?;
    Ok(traced.iter().map(stored_field).collect())
}

fn stored_field(traced: &FieldRef) -> FieldRef {
    nullable(traced.name(), stored(traced.data_type()))
}

pub(super) fn nullable(name: &str, kind: DataType) -> FieldRef {
    Arc::new(Field::new(name, kind, true))
}

/// The type that `Table::with` gives such values, so that both ways write the same bytes.
fn stored(traced: &DataType) -> DataType {
    match traced {
        kind if kind.is_integer() => DataType::Int64,
        DataType::Dictionary(..) => DataType::LargeUtf8,
        DataType::LargeList(item) => DataType::new_list(stored(item.data_type()), true),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(stored_field).collect()),
        other => other.clone(),
    }
}
