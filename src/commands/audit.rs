//! `audit`: queries the log of a finished, running or interrupted training.

use std::{fmt::Display, path::PathBuf};

use anyhow::{Result, ensure};
use clap::{Args, builder::PossibleValuesParser};
use dsner::Project;
use dsner_audit::{
    Outcome, Summary,
    history::{FOLLOWED, Query},
    suggestions::DEFAULT_COUNT,
};
use serde::Serialize;

use super::{
    audit_text::{History, MentionHistory, Overview, Tallies},
    common::Cache,
    output::{print, print_csv},
};

#[derive(Args)]
pub struct Audit {
    /// A pipeline that has been run, or is running
    pub pipeline: PathBuf,
    /// A run that `dsner runs` lists [default: the latest]
    #[arg(long, value_name = "ID")]
    pub run: Option<String>,
    /// In a sweep, the stage to audit, as `run` lists it
    #[arg(long, value_name = "STAGE")]
    pub stage: Option<String>,
    /// List the decisions of this iteration, counted from 1
    #[arg(long, value_name = "N")]
    pub iteration: Option<usize>,
    /// List the decisions on this word or phrase, in any case
    #[arg(long, value_name = "W", allow_hyphen_values = true)]
    pub word: Option<String>,
    /// List the decisions on this sentence, counted from 0
    #[arg(long, value_name = "ID")]
    pub sentence: Option<usize>,
    /// List the decisions whose distant, teacher's or trained label is of this type
    #[arg(long = "type", value_name = "TYPE")]
    pub label: Option<String>,
    /// List the decisions with this outcome
    #[arg(long, value_parser = PossibleValuesParser::new(Outcome::NAMES.into_iter().chain([FOLLOWED])))]
    pub outcome: Option<String>,
    /// Print JSON
    #[arg(long, conflicts_with = "csv")]
    pub json: bool,
    /// Print CSV
    #[arg(long)]
    pub csv: bool,
    #[command(flatten)]
    pub cache: Cache,
}

pub fn audit(arguments: Audit) -> Result<()> {
    let project = Project::open(&arguments.pipeline, &arguments.cache.settings(&[]))?;
    let query = Query {
        iteration: arguments.iteration,
        word: arguments.word.clone(),
        sentence: arguments.sentence,
        label: arguments.label.clone(),
        outcome: arguments.outcome.clone(),
    };
    let wants_summary = query == Query::default();
    match project.audit(arguments.run.as_deref(), arguments.stage.as_deref())? {
        dsner::Audit::Mentions(predictions) if wants_summary => {
            let tallies = predictions.tallies();
            show(&arguments, &tallies, Tallies(&tallies))
        }
        dsner::Audit::Mentions(predictions) => {
            let rows = predictions.history(&query)?;
            show(&arguments, &rows, MentionHistory(&rows))
        }
        dsner::Audit::Words { input, report } if wants_summary => {
            let summary = &Summary::of(&input, DEFAULT_COUNT)?;
            ensure!(
                !summary.outcomes.is_empty(),
                "self-training has stored nothing yet; try again in a few minutes"
            );
            if arguments.json {
                return print(serde_json::to_string_pretty(summary)?);
            }
            show(&arguments, &summary.outcomes, Overview { summary, report })
        }
        dsner::Audit::Words { input, .. } => {
            let (input, events) = (&input, &input.history(&query)?);
            if events.is_empty() {
                tracing::info!(
                    "the log holds no such decision; a short run does not visit every sentence"
                );
            }
            show(&arguments, events, History { input, events })
        }
    }
}

fn show(arguments: &Audit, rows: &[impl Serialize], text: impl Display) -> Result<()> {
    match (arguments.json, arguments.csv) {
        (true, _) => print(serde_json::to_string(rows)?),
        (_, true) => print_csv(rows),
        _ => print(text),
    }
}
