//! The whole life of a child process.

use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result, anyhow, ensure};

use super::context::Job;
use super::messages::{JobFile, Outcome};
use crate::disk::remove_file;
use crate::error::panic_text;
use crate::interrupt::{Stop, Stopped};
use crate::work::Work;
use crate::{Registry, Summary, versioned};

/// Runs the stage that `job_file` describes; the process should exit with the code returned.
/// It owns the process: it handles signals, and exits when the run is stopped.
///
/// A stage's error goes to the driver, which reports it, so there is nothing left to print.
pub fn execute(job_file: &Path, registry: &Registry) -> ExitCode {
    let work = Work(job_file.parent().unwrap_or(Path::new("")).to_owned());
    let answer = || -> Result<bool> {
        // Slurm may start a job again, even one that had just finished.
        if matches!(Outcome::of(&work), Some(Outcome::Done(_))) {
            return Ok(true);
        }
        let file = versioned::read(job_file)?;
        let result = catch_unwind(AssertUnwindSafe(|| perform(file, &work, registry)))
            .unwrap_or_else(|panic| Err(anyhow!("the stage panicked: {}", panic_text(&*panic))));
        let outcome = match result {
            Ok(summary) => Outcome::Done(summary),
            Err(error) if error.is::<Stopped>() => Outcome::Stopped,
            Err(error) => Outcome::Failed(format!("{error:#}")),
        };
        versioned::write(&work.outcome(), &outcome)?;
        Ok(matches!(outcome, Outcome::Done(_)))
    };
    match answer() {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            let _ = writeln!(std::io::stderr(), "error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn perform(file: JobFile, work: &Work, registry: &Registry) -> Result<Summary> {
    remove_file(&work.outcome())?;
    let stop = Stop::on_signals()?;
    let saves_on_stop = stop_on_request(work, stop.clone(), file.driver_lock.as_deref())?;
    let kind = registry
        .get(&file.kind)
        .with_context(|| format!("this program has no kind `{}`", file.kind))?;
    ensure!(
        kind.version == file.version,
        "the program was replaced during the run; run it again"
    );
    if !kind.resumes {
        clear(work)?;
    }
    let parameters = file.parameters.clone();
    registry.run(
        kind,
        &parameters,
        &Job::new(file, work, stop, saves_on_stop),
    )
}

/// Removes what an earlier start of the same job wrote, except its log.
fn clear(work: &Work) -> Result<()> {
    for item in fs::read_dir(work.out())? {
        match item?.path() {
            path if path == work.log() => {}
            path if path.is_dir() => fs::remove_dir_all(path)?,
            path => fs::remove_file(path)?,
        }
    }
    Ok(())
}

/// Ends the process on a signal, at the driver's word or on its death: nobody would publish an
/// orphan's result. While the flag returned is set, the stage ends itself, after a checkpoint.
fn stop_on_request(work: &Work, stop: Stop, driver_lock: Option<&Path>) -> Result<Arc<AtomicBool>> {
    let driver = driver_lock
        .map(fs::File::open)
        .transpose()
        .context("the run that started this stage is gone")?;
    let saves_on_stop = Arc::new(AtomicBool::new(false));
    let (saves, work) = (Arc::clone(&saves_on_stop), work.clone());
    thread::spawn(move || {
        loop {
            let is_orphan = driver.as_ref().is_some_and(|file| {
                file.try_lock_shared()
                    .and_then(|()| file.unlock().map_err(fs::TryLockError::Error))
                    .is_ok()
            });
            if is_orphan || work.stop().exists() {
                stop.request();
            }
            if stop.is_requested() && !saves.load(Ordering::Relaxed) {
                let _ = versioned::write(&work.outcome(), &Outcome::Stopped);
                signal_hook::low_level::exit(1);
            }
            thread::sleep(Duration::from_millis(50));
        }
    });
    Ok(saves_on_stop)
}
