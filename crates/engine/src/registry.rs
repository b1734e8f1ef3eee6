//! The kinds that a program offers, with their types erased.

use std::collections::BTreeMap;

use anyhow::Context;
use serde::de::Error as _;
use serde_json::Value;

use crate::pipeline::de::{self, NodeDeserializer};
use crate::{Facts, Host, Input, Job, Kind, Output, Problems, Summary};

#[derive(Clone, Default)]
pub struct Registry {
    kinds: BTreeMap<&'static str, AnyKind>,
    wrapper: Option<Wrapper>,
}

/// Is handed a stage's work, and calls it.
pub type Wrapper = fn(&dyn Fn() -> anyhow::Result<Summary>) -> anyhow::Result<Summary>;

impl Registry {
    pub fn new() -> Self {
        Self::default()
    }

    /// # Panics
    /// If another kind has the same name.
    #[must_use]
    pub fn with<K: Kind>(mut self) -> Self {
        let kind = AnyKind {
            name: K::NAME,
            version: K::VERSION,
            trains: K::TRAINS,
            simulates_supervision: K::SIMULATES_SUPERVISION,
            resumes: K::RESUMES,
            uses_device: K::USES_DEVICE,
            gathers: K::GATHERS,
            declare: declare::<K>,
            facts: |parameters, host| revive::<K>(parameters)?.facts(host),
            run: |parameters, job| revive::<K>(parameters)?.run(job),
        };
        let earlier = self.kinds.insert(K::NAME, kind);
        assert!(earlier.is_none(), "two kinds are named `{}`", K::NAME);
        self
    }

    /// Runs every stage inside `wrapper`, which may turn a library's panics into errors.
    #[must_use]
    pub fn around(self, wrapper: Wrapper) -> Self {
        Self {
            wrapper: Some(wrapper),
            ..self
        }
    }

    pub(crate) fn run(
        &self,
        kind: AnyKind,
        parameters: &Value,
        job: &Job,
    ) -> anyhow::Result<Summary> {
        let work = || (kind.run)(parameters, job);
        self.wrapper.map_or_else(work, |wrapper| wrapper(&work))
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.kinds.keys().copied()
    }

    pub(crate) fn versions(&self) -> impl Iterator<Item = (&'static str, u32)> {
        self.kinds.values().map(|kind| (kind.name, kind.version))
    }

    pub(crate) fn get(&self, name: &str) -> Option<AnyKind> {
        self.kinds.get(name).copied()
    }
}

/// A [`Kind`] whose parameters travel as JSON, between threads as between processes.
#[derive(Clone, Copy)]
pub(crate) struct AnyKind {
    pub name: &'static str,
    pub version: u32,
    pub trains: bool,
    pub simulates_supervision: bool,
    pub resumes: bool,
    pub uses_device: bool,
    pub gathers: bool,
    pub declare: fn(NodeDeserializer) -> Result<Declared, de::Error>,
    pub facts: fn(&Value, &Host) -> anyhow::Result<Facts>,
    pub run: fn(&Value, &Job) -> anyhow::Result<Summary>,
}

/// What a kind makes of one stage's parameters.
pub(crate) struct Declared {
    /// With defaults filled in.
    pub parameters: Value,
    pub problems: Problems,
    pub ignored: Vec<&'static str>,
    pub inputs: Vec<Input>,
    pub outputs: Vec<Output>,
    pub shards: usize,
}

fn declare<K: Kind>(reader: NodeDeserializer) -> Result<Declared, de::Error> {
    let kind = K::deserialize(reader)?;
    let mut problems = Problems::default();
    kind.check(&mut problems);
    // Going through text keeps an `f32` of 0.1 from reading 0.10000000149 in manifests.
    let parameters = serde_json::to_string(&kind)
        .and_then(|text| serde_json::from_str(&text))
        .map_err(de::Error::custom)?;
    // A kind may rely on `check` having passed.
    let (ignored, inputs, outputs, shards) = match problems.0.is_empty() {
        true => (kind.ignored(), kind.inputs(), kind.outputs(), kind.shards()),
        false => Default::default(),
    };
    Ok(Declared {
        parameters,
        problems,
        ignored,
        inputs,
        outputs,
        shards,
    })
}

fn revive<K: Kind>(parameters: &Value) -> anyhow::Result<K> {
    K::deserialize(parameters)
        .with_context(|| format!("kind `{}` cannot read back its own parameters", K::NAME))
}
