//! The options that say how files are read and written.

use std::{
    io::{self, IsTerminal, Stdout},
    path::Path,
};

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use dsner_corpus::{
    read::{self, Format, Labels, Options, Records},
    write::Writer,
};

#[derive(Args)]
pub struct Reading {
    /// The text's format, where its extension does not tell: text, conll, parallel, jsonl, csv, tsv or parquet
    #[arg(long)]
    pub format: Option<Format>,
    /// In JSON, CSV and Parquet, the field with the text
    #[arg(long, value_name = "NAME")]
    pub text_column: Option<String>,
}

impl Reading {
    /// Reads text alone, so that labels in the file cannot shape it.
    pub fn options(&self) -> Options {
        Options {
            text_column: self.text_column.clone(),
            ..Options::new(self.format, Labels::Ignored)
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Written {
    Jsonl,
    Conll,
    Parquet,
}

#[derive(Args)]
pub struct Labelling {
    #[command(flatten)]
    pub reading: Reading,
    /// The format of the output
    #[arg(long, value_name = "FORMAT", default_value = "jsonl")]
    pub to: Written,
}

pub fn open(file: &Path, labelling: &Labelling) -> Result<(Records, Writer<Stdout>)> {
    let format = match labelling.to {
        Written::Jsonl => Format::Json,
        Written::Conll => Format::Columns,
        Written::Parquet => Format::Parquet,
    };
    ensure!(
        format != Format::Parquet || !io::stdout().is_terminal(),
        "Parquet is binary; add `> FILE.parquet`"
    );
    let records = read::records(file, &labelling.reading.options())?;
    Ok((records, Writer::new(io::stdout(), format)?))
}
