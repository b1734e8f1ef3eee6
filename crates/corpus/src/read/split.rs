//! Loading whole files as the sentences of a training, dev or test split.

use std::io::{self, Read};
use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::files;
use super::options::{Labels, Options};
use super::records::records;
use super::text_file::TextFile;
use crate::{Place, Record, Span, tags};

/// The most data in the files of one split, once unpacked. Its words take about ten times that in memory.
pub const MAX_SPLIT_BYTES: u64 = 2 << 30;

#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Split {
    /// None is empty.
    pub sentences: Vec<Vec<String>>,
    /// IOB2, one for each word; `None` unless every record is labelled.
    pub tags: Option<Vec<Vec<String>>>,
    /// For each sentence, the number of the record that it was cut from.
    pub documents: Vec<usize>,
    /// Whether most of the words were split from running text, and not given.
    pub running: bool,
    /// Entities that are `O` in `tags`. Only [`load_evaluation`] gives any.
    pub unreachable: Vec<Unreachable>,
}

/// An entity that no tagger can find, since it starts or ends inside a word or crosses a sentence's end.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unreachable {
    pub sentence: usize,
    /// The word in which it starts.
    pub word: usize,
    pub label: String,
}

/// Reads `paths` in order as one split. Long running text is cut into sentences, rejected records and
/// those without words are left out, and a split without any words is an error.
pub fn load(paths: &[impl AsRef<Path>], options: &Options) -> Result<Split> {
    gather(paths, options, |record| (record, Vec::new()))
}

/// As [`load`], but given words are joined and split again as running text is. Labels are dropped.
pub fn load_as_running_text(paths: &[impl AsRef<Path>], options: &Options) -> Result<Split> {
    gather(paths, options, |record| {
        (record.into_running_text(), Vec::new())
    })
}

/// Reads a dev or test set in the words and sentences that tagging its text would give, so that a
/// score on it is the score of `tag`. The labels have no say in where words and sentences end.
///
/// A model trained on `running` text splits all its input itself, even where words are given.
pub fn load_evaluation(
    paths: &[impl AsRef<Path>],
    options: &Options,
    running: bool,
) -> Result<Split> {
    let options = Options {
        labels: Labels::Required,
        ..options.clone()
    };
    let split = gather(paths, &options, |record| as_tagged(record, running))?;
    let mut tags = split.tags.iter().flatten().flatten();
    ensure!(
        tags.any(|tag| tag != tags::OUTSIDE) || !split.unreachable.is_empty(),
        "{} has no entity, so every score on it is zero; label some, or name the column that has the labels",
        names(paths)
    );
    if let Some(first) = split.unreachable.first() {
        tracing::warn!(
            "{} entities in {} end inside a word or cross a sentence's end, so they count as missed; the first is at `{}`",
            split.unreachable.len(),
            names(paths),
            split.sentences[first.sentence][first.word]
        );
    }
    Ok(split)
}

/// The record as a tagger sees it, with the entities that fit. The rest come with their first words.
fn as_tagged(mut record: Record, running: bool) -> (Record, Vec<(usize, String)>) {
    if record.presplit && !running && record.given_words.is_none() {
        return (record, Vec::new());
    }
    let gold = record.spans.take().unwrap_or_default().into_iter();
    let gold: Vec<_> = gold
        .map(|span| (record.byte_range(&span), span.label))
        .collect();
    match record.given_words.take_if(|_| !running) {
        Some(given) => record.words = given,
        None => record = record.into_running_text(),
    }
    let sentences = record.sentences();
    let (mut spans, mut unreachable) = (Vec::new(), Vec::new());
    for (range, label) in gold {
        let in_one_sentence = |words: &std::ops::Range<usize>| {
            words.end <= sentences[sentences.partition_point(|it| it.end <= words.start)].end
        };
        match record.words_at(range).filter(in_one_sentence) {
            Some(words) => spans.push(Span::new(words, label)),
            None => {
                let word = record.words.partition_point(|word| word.end <= range.start);
                unreachable.push((word.min(record.words.len().saturating_sub(1)), label));
            }
        }
    }
    record.spans = Some(spans);
    (record, unreachable)
}

