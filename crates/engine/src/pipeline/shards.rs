//! Splits a stage into shards: copies that each do a part of its work, and that it then reads.

use super::stage::{Stage, Wire};
use crate::Output;
use crate::host::SHARD_FACT;
use crate::names::MARK;

/// The name of a shard's one output, and of the input that lists them all.
pub const SHARDS: &str = "shards";

/// Puts each stage's shards before it. `stages` are in order, and stay so.
pub(super) fn split(stages: Vec<Stage>) -> Vec<Stage> {
    let (mut all, mut places) = (Vec::new(), Vec::new());
    for mut stage in stages {
        stage
            .wires
            .iter_mut()
            .for_each(|wire| wire.stage = places[wire.stage]);
        let (first, count) = (all.len(), if stage.shards > 1 { stage.shards } else { 0 });
        all.extend((0..count).map(|number| {
            let mut shard = stage.clone();
            shard.name += &format!("{MARK}shard-{number}");
            shard.outputs = vec![Output::new(SHARDS, SHARDS, SHARDS)];
            shard
                .facts
                .insert(SHARD_FACT.into(), format!("{number}/{count}"));
            shard
        }));
        let wire = |shard| Wire {
            input: SHARDS.into(),
            stage: shard,
            output: SHARDS.into(),
            span: stage.span.clone(),
        };
        let wires: Vec<_> = (first..all.len()).map(wire).collect();
        stage.wires.extend(wires);
        places.push(all.len());
        all.push(stage);
    }
    all
}
