//! A table's rows as strings, from spreadsheets, Parquet and JSON. A list in a cell is kept as JSON.

use std::path::Path;

use anyhow::{Context, Result, bail};
use calamine::{Data, Reader, SheetVisible};
use serde_json::{Map, Value, json};

use super::{content, headings};
use crate::read::json::JsonObjects;
use crate::read::text_file::TextFile;
use crate::read::{Options, ParquetRows};
use crate::{Fields, Place};

pub type Row = (Vec<String>, Place);

pub struct Grid {
    pub header: Header,
    pub rows: Box<dyn Iterator<Item = Result<Row>>>,
}

pub enum Header {
    /// The format names its columns.
    Given(Vec<String>),
    /// Among the first rows, or else in this comment above them, or nowhere.
    ToFind { comment: Option<Vec<String>> },
}

fn place(path: &Path, line: Option<usize>, record: Option<usize>) -> Place {
    let file = path.to_string_lossy().into();
    Place { file, line, record }
}

pub fn spreadsheet(path: &Path, wanted: Option<&str>) -> Result<Grid> {
    let read = || {
        let mut book = calamine::open_workbook_auto(path)?;
        let mut sheets = Vec::new();
        for sheet in book.sheets_metadata().to_vec() {
            if wanted.map_or(sheet.visible == SheetVisible::Visible, |name| {
                name == sheet.name
            }) {
                sheets.push((book.worksheet_range(&sheet.name)?, sheet.name));
            }
        }
        sheets.retain(|(cells, _)| !cells.is_empty());
        match <[_; 1]>::try_from(sheets) {
            Ok([(cells, _)]) => Ok(cells),
            Err(_) => bail!(
                "set `sheet` to the one with the names, among {:?}",
                book.sheet_names()
            ),
        }
    };
    let cells = read().with_context(|| format!("cannot read {}", path.display()))?;
    let text = |cell: &Data| match cell {
        Data::Error(_) => String::new(),
        other => other.to_string(),
    };
    let first = cells.start().map_or(0, |(row, _)| row as usize) + 1;
    let rows = cells
        .rows()
        .map(|row| row.iter().map(text).collect::<Vec<_>>())
        .zip(first..);
    let rows = rows.filter(|(row, _)| row.iter().any(|cell| !cell.trim().is_empty()));
    let rows: Vec<_> = rows
        .map(|(row, line)| Ok((row, place(path, Some(line), None))))
        .collect();
    Ok(Grid {
        header: Header::ToFind { comment: None },
        rows: Box::new(rows.into_iter()),
    })
}

pub fn parquet(path: &Path) -> Result<Grid> {
    let open = || anyhow::Ok(ParquetRows::open(path, &Options::default())?.0);
    let first = open()?.read()?.into_iter().flat_map(|(fields, _)| fields);
    let mut rows = open()?;
    Ok(of_fields(
        first.map(|(name, _)| name).collect(),
        move || rows.read(),
    ))
}

/// `has_type` says that the user gave the type, so that the keys of a map need not be types.
pub fn json(path: &Path, has_type: bool) -> Result<Grid> {
    let mut source = TextFile::open(path)?;
    let head = source.head()?;
    let start: String = head
        .iter()
        .flat_map(|line| line.chars())
        .filter(|c| !c.is_whitespace())
        .take(2)
        .collect();
    if start != "[{" {
        let mut values = serde_json::Deserializer::from_reader(source.reader).into_iter::<Value>();
        let first = values.next().transpose();
        let first = first.with_context(|| format!("{} is not valid JSON", path.display()))?;
        if values.next().is_none() {
            return of_value(first.unwrap_or(json!([])), path, has_type);
        }
    }
    // Any object may bring a new field, such as the first synonyms.
    let (mut header, mut objects) = (Vec::new(), JsonObjects::new(TextFile::open(path)?));
    while let Some((fields, _)) = objects.read()? {
        add_columns(&mut header, fields.iter().map(|(name, _)| name), path)?;
    }
    let mut objects = JsonObjects::new(TextFile::open(path)?);
    Ok(of_fields(header, move || objects.read()))
}

fn add_columns<'a>(
    header: &mut Vec<String>,
    names: impl Iterator<Item = &'a String>,
    path: &Path,
) -> Result<()> {
    const MAX_FIELDS: usize = 1000;
    for name in names {
        if !header.contains(name) {
            header.push(name.clone());
        }
        if header.len() > MAX_FIELDS {
            bail!(
                "{} has more than {MAX_FIELDS} different fields; give each entry the same ones, such as `name` and `type`",
                path.display()
            );
        }
    }
    Ok(())
}

