//! Structs as the rows of a table: each field is a column of the same name.
//!
//! A field may be a number, a boolean, a string, an enum without data, or an `Option` or `Vec` of one.

use std::path::Path;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_arrow::Deserializer;
use serde_arrow::marrow::view::View;

use super::schema::{fields_of, nullable};
use super::{Table, open_named};

impl Table {
    /// `Deserialize` gives the columns their types, even where there are no rows or only nulls.
    pub fn from_rows<'de, T: Serialize + Deserialize<'de>>(rows: &[T]) -> Result<Self> {
        let fields = fields_of::<T>()?;
        let names = fields.iter().map(|field| field.name().clone());
        Ok(Self {
            columns: names.zip(serde_arrow::to_arrow(&fields, rows)?).collect(),
            ..Self::default()
        })
    }

    /// Columns that `T` lacks are passed over. A field that the table lacks must be an `Option` or
    /// have `#[serde(default)]`. A `&str` borrows from the table.
    pub fn to_rows<'a, T: Deserialize<'a>>(&'a self) -> Result<Vec<T>> {
        let (mut fields, mut views) = (Vec::new(), Vec::<View>::new());
        for (name, array) in &self.columns {
            fields.push((&*nullable(name, array.data_type().clone())).try_into()?);
            views.push(array.as_ref().try_into()?);
        }
        Deserializer::from_marrow(&fields, &views)
            .and_then(Vec::deserialize)
            .with_context(|| format!("cannot read the rows of {}", self.name()))
    }

    pub fn write_rows<'de, T: Serialize + Deserialize<'de>>(
        path: impl AsRef<Path>,
        rows: &[T],
    ) -> Result<()> {
        Self::from_rows(rows)?.write(path)
    }

    /// As [`to_rows`](Self::to_rows), decompressing only the columns that `T` has.
    pub fn read_rows<T: DeserializeOwned>(path: impl AsRef<Path>) -> Result<Vec<T>> {
        let path = path.as_ref();
        let stored = open_named(path)?;
        let fields = fields_of::<T>()?;
        let names: Vec<&str> = fields
            .iter()
            .map(|field| field.name().as_str())
            .filter(|name| stored.schema().index_of(name).is_ok())
            .collect();
        let mut rows = Vec::new();
        Self::each_part(path, Some(&names), |part| {
            rows.extend(part.to_rows()?);
            Ok(())
        })?;
        Ok(rows)
    }
}
