//! `audit`: what self-training did with each word, counted from its log.

use anyhow::Result;
use dsner_engine::{Input, Job, Kind, Output, Summary};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Audit {}

impl Kind for Audit {
    const NAME: &'static str = "audit";
    const VERSION: u32 = 1;
    fn inputs(&self) -> Vec<Input> {
        vec![]
    }
    fn outputs(&self) -> Vec<Output> {
        vec![]
    }
    fn run(&self, _: &Job) -> Result<Summary> {
        anyhow::bail!("unwritten")
    }
}