fn gather(
    paths: &[impl AsRef<Path>],
    options: &Options,
    prepare: impl Fn(Record) -> (Record, Vec<(usize, String)>),
) -> Result<Split> {
    let (mut split, mut all_tags) = (Split::default(), Vec::new());
    let mut unlabelled: Option<Place> = None;
    let (mut running_words, mut all_words) = (0, 0);
    each_record(paths, options, |record| {
        if record.rejected {
            return;
        }
        let (record, unreachable) = prepare(record);
        let words = record.tokens();
        all_words += words.len();
        running_words += if record.presplit { 0 } else { words.len() };
        let tags = record
            .spans
            .as_ref()
            .map(|spans| tags::to_iob2(spans, words.len()));
        let document = split.documents.last().map_or(0, |last| last + 1);
        let mut unreachable = unreachable.into_iter().peekable();
        for range in record.sentences() {
            while let Some((word, label)) = unreachable.next_if(|(word, _)| *word < range.end) {
                let (sentence, word) = (split.sentences.len(), word - range.start);
                split.unreachable.push(Unreachable {
                    sentence,
                    word,
                    label,
                });
            }
            let sentence = words[range.clone()].iter().map(|&word| word.to_owned());
            split.sentences.push(sentence.collect());
            split.documents.push(document);
            match &tags {
                Some(tags) => all_tags.push(tags[range].to_vec()),
                None => drop(unlabelled.get_or_insert_with(|| record.place.clone())),
            }
        }
    })?;
    if split.sentences.is_empty() {
        bail!(
            "there is no text in {}; check that the path and the text column are the right ones",
            names(paths)
        );
    }
    if let Some(place) = unlabelled.as_ref().filter(|_| !all_tags.is_empty()) {
        tracing::warn!("{place} has no labels, so those of the other records are not used");
    }
    split.tags = unlabelled.is_none().then_some(all_tags);
    split.running = 2 * running_words > all_words;
    Ok(split)
}

pub(super) fn each_record(
    paths: &[impl AsRef<Path>],
    options: &Options,
    mut visit: impl FnMut(Record),
) -> Result<()> {
    ensure!(
        options.labels_file.is_none() || paths.len() == 1,
        "a file of labels goes with one file of text"
    );
    let mut room = MAX_SPLIT_BYTES;
    for path in paths {
        let records = records(path, options)?;
        for file in records.files() {
            room = room.checked_sub(unpacked_bytes(file, room)?).ok_or_else(|| {
                anyhow::anyhow!(
                    "{} holds more than {} GB, too much to load for training; take a sample of it. `dsner tag` reads any amount",
                    names(paths),
                    MAX_SPLIT_BYTES >> 30
                )
            })?;
        }
        for record in records {
            visit(record?);
        }
    }
    Ok(())
}

/// Counts no further than just past `limit`.
fn unpacked_bytes(path: &Path, limit: u64) -> Result<u64> {
    let Some(file) = path.metadata().ok().filter(|file| file.is_file()) else {
        return Ok(0);
    };
    if !files::is_packed(path) {
        return Ok(file.len());
    }
    let mut text = TextFile::open(path)?.reader.take(limit + 1);
    // A fault is reported when the file is read, with its line.
    Ok(io::copy(&mut text, &mut io::sink()).unwrap_or(0))
}

fn names(paths: &[impl AsRef<Path>]) -> String {
    let first = paths
        .first()
        .map_or("[]".into(), |path| path.as_ref().to_string_lossy());
    match paths.len() {
        0 | 1 => first.into_owned(),
        count => format!("{first} and {} more files", count - 1),
    }
}
