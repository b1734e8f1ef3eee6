//! Saves and restores all that a run needs to go on exactly as if it had not stopped.

use std::path::Path;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use tch::Tensor;

use super::{Evaluation, Training};
use crate::encoder::TensorFile;

const FORMAT: u32 = 1;
const NOTE: &str = "dsner";
const BEST: &str = "best";

#[derive(Serialize, Deserialize)]
struct Progress {
    format: u32,
    next_step: usize,
    closed_iterations: usize,
    history: Vec<Evaluation>,
}

impl Training {
    /// Views of the buffers that training changes.
    fn state(&self) -> Vec<(String, Tensor)> {
        let of_pairs = self.pairs.iter().flat_map(|pair| {
            let [first, second] = pair.optimiser.moments.each_ref().map(Tensor::shallow_clone);
            [
                pair.student.network.weights.trained().master,
                pair.teacher.weights.trained().master,
                first,
                second,
            ]
        });
        of_pairs
            .chain(self.method.state())
            .enumerate()
            .map(|(at, tensor)| (at.to_string(), tensor))
            .collect()
    }

    pub fn save_checkpoint(&self, path: &Path) -> Result<()> {
        let mut tensors = self.state();
        tensors.extend(
            self.contest
                .weights
                .iter()
                .map(|best| (BEST.into(), best.shallow_clone())),
        );
        let progress = Progress {
            format: FORMAT,
            next_step: self.next_step,
            closed_iterations: self.closed_iterations,
            history: self.contest.history.clone(),
        };
        TensorFile::write(path, &tensors, (NOTE, &serde_json::to_string(&progress)?))
    }

    pub fn load_checkpoint(&mut self, path: &Path) -> Result<()> {
        let mut file = TensorFile::open(path)?;
        let progress: Progress = serde_json::from_str(file.note(NOTE).unwrap_or_default())?;
        ensure!(
            progress.format <= FORMAT,
            "a newer dsner wrote {}; upgrade",
            path.display()
        );
        for (name, mut buffer) in self.state() {
            buffer.f_copy_(&file.read(&name)?)?;
        }
        for pair in &mut self.pairs {
            pair.student.network.weights.refresh();
            pair.teacher.weights.refresh();
        }
        self.contest.weights = file.has(BEST).then(|| file.read(BEST)).transpose()?;
        self.contest.history = progress.history;
        (self.next_step, self.closed_iterations) = (progress.next_step, progress.closed_iterations);
        Ok(())
    }
}
