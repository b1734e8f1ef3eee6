//! Shows the children's logs and progress on the driver's standard error.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::time::{Duration, Instant};

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::job::{Snapshot, Task};
use crate::table;
use crate::terminal::{printable, printable_line};

/// Without a terminal, a stage's progress is first logged after this long, then at twice the
/// previous gap, up to the longest.
const FIRST_GAP: Duration = Duration::from_secs(2);
const LONGEST_GAP: Duration = Duration::from_secs(30);

pub(super) struct Console {
    bars: MultiProgress,
    /// Otherwise there are no bars, and lines are `tracing` events.
    owns_stderr: bool,
}

impl Console {
    pub fn new(owns_stderr: bool) -> Self {
        let target = match owns_stderr {
            true => ProgressDrawTarget::stderr(),
            false => ProgressDrawTarget::hidden(),
        };
        Self {
            bars: MultiProgress::with_draw_target(target),
            owns_stderr,
        }
    }

    /// Lifts the bars while `write` logs, so that neither garbles the other.
    pub fn log(&self, write: impl FnOnce()) {
        self.bars.suspend(write);
    }

    pub fn relay<'a>(&'a self, stage: &'a str) -> Relay<'a> {
        Relay {
            console: self,
            stage,
            partial: Vec::new(),
            bars: BTreeMap::new(),
            reported: Instant::now(),
            gap: FIRST_GAP,
        }
    }
}

/// The console as one child sees it.
pub(super) struct Relay<'a> {
    console: &'a Console,
    stage: &'a str,
    /// The start of a line whose end has not been written yet.
    partial: Vec<u8>,
    bars: BTreeMap<u64, ProgressBar>,
    reported: Instant,
    gap: Duration,
}

impl Relay<'_> {
    /// Passes on the whole lines that `log` has gained.
    pub fn copy_lines(&mut self, log: &mut impl Read) {
        // What cannot be read now comes with the next call.
        let _ = log.read_to_end(&mut self.partial);
        if let Some(end) = self.partial.iter().rposition(|&byte| byte == b'\n') {
            let whole: Vec<_> = self.partial.drain(..=end).collect();
            self.print(&String::from_utf8_lossy(&whole));
        }
    }

    pub fn show(&mut self, snapshot: Snapshot) {
        if !self.console.bars.is_hidden() {
            self.draw(&snapshot.tasks);
        } else if !snapshot.tasks.is_empty() && self.reported.elapsed() >= self.gap {
            for task in &snapshot.tasks {
                self.print(&format!("{}: {}", task.label, status(task)));
            }
            (self.reported, self.gap) = (Instant::now(), LONGEST_GAP.min(self.gap * 2));
        }
    }

    fn draw(&mut self, tasks: &[Task]) {
        for (_, bar) in self
            .bars
            .extract_if(.., |id, _| !tasks.iter().any(|task| task.id == *id))
        {
            bar.finish_and_clear();
            self.console.bars.remove(&bar);
        }
        for task in tasks {
            let bar = self.bars.entry(task.id).or_insert_with(|| {
                let style = ProgressStyle::with_template("{prefix} [{bar:20}] {wide_msg}")
                    .expect("a valid template");
                let bar = self.console.bars.add(ProgressBar::new(task.total));
                bar.with_style(style.progress_chars("=> "))
                    .with_prefix(format!("[{}] {}", self.stage, printable_line(&task.label)))
            });
            bar.set_position(task.done);
            bar.set_message(printable_line(&status(task)));
        }
    }

    pub fn print(&self, text: &str) {
        let text = printable(text);
        let lines = text.lines().map(|line| format!("[{}] {line}", self.stage));
        if !self.console.owns_stderr {
            return lines.for_each(|line| tracing::info!("{line}"));
        }
        let text: String = lines.map(|line| line + "\n").collect();
        // A closed pipe must not stop the stage.
        self.console
            .log(|| drop(io::stderr().write_all(text.as_bytes())));
    }
}

impl Drop for Relay<'_> {
    fn drop(&mut self) {
        self.draw(&[]);
        self.print(&String::from_utf8_lossy(&self.partial));
    }
}

fn status(task: &Task) -> String {
    let mut parts = vec![match task.total {
        0 => task.done.to_string(),
        total => format!("{}/{total}", task.done),
    }];
    parts.extend(
        task.seconds_left
            .map(|seconds| format!("{} left", table::duration(seconds))),
    );
    parts.extend((!task.note.is_empty()).then(|| task.note.clone()));
    parts.join(", ")
}
