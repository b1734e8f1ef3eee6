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
mod unused;
mod wiring;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use crate::digest::{self, Digests};
use crate::disk::with_real_folder;
use crate::identity::{Identity, Origin};
use crate::{Error, Registry, suggest};
pub use builtins::Builtins;
use fault::Faults;
pub use lookup::{PROJECT_FILE, builtin_names};
pub use shards::SHARDS;
use source::PipelineText;
pub(crate) use stage::Stage;

/// A pipeline in which nothing is left to refuse. Cheap to clone.
#[derive(Clone)]
pub struct Pipeline {
    identity: Identity,
    description: Option<String>,
    warnings: Vec<String>,
    /// A hash of the program's kinds and built-in files.
    pub(crate) release: String,
    pub(crate) overrides: Vec<String>,
    /// Every stage comes after those that it reads.
    pub(crate) stages: Arc<[Stage]>,
    pub(crate) builtins: Builtins,
    pub(crate) digests: Arc<Digests>,
}

impl Pipeline {
    /// Reads and checks `pipeline`, a path or a name. Each override is a `STAGE.KEY=VALUE`.
    /// Both are relative to the working folder `folder`, which is empty for the process's own.
    pub fn load(
        folder: &Path,
        pipeline: impl AsRef<Path>,
        overrides: &[String],
        registry: &Registry,
        builtins: Builtins,
    ) -> Result<Self, Error> {
        let parsed = overrides
            .iter()
            .map(|text| overrides::parse(text, folder))
            .collect::<Result<Vec<_>, _>>()?;
        let top = lookup::find(folder, pipeline.as_ref(), builtins)?
            .ok_or_else(|| lookup::not_found(folder, pipeline.as_ref(), builtins))?
            .read(folder, builtins)?;
        let identity = identify(&top, builtins)?;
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
        let (stages, warnings) = expand(&sweep)?;
        Ok(Self {
            stages: stages.into(),
            identity,
            warnings,
            release: release(registry, builtins)?,
            description: document.description,
            overrides: overrides.to_vec(),
            builtins,
            digests: Arc::default(),
        })
    }

    /// What runs of `pipeline` are recorded under. It needs none of the pipeline's data, and a name
    /// that no file has is taken as it is.
    pub fn identify(
        folder: &Path,
        pipeline: impl AsRef<Path>,
        builtins: Builtins,
    ) -> Result<Identity, Error> {
        let pipeline = pipeline.as_ref();
        match (lookup::find(folder, pipeline, builtins)?, pipeline.to_str()) {
            (Some(location), _) => identify(&location.read(folder, builtins)?, builtins),
            (None, Some(name)) if compose::is_pipeline_name(name) && !name.ends_with(".toml") => {
                Ok(Identity::named(name))
            }
            (None, _) => Err(lookup::not_found(folder, pipeline, builtins).into()),
        }
    }

    pub fn identity(&self) -> &Identity {
        &self.identity
    }

    pub fn name(&self) -> &str {
        &self.identity.name
    }

    /// Settings that no stage uses, and files that were left out of folders. For the caller to show.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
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
                self.name()
            )));
        }
        Ok(found)
    }

    /// Marks the stages that it takes to finish `until`, or all of them.
    pub(crate) fn select(&self, until: Option<&str>) -> Result<Vec<bool>, Error> {
        self.needed_for(&match until {
            Some(name) => self.positions("--until", name)?,
            None => (0..self.stages.len()).collect(),
        })
    }

    /// Marks the stages at `goals` and all that they read, and refuses to go on if one of these
    /// still waits for a file.
    pub(crate) fn needed_for(&self, goals: &[usize]) -> Result<Vec<bool>, Error> {
        let mut selected = vec![false; self.stages.len()];
        goals.iter().for_each(|&at| selected[at] = true);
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

fn identify(top: &Arc<PipelineText>, builtins: Builtins) -> Result<Identity, Error> {
    let file = (!top.location.is_shipped(builtins))
        .then(|| with_real_folder(top.location.path()))
        .transpose()
        .map_err(anyhow::Error::from)?;
    let text = digest::of_bytes(top.text.as_bytes());
    Ok(Identity {
        name: compose::name_of(top)?,
        origin: Some(Origin { file, text }),
    })
}

fn release(registry: &Registry, builtins: Builtins) -> anyhow::Result<String> {
    let versions: Vec<_> = registry.versions().collect();
    let mut bytes = serde_json::to_vec(&(env!("CARGO_PKG_VERSION"), versions))?;
    for path in builtins.paths() {
        bytes.extend(builtins.read(&path)?);
    }
    Ok(digest::of_bytes(&bytes))
}

/// The stages of every combination, and the warnings about them. A pipeline without a matrix has
/// one combination.
fn expand(sweep: &matrix::Sweep) -> Result<(Vec<Stage>, Vec<String>), Error> {
    let (mut usage, mut left_out) = (unused::Usage::new(sweep.builtins), BTreeSet::new());
    let mut merged = merge::Merged::default();
    // A setting need not fit every combination, since one may drop its stage; but it must fit some.
    let mut never_fit: Option<Vec<Option<Error>>> = None;
    for cell in sweep.cells()? {
        let mut misses = Vec::new();
        let (drafts, dropped) = sweep.drafts(&cell, &mut misses, &mut usage)?;
        for draft in &drafts {
            usage.add_stage(&draft.stage.name, &draft.settings, &draft.stage.ignored);
            left_out.extend(draft.left_out.iter().map(ToString::to_string));
        }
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
        None => Ok((
            merged.finish(sweep.axes)?,
            usage.warnings().chain(left_out).collect(),
        )),
    }
}
