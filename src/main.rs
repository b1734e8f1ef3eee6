//! The `dsner` command.

mod arguments;
mod commands;
mod logging;

use std::{io, process::ExitCode};

use clap::Parser;

use crate::arguments::{Arguments, Command};

fn main() -> ExitCode {
    dsner_device::claim_process();
    let command = Arguments::parse().command;
    logging::start();
    let result = match command {
        Command::Stage { job } => return dsner_engine::execute(&job, &dsner_stages::registry()),
        Command::Run(arguments) => commands::pipeline::run(arguments),
        Command::Plan(arguments) => commands::pipeline::plan(arguments),
        Command::Runs(arguments) => commands::cache::runs(arguments),
        Command::Gc(arguments) => commands::cache::gc(arguments),
        Command::Audit(arguments) => commands::audit::audit(arguments),
        Command::Init(arguments) => commands::init::init(arguments),
        Command::Match(arguments) => commands::matching::by_dictionary(arguments),
        Command::Tag(arguments) => commands::tag::by_model(arguments),
        Command::Completions { shell } => commands::completions(shell),
        Command::Bench { request, hardware } => commands::bench::bench(&request, hardware.device),
        Command::Score(arguments) => commands::score::score(arguments),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error:#}");
            error
                .downcast_ref()
                .map_or(1, dsner_engine::Error::exit_code)
                .into()
        }
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let mut causes = error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<io::Error>());
    causes.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
