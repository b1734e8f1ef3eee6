//! Reads a training stage's inputs.

use std::{collections::HashMap, path::Path};

use anyhow::{Context, Result, ensure};
use dsner_corpus::{
    TagSet, WordLabel, labels,
    store::{each_sentence, read_labels, read_text, read_trusted},
    types::reconcile,
};
use dsner_engine::Job;
use dsner_nn::{Model, noise::Lexicon};
use dsner_tagging::{DevSet, Pieces, Sentences, spread};
use dsner_train::{
    denoise::is_capitalised,
    tagging::{DistantLabel, Labels, NoisyText},
};

use super::settings::TrainingSettings;
use crate::{synonyms, tokenize::read_pieces};

const OTHER_TEXT: &str = "the labels are not those of this text; check the stage's `inputs`";

/// The training text's shape and distant labels. It holds no strings, which would outweigh all else.
pub struct Data {
    pub sentences: Sentences,
    pub tags: TagSet,
    /// What training learns from.
    pub labels: Labels,
    /// The labels before any denoising.
    pub matched: Vec<DistantLabel>,
}

impl Data {
    /// Reads a `column` of the labels at `path` as ids of `tags`, by default those that it holds.
    pub fn read(text: &Path, path: &Path, column: &str, tags: Option<&TagSet>) -> Result<Self> {
        // Tags are numbered as they come, and again once all are known.
        let (mut numbers, mut distant, mut lengths) = (HashMap::new(), Vec::new(), Vec::new());
        each_sentence(path, column, |sentence: Vec<WordLabel>| {
            lengths.push(sentence.len());
            distant.extend(sentence.into_iter().map(|name| {
                let next = numbers.len() as u16;
                Some(*numbers.entry(name?).or_insert(next))
            }));
        })?;
        let tags = tags
            .cloned()
            .unwrap_or_else(|| TagSet::from_tags(numbers.keys().map(String::as_str)));
        let mut ids = vec![0; numbers.len()];
        for (name, number) in numbers {
            ids[usize::from(number)] = tags
                .id(&name)
                .with_context(|| format!("the labels have {name}, which the models lack"))?
                as u16;
        }
        distant
            .iter_mut()
            .flatten()
            .for_each(|number| *number = ids[usize::from(*number)]);

        let mut text_lengths = Vec::new();
        each_sentence(text, "word_index", |words: Vec<u32>| {
            text_lengths.push(words.len())
        })?;
        ensure!(text_lengths == lengths, OTHER_TEXT);
        Ok(Self {
            sentences: Sentences::of_lengths(lengths),
            tags,
            matched: distant.clone(),
            labels: Labels {
                distant,
                trusted: read_trusted(path)?,
                weights: None,
            },
        })
    }

    /// Noise keeps to the context: words that are labelled O and, being in lower case, are unlikely to be missed names.
    pub fn noisy_text(
        &self,
        job: &Job,
        settings: &TrainingSettings,
        students: &[Model],
    ) -> Result<Option<NoisyText>> {
        if settings.word_noise.is_off() {
            return Ok(None);
        }
        let (mut lexicon, mut words) = (Lexicon::default(), Vec::new());
        each_sentence(job.input("train")?, "word", |sentence: Vec<String>| {
            for (id, word) in lexicon.add_sentence(&sentence).into_iter().zip(&sentence) {
                words.push((
                    id,
                    self.labels.distant[words.len()] == Some(TagSet::OUTSIDE as u16)
                        && !is_capitalised(word),
                ));
            }
        })?;
        synonyms::add(
            &mut lexicon,
            settings.word_noise,
            settings.wordnet.as_ref(),
            job,
        )?;
        NoisyText::new(settings.word_noise, lexicon, words, students).map(Some)
    }
}

type Labelled = (Vec<Vec<String>>, Vec<Vec<WordLabel>>);

/// A table of words and a table of labels, which must be of the same text.
pub fn read_labelled(text: &Path, labels: &Path) -> Result<Labelled> {
    let (text, labels) = (read_text(text)?, read_labels(labels)?);
    ensure!(
        text.iter().map(Vec::len).eq(labels.iter().map(Vec::len)),
        OTHER_TEXT
    );
    Ok((text, labels))
}

/// The dev set, or `limit` sentences spread over it, with its types spelt as in `tags`.
pub fn read_dev(job: &Job, tags: &TagSet, limit: Option<usize>) -> Result<Option<DevSet>> {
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
    Ok(Some(DevSet::new(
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
