//! Options that several commands share.

use std::path::PathBuf;

use clap::Args;
use dsner::{Device, Settings};

#[derive(Args)]
pub struct Cache {
    /// The cache of stage results [default: ./artifacts, or where the project first ran]
    #[arg(long, value_name = "DIR")]
    pub artifacts: Option<PathBuf>,
}

impl Cache {
    pub fn settings(&self, set: &[String]) -> Settings {
        Settings {
            artifacts: self.artifacts.clone(),
            set: set.to_vec(),
            ..Settings::default()
        }
    }
}

#[derive(Args)]
pub struct Hardware {
    /// auto, cpu, cuda or cuda:N
    #[arg(long, default_value = "auto")]
    pub device: Device,
}
