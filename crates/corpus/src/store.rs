//! A split's text and labels as stage outputs: one row per word, joinable on `sentence_id` and
//! `word_index`.
//!
//! They are separate tables so that each changes only when its own content does.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::WordLabel;
use crate::read::Split;
use crate::table::{FromColumn, Table};

/// The key of the metadata that [`is_running_text`] reads.
pub const RUNNING_TEXT: &str = "dsner.running_text";

/// The text of a split. What is usual is left out: `document` where each sentence is one, and the
/// mark of running text where the words were given.
pub fn write_split_text(path: impl AsRef<Path>, split: &Split) -> Result<()> {
    let mut table = keys(&split.sentences)?.with("word", split.sentences.iter().flatten());
    if split.documents.iter().copied().ne(0..split.sentences.len()) {
        let sentences = split.sentences.iter().zip(&split.documents);
        let per_word = sentences.flat_map(|(words, &id)| std::iter::repeat_n(id, words.len()));
        table = table.with("document", per_word);
    }
    if split.running {
        table = table.with_metadata(RUNNING_TEXT, true.to_string());
    }
    table.write(path)
}

/// Whether dsner split this text into words itself.
pub fn is_running_text(path: impl AsRef<Path>) -> Result<bool> {
    Ok(Table::metadata(path, RUNNING_TEXT)?.is_some())
}

/// For each sentence of a text, the number of the record that it was cut from.
pub fn read_documents(path: impl AsRef<Path>) -> Result<Vec<usize>> {
    let column = match Table::has_column(&path, "document")? {
        true => "document",
        false => "sentence_id",
    };
    let mut documents = Vec::new();
    each_sentence(path, column, |ids: Vec<usize>| documents.push(ids[0]))?;
    Ok(documents)
}

pub fn read_text(path: impl AsRef<Path>) -> Result<Vec<Vec<String>>> {
    read_sentences(path, "word")
}

pub fn write_labels(path: impl AsRef<Path>, labels: &[Vec<WordLabel>]) -> Result<()> {
    keys(labels)?
        .with("tag", labels.iter().flatten().map(Option::as_deref))
        .write(path)
}

/// The types of the [unreachable](crate::read::Unreachable) entities that start in a word.
#[derive(Serialize, Deserialize)]
struct UnreachableAt {
    sentence_id: usize,
    word_index: usize,
    #[serde(default)]
    unreachable: Vec<String>,
}

/// The labels of a dev or test set, with the column `unreachable` if it has such entities.
pub fn write_split_labels(path: impl AsRef<Path>, split: &Split) -> Result<()> {
    let tags = split.tags.as_ref().context("the split has no labels")?;
    let mut table = keys(tags)?;
    if !split.unreachable.is_empty() {
        let mut entities = split.unreachable.iter().peekable();
        let mut rows = Vec::new();
        for (sentence_id, words) in tags.iter().enumerate() {
            for word_index in 0..words.len() {
                let here = std::iter::from_fn(|| {
                    entities.next_if(|it| (it.sentence, it.word) == (sentence_id, word_index))
                });
                let unreachable = here.map(|it| it.label.clone()).collect();
                rows.push(UnreachableAt {
                    sentence_id,
                    word_index,
                    unreachable,
                });
            }
        }
        table = Table::from_rows(&rows)?;
    }
    table.with("tag", tags.iter().flatten()).write(path)
}

/// For each sentence of a table of labels, the types of its entities that no tagger can find.
pub fn read_unreachable(path: impl AsRef<Path>) -> Result<Vec<Vec<String>>> {
    let mut sentences: Vec<Vec<String>> = Vec::new();
    for row in Table::read_rows::<UnreachableAt>(path)? {
        sentences.resize(sentences.len().max(row.sentence_id + 1), Vec::new());
        sentences[row.sentence_id].extend(row.unreachable);
    }
    Ok(sentences)
}

/// Labels of which some sentences are `trusted`: corrected by the user, so never to be overridden.
pub fn write_trusted_labels(
    path: impl AsRef<Path>,
    labels: &[Vec<WordLabel>],
    trusted: &[bool],
) -> Result<()> {
    let per_word = labels
        .iter()
        .zip(trusted)
        .flat_map(|(words, &trusted)| words.iter().map(move |_| trusted));
    keys(labels)?
        .with("tag", labels.iter().flatten().map(Option::as_deref))
        .with("trusted", per_word)
        .write(path)
}

/// For each word of a table of labels, whether it is trusted. Plain labels are not.
pub fn read_trusted(path: impl AsRef<Path>) -> Result<Vec<bool>> {
    let mut trusted = Vec::new();
    Table::each_part(path, None, |table| {
        trusted.extend(match table.names().any(|name| name == "trusted") {
            true => table.column("trusted")?,
            false => vec![false; table.rows()],
        });
        Ok(())
    })?;
    Ok(trusted)
}

pub fn read_labels(path: impl AsRef<Path>) -> Result<Vec<Vec<WordLabel>>> {
    read_sentences(path, "tag")
}

/// The `sentence_id` and `word_index` columns for a table with one row per item of `sentences`.
pub fn keys<T>(sentences: &[Vec<T>]) -> Result<Table> {
    if let Some(id) = sentences.iter().position(Vec::is_empty) {
        bail!("sentence {id} has no words, so a table of words cannot hold it");
    }
    let ids = sentences
        .iter()
        .enumerate()
        .flat_map(|(id, words)| std::iter::repeat_n(id, words.len()));
    let indices = sentences.iter().flat_map(|words| 0..words.len());
    Ok(Table::new()
        .with("sentence_id", ids)
        .with("word_index", indices))
}

/// One column of a table that has one row per word, grouped into sentences.
pub fn read_sentences<T: for<'a> FromColumn<'a>>(
    path: impl AsRef<Path>,
    column: &str,
) -> Result<Vec<Vec<T>>> {
    let mut sentences = Vec::new();
    each_sentence(path, column, |values| sentences.push(values))?;
    Ok(sentences)
}

/// As [`read_sentences`], in memory that does not grow with the table.
pub fn each_sentence<T: for<'a> FromColumn<'a>>(
    path: impl AsRef<Path>,
    column: &str,
    mut visit: impl FnMut(Vec<T>),
) -> Result<()> {
    let path = path.as_ref();
    let (mut started, mut sentence) = (0, Vec::new());
    Table::each_part(
        path,
        Some(&["sentence_id", "word_index", column]),
        |table| {
            let keys = table
                .column::<usize>("sentence_id")?
                .into_iter()
                .zip(table.column::<usize>("word_index")?);
            for ((id, index), value) in keys.zip(table.column(column)?) {
                if id == started && index == 0 {
                    if started > 0 {
                        visit(std::mem::take(&mut sentence));
                    }
                    started += 1;
                }
                ensure!(
                    id + 1 == started && index == sentence.len(),
                    "{}: word {index} of sentence {id} is out of order",
                    path.display()
                );
                sentence.push(value);
            }
            Ok(())
        },
    )?;
    if started > 0 {
        visit(sentence);
    }
    Ok(())
}
