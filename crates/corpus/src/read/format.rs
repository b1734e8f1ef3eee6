//! The formats of text and labels, and their names.

use std::fmt;
use std::str::FromStr;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    /// CoNLL: a word and its tag on each line, and a blank line after each sentence.
    #[serde(alias = "conll")]
    Columns,
    /// CoNLL-U and CoNLL-U Plus.
    Conllu,
    /// A sentence of space-separated words on each line; its tags are in a second file.
    Parallel,
    /// JSON Lines or a JSON array.
    #[serde(alias = "jsonl")]
    Json,
    /// A record of running text on each line.
    #[serde(alias = "txt")]
    Text,
    Csv,
    Tsv,
    Parquet,
    /// brat's standoff: a `.txt` file, and its entities in the `.ann` file beside it.
    Brat,
    Pubtator,
}

const NAMES: [(&str, Format); 13] = [
    ("columns", Format::Columns),
    ("conll", Format::Columns),
    ("conllu", Format::Conllu),
    ("parallel", Format::Parallel),
    ("json", Format::Json),
    ("jsonl", Format::Json),
    ("text", Format::Text),
    ("txt", Format::Text),
    ("csv", Format::Csv),
    ("tsv", Format::Tsv),
    ("parquet", Format::Parquet),
    ("brat", Format::Brat),
    ("pubtator", Format::Pubtator),
];

impl Format {
    pub(crate) fn from_extension(extension: &str) -> Option<Self> {
        Some(match extension {
            "conll" | "conll02" | "conll03" | "conll2003" | "iob" | "iob2" | "bio" | "bioes"
            | "bilou" | "bmes" => Self::Columns,
            "conllu" | "conllup" => Self::Conllu,
            "json" | "jsonl" | "ndjson" => Self::Json,
            "txt" | "text" => Self::Text,
            "csv" => Self::Csv,
            "tsv" | "tab" => Self::Tsv,
            "parquet" => Self::Parquet,
            "ann" => Self::Brat,
            "pubtator" => Self::Pubtator,
            _ => return None,
        })
    }
}

impl FromStr for Format {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Self> {
        match NAMES
            .iter()
            .find(|(known, _)| name.eq_ignore_ascii_case(known))
        {
            Some(&(_, format)) => Ok(format),
            None => bail!(
                "`{name}` is not a format; use one of {}",
                NAMES.map(|(name, _)| name).join(", ")
            ),
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, _) = NAMES
            .iter()
            .find(|(_, format)| format == self)
            .expect("every format has a name");
        f.write_str(name)
    }
}
