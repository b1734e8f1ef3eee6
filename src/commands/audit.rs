//! `audit`: queries the log of a finished, running or interrupted self-training.

use std::{io, path::PathBuf};

use anyhow::{Context, Result, ensure};
use dsner_audit::{
    Paths, Subject, Summary, history::Query, log::DEV_SCORES, suggestions::DEFAULT_COUNT,
};
use dsner_engine::{Pipeline, Store};
use serde::Serialize;
use serde_json::Value;

use super::{
    audit_text::{History, Overview},
    print,
};
use crate::{arguments::Audit, builtins::BUILTINS};

const STAGE: &str = "self_train";

pub fn audit(arguments: Audit) -> Result<()> {
    let (subject, report) = open(&arguments)?;
    let Audit {
        iteration,
        word,
        sentence,
        label,
        outcome,
        json,
        csv,
        ..
    } = arguments;
    let query = Query {
        iteration,
        word,
        sentence,
        label,
        outcome,
    };
    if query == Query::default() {
        let summary = Summary::of(&subject, DEFAULT_COUNT)?;
        ensure!(
            !summary.outcomes.is_empty(),
            "self-training has stored nothing yet; try again in a few minutes"
        );
        return match (json, csv) {
            (true, _) => print(serde_json::to_string_pretty(&summary)?),
            (_, true) => print_csv(&summary.outcomes),
            _ => print(Overview {
                summary: &summary,
                report,
            }),
        };
    }
    let events = subject.history(&query)?;
    if events.is_empty() {
        tracing::info!("the log holds no such decision; a short run does not visit every sentence");
    }
    match (json, csv) {
        (true, _) => print(serde_json::to_string(&events)?),
        (_, true) => print_csv(&events),
        _ => print(History {
            subject: &subject,
            events: &events,
        }),
    }
}

/// The run's log, and its report if it has one.
fn open(arguments: &Audit) -> Result<(Subject, Option<PathBuf>)> {
    let store = Store::open(&arguments.cache.artifacts)?;
    let name = Pipeline::name_of(&arguments.pipeline, BUILTINS)?;
    let stage = match store.work_folder(&name, arguments.run.as_deref(), STAGE)? {
        Some(unfinished) => {
            tracing::info!(
                "run {} has not finished self-training; this is its log so far",
                unfinished.run
            );
            ensure!(
                unfinished.path.join(DEV_SCORES).exists(),
                "self-training has stored nothing yet"
            );
            unfinished
        }
        None => store.stage_folder(&name, arguments.run.as_deref(), STAGE)?,
    };
    let input = |name: &str| {
        stage
            .inputs
            .get(name)
            .and_then(|paths| paths.first())
            .context("the run's record is incomplete")
    };
    let file_of = |other: &str, file: &str| {
        let folder = store
            .stage_folder(&name, Some(&stage.run.to_string()), other)
            .ok()?;
        Some(folder.path.join(file)).filter(|path| path.exists())
    };
    let subject = Subject::open(Paths {
        log: &stage.path,
        text: input("train")?,
        distant: input("labels")?,
        gold: file_of("corpus", "gold_labels.parquet").as_deref(),
        entries: file_of("match", "entries.parquet").as_deref(),
    })?;
    Ok((subject, file_of("audit", "report.html")))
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
