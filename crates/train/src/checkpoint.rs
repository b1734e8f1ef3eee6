//! The one checkpoint format: all that a run needs to go on exactly as if it had not stopped.

use std::path::Path;

use anyhow::{Result, ensure};
use dsner_nn::TensorFile;
use serde::{Deserialize, Serialize};
use tch::Tensor;

use crate::selection::{Evaluation, ModelSelector};

const FORMAT: u32 = 1;
const NOTE: &str = "dsner";
const BEST: &str = "best";

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Position {
    pub next_step: usize,
    /// Counts iteration 0 too.
    pub closed_iterations: usize,
}

#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    position: Position,
    history: Vec<Evaluation>,
}

pub fn save(
    path: &Path,
    position: Position,
    state: Vec<Tensor>,
    selector: &ModelSelector,
) -> Result<()> {
    let numbered = (0..).map(|at: usize| at.to_string()).zip(state);
    let best = selector
        .best_weights
        .iter()
        .map(|best| (BEST.into(), best.shallow_clone()));
    let header = Header {
        format: FORMAT,
        position,
        history: selector.history.clone(),
    };
    let tensors: Vec<_> = numbered.chain(best).collect();
    TensorFile::write(path, &tensors, (NOTE, &serde_json::to_string(&header)?))
}

/// Overwrites `state` and the selector's memory.
pub fn load(path: &Path, state: Vec<Tensor>, selector: &mut ModelSelector) -> Result<Position> {
    let mut file = TensorFile::open(path)?;
    let header: Header = serde_json::from_str(file.note(NOTE).unwrap_or_default())?;
    ensure!(
        header.format <= FORMAT,
        "a newer dsner wrote {}; upgrade",
        path.display()
    );
    for (at, mut buffer) in state.into_iter().enumerate() {
        buffer.f_copy_(&file.read(&at.to_string())?)?;
    }
    selector.best_weights = file.has(BEST).then(|| file.read(BEST)).transpose()?;
    selector.history = header.history;
    Ok(header.position)
}
