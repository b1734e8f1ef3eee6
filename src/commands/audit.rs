//! `audit`: queries the log of a finished, running or interrupted training.

use std::{fmt::Display, io, path::PathBuf};

use anyhow::{Context, Result, ensure};
use dsner::BUILTINS;
use dsner_audit::{
    Paths, Subject, Summary,
    history::Query,
    log::DEV_SCORES,
    mentions::{PREDICTIONS, Predictions},
    suggestions::DEFAULT_COUNT,
};
use dsner_engine::{Pipeline, StageFolder, Store};
use serde::Serialize;
use serde_json::Value;

use super::{
    audit_text::{History, MentionHistory, Overview, Tallies},
    print,
};
use crate::arguments::Audit;

const SELF_TRAIN: &str = "self_train";
const MEAN_TEACHER: &str = "mean_teacher";

/// The audited stage, and the way to the others of its run.
struct Audited {
    store: Store,
    pipeline: String,
    stage: StageFolder,
}

impl Audited {
    fn find(arguments: &Audit) -> Result<Self> {
        let store = Store::open(&arguments.cache.artifacts)?;
        let pipeline = Pipeline::name_of(&arguments.pipeline, BUILTINS)?;
        let run = arguments.run.as_deref();
        let runs = store.runs(Some(&pipeline))?.0;
        let mut asked = runs
            .iter()
            .rev()
            .filter(|recorded| run.is_none_or(|id| id == recorded.id.to_string()));
        let trained = asked.find_map(|recorded| {
            [SELF_TRAIN, MEAN_TEACHER]
                .into_iter()
                .find(|kind| recorded.stage(kind).is_some())
        });
        let wanted = arguments.stage.as_deref().or(trained).unwrap_or(SELF_TRAIN);
        let stage = match store.work_folder(&pipeline, run, wanted)? {
            Some(unfinished) => {
                tracing::info!(
                    "run {} has not finished training; this is its log so far",
                    unfinished.run
                );
                unfinished
            }
            None => store.stage_folder(&pipeline, run, wanted)?,
        };
        Ok(Self {
            store,
            pipeline,
            stage,
        })
    }

    /// A file of the stage `other`, in the same run and the same combination of a sweep.
    fn file_of(&self, other: &str, file: &str) -> Option<PathBuf> {
        let combination = self
            .stage
            .stage
            .find('@')
            .map_or("", |at| &self.stage.stage[at..]);
        let folder = self.store.stage_folder(
            &self.pipeline,
            Some(&self.stage.run.to_string()),
            &format!("{other}{combination}"),
        );
        Some(folder.ok()?.path.join(file)).filter(|path| path.exists())
    }

    fn subject(&self) -> Result<Subject> {
        let StageFolder { path, inputs, .. } = &self.stage;
        ensure!(
            inputs.contains_key("models") && inputs.contains_key("labels"),
            "`{}` keeps no log to audit; name a {SELF_TRAIN} or {MEAN_TEACHER} stage",
            self.stage.stage
        );
        ensure!(
            path.join(DEV_SCORES).exists(),
            "self-training has stored nothing yet"
        );
        let input = |name: &str| {
            inputs
                .get(name)
                .and_then(|paths| paths.first())
                .context("the run's record is incomplete")
        };
        Subject::open(Paths {
            log: path,
            text: input("train")?,
            distant: input("labels")?,
            gold: self.file_of("corpus", "gold_labels.parquet").as_deref(),
            entries: self.file_of("match", "entries.parquet").as_deref(),
        })
    }
}

pub fn audit(arguments: Audit) -> Result<()> {
    let audited = Audited::find(&arguments)?;
    let query = Query {
        iteration: arguments.iteration,
        word: arguments.word.clone(),
        sentence: arguments.sentence,
        label: arguments.label.clone(),
        outcome: arguments.outcome.clone(),
    };
    let wants_summary = query == Query::default();
    if audited.stage.inputs.contains_key("mentions") {
        let truth = audited.file_of("mentions", "truth.parquet");
        let predictions =
            Predictions::open(&audited.stage.path.join(PREDICTIONS), truth.as_deref())?;
        if wants_summary {
            let tallies = predictions.tallies();
            return show(&arguments, &tallies, Tallies(&tallies));
        }
        let rows = predictions.history(&query)?;
        return show(&arguments, &rows, MentionHistory(&rows));
    }
    let subject = audited.subject()?;
    if wants_summary {
        let summary = Summary::of(&subject, DEFAULT_COUNT)?;
        ensure!(
            !summary.outcomes.is_empty(),
            "self-training has stored nothing yet; try again in a few minutes"
        );
        if arguments.json {
            return print(serde_json::to_string_pretty(&summary)?);
        }
        return show(
            &arguments,
            &summary.outcomes,
            Overview {
                summary: &summary,
                report: audited.file_of("audit", "report.html"),
            },
        );
    }
    let events = subject.history(&query)?;
    if events.is_empty() {
        tracing::info!("the log holds no such decision; a short run does not visit every sentence");
    }
    show(
        &arguments,
        &events,
        History {
            subject: &subject,
            events: &events,
        },
    )
}

fn show(arguments: &Audit, rows: &[impl Serialize], text: impl Display) -> Result<()> {
    match (arguments.json, arguments.csv) {
        (true, _) => print(serde_json::to_string(rows)?),
        (_, true) => print_csv(rows),
        _ => print(text),
    }
}

fn print_csv(rows: &[impl Serialize]) -> Result<()> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for (number, row) in rows.iter().enumerate() {
        // Through text, so that a single-precision number keeps its short form.
        let fields: serde_json::Map<String, Value> =
            serde_json::from_str(&serde_json::to_string(row)?)?;
        if number == 0 {
            writer.write_record(fields.keys())?;
        }
        writer.write_record(fields.values().map(cell))?;
    }
    Ok(io::Write::write_all(
        &mut io::stdout(),
        &writer.into_inner()?,
    )?)
}

/// A leading apostrophe keeps a spreadsheet from running text as a formula.
fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) if text.trim_start().starts_with(['=', '+', '-', '@']) => {
            format!("'{text}")
        }
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
