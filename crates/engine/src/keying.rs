//! Makes a stage's key from its parameters, its files and its inputs.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::digest::{self, Stamp};
use crate::file::{FILE_MARK, FOLDER_MARK, Place};
use crate::key::{CONTENT_MARK, StageKey};
use crate::pipeline::Stage;
use crate::store::Entry;
use crate::{Facts, File, Pipeline};

pub(crate) fn stage_key(
    pipeline: &Pipeline,
    stage: &Stage,
    inputs: &Inputs,
    facts: Facts,
) -> Result<StageKey> {
    let mut used = stage.parameters.clone();
    for dotted in &stage.ignored {
        let (table, name) = dotted.rsplit_once('.').unwrap_or(("", dotted));
        let mut keys = table.split_terminator('.');
        if let Some(Value::Object(table)) = keys.try_fold(&mut used, |at, key| at.get_mut(key)) {
            table.remove(name);
        }
    }
    let mut parameters = by_content(pipeline, &used)?;
    parameters.sort_all_objects();
    Ok(StageKey {
        kind: stage.kind.name.to_owned(),
        version: stage.kind.version,
        parameters,
        inputs: inputs.hashes.clone(),
        facts,
    })
}

/// A stage's inputs once their producers have finished.
#[derive(Default)]
pub(crate) struct Inputs {
    hashes: BTreeMap<String, Vec<String>>,
    /// Relative to the store's folder of results.
    pub paths: BTreeMap<String, Vec<PathBuf>>,
}

impl Inputs {
    /// `None` while a parent has no result.
    pub fn gather<'a>(stage: &Stage, result: impl Fn(usize) -> Option<&'a Entry>) -> Option<Self> {
        let mut inputs = Self::default();
        for wire in &stage.wires {
            let entry = result(wire.stage)?;
            let output = entry.manifest.outputs.get(&wire.output)?;
            let path = Path::new(&entry.id)
                .join(&output.path)
                .components()
                .collect();
            inputs
                .hashes
                .entry(wire.input.clone())
                .or_default()
                .push(output.hash.clone());
            inputs
                .paths
                .entry(wire.input.clone())
                .or_default()
                .push(path);
        }
        Some(inputs)
    }
}

/// Copies parameters, replacing each file and folder with the names and hashes of its content.
fn by_content(pipeline: &Pipeline, value: &Value) -> Result<Value> {
    Ok(match value {
        Value::Object(object) if object.contains_key(FILE_MARK) => {
            json!({ CONTENT_MARK: file_content(pipeline, &File::deserialize(value)?)? })
        }
        Value::Object(object) if object.contains_key(FOLDER_MARK) => {
            let folder = PathBuf::deserialize(&object[FOLDER_MARK])?;
            json!({ CONTENT_MARK: hash_all(pipeline, &top_files(&folder)?)? })
        }
        Value::Object(object) => {
            let fields = object
                .iter()
                .map(|(key, value)| Ok((key.clone(), by_content(pipeline, value)?)));
            Value::Object(fields.collect::<Result<_>>()?)
        }
        Value::Array(items) => Value::Array(
            items
                .iter()
                .map(|item| by_content(pipeline, item))
                .collect::<Result<_>>()?,
        ),
        other => other.clone(),
    })
}

/// The stamp of each of the user's files that `parameters` name.
pub(crate) fn stamps(parameters: &Value) -> BTreeMap<PathBuf, Stamp> {
    let paths = match parameters {
        Value::Object(object) if object.contains_key(FILE_MARK) => {
            File::deserialize(parameters).map_or(Vec::new(), |file| file.on_disk().to_vec())
        }
        Value::Object(object) => return object.values().flat_map(stamps).collect(),
        Value::Array(items) => return items.iter().flat_map(stamps).collect(),
        _ => Vec::new(),
    };
    paths
        .into_iter()
        .filter_map(|path| Some((path.clone(), Stamp::of(&fs::metadata(path).ok()?))))
        .collect()
}

fn file_content(pipeline: &Pipeline, file: &File) -> Result<Vec<(String, String)>> {
    match file.place() {
        Place::Disk(paths) => hash_all(pipeline, paths),
        Place::Embedded(paths) => paths
            .iter()
            .map(|path| {
                Ok((
                    file_name(path),
                    digest::of_bytes(pipeline.builtins.read(path)?),
                ))
            })
            .collect(),
        Place::Pinned(pin) => Ok(vec![(pin.name.clone(), format!("sha256:{}", pin.sha256))]),
        Place::Awaited { hint } => anyhow::bail!("`{file}` is missing: {hint}"),
    }
}

fn hash_all(pipeline: &Pipeline, paths: &[PathBuf]) -> Result<Vec<(String, String)>> {
    paths
        .iter()
        .map(|path| Ok((file_name(path), pipeline.digests.hash(path)?)))
        .collect()
}

fn top_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files: Vec<_> = fs::read_dir(folder)
        .and_then(|items| items.map(|item| Ok(item?.path())).collect())
        .with_context(|| format!("cannot list {}", folder.display()))?;
    files.retain(|path| path.is_file() && !dsner_files::is_hidden(path));
    files.sort();
    Ok(files)
}

fn file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}
