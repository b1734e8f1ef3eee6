//! The formats of dictionaries, and telling them apart.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use crate::read::files;
use crate::read::text_file::TextFile;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum DictionaryFormat {
    List,
    Table,
    Spacy,
    Obo,
    Mesh,
    Umls,
    GeoNames,
    Skos,
    Wikidata,
}

pub(super) const SPREADSHEETS: [&str; 4] = ["xlsx", "xlsm", "xls", "ods"];
pub(super) const JSON: [&str; 3] = ["json", "jsonl", "ndjson"];

impl DictionaryFormat {
    /// Whether it holds concepts in a hierarchy, which may be spread over several files.
    pub fn is_vocabulary(self) -> bool {
        !matches!(self, Self::List | Self::Table | Self::Spacy)
    }

    /// The settings that it takes, besides `type` and `format`.
    pub fn keys(self) -> &'static [&'static str] {
        match self {
            Self::List => &["header"],
            Self::Spacy => &[],
            Self::Table => &[
                "types",
                "exclude",
                "header",
                "name_column",
                "synonym_columns",
                "type_column",
                "id_column",
                "separator",
                "sheet",
            ],
            Self::Obo => &["types", "exclude", "scopes"],
            Self::Mesh => &["types", "exclude"],
            Self::Umls => &["types", "exclude", "languages", "sources"],
            Self::GeoNames | Self::Skos | Self::Wikidata => &["types", "exclude", "languages"],
        }
    }

    /// What an extension says, before any look at the content.
    pub fn of_extension(extension: &str) -> Option<Self> {
        Some(match extension {
            "txt" | "text" => Self::List,
            "csv" | "tsv" | "tab" | "parquet" => Self::Table,
            _ if SPREADSHEETS.contains(&extension) || JSON.contains(&extension) => Self::Table,
            "obo" => Self::Obo,
            "xml" => Self::Mesh,
            "rrf" => Self::Umls,
            "ttl" | "nt" => Self::Skos,
            _ => return None,
        })
    }

    /// A `List` may still turn out to be a table when it is read.
    pub fn of_file(path: &Path) -> Result<Self> {
        let extension = files::extension(path);
        if matches!(&*extension, "owl" | "rdf") {
            bail!(
                "cannot read {}: RDF/XML and OWL are not supported; use the same vocabulary's .obo file, or its SKOS in Turtle (.ttl)",
                path.display()
            );
        }
        if !SPREADSHEETS.contains(&&*extension) {
            files::refuse_documents(path)?;
        }
        let by_extension = Self::of_extension(&extension);
        let is_json = JSON.contains(&&*extension);
        // A pipe can be read only once.
        if !path.is_file()
            || !(is_json || by_extension.is_none_or(|it| it == Self::List) || extension == "tsv")
        {
            return Ok(by_extension.unwrap_or(Self::List));
        }
        let mut start = Vec::new();
        let mut reader = TextFile::open(path)?.reader.take(64 << 10);
        reader
            .read_to_end(&mut start)
            .with_context(|| format!("cannot read {}", path.display()))?;
        let start = String::from_utf8_lossy(&start);
        Ok(if is_json {
            Self::of_json(&start)
        } else if start.starts_with("format-version:") {
            Self::Obo
        } else if start.starts_with("<?xml") {
            Self::Mesh
        } else if start.lines().next().is_some_and(is_geonames) || is_alternate_names(path) {
            Self::GeoNames
        } else {
            by_extension.unwrap_or(Self::List)
        })
    }

    fn of_json(start: &str) -> Self {
        let start: String = start.split_whitespace().collect();
        let has = |texts: &[&str]| texts.iter().any(|text| start.contains(text));
        let is_entity = has(&[r#""type":"item""#, r#""type":"property""#, r#""id":"Q"#]);
        if is_entity && has(&[r#""labels":{"#, r#""claims":{"#]) {
            Self::Wikidata
        } else if has(&[r#""pattern":"#]) {
            Self::Spacy
        } else {
            Self::Table
        }
    }
}

/// A row of GeoNames' main table: an id first, and coordinates after the names.
fn is_geonames(line: &str) -> bool {
    let cells: Vec<&str> = line.split('\t').collect();
    cells.len() == 19 && [0, 4, 5].iter().all(|&at| cells[at].parse::<f64>().is_ok())
}

/// GeoNames' table of names by language, which is known by its file's name.
pub(super) fn is_alternate_names(path: &Path) -> bool {
    let mut parts = path.iter().rev().take(2);
    parts.any(|part| {
        part.to_string_lossy()
            .to_lowercase()
            .starts_with("alternatenames")
    })
}
