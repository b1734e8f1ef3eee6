//! Per-word training labels, and merging them from several sources.

use anyhow::{Result, bail, ensure};

use crate::{ByteRange, Span, TagSet, WordLabel, span, tags, words};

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

/// The `labels` of the sentences `from`, for the same text in the words and sentences of `to`. `None`
/// if the texts differ in more than white space.
///
/// An entity that ends inside a word takes the whole word, and one that a sentence ends in becomes two.
pub fn transfer(
    from: &[Vec<String>],
    labels: &[Vec<WordLabel>],
    to: &[Vec<String>],
) -> Option<Vec<Vec<WordLabel>>> {
    let mut flat: Vec<WordLabel> = labels.iter().flatten().cloned().collect();
    if !from.iter().flatten().eq(to.iter().flatten()) {
        let ((text, old), (other, new)) = (without_spaces(from), without_spaces(to));
        if text != other {
            return None;
        }
        let entities = to_spans(&flat).into_iter().map(|span| {
            let (start, end) = (old[span.start].start, old[span.end - 1].end);
            (ByteRange { start, end }, span.label)
        });
        let entities = span::cover(&new, entities).into_iter();
        let entities: Vec<Span> = entities
            .map(|(words, label)| Span::new(words, label))
            .collect();
        let unknown = old.iter().zip(&flat).filter(|(_, label)| label.is_none());
        let unknown = span::cover(&new, unknown.map(|(&word, _)| (word, ())));
        flat = tags::to_iob2(&entities, new.len())
            .into_iter()
            .map(Some)
            .collect();
        unknown
            .into_iter()
            .for_each(|(words, ())| flat[words].fill(None));
    }
    let mut flat = flat.into_iter();
    let sentence = |words: &Vec<String>| {
        let mut labels: Vec<WordLabel> = flat.by_ref().take(words.len()).collect();
        if let Some(Some(first)) = labels.first_mut()
            && let Some(label) = tags::type_of(first)
        {
            *first = tags::iob2(label, true);
        }
        labels
    };
    Some(to.iter().map(sentence).collect())
}

/// All the words as one text without white space, and where each lies in it.
fn without_spaces(sentences: &[Vec<String>]) -> (String, Vec<ByteRange>) {
    let mut text = String::new();
    let ranges = sentences.iter().flatten().map(|word| {
        let start = text.len();
        text.extend(word.chars().filter(|&c| !words::is_space(c)));
        ByteRange {
            start,
            end: text.len(),
        }
    });
    let ranges = ranges.collect();
    (text, ranges)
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