fn of_fields(
    header: Vec<String>,
    mut next: impl FnMut() -> Result<Option<(Fields, Place)>> + 'static,
) -> Grid {
    let columns = header.clone();
    let row = move |(fields, place): (Fields, Place)| {
        let mut cells = vec![String::new(); columns.len()];
        for (name, value) in fields {
            if let Some(at) = columns.iter().position(|column| *column == name) {
                // A number stays as it is written, so that a long id loses no digit.
                cells[at] = match content::is_number(value.get()) {
                    true => value.get().to_owned(),
                    false => {
                        cell(&serde_json::from_str(value.get()).with_context(|| place.clone())?)
                    }
                };
            }
        }
        Ok((cells, place))
    };
    Grid {
        header: Header::Given(header),
        rows: Box::new(
            std::iter::from_fn(move || next().transpose()).map(move |fields| row(fields?)),
        ),
    }
}

/// A SPARQL result, and many a list of synonyms, wraps each string in an object.
pub fn cell(value: &Value) -> String {
    let inner = ["value", "name", "label", "text"]
        .iter()
        .find_map(|key| value.get(key));
    match inner.unwrap_or(value) {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// The table in a file that is one JSON value, other than an array of objects.
fn of_value(value: Value, path: &Path, has_type: bool) -> Result<Grid> {
    let items = |value: &Value| -> Vec<String> {
        match value {
            Value::Array(items) => items.iter().map(cell).collect(),
            Value::Object(items) => items.values().map(cell).collect(),
            other => vec![cell(other)],
        }
    };
    let headed =
        |names: &[&str]| Header::Given(names.iter().map(|&name| name.to_owned()).collect());
    let headless = Header::ToFind { comment: None };
    let (header, rows): (Header, Vec<Vec<String>>) = match &value {
        Value::Array(names) if names.iter().all(Value::is_string) => {
            (headed(&["name"]), names.iter().map(items).collect())
        }
        Value::Array(rows) => (headless, rows.iter().map(items).collect()),
        Value::Object(map) => {
            let is_records = |value: &&Value| value.get(0).is_some_and(Value::is_object);
            let records: Vec<_> = map
                .values()
                .chain(value.pointer("/results/bindings"))
                .filter(is_records)
                .collect();
            let has_names = map
                .keys()
                .any(|key| headings::is_one_of(key, &["name", "names", "term"]));
            let is_nested = |value: &Value| value.is_array() || value.is_object();
            let pairs = || {
                map.iter()
                    .map(|(key, value)| vec![key.clone(), cell(value)])
                    .collect()
            };
            if has_names && map.values().all(is_nested) {
                // pandas' default: a list or an object for each column.
                let columns: Vec<_> = map.values().map(items).collect();
                let row = |at: usize| {
                    columns
                        .iter()
                        .map(|column| column.get(at).cloned().unwrap_or_default())
                        .collect()
                };
                let height = columns.iter().map(Vec::len).max().unwrap_or(0);
                (
                    Header::Given(map.keys().cloned().collect()),
                    (0..height).map(row).collect(),
                )
            } else if has_names {
                of_objects([(None, map)].into_iter(), path)?
            } else if let [Value::Array(records)] = records[..] {
                of_objects(
                    records
                        .iter()
                        .filter_map(|record| Some((None, record.as_object()?))),
                    path,
                )?
            } else if map.values().all(Value::is_object) {
                of_objects(
                    map.iter()
                        .filter_map(|(id, record)| Some((Some(id), record.as_object()?))),
                    path,
                )?
            } else if !map.values().any(Value::is_array) {
                (headless, pairs())
            } else if map
                .keys()
                .all(|key| content::is_id(key) || content::is_number(key))
            {
                (headed(&["id", "name"]), pairs())
            } else if has_type && !map.keys().all(|key| content::is_type_name(key)) {
                (headed(&["name", "synonyms"]), pairs())
            } else {
                (headed(&["type", "name"]), pairs())
            }
        }
        _ => bail!(
            "{} holds no names; write a list of them, or {{\"TYPE\": [names]}}",
            path.display()
        ),
    };
    let rows: Vec<_> = rows
        .into_iter()
        .zip(1..)
        .map(|(row, at)| Ok((row, place(path, None, Some(at)))))
        .collect();
    Ok(Grid {
        header,
        rows: Box::new(rows.into_iter()),
    })
}

/// Records, each perhaps with the key that it stands under.
fn of_objects<'a>(
    records: impl Iterator<Item = (Option<&'a String>, &'a Map<String, Value>)> + Clone,
    path: &Path,
) -> Result<(Header, Vec<Vec<String>>)> {
    let mut header = Vec::new();
    add_columns(
        &mut header,
        records.clone().flat_map(|(_, record)| record.keys()),
        path,
    )?;
    let row = |(key, record): (Option<&String>, &Map<String, Value>)| {
        let cells = header
            .iter()
            .map(|name| record.get(name).map(cell).unwrap_or_default());
        cells.chain(key.cloned()).collect()
    };
    let rows = records.clone().map(row).collect();
    if records.into_iter().any(|(key, _)| key.is_some()) {
        let has_names = header.iter().any(|name| {
            headings::is_one_of(name, headings::NAME)
                || headings::suggests_names(name)
                || name == "label"
        });
        header.push(if has_names { "identifier" } else { "name" }.to_owned());
    }
    Ok((Header::Given(header), rows))
}
