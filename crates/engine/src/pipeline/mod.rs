//! From TOML files and overrides to a checked list of stages.

mod builtins;
mod compose;
pub(crate) mod de;
mod de_error;
mod fault;
mod lookup;
mod matrix;
mod merge;
mod overrides;
mod paths;
mod shards;
mod source;
mod stage;
mod tree;
mod wiring;

use std::path::Path;
use std::sync::Arc;

use crate::digest::Digests;
use crate::{Error, Registry, suggest};
pub use builtins::Builtins;
use fault::Faults;
pub use lookup::{PROJECT_FILE, builtin_names};
pub(crate) use merge::{MARK, MATRIX_FACT, written_name};
pub(crate) use shards::SHARD_FACT;
pub use shards::SHARDS;
pub(crate) use stage::Stage;

const MAX_STAGES: usize = 10_000;

/// A pipeline in which nothing is left to refuse. Cheap to clone.
#[derive(Clone)]
pub struct Pipeline {
    name: String,
    description: Option<String>,
    pub(crate) overrides: Vec<String>,
    /// Every stage comes after those that it reads.
    pub(crate) stages: Arc<[Stage]>,
    pub(crate) builtins: Builtins,
    pub(crate) digests: Arc<Digests>,
}

impl Pipeline {
    /// Reads and checks `pipeline`, a path or a name. Each override is a `STAGE.KEY=VALUE`.
    pub fn load(
        pipeline: impl AsRef<Path>,
        overrides: &[String],
        registry: &Registry,
        builtins: Builtins,
    ) -> Result<Self, Error> {
        let parsed = overrides
            .iter()
            .map(|text| overrides::parse(text))
            .collect::<Result<Vec<_>, _>>()?;
        let top = lookup::find(pipeline.as_ref(), builtins)?.read(builtins)?;
        let mut document = compose::compose(top, builtins, registry)?;
        let mut for_stages = Vec::new();
        for setting in parsed {
            if !setting.apply_at_top(&mut document)? {
                for_stages.push(setting);
            }
        }
        let axes = matrix::axes(&document, registry)?;
        let sweep = matrix::Sweep {
            base: &document,
            axes: &axes,
            overrides: &for_stages,
            registry,
            builtins,
        };
        Ok(Self {
            stages: expand(&sweep)?.into(),
            name: document.name,
            description: document.description,
            overrides: overrides.to_vec(),
            builtins,
            digests: Arc::default(),
        })
    }

    /// The name that runs of `pipeline` are recorded under. It needs none of the pipeline's data,
    /// and a name that no file has is taken as it is.
    pub fn name_of(pipeline: impl AsRef<Path>, builtins: Builtins) -> Result<String, Error> {
        let pipeline = pipeline.as_ref();
        match (lookup::find(pipeline, builtins), pipeline.to_str()) {
            (Ok(location), _) => Ok(compose::name_of(&location.read(builtins)?)?),
            (Err(_), Some(name)) if compose::is_pipeline_name(name) && !name.ends_with(".toml") => {
                Ok(name.to_owned())
            }
            (Err(error), _) => Err(error.into()),
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn description(&self) -> Option<&str> {
        self.description.as_deref()
    }

    /// The positions of the stages that the command line names after `option`.
    pub(crate) fn positions(&self, option: &str, name: &str) -> Result<Vec<usize>, Error> {
        let found: Vec<_> = (0..self.stages.len())
            .filter(|&at| self.stages[at].answers_to(name))
            .collect();
        if found.is_empty() {
            let advice = suggest::advice(name, self.stages.iter().map(|stage| stage.name.as_str()));
            return Err(Error::Usage(format!(
                "{option} {name}: `{}` has no such stage; {advice}",
                self.name
            )));
        }
        Ok(found)
    }

    /// Marks the stages that it takes to finish `until`, or all of them, and refuses to go on
    /// if one of these still waits for a file.
    pub(crate) fn select(&self, until: Option<&str>) -> Result<Vec<bool>, Error> {
        let mut selected = vec![until.is_none(); self.stages.len()];
        if let Some(name) = until {
            self.positions("--until", name)?
                .into_iter()
                .for_each(|at| selected[at] = true);
        }
        for (index, stage) in self.stages.iter().enumerate().rev() {
            if selected[index] {
                stage
                    .wires
                    .iter()
                    .for_each(|wire| selected[wire.stage] = true);
            }
        }
        let stages = self
            .stages
            .iter()
            .zip(&selected)
            .filter(|(_, selected)| **selected);
        Faults(
            stages
                .flat_map(|(stage, _)| stage.awaited.clone())
                .collect(),
        )
        .check()?;
        Ok(selected)
    }
}

/// The stages of every combination. A pipeline without a matrix has one.
fn expand(sweep: &matrix::Sweep) -> Result<Vec<Stage>, Error> {
    let mut merged = merge::Merged::default();
    // A setting need not fit every combination, since one may drop its stage; but it must fit some.
    let mut never_fit: Option<Vec<Option<Error>>> = None;
    for cell in sweep.cells()? {
        let mut misses = Vec::new();
        let (drafts, dropped) = sweep.drafts(&cell, &mut misses)?;
        merged.add(&cell, shards::split(wiring::connect(drafts, &dropped)?))?;
        never_fit = Some(match never_fit {
            Some(earlier) => earlier
                .into_iter()
                .zip(misses)
                .map(|(earlier, now)| now.and(earlier))
                .collect(),
            None => misses,
        });
    }
    match never_fit.into_iter().flatten().flatten().next() {
        Some(error) => Err(error),
        None => Ok(merged.finish(sweep.axes)?),
    }
}
