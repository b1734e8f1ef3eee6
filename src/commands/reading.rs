//! The options that say how files are read and written.

use std::{
    io::{self, IsTerminal, Stdout},
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use dsner_corpus::{
    read::{self, Format, Labels, Options, Records},
    write::Writer,
};

#[derive(Args)]
pub struct TextReading {
    /// The format, where the extension does not tell: text, conll, conllu, parallel, jsonl, csv, tsv, parquet, brat or pubtator
    #[arg(long)]
    pub format: Option<Format>,
    /// In JSON, CSV and Parquet, the field with the text; a nested one as data.text
    #[arg(long, value_name = "NAME")]
    pub text_column: Option<String>,
    /// In columns, the one with the word, counted from 1
    #[arg(long, value_name = "N")]
    pub word_column: Option<usize>,
}

impl TextReading {
    /// Reads text alone, so that labels in the file cannot shape it.
    pub fn options(&self) -> Options {
        Options {
            text_column: self.text_column.clone(),
            word_column: self.word_column,
            ..Options::new(self.format, Labels::Ignored)
        }
    }
}

/// For commands that read labels too.
#[derive(Args)]
pub struct Reading {
    #[command(flatten)]
    text: TextReading,
    /// In JSON, CSV and Parquet, the field with the tags or spans
    #[arg(long, value_name = "NAME")]
    label_column: Option<String>,
    /// In columns, the one with the tag, counted from 1
    #[arg(long, value_name = "N")]
    tag_column: Option<usize>,
    /// JSON that names integer tags [default: tag_to_id.json beside the file]
    #[arg(long, value_name = "FILE")]
    tag_map: Option<PathBuf>,
}

impl Reading {
    /// The caller says whether labels are read.
    pub fn options(&self) -> Options {
        Options {
            label_column: self.label_column.clone(),
            tag_column: self.tag_column,
            tag_map: self.tag_map.clone(),
            ..self.text.options()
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
    pub reading: TextReading,
    /// The format of the output
    #[arg(long, value_name = "FORMAT", default_value = "jsonl")]
    pub to: Written,
}

pub fn open(file: &Path, labelling: &Labelling) -> Result<(Records, Writer<Stdout>)> {
    open_without(file, labelling, &[])
}

/// Leaves `lists` out of a folder of text, and the file that the output goes to.
pub fn open_without(
    file: &Path,
    labelling: &Labelling,
    lists: &[PathBuf],
) -> Result<(Records, Writer<Stdout>)> {
    let format = match labelling.to {
        Written::Jsonl => Format::Json,
        Written::Conll => Format::Columns,
        Written::Parquet => Format::Parquet,
    };
    ensure!(
        format != Format::Parquet || !io::stdout().is_terminal(),
        "Parquet is binary; add `> FILE.parquet`"
    );
    let mut options = labelling.reading.options();
    options.exclude.push("/dev/stdout".into());
    if !file.is_file() {
        options.exclude.extend_from_slice(lists);
    }
    let records = read::records(file, &options)?;
    let mut writer = Writer::new(io::stdout(), format)?;
    if records.is_live() {
        writer.flush_each_record();
    }
    Ok((records, writer))
}
