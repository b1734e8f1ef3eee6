//! Says what a run would do, without doing any of it.

use std::fmt::{self, Display};

use anyhow::Context;
use serde::Serialize;

use crate::explain::{self, History};
use crate::keying::{Inputs, stage_key};
use crate::pipeline::Stage;
use crate::store::{Entry, Lookup};
use crate::{Error, Facts, Host, Pipeline, Store, table};

/// Serialises as the array of its rows.
#[derive(Debug, Serialize)]
#[serde(transparent)]
pub struct Plan {
    #[serde(skip)]
    description: Option<String>,
    pub rows: Vec<PlanRow>,
}

#[derive(Debug, Serialize)]
pub struct PlanRow {
    pub stage: String,
    pub kind: String,
    pub status: PlanStatus,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum PlanStatus {
    Cached,
    Run,
    /// Depends on what an upstream stage will produce.
    Pending,
}

/// Looks every stage up in the cache, in the order in which they could run.
pub fn plan(pipeline: &Pipeline, store: &Store, host: &Host) -> Result<Plan, Error> {
    let history = History::new(&store.runs_of(pipeline.identity())?.0);
    let mut results: Vec<Option<Entry>> = Vec::new();
    let mut rows = Vec::new();
    for stage in pipeline.stages.iter() {
        let (status, reason, result) = assess(pipeline, stage, &results, store, host, &history)
            .with_context(|| format!("cannot plan stage `{}`", stage.name))?;
        results.push(result);
        rows.push(PlanRow {
            stage: stage.name.clone(),
            kind: stage.kind.name.to_owned(),
            status,
            reason,
        });
    }
    Ok(Plan {
        description: pipeline.description().map(str::to_owned),
        rows,
    })
}

fn assess(
    pipeline: &Pipeline,
    stage: &Stage,
    results: &[Option<Entry>],
    store: &Store,
    host: &Host,
    history: &History,
) -> anyhow::Result<(PlanStatus, String, Option<Entry>)> {
    if let Some(fault) = stage.awaited.first() {
        return Ok((PlanStatus::Run, fault.in_one_line(), None));
    }
    let Some(inputs) = Inputs::gather(stage, |parent| results[parent].as_ref()) else {
        let waiting = stage
            .parents()
            .into_iter()
            .filter(|&parent| results[parent].is_none());
        let names: Vec<_> = waiting
            .map(|parent| pipeline.stages[parent].name.as_str())
            .collect();
        let partial = stage_key(pipeline, stage, &Inputs::default(), Facts::new())?;
        let mut reasons = vec![format!("waits on {}", names.join(", "))];
        reasons.extend(history.own_changes(stage, &partial));
        return Ok((PlanStatus::Pending, explain::brief(reasons), None));
    };
    let facts = stage.all_facts(host)?;
    let key = stage_key(pipeline, stage, &inputs, facts)?;
    Ok(match store.look_up(&key.hash(), &stage.outputs)? {
        Lookup::Found(entry) => (PlanStatus::Cached, "up to date".to_owned(), Some(*entry)),
        Lookup::Damaged(reason) => (PlanStatus::Run, reason, None),
        Lookup::Absent => (PlanStatus::Run, history.reason(pipeline, stage, &key), None),
    })
}

impl Display for PlanStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Cached => "cached",
            Self::Run => "run",
            Self::Pending => "pending",
        })
    }
}

impl Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(description) = &self.description {
            writeln!(f, "{description}\n")?;
        }
        let rows = self.rows.iter().map(|row| {
            [
                row.stage.clone(),
                row.kind.clone(),
                row.status.to_string(),
                row.reason.clone(),
            ]
        });
        table::write(f, ["stage", "kind", "status", "reason"], rows)
    }
}
