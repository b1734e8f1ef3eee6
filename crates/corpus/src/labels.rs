//! Per-word training labels, and merging them from several sources.

use anyhow::{Result, bail, ensure};

use crate::{Span, TagSet, WordLabel, tags};

/// Tags as labels, none of them unknown.
pub fn from_tags(tags: Vec<Vec<String>>) -> Vec<Vec<WordLabel>> {
    tags.into_iter()
        .map(|sentence| sentence.into_iter().map(Some).collect())
        .collect()
}

/// A sentence's entities. An unknown word belongs to none.
pub fn to_spans(labels: &[WordLabel]) -> Vec<Span> {
    tags::to_spans(
        &labels
            .iter()
            .map(|tag| tag.as_deref().unwrap_or(tags::OUTSIDE))
            .collect::<Vec<_>>(),
    )
}

/// The types that occur in `labels`.
pub fn tag_set(labels: &[Vec<WordLabel>]) -> TagSet {
    TagSet::from_tags(labels.iter().flatten().flatten().map(String::as_str))
}

/// Merges sources of labels for one text, the first having the highest priority.
///
/// A later source labels only words that all earlier ones left as `O`. Where its entity partly
/// overlaps an earlier one, the rest of it becomes unknown: it is probably part of a name, but of
/// which is in dispute. Types are spelt as in the first source that has them.
pub fn merge(sources: Vec<Vec<Vec<WordLabel>>>) -> Result<Vec<Vec<WordLabel>>> {
    let mut sources = sources.into_iter();
    let Some(mut merged) = sources.next() else {
        bail!("there is no source of labels to merge")
    };
    for mut source in sources {
        ensure!(
            merged.iter().map(Vec::len).eq(source.iter().map(Vec::len)),
            "the sources of labels differ in their sentences; each must label the same text"
        );
        crate::types::Renames::new(tag_set(&merged).types(), tag_set(&source).types())
            .apply(&mut source);
        for (merged, later) in merged.iter_mut().zip(&source) {
            fill(merged, later);
        }
    }
    Ok(merged)
}

fn fill(merged: &mut [WordLabel], later: &[WordLabel]) {
    let is_free = |label: &WordLabel| label.as_deref() == Some(tags::OUTSIDE);
    for span in to_spans(later) {
        if merged[span.words()].iter().all(is_free) {
            for index in span.words() {
                merged[index] = Some(tags::iob2(&span.label, index == span.start));
            }
        }
    }
    for (label, later) in merged.iter_mut().zip(later) {
        if is_free(label) && !is_free(later) {
            *label = None;
        }
    }
}
