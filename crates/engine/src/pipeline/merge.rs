//! Joins the combinations of a sweep into one graph, in which equal stages are one.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::json;

use super::compose::MAX_STAGES;
use super::fault::{Fault, Faults};
use super::matrix::Axis;
use super::stage::{Stage, Wire};
use super::wiring;
use crate::host::MATRIX_FACT;
use crate::names::MARK;

const MAX_FOLDER_NAME: usize = 255;

#[derive(Default)]
pub(super) struct Merged {
    stages: Vec<Stage>,
    /// For each stage, the combinations that have it.
    cells: Vec<Vec<Vec<usize>>>,
    positions: HashMap<String, usize>,
}

impl Merged {
    /// `stages` are those of the combination `cell`, each after those that it reads.
    pub fn add(&mut self, cell: &[usize], stages: Vec<Stage>) -> Result<(), Fault> {
        let mut places = Vec::new();
        for mut stage in stages {
            stage
                .wires
                .iter_mut()
                .for_each(|wire| wire.stage = places[wire.stage]);
            let wires: Vec<_> = stage
                .wires
                .iter()
                .map(
                    |Wire {
                         input,
                         stage,
                         output,
                         ..
                     }| (input, stage, output),
                )
                .collect();
            let identity = match stage.kind.gathers {
                true => json!([stage.name]),
                false => json!([
                    stage.name,
                    stage.kind.name,
                    stage.parameters,
                    stage.facts,
                    wires
                ]),
            };
            let at = *self
                .positions
                .entry(identity.to_string())
                .or_insert(self.stages.len());
            match self.stages.get_mut(at) {
                Some(gathering) if stage.kind.gathers => gathering.wires.extend(stage.wires),
                Some(_) => {}
                None if at == MAX_STAGES => {
                    return Err(stage
                        .span
                        .fault("the pipeline comes to over 10,000 stages, which is the limit")
                        .help("split it into several pipelines; they share the cache"));
                }
                None => {
                    self.stages.push(stage);
                    self.cells.push(Vec::new());
                }
            }
            self.cells[at].push(cell.to_vec());
            places.push(at);
        }
        Ok(())
    }

    pub fn finish(mut self, axes: &[Axis]) -> Result<Vec<Stage>, Faults> {
        let mut namesakes: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        for (at, stage) in self.stages.iter().enumerate() {
            namesakes.entry(stage.name.clone()).or_default().push(at);
        }
        for group in namesakes.values() {
            let telling = self.telling_axes(group, axes.len());
            for &at in group {
                let (stage, cells) = (&mut self.stages[at], &self.cells[at]);
                for &axis in &telling {
                    stage.name += &format!(
                        "{MARK}{}-{}",
                        axes[axis].name, axes[axis].labels[cells[0][axis]]
                    );
                }
                if stage.name.len() > MAX_FOLDER_NAME {
                    return Err(stage
                        .span
                        .fault(format!("`{}` is too long for a folder's name", stage.name))
                        .help("give the values short names, as cases of the axis")
                        .into());
                }
                if stage.kind.gathers {
                    let labels = |cell: &Vec<usize>| -> Vec<_> {
                        axes.iter()
                            .zip(cell)
                            .map(|(axis, &at)| [&axis.name, &axis.labels[at]])
                            .collect()
                    };
                    stage.facts.insert(
                        MATRIX_FACT.into(),
                        json!(cells.iter().map(labels).collect::<Vec<_>>()).to_string(),
                    );
                }
            }
        }
        Ok(wiring::sort(self.stages)?)
    }

    /// Drops each axis in turn, as long as the rest still tell the stages of `group` apart.
    fn telling_axes(&self, group: &[usize], count: usize) -> BTreeSet<usize> {
        let mut telling: BTreeSet<usize> = (0..count).collect();
        for axis in (0..count).rev() {
            telling.remove(&axis);
            let mut owners = HashMap::new();
            let mut members = group
                .iter()
                .flat_map(|&at| self.cells[at].iter().map(move |cell| (at, cell)));
            if !members.all(|(at, cell)| {
                *owners
                    .entry(telling.iter().map(|&axis| cell[axis]).collect::<Vec<_>>())
                    .or_insert(at)
                    == at
            }) {
                telling.insert(axis);
            }
        }
        telling
    }
}
