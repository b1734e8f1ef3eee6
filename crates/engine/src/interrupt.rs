//! A request to stop, which the driver and its children honour in good order.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

/// A supervisor may signal a process and then its whole group, which is still one request.
const ECHO: Duration = Duration::from_millis(500);

/// The error of a stage that ended because it was asked to.
#[derive(Debug, thiserror::Error)]
#[error("the stage was stopped")]
pub(crate) struct Stopped;

/// Asks a run to save its checkpoints and end. Clones share the request.
#[derive(Clone, Debug, Default)]
pub struct Stop(Arc<AtomicBool>);

impl Stop {
    /// Takes over Ctrl-C and SIGTERM for the whole process, so only a program's `main` should call
    /// it. Both request the stop, and a second Ctrl-C ends the process at once.
    pub fn on_signals() -> Result<Self> {
        let mut signals = Signals::new([SIGINT, SIGTERM]).context("cannot listen for signals")?;
        let stop = Self::default();
        let shared = stop.clone();
        thread::spawn(move || {
            let mut first = None;
            for signal in signals.forever() {
                if first.get_or_insert_with(Instant::now).elapsed() > ECHO && signal == SIGINT {
                    signal_hook::low_level::exit(1);
                }
                shared.request();
            }
        });
        Ok(stop)
    }

    pub fn request(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_requested(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}
