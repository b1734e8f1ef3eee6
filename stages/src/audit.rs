//! `audit`: tables, suggestions and a report, all from self-training's stored log.

use std::fs;

use anyhow::Result;
use dsner_audit::{AuditInput, AuditPaths, report};
use dsner_engine::{Input, Job, Kind, Output, Problems, Summary};
use serde::{Deserialize, Serialize};

use crate::data;

#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Audit {
    /// The length of each list of suggestions, and of the sentences to review.
    suggestions: usize,
}

impl Default for Audit {
    fn default() -> Self {
        Self {
            suggestions: dsner_audit::suggestions::DEFAULT_COUNT,
        }
    }
}

impl Kind for Audit {
    const NAME: &'static str = "audit";
    const VERSION: u32 = 4;

    fn check(&self, problems: &mut Problems) {
        problems.range("suggestions", self.suggestions, 0..=5_000);
    }

    fn inputs(&self) -> Vec<Input> {
        vec![
            Input::one("log", data::LOG),
            Input::one("text", data::TEXT),
            Input::one("labels", data::LABELS),
            Input::optional("entries", data::ENTRIES),
            Input::optional("feedback", data::TABLE),
            Input::optional("gold", data::LABELS),
        ]
    }

    fn outputs(&self) -> Vec<Output> {
        vec![Output::new("outcomes", data::TABLE, "outcomes.parquet")]
    }

    fn run(&self, job: &Job) -> Result<Summary> {
        let input = AuditInput::open(AuditPaths {
            log: job.input("log")?,
            text: job.input("text")?,
            distant: job.input("labels")?,
            gold: job.optional_input("gold"),
            entries: job.optional_input("entries"),
            feedback: job.optional_input("feedback"),
        })?;
        let audit = dsner_audit::Summary::of(&input, self.suggestions)?;
        audit.write(job.dir())?;
        fs::write(job.dir().join("report.html"), report::html(&input, &audit)?)?;
        for finding in &audit.findings {
            tracing::warn!("{finding}");
        }
        let (additions, bans, findings) = (
            audit.additions.len(),
            audit.contradicted.len(),
            audit.findings.len(),
        );
        Ok(Summary::new().note(format!(
            "{findings} warnings; suggests {additions} additions and {bans} bans"
        )))
    }
}
