//! A dictionary's file with the settings for reading it, as a pipeline or the command line gives them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::format::DictionaryFormat;

/// A file, folder or glob. On the command line it is written `[TYPE=]PATH[,KEY=VALUE]...`.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DictionaryFile<P = PathBuf> {
    #[serde(rename = "file")]
    pub path: P,
    /// The type of every name that `types` gives none. Without one, a list takes its file's stem.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) format: Option<DictionaryFormat>,
    /// For each entity type, the branches of a vocabulary or the values of a type column that have it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) types: BTreeMap<String, Vec<String>>,
    /// Branches or values to leave out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) exclude: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) languages: Vec<String>,
    /// The scopes of the OBO synonyms to keep.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) scopes: Option<Vec<String>>,
    /// The UMLS source vocabularies to keep.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) sources: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) header: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) name_column: Option<Column>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) synonym_columns: Option<Vec<Column>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) type_column: Option<Column>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) id_column: Option<Column>,
    /// What stands between the synonyms in one cell.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) separator: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) sheet: Option<String>,
}

/// The settings alone.
pub(super) type Settings = DictionaryFile<()>;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, expecting = "a column's heading, or its number from 1")]
pub(super) enum Column {
    Number(usize),
    Heading(String),
}

impl<P> DictionaryFile<P> {
    /// The same settings for another path.
    pub fn with_path<Q>(&self, path: Q) -> DictionaryFile<Q> {
        DictionaryFile {
            path,
            label: self.label.clone(),
            format: self.format,
            types: self.types.clone(),
            exclude: self.exclude.clone(),
            languages: self.languages.clone(),
            scopes: self.scopes.clone(),
            sources: self.sources.clone(),
            header: self.header,
            name_column: self.name_column.clone(),
            synonym_columns: self.synonym_columns.clone(),
            type_column: self.type_column.clone(),
            id_column: self.id_column.clone(),
            separator: self.separator.clone(),
            sheet: self.sheet.clone(),
        }
    }
}

impl Settings {
    /// The keys that are set, of those that only some formats take.
    pub(super) fn keys(&self) -> Vec<String> {
        let keys = json!(self)
            .as_object()
            .into_iter()
            .flatten()
            .map(|(key, _)| key.clone())
            .collect::<Vec<_>>();
        keys.into_iter()
            .filter(|key| !["file", "type", "format"].contains(&&**key))
            .collect()
    }

    /// Each class that is named in `types` or `exclude`, with its entity type or none.
    pub(super) fn branches(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        let typed = self.types.iter().flat_map(|(label, classes)| {
            classes
                .iter()
                .map(move |class| (class.as_str(), Some(label.as_str())))
        });
        typed.chain(self.exclude.iter().map(|class| (class.as_str(), None)))
    }
}

impl FromStr for DictionaryFile {
    type Err = anyhow::Error;

    fn from_str(spec: &str) -> Result<Self> {
        let mut file = json!({});
        // A path may hold commas and equals signs itself.
        let (mut path, mut pairs) = (spec, Vec::new());
        while !Path::new(path).exists() && !split_type(path).1.exists() {
            let mut commas = path.rmatch_indices(',');
            let Some((at, pair)) = commas.find_map(|(at, _)| Some((at, setting(&path[at + 1..])?)))
            else {
                break;
            };
            pairs.insert(0, pair);
            path = &path[..at];
        }
        for (key, value) in pairs {
            let add_to = |list: &mut Value| {
                let items = value
                    .split(',')
                    .filter(|item| !item.is_empty())
                    .map(Value::from);
                *list = list
                    .as_array()
                    .into_iter()
                    .flatten()
                    .cloned()
                    .chain(items)
                    .collect();
            };
            match (key, key.strip_prefix("types.")) {
                (_, Some(label)) => add_to(&mut file["types"][label]),
                ("types", _) => {
                    anyhow::bail!("write `types` with the entity type, as in types.Disease=DOID:4")
                }
                ("exclude" | "languages" | "scopes" | "sources" | "synonym_columns", _) => {
                    add_to(&mut file[key])
                }
                ("header", _) => {
                    file[key] = value
                        .parse::<bool>()
                        .context("`header` is true or false")?
                        .into()
                }
                _ => file[key] = value.into(),
            }
        }
        let (label, path) = split_type(path);
        file["file"] = json!(path);
        if let Some(label) = label {
            file["type"] = label.into();
        }
        Ok(serde_json::from_value(file)?)
    }
}

fn setting(text: &str) -> Option<(&str, &str)> {
    let (key, value) = text.split_once('=')?;
    let name = key.split('.').next()?;
    let is_key = !name.is_empty() && name.chars().all(|c| c.is_ascii_lowercase() || c == '_');
    (is_key && !key.contains([',', '/'])).then_some((key, value))
}

fn split_type(spec: &str) -> (Option<&str>, &Path) {
    let is_type = |label: &str| {
        !label.is_empty() && !label.contains(['/', '\\']) && !Path::new(spec).exists()
    };
    match spec.split_once('=').filter(|(label, _)| is_type(label)) {
        Some((label, path)) => (Some(label), Path::new(path)),
        None => (None, Path::new(spec)),
    }
}
