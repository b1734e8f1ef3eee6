//! Reads a training stage's inputs.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use dsner_corpus::{
    TagSet, WordLabel, labels,
    store::{read_labels, read_text, read_trusted},
    types::reconcile,
};
use dsner_engine::Job;
use dsner_learn::{
    calibrate::Gold,
    method::Labels,
    model::Model,
    pieces::Pieces,
    text::{Sentences, spread},
};

use crate::tokenize::read_pieces;

/// The training text's shape and distant labels.
pub struct Data {
    pub sentences: Sentences,
    pub tags: TagSet,
    pub labels: Labels,
}

impl Data {
    /// Reads the labels as ids of `tags`, by default those that they hold. Also returns the words.
    pub fn read(job: &Job, tags: Option<&TagSet>) -> Result<(Self, Vec<Vec<String>>)> {
        let (text, names) = read_labelled(job.input("train")?, job.input("labels")?)?;
        let tags = tags.cloned().unwrap_or_else(|| labels::tag_set(&names));
        let id = |name: &str| {
            tags.id(name)
                .with_context(|| format!("the labels have {name}, which the models lack"))
        };
        let distant = names
            .iter()
            .flatten()
            .map(|name| name.as_deref().map(id).transpose())
            .collect::<Result<_>>()?;
        let labels = Labels {
            distant,
            trusted: read_trusted(job.input("labels")?)?,
        };
        Ok((
            Self {
                sentences: Sentences::of(&text),
                tags,
                labels,
            },
            text,
        ))
    }
}

type Labelled = (Vec<Vec<String>>, Vec<Vec<WordLabel>>);

/// A table of words and a table of labels, which must be of the same text.
pub fn read_labelled(text: &Path, labels: &Path) -> Result<Labelled> {
    let (text, labels) = (read_text(text)?, read_labels(labels)?);
    ensure!(
        text.iter().map(Vec::len).eq(labels.iter().map(Vec::len)),
        "the labels are not those of this text; check the stage's `inputs`"
    );
    Ok((text, labels))
}

/// The dev set, or `limit` sentences spread over it, with its types spelt as in `tags`.
pub fn read_dev(job: &Job, tags: &TagSet, limit: Option<usize>) -> Result<Option<Gold>> {
    let Some(labels) = job.optional_input("dev_labels") else {
        return Ok(None);
    };
    let (text, mut labels) = read_labelled(job.input("dev")?, labels)?;
    reconcile(tags.types(), labels::tag_set(&labels).types())?.apply(&mut labels);
    let spans = labels.iter().map(|labels| labels::to_spans(labels));
    let labelled: Vec<_> = Sentences::of(&text)
        .ranges()
        .into_iter()
        .zip(spans)
        .collect();
    Ok(Some(Gold::new(
        spread(&labelled, limit.unwrap_or(usize::MAX)),
        tags,
    )))
}

pub fn dev_pieces(job: &Job, model: &Model) -> Result<Pieces> {
    match job.optional_input("dev") {
        Some(path) => read_pieces(path, &model.tokenizer),
        None => model.tokenizer.encode([]),
    }
}
