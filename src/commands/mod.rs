//! One function for each command. Results go to standard output, and all else to the log.

pub mod audit;
mod audit_text;
pub mod bench;
pub mod cache;
pub mod common;
pub mod init;
pub mod matching;
mod output;
pub mod pipeline;
pub mod reading;
pub mod score;
pub mod tag;

use output::print;
