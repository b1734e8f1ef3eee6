//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use dsner_corpus::read::Format;
use dsner_learn::device::Device;

/// Trains a named-entity tagger from text and a dictionary, with no annotated training data.
#[derive(Parser)]
#[command(version, after_help = "Example:\n  dsner run demo")]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run the stages of a pipeline that are not cached
    #[command(
        after_help = "Examples:\n  dsner run demo\n  dsner run conll03 --set self_train.delta=0.4 --until export"
    )]
    Run(Run),
    /// Say which stages would run, and why
    #[command(after_help = "Example:\n  dsner plan conll03 --set self_train.delta=0.4")]
    Plan(Plan),
    /// Score one labelled file against another, entity by entity
    #[command(after_help = "Example:\n  dsner score test.conll predicted.jsonl")]
    Score(Score),
    /// List the recorded runs, or forget one
    #[command(after_help = "Examples:\n  dsner runs conll03\n  dsner runs --forget 3")]
    Runs(Runs),
    /// Free the cache entries that no recorded run uses
    #[command(after_help = "Example:\n  dsner gc --keep 2 --dry-run")]
    Gc(Gc),
    /// Run one stage from its job file; `run` starts this
    #[command(hide = true)]
    Stage { job: PathBuf },
}

#[derive(Args)]
pub struct Cache {
    /// The cache of stage results
    #[arg(long, value_name = "DIR", default_value = "artifacts")]
    pub artifacts: PathBuf,
}

#[derive(Args)]
pub struct Hardware {
    /// auto, cpu, cuda or cuda:N
    #[arg(long, default_value = "auto")]
    pub device: Device,
}

#[derive(Args)]
pub struct Chosen {
    /// A TOML file, or a name in ./pipelines or among the built-in ones
    pub pipeline: PathBuf,
    /// Override a parameter of one stage, or of every stage of a kind
    #[arg(long, value_name = "STAGE.KEY=VALUE")]
    pub set: Vec<String>,
    #[command(flatten)]
    pub hardware: Hardware,
    #[command(flatten)]
    pub cache: Cache,
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub chosen: Chosen,
    /// Stop after this stage, running only what it needs
    #[arg(long, value_name = "STAGE")]
    pub until: Option<String>,
    /// Run this stage even if it is cached
    #[arg(long, value_name = "STAGE")]
    pub force: Vec<String>,
}

#[derive(Args)]
pub struct Plan {
    #[command(flatten)]
    pub chosen: Chosen,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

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

#[derive(Args)]
pub struct Runs {
    /// List this pipeline's runs only
    pub pipeline: Option<PathBuf>,
    /// Drop a run's record, so that `gc` may free its results
    #[arg(long, value_name = "ID")]
    pub forget: Option<String>,
    #[command(flatten)]
    pub cache: Cache,
}

#[derive(Args)]
pub struct Gc {
    /// Say what would be freed, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// First forget all but each pipeline's N latest runs
    #[arg(long, value_name = "N")]
    pub keep: Option<usize>,
    #[command(flatten)]
    pub cache: Cache,
}
