//! Drives the engine as a program would. This binary is the test runner and, with `--toy`, also a
//! small command line over toy kinds, so every test has real drivers, children and locks.

mod cache;
mod downloads;
mod faults;
mod identity;
mod kills;
mod processes;
mod project;
mod runs;
mod slurm;
mod sweeps;
mod syntax;
mod toy;
mod warnings;

use std::process::ExitCode;

pub type Test = (&'static str, fn());

/// Lists a module's tests. One that is left out shows up as dead code.
#[macro_export]
macro_rules! tests {
    ($($name:ident),* $(,)?) => {
        pub const TESTS: &[$crate::Test] = &[$((concat!(module_path!(), "::", stringify!($name)), $name)),*];
    };
}

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    if args.first().is_some_and(|first| first == "--toy") {
        return toy::main(&args[1..]);
    }
    let has = |flag: &str| args.iter().any(|arg| arg == flag);
    let filters: Vec<_> = args
        .iter()
        .filter(|arg| arg.starts_with(char::is_alphabetic) && *arg != "terse")
        .collect();
    let mut tests = [
        cache::TESTS,
        downloads::TESTS,
        faults::TESTS,
        identity::TESTS,
        processes::TESTS,
        runs::TESTS,
        syntax::TESTS,
        kills::TESTS,
        sweeps::TESTS,
        warnings::TESTS,
    ]
    .concat();
    if has("--ignored") {
        tests = slurm::TESTS.to_vec();
    }
    tests.retain(|(name, _)| filters.is_empty() || filters.iter().any(|part| name.contains(*part)));
    if has("--list") {
        tests.iter().for_each(|(name, _)| println!("{name}: test"));
        return ExitCode::SUCCESS;
    }
    let mut failed = 0;
    for (name, test) in &tests {
        let passed = std::panic::catch_unwind(test).is_ok();
        println!("test {name} ... {}", if passed { "ok" } else { "FAILED" });
        failed += usize::from(!passed);
    }
    println!(
        "\ntest result: {} passed; {failed} failed\n",
        tests.len() - failed
    );
    ExitCode::from(u8::from(failed > 0))
}
