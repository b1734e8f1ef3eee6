//! What the command line does, as a library.

mod builtins;

pub use builtins::BUILTINS;
