//! Everything that decides a stage's result, and the hash that the result is stored under.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Facts, digest};

/// Marks the list of `[name, hash]` pairs that stands for a file parameter in a key.
pub(crate) const CONTENT_MARK: &str = "$content";

/// Holds no stage name, pipeline name or folder, so that equal work is shared.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct StageKey {
    pub kind: String,
    pub version: u32,
    pub parameters: Value,
    /// Content hashes.
    pub inputs: BTreeMap<String, Vec<String>>,
    pub facts: Facts,
}

impl StageKey {
    pub fn hash(&self) -> String {
        digest::of_bytes(json!(self).to_string().as_bytes())
    }
}
