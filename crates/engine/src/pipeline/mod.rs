//! From TOML files and overrides to a checked list of stages.

mod compose;
pub(crate) mod de;
mod de_error;
mod fault;
mod overrides;
mod paths;
mod source;
mod stage;
mod tree;
mod wiring;

use std::path::Path;
use std::sync::Arc;

use crate::digest::Digests;
use crate::{Error, Registry, suggest};
use fault::Faults;
pub use source::Builtins;
pub(crate) use stage::Stage;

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
        let top = source::find(pipeline.as_ref(), builtins)?.read(builtins)?;
        let mut document = compose::compose(top, builtins, registry)?;
        for setting in parsed {
            setting.apply(&mut document.stages)?;
        }
        let drafts = stage::draft_all(&document, registry, builtins)?;
        Ok(Self {
            stages: wiring::connect(drafts, &document.dropped)?.into(),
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
        match (source::find(pipeline, builtins), pipeline.to_str()) {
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

    /// The position of a stage that the command line names after `option`.
    pub(crate) fn position(&self, option: &str, name: &str) -> Result<usize, Error> {
        self.stages
            .iter()
            .position(|stage| stage.name == name)
            .ok_or_else(|| {
                let advice =
                    suggest::advice(name, self.stages.iter().map(|stage| stage.name.as_str()));
                Error::Usage(format!(
                    "{option} {name}: `{}` has no such stage; {advice}",
                    self.name
                ))
            })
    }

    /// Marks the stages that it takes to finish `until`, or all of them, and refuses to go on
    /// if one of these still waits for a file.
    pub(crate) fn select(&self, until: Option<&str>) -> Result<Vec<bool>, Error> {
        let mut selected = vec![until.is_none(); self.stages.len()];
        if let Some(name) = until {
            selected[self.position("--until", name)?] = true;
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
