//! Finds the folder of a stage in a recorded run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Context, anyhow};

use super::layout::Store;
use super::record::{Run, StageRecord, shown};
use super::runs::Runs;
use crate::{Error, Identity, suggest};

/// Where one stage of one run keeps its files.
#[derive(Clone, Debug)]
pub struct StageFolder {
    pub run: u64,
    pub stage: String,
    pub path: PathBuf,
    /// What the stage was handed as its inputs.
    pub inputs: BTreeMap<String, Vec<PathBuf>>,
}

impl Store {
    /// The checked result of `stage`, which is a stage's name or else a kind. Without a run id it
    /// is that of the run that finished last, or else the latest that there is.
    pub fn stage_folder(
        &self,
        pipeline: &Identity,
        run: Option<&str>,
        stage: &str,
    ) -> Result<StageFolder, Error> {
        let runs = self.candidates(pipeline, run)?;
        for run in shown(&runs).into_iter().chain(runs.iter().rev()) {
            let Some(record) = run.sole(stage)? else {
                continue;
            };
            if let Some(id) = &record.result {
                return self.checked_folder(run, record, id);
            }
        }
        let scope = run.map_or_else(|| "no run".to_owned(), |id| format!("run {id}"));
        let verb = if run.is_some() {
            "did not finish"
        } else {
            "has finished"
        };
        Err(
            anyhow!("{scope} of `{pipeline}` {verb} a stage `{stage}`; run the pipeline first")
                .into(),
        )
    }

    /// What `stage` has written so far, if it is running, failed or was interrupted in that run,
    /// by default the latest.
    pub fn work_folder(
        &self,
        pipeline: &Identity,
        run: Option<&str>,
        stage: &str,
    ) -> Result<Option<StageFolder>, Error> {
        let runs = self.candidates(pipeline, run)?;
        let Some(run) = runs.last() else {
            return Ok(None);
        };
        Ok(run
            .sole(stage)?
            .filter(|record| record.result.is_none())
            .and_then(|record| {
                let path = self.work(&record.key.as_ref()?.hash()).out();
                path.exists()
                    .then(|| self.stage_folder_at(run, record, path))
            }))
    }

    /// The folder of the result `id` of `record`, which must be as it was published.
    pub(crate) fn checked_folder(
        &self,
        run: &Run,
        record: &StageRecord,
        id: &str,
    ) -> Result<StageFolder, Error> {
        self.verify(id).with_context(|| {
            format!(
                "the result of `{}` in run {} is damaged; run the pipeline again",
                record.name, run.id
            )
        })?;
        Ok(self.stage_folder_at(run, record, self.result_path(id)))
    }

    pub(crate) fn candidates(
        &self,
        pipeline: &Identity,
        id: Option<&str>,
    ) -> Result<Vec<Run>, Error> {
        let Runs(mut runs) = self.runs_of(pipeline)?;
        if runs.is_empty() {
            let all = self.runs(None)?.0;
            let mut names: BTreeSet<_> = all.iter().map(|run| run.pipeline.as_str()).collect();
            names.remove(pipeline.name.as_str());
            let others = match names.is_empty() {
                true => String::new(),
                false => format!(" (there are runs of {})", suggest::listed(names)),
            };
            let folder = self.artifacts.display();
            return Err(anyhow!(
                "{folder} holds no run of `{pipeline}`{others}; run the pipeline first"
            )
            .into());
        }
        if let Some(id) = id {
            runs.retain(|run| run.id.to_string() == id);
            if runs.is_empty() {
                return Err(anyhow!("`{pipeline}` has no run `{id}`; `runs` lists them").into());
            }
        }
        Ok(runs)
    }

    fn stage_folder_at(&self, run: &Run, record: &StageRecord, path: PathBuf) -> StageFolder {
        let mut inputs = record.inputs.clone();
        inputs
            .values_mut()
            .flatten()
            .for_each(|input| *input = self.result_path(&input));
        StageFolder {
            run: run.id,
            stage: record.name.clone(),
            path,
            inputs,
        }
    }
}
