//! The `dsner` command.

mod arguments;
mod commands;
mod logging;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use clap::{CommandFactory, Parser};

use crate::arguments::{Arguments, Command};

fn main() -> ExitCode {
    dsner_device::claim_process();
    let command = Arguments::parse().command;
    logging::start();
    match dsner_device::catch_out_of_memory(|| perform(command)) {
        Ok(code) => code,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error:#}");
            let code = error.downcast_ref().map_or(1, dsner::Error::exit_code);
            code.into()
        }
    }
}

fn perform(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Stage { job } => return Ok(dsner::execute_stage(&job)),
        Command::Run(arguments) => commands::pipeline::run(arguments),
        Command::Plan(arguments) => commands::pipeline::plan(arguments),
        Command::Runs(arguments) => commands::cache::runs(arguments),
        Command::Gc(arguments) => commands::cache::gc(arguments),
        Command::Audit(arguments) => commands::audit::audit(arguments),
        Command::Init(arguments) => commands::init::init(arguments),
        Command::Match(arguments) => commands::matching::by_dictionary(arguments),
        Command::Tag(arguments) => commands::tag::by_model(arguments),
        Command::Completions { shell } => completions(shell),
        Command::Bench { request, hardware } => commands::bench::bench(&request, hardware.device),
        Command::Score(arguments) => commands::score::score(arguments),
    }?;
    Ok(ExitCode::SUCCESS)
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "dsner", &mut script);
    Ok(io::stdout().write_all(&script)?)
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let mut causes = error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<io::Error>());
    causes.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
