//! What the command line does, as a library.
//!
//! Everything here returns values, and reports along the way only through `tracing` events. It
//! installs no logger and no signal handler, and never exits or changes the working folder.
//! Stages run in child processes, so [`Project::run`] is told a command that calls [`execute_stage`].
//!
//! | Command | Here |
//! |---|---|
//! | `init` | [`init()`] |
//! | `run`, `plan`, `runs` | [`Project`] |
//! | `audit` | [`Project::audit`] |
//! | `match` | [`matcher`], [`Project::matcher`] |
//! | `tag` | [`Project::model`], [`Tagger`] |
//! | `score` | [`score`] |
//! | `gc` | [`gc`] |

mod audit;
mod builtins;
mod init;
mod matching;
mod project;
mod storage;
mod tagger;

pub use audit::Audit;
pub use builtins::BUILTINS;
pub use dsner_corpus::score;
pub use dsner_device::Device;
pub use dsner_engine::{ChildCommand, Error, Executor, Stop};
pub use init::{InitOptions, Initialised, LabelledFile, init};
pub use matching::matcher;
pub use project::{Project, RunSettings, execute_stage};
pub use storage::{Settings, gc};
pub use tagger::{Entity, Tagger, is_model_folder};
