//! Turns a TOML pipeline into a checked plan and runs it through a content-addressed cache.
//!
//! The engine does not know what stages compute. A program describes each with a [`Kind`] and
//! lists them in a [`Registry`]. It then plays two parts: the *driver* calls [`Pipeline::load`]
//! and [`plan()`] or [`run()`], and each stage is a *child* process that calls [`execute`].
//! [`Store`] answers questions about what has been run.

mod current;
mod digest;
mod disk;
mod error;
mod explain;
mod file;
mod host;
mod identity;
mod interrupt;
mod job;
mod key;
mod keying;
mod kind;
mod names;
mod pipeline;
mod plan;
mod ports;
mod problems;
mod registry;
mod resources;
mod run;
mod slurm;
mod store;
mod suggest;
mod summary;
pub mod table;
pub mod terminal;
mod versioned;
mod work;

pub use current::current_result;
pub use error::Error;
pub use file::{File, FolderOrName};
pub use host::{Executor, Facts, Host};
pub use identity::Identity;
pub use interrupt::Stop;
pub use job::{Checkpoints, Job, Progress, execute};
pub use kind::Kind;
pub use pipeline::{Builtins, PROJECT_FILE, Pipeline, SHARDS, builtin_names};
pub use plan::{Plan, PlanRow, PlanStatus, plan};
pub use ports::{Input, Output, Role};
pub use problems::Problems;
pub use registry::{Registry, Wrapper};
pub use run::{ChildCommand, Forecast, Report, RunOptions, Upcoming, run};
pub use store::{Freed, Run, RunState, Runs, StageFolder, StageRecord, StageState, Store};
pub use summary::Summary;
