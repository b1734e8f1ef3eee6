//! Turns a TOML pipeline into a checked plan and runs it through a content-addressed cache.
//!
//! The engine does not know what stages compute. A program describes each with a [`Kind`] and
//! lists them in a [`Registry`]. It then plays two parts: the *driver* calls [`Pipeline::load`]
//! and [`plan()`] or [`run()`], and each stage is a *child* process that calls [`execute`].
//! [`Store`] answers questions about what has been run.

mod digest;
mod error;
mod explain;
mod file;
mod interrupt;
mod job;
mod kind;
mod pipeline;
mod plan;
mod recipe;
mod registry;
mod resources;
mod run;
mod slurm;
mod store;
mod suggest;
pub mod table;
mod versioned;

pub use error::Error;
pub use file::{File, FolderOrName};
pub use job::{Checkpoints, Job, Progress, execute};
pub use kind::{Executor, Facts, Host, Input, Kind, Output, Problems, Role, Summary};
pub use pipeline::{Builtins, PROJECT_FILE, Pipeline, SHARDS, builtin_names};
pub use plan::{Plan, PlanRow, PlanStatus, plan};
pub use registry::Registry;
pub use run::{ChildCommand, Forecast, Report, RunOptions, Upcoming, run};
pub use store::{Freed, Run, RunState, Runs, StageFolder, StageRecord, StageState, Store};
