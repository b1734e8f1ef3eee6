//! One function for each command. Results go to standard output, and all else to the log.

pub mod cache;
pub mod pipeline;
pub mod score;

use std::{
    fmt::Display,
    io::{self, Write},
};

/// Unlike `println!`, this returns a closed pipe as an error.
fn print(result: impl Display) -> anyhow::Result<()> {
    Ok(writeln!(io::stdout(), "{}", result.to_string().trim_end())?)
}
