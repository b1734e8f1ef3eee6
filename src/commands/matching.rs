//! `match`: text labelled by dictionary, on standard output.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use dsner_corpus::{
    dictionary::{Dictionary, Meaning},
    matcher::{Case, Matcher},
};
use dsner_engine::Error;

use super::reading::{Labelling, open};

#[derive(Args)]
pub struct Match {
    /// Name lists: one type each, or tables of name and type
    #[arg(long, value_name = "[TYPE=]PATH", required = true, num_args = 1..)]
    pub dict: Vec<String>,
    /// One file, folder or quoted glob, or - for standard input
    pub file: Option<PathBuf>,
    /// A list of names never to match
    #[arg(long, value_name = "PATH")]
    pub never: Vec<PathBuf>,
    /// Match regardless of case
    #[arg(long)]
    pub ignore_case: bool,
    #[command(flatten)]
    pub labelling: Labelling,
}

pub fn by_dictionary(mut arguments: Match) -> Result<()> {
    // `--dict` takes every value that follows it, and so the text too unless an option intervenes.
    let file = arguments
        .file
        .or_else(|| arguments.dict.pop().map(PathBuf::from));
    let Some(file) = file.filter(|_| !arguments.dict.is_empty()) else {
        bail!(Error::Usage(
            "name the text to label after the dictionaries, or - for standard input".into()
        ));
    };
    let (records, mut writer) = open(&file, &arguments.labelling)?;
    let lists: Result<Vec<_>, _> = arguments.dict.iter().map(|list| list.parse()).collect();
    let mut dictionary = Dictionary::load(&lists?)?;
    for path in &arguments.never {
        dictionary.add_file(path, Some(Meaning::Never))?;
    }
    let matcher = Matcher::new(
        dictionary,
        if arguments.ignore_case {
            Case::Ignore
        } else {
            Case::Sensitive
        },
    );
    let conflicts = matcher.conflicts();
    if let Some(first) = conflicts.first() {
        let (count, name, types) = (conflicts.len(), &first.entry, first.labels.join(" and "));
        tracing::warn!(
            "names listed under several types get no label: {count}, such as {name:?} ({types})"
        );
    }
    for record in records {
        let record = record?;
        writer.write(&record, &matcher.spans(&record.tokens()), None)?;
    }
    writer.finish()
}
