//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum, builder::PossibleValuesParser};
use dsner_audit::{history::FOLLOWED, log::Outcome};
use dsner_corpus::dictionary::DictionaryFile;
use dsner_device::Device;

use crate::commands::{matching::Match, reading::Reading, score::Score, tag::Tag};

/// Trains a named-entity tagger from text and a dictionary, with no annotated training data.
#[derive(Parser)]
#[command(
    version,
    after_help = "Examples:\n  dsner run demo\n  dsner init my-tagger --text news.txt --dict PER=people.txt --dict ORG=firms.txt\n  dsner run my-tagger\n  dsner tag my-tagger more-news.txt"
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Write a pipeline for your own text and name lists
    #[command(
        after_help = "Example:\n  dsner init my-tagger --text news.txt --dict PER=people.txt --dict names.csv"
    )]
    Init(Init),
    /// Run the stages of a pipeline that are not cached
    #[command(
        after_help = "Examples:\n  dsner run demo\n  dsner run conll03 --set self_train.delta=0.4 --until export"
    )]
    Run(Run),
    /// Say which stages would run, and why
    #[command(after_help = "Example:\n  dsner plan conll03 --set self_train.delta=0.4")]
    Plan(Plan),
    /// Label text with a trained tagger
    #[command(
        after_help = "Examples:\n  dsner tag demo news.txt\n  dsner tag exported/ 'texts/*.jsonl' --to parquet > tagged.parquet"
    )]
    Tag(Tag),
    /// Label text by dictionary alone
    #[command(
        override_usage = "dsner match [OPTIONS] --dict <[TYPE=]PATH>... <FILE>",
        after_help = "Example:\n  dsner match --dict PER=people.txt --dict names.csv news.txt"
    )]
    Match(Match),
    /// Show what self-training did with the labels, or with one word or sentence
    #[command(
        after_help = "Examples:\n  dsner audit demo\n  dsner audit demo --word Bristol\n  dsner audit demo --iteration 2 --type ORG --outcome uncertain --csv"
    )]
    Audit(Audit),
    /// Score one labelled file against another, entity by entity
    #[command(after_help = "Example:\n  dsner score test.conll predicted.jsonl")]
    Score(Score),
    /// List the recorded runs, or forget one
    #[command(after_help = "Examples:\n  dsner runs conll03\n  dsner runs --forget 3")]
    Runs(Runs),
    /// Free the cache entries that no recorded run uses
    #[command(after_help = "Example:\n  dsner gc --keep 2 --dry-run")]
    Gc(Gc),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(dsner completions bash)")]
    Completions { shell: clap_complete::Shell },
    /// Time the work that a request file describes; `just bench` starts this
    #[command(hide = true)]
    Bench {
        request: PathBuf,
        #[command(flatten)]
        hardware: Hardware,
    },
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

#[derive(Clone, Copy, ValueEnum)]
pub enum Executor {
    Local,
    Slurm,
}

#[derive(Args)]
pub struct Chosen {
    /// A TOML file, or a name in ./pipelines or among the built-in ones
    pub pipeline: PathBuf,
    /// Override a parameter of one stage, or of every stage of a kind
    #[arg(long, value_name = "STAGE.KEY=VALUE")]
    pub set: Vec<String>,
    /// Where stages run. Under Slurm, a stage's `resources` choose its device
    #[arg(long, default_value = "local")]
    pub executor: Executor,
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
    /// Run this many stages at once, sharing the cores [default: 1, or 100 under Slurm]
    #[arg(long, value_name = "N")]
    pub jobs: Option<usize>,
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

#[derive(Args)]
pub struct Init {
    /// The folder for pipeline.toml; its name becomes the pipeline's
    pub dir: PathBuf,
    /// The text to learn from: a file, a folder or a glob
    #[arg(long, value_name = "FILE")]
    pub text: PathBuf,
    /// Name lists: one type each, or tables of name and type
    #[arg(long, value_name = "[TYPE=]PATH", required = true, num_args = 1..)]
    pub dict: Vec<DictionaryFile>,
    /// Labelled sentences that choose the model and its decoding; a hundred already help
    #[arg(long, value_name = "FILE")]
    pub dev: Option<PathBuf>,
    /// Labelled sentences that measure accuracy
    #[arg(long, value_name = "FILE")]
    pub test: Option<PathBuf>,
    #[command(flatten)]
    pub reading: Reading,
}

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
