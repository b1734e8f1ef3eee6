//! Progress of a running stage, left in a file for the driver to show.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::versioned;

const INTERVAL: Duration = Duration::from_millis(200);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    pub tasks: Vec<Task>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Task {
    pub id: u64,
    pub label: String,
    pub done: u64,
    pub total: u64,
    pub note: String,
    pub seconds_left: Option<f64>,
    /// The first report. Speed counts from there, so that resumed steps do not look instant.
    #[serde(skip)]
    first: Option<(Instant, u64)>,
}

/// The tasks of one stage.
#[derive(Default)]
pub(super) struct Board(Mutex<State>);

#[derive(Default)]
struct State {
    started: u64,
    snapshot: Snapshot,
}

impl Board {
    /// A thread does the writing, so that reporting every step costs the stage nothing.
    pub fn new(path: PathBuf) -> Arc<Self> {
        let board = Arc::new(Self::default());
        let weak = Arc::downgrade(&board);
        thread::spawn(move || {
            let mut written = Snapshot::default();
            while let Some(now) = weak.upgrade().map(|board| board.state().snapshot.clone()) {
                // Progress is not worth failing a stage for.
                if now != written && versioned::write(&path, &now).is_ok() {
                    written = now;
                }
                thread::sleep(INTERVAL);
            }
        });
        board
    }

    pub fn start(self: &Arc<Self>, label: &str, total: u64) -> Progress {
        let mut state = self.state();
        state.started += 1;
        let id = state.started;
        state.snapshot.tasks.push(Task {
            id,
            label: label.to_owned(),
            total,
            ..Task::default()
        });
        Progress {
            board: Arc::clone(self),
            id,
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A bar on a terminal, and an occasional line elsewhere. It ends when dropped.
pub struct Progress {
    board: Arc<Board>,
    id: u64,
}

impl Progress {
    pub fn set(&self, done: u64) {
        self.update(|task| {
            let (since, done_then) = *task.first.get_or_insert((Instant::now(), done));
            task.done = done;
            task.seconds_left = (done > done_then && done <= task.total).then(|| {
                since.elapsed().as_secs_f64() * (task.total - done) as f64
                    / (done - done_then) as f64
            });
        });
    }

    /// Replaces the text beside the bar.
    pub fn note(&self, text: String) {
        self.update(|task| task.note = text);
    }

    fn update(&self, change: impl FnOnce(&mut Task)) {
        if let Some(task) = self
            .board
            .state()
            .snapshot
            .tasks
            .iter_mut()
            .find(|task| task.id == self.id)
        {
            change(task);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.board
            .state()
            .snapshot
            .tasks
            .retain(|task| task.id != self.id);
    }
}
