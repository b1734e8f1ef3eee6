//! Everything that can be learnt from a stored pseudo-label log. Knows no tensors and no pipeline.

mod calibration;
mod counts;
mod decisions;
mod feedback;
mod filters;
mod findings;
pub mod history;
mod input;
mod latest;
pub mod log;
pub mod mentions;
mod quality;
pub mod report;
pub mod review;
pub mod suggestions;
mod summary;

pub use decisions::Outcome;
pub use feedback::guard_formula;
pub use findings::has_collapsed;
pub use input::{AuditInput, AuditPaths};
pub use summary::Summary;
