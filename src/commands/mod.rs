//! One function for each command. Results go to standard output, and all else to the log.

pub mod audit;
mod audit_text;
pub mod bench;
pub mod cache;
pub mod init;
pub mod matching;
pub mod pipeline;
pub mod reading;
pub mod score;
pub mod tag;

use std::{
    fmt::Display,
    io::{self, Write},
};

use clap::CommandFactory;

use crate::arguments::Arguments;

pub fn completions(shell: clap_complete::Shell) -> anyhow::Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "dsner", &mut script);
    Ok(io::stdout().write_all(&script)?)
}

/// Unlike `println!`, this returns a closed pipe as an error.
fn print(result: impl Display) -> anyhow::Result<()> {
    Ok(writeln!(io::stdout(), "{}", result.to_string().trim_end())?)
}
