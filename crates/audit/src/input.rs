//! What is audited: a run's log, with the text and labels that it refers to.

use std::{
    fs,
    ops::Range,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use dsner_corpus::{
    Span, TagSet, WordLabel, labels,
    store::{read_labels, read_sentences, read_text, read_trusted},
    table::Table,
    types::Renames,
};

use crate::{
    feedback::FeedbackRow,
    log::{self, Settings},
};

#[derive(Clone, Copy)]
pub struct AuditPaths<'a> {
    /// The folder of a self-training stage, finished or not.
    pub log: &'a Path,
    pub text: &'a Path,
    pub distant: &'a Path,
    pub gold: Option<&'a Path>,
    pub entries: Option<&'a Path>,
    /// The bans and additions of earlier rounds.
    pub feedback: Option<&'a Path>,
}

/// Per-word vectors are indexed by position among all the corpus's words. Labels are tag ids.
pub struct AuditInput {
    pub(crate) folder: PathBuf,
    pub(crate) settings: Settings,
    pub(crate) text: Vec<Vec<String>>,
    starts: Vec<usize>,
    /// The types of the distant and the gold labels together.
    pub(crate) tags: TagSet,
    pub(crate) distant: Vec<Option<usize>>,
    pub(crate) gold: Option<Vec<usize>>,
    entries: Vec<Option<String>>,
    pub(crate) feedback: Vec<FeedbackRow>,
    /// Whether the user corrected each word.
    pub(crate) trusted: Vec<bool>,
}

impl AuditInput {
    pub fn open(paths: AuditPaths) -> Result<Self> {
        let text = read_text(paths.text)?;
        let of_text = |path: &Path| {
            let labels = read_labels(path)?;
            let fits = text.iter().map(Vec::len).eq(labels.iter().map(Vec::len));
            ensure!(
                fits,
                "{} does not label this text; check the stage's `inputs`",
                path.display()
            );
            Ok(labels)
        };
        let distant = of_text(paths.distant)?;
        let mut types = labels::tag_set(&distant).types().to_vec();
        let mut gold = paths.gold.map(of_text).transpose()?;
        if let Some(gold) = &mut gold {
            Renames::new(&types, labels::tag_set(gold).types()).apply(gold);
            types.extend_from_slice(labels::tag_set(gold).types());
        }
        let tags = TagSet::new(types);
        let ids = |labels: &[Vec<WordLabel>]| -> Vec<Option<usize>> {
            labels
                .iter()
                .flatten()
                .map(|label| tags.id(label.as_deref()?))
                .collect()
        };
        let entries = paths
            .entries
            .map(|path| read_sentences(path, "entry"))
            .transpose()?;
        let settings = paths.log.join(log::SETTINGS);
        let settings =
            fs::read(&settings).with_context(|| format!("cannot read {}", settings.display()))?;
        let settings: serde_json::Value = serde_json::from_slice(&settings)?;
        let format = settings["format"].as_u64().unwrap_or(1);
        ensure!(
            format <= log::FORMAT.into(),
            "a newer dsner wrote the log in {} (format {format}); upgrade",
            paths.log.display()
        );
        let mut starts = vec![0];
        for words in &text {
            starts.push(starts[starts.len() - 1] + words.len());
        }
        Ok(Self {
            folder: paths.log.into(),
            settings: serde_json::from_value(settings)?,
            distant: ids(&distant),
            gold: gold.map(|gold| ids(&gold).into_iter().map(|id| id.unwrap_or(0)).collect()),
            entries: entries.unwrap_or_default().into_iter().flatten().collect(),
            feedback: paths.feedback.map_or(Ok(Vec::new()), Table::read_rows)?,
            trusted: read_trusted(paths.distant)?,
            text,
            starts,
            tags,
        })
    }

    /// The positions of a sentence's words.
    pub(crate) fn words(&self, sentence: usize) -> Range<usize> {
        self.starts[sentence]..self.starts[sentence + 1]
    }

    pub(crate) fn entry(&self, position: usize) -> Option<&str> {
        self.entries.get(position)?.as_deref()
    }

    /// `O` for the tag O.
    pub(crate) fn type_name(&self, tag: usize) -> &str {
        TagSet::type_index(tag).map_or("O", |index| &self.tags.types()[index])
    }

    pub(crate) fn distant_spans(&self, sentence: usize) -> Vec<Span> {
        let ids: Vec<usize> = self.distant[self.words(sentence)]
            .iter()
            .map(|id| id.unwrap_or(0))
            .collect();
        self.tags.spans(&ids)
    }
}
