//! Tags records a chunk at a time, so that memory does not grow with the input.

use crate::{Tagged, Tagger};
use anyhow::Result;
use dsner_corpus::{Record, Span};

/// Records are read until they hold this many words.
const CHUNK_WORDS: usize = 16_384;

/// Tags a stream of records, and hands each to `emit` in order. Evaluation and the command line
/// go through here, so that they form the same batches as the stage and give the same tags.
pub fn tag_records(
    tagger: &Tagger,
    records: impl Iterator<Item = Result<Record>>,
    mut emit: impl FnMut(&Record, Tagged) -> Result<()>,
) -> Result<()> {
    for chunk in chunks(records) {
        let chunk = chunk?;
        chunk
            .iter()
            .zip(tag_chunk(tagger, &chunk)?)
            .try_for_each(|(record, tagged)| emit(record, tagged))?;
    }
    Ok(())
}

pub(super) fn chunks(
    records: impl Iterator<Item = Result<Record>>,
) -> impl Iterator<Item = Result<Vec<Record>>> {
    let mut records = records.fuse();
    let mut next = move || {
        let (mut chunk, mut words) = (Vec::new(), 0);
        while words < CHUNK_WORDS
            && let Some(record) = records.next().transpose()?
        {
            words += record.words.len().max(1);
            chunk.push(record);
        }
        Ok((!chunk.is_empty()).then_some(chunk))
    };
    std::iter::from_fn(move || next().transpose())
}

pub(super) fn tag_chunk(tagger: &Tagger, records: &[Record]) -> Result<Vec<Tagged>> {
    let ranges: Vec<_> = records.iter().map(Record::sentences).collect();
    let mut sentences = Vec::new();
    for (ranges, record) in ranges.iter().zip(records) {
        let tokens = record.tokens();
        sentences.extend(ranges.iter().map(|range| tokens[range.clone()].to_vec()));
    }
    let mut tagged = tagger.tag(&sentences)?.into_iter();
    let join = |ranges: &Vec<std::ops::Range<usize>>| {
        let mut whole = Tagged::default();
        for (range, part) in ranges.iter().zip(&mut tagged) {
            let shift = |span: Span| {
                Span::new(range.start + span.start..range.start + span.end, span.label)
            };
            whole.spans.extend(part.spans.into_iter().map(shift));
            whole.scores.extend(part.scores);
        }
        whole
    };
    Ok(ranges.iter().map(join).collect())
}
