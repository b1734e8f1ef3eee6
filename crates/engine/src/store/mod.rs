//! The artifacts folder: results, work in progress, locks and the record of runs.

mod entry;
mod folders;
mod gc;
mod journal;
mod layout;
mod record;
mod rescue;
mod runs;
mod view;

pub(crate) use entry::{Entry, Lookup, Manifest};
pub use folders::StageFolder;
pub use gc::Freed;
pub(crate) use journal::Journal;
pub use layout::Store;
pub(crate) use record::shown;
pub use record::{Run, RunState, StageRecord, StageState};
pub use runs::Runs;
