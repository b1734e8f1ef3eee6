//! Opens the log of a finished, running or interrupted training.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use dsner_audit::log::DEV_SCORES;
use dsner_audit::mentions::{PREDICTIONS, Predictions};
use dsner_audit::{AuditInput, AuditPaths};
use dsner_engine::StageFolder;

use crate::Project;

const SELF_TRAIN: &str = "self_train";
const MEAN_TEACHER: &str = "mean_teacher";

pub enum Audit {
    /// Of self-training. [`Summary::of`](dsner_audit::Summary::of) and
    /// [`AuditInput::history`] answer questions about it.
    Words {
        input: Box<AuditInput>,
        /// The page that the run's `audit` stage wrote.
        report: Option<PathBuf>,
    },
    /// Of a Mean Teacher.
    Mentions(Predictions),
}

impl Project {
    /// By default, the training stage of the latest run.
    pub fn audit(&self, run: Option<&str>, stage: Option<&str>) -> Result<Audit> {
        let audited = self.training(run, stage)?;
        let file_of = |stage: &str, file: &str| {
            let path = self.sibling(&audited, stage)?.path.join(file);
            path.exists().then_some(path)
        };
        let StageFolder { path, inputs, .. } = &audited;
        if inputs.contains_key("mentions") {
            let truth = file_of("mentions", "truth.parquet");
            let predictions = Predictions::open(&path.join(PREDICTIONS), truth.as_deref())?;
            return Ok(Audit::Mentions(predictions));
        }
        ensure!(
            inputs.contains_key("models") && inputs.contains_key("labels"),
            "`{}` keeps no log to audit; name a {SELF_TRAIN} or {MEAN_TEACHER} stage",
            audited.stage
        );
        ensure!(
            path.join(DEV_SCORES).exists(),
            "self-training has stored nothing yet"
        );
        let input = AuditInput::open(AuditPaths {
            log: path,
            text: &input(&audited, "train")?,
            distant: &input(&audited, "labels")?,
            gold: file_of("corpus", "gold_labels.parquet").as_deref(),
            entries: file_of("match", "entries.parquet").as_deref(),
            feedback: file_of("match", "feedback.parquet").as_deref(),
        })?;
        Ok(Audit::Words {
            input: Box::new(input),
            report: file_of("audit", "report.html"),
        })
    }

    fn training(&self, run: Option<&str>, stage: Option<&str>) -> Result<StageFolder> {
        let mut runs = self.runs()?.0;
        runs.retain(|recorded| run.is_none_or(|id| id == recorded.id.to_string()));
        let trained = runs.iter().rev().find_map(|recorded| {
            let mut kinds = [SELF_TRAIN, MEAN_TEACHER].into_iter();
            kinds.find(|kind| recorded.stage(kind).is_some())
        });
        let wanted = stage.or(trained).unwrap_or(SELF_TRAIN);
        let Some(unfinished) = self.store.work_folder(&self.identity, run, wanted)? else {
            return Ok(self.store.stage_folder(&self.identity, run, wanted)?);
        };
        let id = unfinished.run;
        tracing::info!("run {id} has not finished training; this is its log so far");
        Ok(unfinished)
    }

    /// The stage `name` of the same run, and of the same combination of a sweep.
    fn sibling(&self, of: &StageFolder, name: &str) -> Option<StageFolder> {
        let combination = of.stage.find('@').map_or("", |at| &of.stage[at..]);
        let stage = format!("{name}{combination}");
        self.result_of_run(&of.run.to_string(), &stage).ok()
    }
}

fn input(stage: &StageFolder, name: &str) -> Result<PathBuf> {
    let first = stage.inputs.get(name).and_then(|paths| paths.first());
    first.cloned().context("the run's record is incomplete")
}
