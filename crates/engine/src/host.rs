//! Where stages run, and what is resolved there.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The fact that tells a gathering stage which combination each of its inputs comes from.
pub(crate) const MATRIX_FACT: &str = "matrix";
/// Holds `NUMBER/COUNT`, and so gives each shard a key of its own.
pub(crate) const SHARD_FACT: &str = "shard";

/// Values resolved on the machine that are part of the cache key.
pub type Facts = BTreeMap<String, String>;

/// Where stages run. Recorded in the manifest, but not part of the key.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Host {
    pub device: String,
    #[serde(default)]
    pub executor: Executor,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Executor {
    /// Child processes of the driver.
    #[default]
    Local,
    /// Slurm jobs, on machines that share the artifacts folder.
    Slurm,
}
