//! `score`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use dsner_corpus::read::{Format, Options};

use super::{output::print, reading::Reading};

#[derive(Args)]
pub struct Score {
    /// The true labels, or - for standard input
    pub gold: PathBuf,
    /// The labels to score, or - for standard input
    pub predicted: PathBuf,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten, next_help_heading = "Reading both files")]
    pub reading: Reading,
    #[command(
        flatten,
        next_help_heading = "Reading PREDICTED; with any of these, those above are for GOLD alone"
    )]
    pub own: PredictedReading,
}

#[derive(Args, Default, PartialEq)]
pub struct PredictedReading {
    #[arg(long, value_name = "FORMAT")]
    predicted_format: Option<Format>,
    #[arg(long, value_name = "NAME")]
    predicted_text_column: Option<String>,
    #[arg(long, value_name = "N")]
    predicted_word_column: Option<usize>,
    #[arg(long, value_name = "NAME")]
    predicted_label_column: Option<String>,
    #[arg(long, value_name = "N")]
    predicted_tag_column: Option<usize>,
    #[arg(long, value_name = "FILE")]
    predicted_tag_map: Option<PathBuf>,
}

pub fn score(arguments: Score) -> Result<()> {
    let (own, mut gold) = (arguments.own, arguments.reading.options());
    gold.shared = own == PredictedReading::default();
    let predicted = match gold.shared {
        true => gold.clone(),
        false => Options {
            format: own.predicted_format,
            text_column: own.predicted_text_column,
            word_column: own.predicted_word_column,
            label_column: own.predicted_label_column,
            tag_column: own.predicted_tag_column,
            tag_map: own.predicted_tag_map,
            ..Options::default()
        },
    };
    let scores =
        dsner_corpus::score::files((&arguments.gold, &gold), (&arguments.predicted, &predicted))?;
    if arguments.json {
        print(serde_json::to_string_pretty(&scores)?)
    } else {
        print(scores)
    }
}
