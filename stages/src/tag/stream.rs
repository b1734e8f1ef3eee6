//! Tags records a chunk at a time, so that memory does not grow with the input.

use std::{ops::Range, sync::mpsc, thread, time::Duration};

use anyhow::Result;
use dsner_corpus::{Record, Span, read::Records};
use dsner_nn::{Tagged, Tagger};

/// Records are read until they hold this many words.
const CHUNK_WORDS: usize = 16_384;

/// Live input that sends nothing for this long is waiting for its answers.
const PAUSE: Duration = Duration::from_millis(20);

/// Tags a stream of records, and hands each to `emit` in order, in the words that its spans count.
/// The records before a faulty one are still tagged.
pub fn tag_records(
    tagger: &Tagger,
    records: impl Iterator<Item = Result<Record>>,
    emit: impl FnMut(&Record, Tagged) -> Result<()>,
) -> Result<()> {
    tag_chunks(tagger, chunks(records), emit)
}

/// As [`tag_records`], but a pipe gets its answers whenever it pauses.
pub fn tag_stream(
    tagger: &Tagger,
    mut records: Records,
    emit: impl FnMut(&Record, Tagged) -> Result<()>,
) -> Result<()> {
    if !records.is_live() {
        return tag_records(tagger, records, emit);
    }
    let (sender, receiver) = mpsc::sync_channel(256);
    let reader = thread::spawn(move || records.try_for_each(|record| sender.send(record).ok()));
    let next = |is_first| match is_first {
        true => receiver.recv().ok(),
        false => receiver.recv_timeout(PAUSE).ok(),
    };
    tag_chunks(tagger, gather(next), emit)?;
    reader
        .join()
        .map(drop)
        .map_err(|panic| std::panic::resume_unwind(panic))
}

/// Tags sentences in the very words that are given, and in the batches that [`tag_records`] forms.
pub(crate) fn tag_sentences(
    tagger: &Tagger,
    sentences: &[Vec<String>],
    mut emit: impl FnMut(Tagged),
) -> Result<()> {
    for chunk in chunks(sentences.iter().map(|words| Ok(Record::from_words(words)))) {
        tag_words(tagger, &chunk?)?.into_iter().for_each(&mut emit);
    }
    Ok(())
}

fn tag_chunks(
    tagger: &Tagger,
    chunks: impl Iterator<Item = Result<Vec<Record>>>,
    mut emit: impl FnMut(&Record, Tagged) -> Result<()>,
) -> Result<()> {
    for chunk in chunks {
        let (records, tagged) = tag_chunk(tagger, chunk?)?;
        for (record, tagged) in records.iter().zip(tagged) {
            emit(record, tagged)?;
        }
    }
    Ok(())
}

pub(super) fn chunks(
    records: impl Iterator<Item = Result<Record>>,
) -> impl Iterator<Item = Result<Vec<Record>>> {
    let mut records = records.fuse();
    gather(move |_| records.next())
}

/// `next` is told whether it is asked for a chunk's first record. A fault follows the chunk that it ends.
fn gather(
    mut next: impl FnMut(bool) -> Option<Result<Record>>,
) -> impl Iterator<Item = Result<Vec<Record>>> {
    let mut fault = None;
    std::iter::from_fn(move || {
        let (mut chunk, mut words) = (Vec::new(), 0);
        while fault.is_none() && words < CHUNK_WORDS {
            match next(chunk.is_empty()) {
                Some(Ok(record)) => {
                    words += record.words.len().max(1);
                    chunk.push(record);
                }
                Some(Err(error)) => fault = Some(error),
                None => break,
            }
        }
        match chunk.is_empty() {
            true => fault.take().map(Err),
            false => Some(Ok(chunk)),
        }
    })
}

/// The records in the words that the tagger saw, and what it made of each.
pub(super) fn tag_chunk(
    tagger: &Tagger,
    records: Vec<Record>,
) -> Result<(Vec<Record>, Vec<Tagged>)> {
    let records = as_trained(records, tagger.running_text);
    let tagged = tag_words(tagger, &records)?;
    Ok((records, tagged))
}

/// A model that was trained on `running` text knows only our own words, so given ones are split again.
pub(super) fn as_trained(records: Vec<Record>, running: bool) -> Vec<Record> {
    let as_trained = |record: Record| match running && record.presplit {
        true => record.into_running_text(),
        false => record,
    };
    records.into_iter().map(as_trained).collect()
}

fn tag_words(tagger: &Tagger, records: &[Record]) -> Result<Vec<Tagged>> {
    let ranges: Vec<_> = records.iter().map(Record::sentences).collect();
    let mut sentences = Vec::new();
    for (ranges, record) in ranges.iter().zip(records) {
        let tokens = record.tokens();
        sentences.extend(ranges.iter().map(|range| tokens[range.clone()].to_vec()));
    }
    let mut tagged = tagger.tag(&sentences)?.into_iter();
    let join = |ranges: &Vec<Range<usize>>| {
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
