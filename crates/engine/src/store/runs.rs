//! Lists recorded runs.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use super::layout::Store;
use super::record::{Run, RunState, StageRecord};
use crate::identity::{Identity, Origin};
use crate::names::{self, MARK};
use crate::{Error, table, versioned};

/// Oldest first.
#[derive(Clone, Debug)]
pub struct Runs(pub Vec<Run>);

impl Store {
    /// The runs of the pipeline with this name, or of all.
    pub fn runs(&self, pipeline: Option<&str>) -> Result<Runs, Error> {
        let mut runs = Vec::new();
        for id in self.run_ids()? {
            match self.read_run(id, pipeline) {
                Ok(run) => runs.extend(run),
                Err(error) if error.is::<versioned::Newer>() => return Err(error.into()),
                Err(error) => tracing::warn!(
                    "ignoring run {id}: {error:#}; drop it with `runs --forget {id}`"
                ),
            }
        }
        Ok(Runs(runs))
    }

    /// The runs of one pipeline, without those of another file that has the same name.
    pub fn runs_of(&self, pipeline: &Identity) -> Result<Runs, Error> {
        let Runs(mut runs) = self.runs(Some(&pipeline.name))?;
        let origins: Vec<_> = runs.iter().filter_map(|run| run.origin.as_ref()).collect();
        let files = pipeline.files_among(&origins);
        let is_own = |origin: &Origin| files.contains(&origin.file);
        runs.retain(|run| run.origin.as_ref().is_none_or(is_own));
        Ok(Runs(runs))
    }
}

impl Run {
    /// The stage with this name, or else the last of this kind.
    pub fn stage(&self, name_or_kind: &str) -> Option<&StageRecord> {
        names::namesakes(self.names(), name_or_kind)
            .pop()
            .map(|at| &self.stages[at])
    }

    /// As [`Self::stage`], but it never picks one of a sweep's combinations by itself.
    pub(super) fn sole(&self, wanted: &str) -> anyhow::Result<Option<&StageRecord>> {
        let found = names::sole(self.names(), wanted, &format!("run {}", self.id))?;
        Ok(found.map(|at| &self.stages[at]))
    }

    fn names(&self) -> impl Iterator<Item = (&str, &str)> + Clone {
        let stages = self.stages.iter();
        stages.map(|record| (record.name.as_str(), record.kind.as_str()))
    }

    /// The size of its results, which other runs may share.
    pub fn bytes(&self) -> u64 {
        let results: BTreeMap<_, _> = self
            .stages
            .iter()
            .map(|record| (&record.result, record.bytes))
            .collect();
        results.values().sum()
    }

    fn row(&self) -> [String; 7] {
        let state = match &self.until {
            Some(stage) if self.state == RunState::Finished => format!("until {stage}"),
            _ => self.state.to_string(),
        };
        let mut scores = Vec::new();
        for StageRecord {
            name: stage,
            summary,
            ..
        } in &self.stages
        {
            let own: Vec<_> = summary
                .scores
                .iter()
                .map(|(name, value)| format!("{name} {value:.2}"))
                .collect();
            // A sweep has too many for a line.
            if !own.is_empty() && !stage.contains(MARK) {
                scores.push(format!("{stage}: {}", own.join(", ")));
            }
        }
        [
            self.id.to_string(),
            self.pipeline.clone(),
            self.started
                .to_zoned_datetime(jiff::tz::TimeZone::system())
                .strftime("%Y-%m-%d %H:%M")
                .to_string(),
            state,
            table::size(self.bytes()),
            self.overrides.join(" "),
            scores.join("; "),
        ]
    }
}

impl Display for Runs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return writeln!(f, "no runs are recorded");
        }
        let header = [
            "id",
            "pipeline",
            "started",
            "status",
            "size",
            "overrides",
            "scores",
        ];
        table::write(f, header, self.0.iter().map(Run::row))
    }
}
