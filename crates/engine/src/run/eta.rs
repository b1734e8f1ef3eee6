//! What a run still has to train, from which the program estimates its time.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::Value;

use crate::Host;

/// Turns the training stages of a run into a line for the log, such as an estimate of their time.
pub type Forecast = fn(&[Upcoming], &Host) -> anyhow::Result<String>;

/// A stage whose kind trains.
pub struct Upcoming<'a> {
    pub name: &'a str,
    pub kind: &'a str,
    pub parameters: &'a Value,
    /// Whether it already has its outcome.
    pub settled: bool,
    /// For each input, the stages that feed it, with the output's path where it exists already.
    pub inputs: BTreeMap<&'a str, Vec<(&'a str, Option<PathBuf>)>>,
}
