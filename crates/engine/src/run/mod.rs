//! The driver's side of a run.

mod attempt;
mod child;
mod cluster;
mod console;
mod driver;
mod eta;
mod gpus;
mod options;
mod report;
mod schedule;
mod step;
mod watch;

use std::sync::{Arc, Once, OnceLock};

use crate::explain::History;
use crate::slurm::Queue;
use crate::store::{self, Journal};
use crate::{Error, Pipeline, Run, Store};
pub use child::ChildCommand;
use console::Console;
use driver::Driver;
pub use eta::{Forecast, Upcoming};
use gpus::Gpus;
pub use options::RunOptions;
pub use report::Report;

/// Runs what is not cached. A stage that fails is not an error here: see [`Report::check`].
pub fn run(pipeline: &Pipeline, store: &Store, options: &RunOptions) -> Result<Report, Error> {
    let selected = select(pipeline, options)?;
    let earlier = store.runs_of(pipeline.identity())?.0;
    warn_of_namesake(pipeline, store, &earlier)?;
    let driver = Arc::new(Driver {
        journal: Journal::begin(store, pipeline, options.until.as_deref())?,
        pipeline: pipeline.clone(),
        store: store.clone(),
        options: options.clone(),
        history: History::new(&earlier),
        console: Console::new(options.console),
        gpus: Gpus::new(&options.gpus),
        queue: Queue::default(),
        selected: selected.clone(),
        forecasted: Once::new(),
        outcomes: pipeline.stages.iter().map(|_| OnceLock::new()).collect(),
    });
    if let Some(description) = pipeline.description() {
        tracing::info!("{description}");
    }
    schedule::run_all(&driver, &selected)?;

    let stages = driver.close(store::shown(&earlier))?;
    store.refresh_view(pipeline.name())?;
    let id = driver.journal.id;
    let on_show = store::shown(&store.runs(Some(pipeline.name()))?.0).map(|run| run.id);
    Ok(Report {
        id,
        stages,
        folder: store.view_path(pipeline.name()),
        on_show,
    })
}

/// `artifacts/NAME` can show only one of two pipelines that share a name.
fn warn_of_namesake(pipeline: &Pipeline, store: &Store, own: &[Run]) -> Result<(), Error> {
    let runs = store.runs(Some(pipeline.name()))?.0;
    let is_foreign = |run: &&Run| own.iter().all(|mine| mine.id != run.id);
    if let Some(other) = store::shown(&runs).filter(is_foreign) {
        let other = other.file().map(|file| file.display().to_string());
        tracing::warn!(
            "{} shows {}, which is also named `{}`, and will now show this pipeline. Each keeps \
             its results; set another `name` in one of them to see both there",
            store.view_path(pipeline.name()).display(),
            other.as_deref().unwrap_or("a built-in pipeline"),
            pipeline.name()
        );
    }
    Ok(())
}

fn select(pipeline: &Pipeline, options: &RunOptions) -> Result<Vec<bool>, Error> {
    if options.jobs == 0 {
        return Err(Error::Usage("--jobs must be at least 1".to_owned()));
    }
    let selected = pipeline.select(options.until.as_deref())?;
    for name in &options.force {
        if !pipeline
            .positions("--force", name)?
            .iter()
            .any(|&at| selected[at])
        {
            return Err(Error::Usage(format!(
                "--force {name}: --until leaves this stage out"
            )));
        }
    }
    Ok(selected)
}
