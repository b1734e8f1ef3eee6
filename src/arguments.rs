//! The command line.

use std::path::PathBuf;

use clap::{Parser, Subcommand};

use crate::commands::{
    audit::Audit,
    cache::{Gc, Runs},
    common::Hardware,
    init::Init,
    matching::Match,
    pipeline::{Plan, Run},
    score::Score,
    tag::Tag,
};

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
        override_usage = "dsner match [OPTIONS] --dict <[TYPE=]PATH>... <FILE>\n       dsner match [OPTIONS] --pipeline <PIPELINE> <FILE>",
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
