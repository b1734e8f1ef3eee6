//! The names of a sweep's stages, and how a user picks one.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use crate::suggest;

/// Between a stage's name as written and each axis that tells it from its namesakes.
pub(crate) const MARK: char = '@';

/// A stage's name as the pipeline writes it.
pub(crate) fn written_name(name: &str) -> &str {
    name.split(MARK).next().unwrap_or(name)
}

/// The positions, among pairs of name and kind, of the stages with this name, or else of this kind.
/// `NAME@AXIS-VALUE…` also finds the stage of that combination which depends on only some of the axes.
pub(crate) fn namesakes<'a>(
    stages: impl Iterator<Item = (&'a str, &'a str)> + Clone,
    wanted: &str,
) -> Vec<usize> {
    fn axes(name: &str) -> BTreeSet<&str> {
        name.split(MARK).skip(1).collect()
    }
    let having = |test: &dyn Fn(&str, &str) -> bool| {
        let numbered = stages.clone().enumerate();
        let found = numbered.filter_map(|(at, (name, kind))| test(name, kind).then_some(at));
        Some(found.collect::<Vec<_>>()).filter(|found| !found.is_empty())
    };
    let is_named = |name: &str| written_name(name) == written_name(wanted);
    having(&|name, _| name == wanted)
        .or_else(|| having(&|name, _| is_named(name) && axes(name).is_subset(&axes(wanted))))
        .or_else(|| having(&|name, _| is_named(name) && axes(name).is_superset(&axes(wanted))))
        .or_else(|| having(&|_, kind| kind == wanted))
        .unwrap_or_default()
}

/// The last of the [`namesakes`], unless they are combinations of a sweep, which `whole` names.
pub(crate) fn sole<'a>(
    stages: impl Iterator<Item = (&'a str, &'a str)> + Clone,
    wanted: &str,
    whole: &str,
) -> Result<Option<usize>> {
    let all: Vec<_> = stages.clone().map(|(name, _)| name).collect();
    let found = namesakes(stages, wanted);
    let names = || found.iter().map(|&at| all[at]);
    ensure!(
        found.len() < 2 || names().all(|name| !name.contains(MARK)),
        "{whole} is a sweep; choose with --stage among {}",
        suggest::listed(names())
    );
    Ok(found.last().copied())
}
