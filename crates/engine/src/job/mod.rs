//! The child's side: one stage, run from a job file.

mod checkpoints;
mod context;
mod download;
mod execute;
mod messages;
mod progress;

pub use checkpoints::Checkpoints;
pub use context::Job;
pub use execute::execute;
pub(crate) use messages::{JobFile, Outcome};
pub use progress::Progress;
pub(crate) use progress::{Snapshot, Task};
