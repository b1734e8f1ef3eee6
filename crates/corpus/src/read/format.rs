//! The formats of text and labels, and choosing one for a file.

use std::fmt;
use std::str::FromStr;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::source::Source;
use super::{Labels, Options, columns};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    /// CoNLL: a word and its tag on each line, and a blank line after each sentence.
    #[serde(alias = "conll")]
    Columns,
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
}

const NAMES: [(&str, Format); 10] = [
    ("columns", Format::Columns),
    ("conll", Format::Columns),
    ("parallel", Format::Parallel),
    ("json", Format::Json),
    ("jsonl", Format::Json),
    ("text", Format::Text),
    ("txt", Format::Text),
    ("csv", Format::Csv),
    ("tsv", Format::Tsv),
    ("parquet", Format::Parquet),
];

impl Format {
    pub(crate) fn from_extension(extension: &str) -> Option<Self> {
        Some(match extension {
            "conll" | "conll03" | "iob" | "iob2" | "bio" | "bioes" | "bmes" => Self::Columns,
            "json" | "jsonl" | "ndjson" => Self::Json,
            "txt" | "text" => Self::Text,
            "csv" => Self::Csv,
            "tsv" | "tab" => Self::Tsv,
            "parquet" => Self::Parquet,
            _ => return None,
        })
    }

    /// The format of a text file for which none was named. `.txt` and `.tsv` are each used for more
    /// than one format, and standard input has no extension, so there the first lines decide.
    pub(super) fn choose(extension: &str, source: &mut Source, options: &Options) -> Result<Self> {
        Ok(match Self::from_extension(extension) {
            Some(Self::Tsv)
                if options.text_column.is_none() && columns::plainly(&source.head()?) =>
            {
                Self::Columns
            }
            Some(Self::Text) | None => {
                let head = source.head()?;
                if is_json(&head) {
                    Self::Json
                } else if options.labels == Labels::Required || options.tag_column.is_some() {
                    Self::Columns
                } else if columns::plainly(&head) {
                    let name = &source.name;
                    tracing::warn!(
                        "reading {name} as columns of words and tags; if it is prose, set the format to `text`"
                    );
                    Self::Columns
                } else {
                    Self::Text
                }
            }
            Some(format) => format,
        })
    }
}

fn is_json(head: &[String]) -> bool {
    let start: String = head
        .iter()
        .flat_map(|line| line.chars())
        .filter(|c| !c.is_whitespace())
        .collect();
    (start.starts_with("{\"") || start.starts_with("[{\"")) && start.contains("\":")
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
