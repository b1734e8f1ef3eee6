//! `score`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use dsner_corpus::read::{Format, Labels, Options};

use super::print;

#[derive(Args)]
pub struct Score {
    /// The true labels, or - for standard input
    pub gold: PathBuf,
    /// The labels to score, or - for standard input
    pub predicted: PathBuf,
    /// The format of both files, where their extensions do not tell
    #[arg(long)]
    pub format: Option<Format>,
    /// In columns, the one with the tag, counted from 1 [default: the last]
    #[arg(long, value_name = "N")]
    pub tag_column: Option<usize>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

pub fn score(arguments: Score) -> Result<()> {
    let options = Options {
        tag_column: arguments.tag_column,
        ..Options::new(arguments.format, Labels::Required)
    };
    let scores = dsner_corpus::score::files(&arguments.gold, &arguments.predicted, &options)?;
    if arguments.json {
        print(serde_json::to_string_pretty(&scores)?)
    } else {
        print(scores)
    }
}
