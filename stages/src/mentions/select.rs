//! `mentions`: records whose spans are all marked, and only a few typed.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
};

use anyhow::{Result, ensure};
use dsner_corpus::{
    Record, Span, labels,
    read::{Format, UNTYPED},
    table::Table,
    write::Writer,
};
use dsner_engine::{Input, Job, Kind, Output, Problems, Role, Summary};
use dsner_nn::seed;
use serde::{Deserialize, Serialize};

use crate::{data, data_file::DataFile, training::read_labelled};

#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mentions {
    /// The user's own spans, taken as they are. Unset, a labelled corpus is filtered and most of its types hidden.
    spans: Option<DataFile>,
    labelled: usize,
    seed: u64,
    /// Empty, all.
    types: Vec<String>,
    max_mention_words: Option<usize>,
    /// Of the sentence, with the mention as one word.
    min_context_words: usize,
    max_context_words: Option<usize>,
}

impl Default for Mentions {
    fn default() -> Self {
        Self {
            spans: None,
            labelled: 40,
            seed: 1,
            types: Vec::new(),
            max_mention_words: None,
            min_context_words: 1,
            max_context_words: None,
        }
    }
}

impl Mentions {
    fn keeps(&self, span: &Span, sentence_words: usize) -> bool {
        let words = span.words().len();
        (self.types.is_empty() || self.types.contains(&span.label))
            && words <= self.max_mention_words.unwrap_or(usize::MAX)
            && (self.min_context_words..=self.max_context_words.unwrap_or(usize::MAX))
                .contains(&(sentence_words - words + 1))
    }

    /// Every sentence stays, so that ids are the corpus's.
    fn simulate(&self, job: &Job) -> Result<Vec<Record>> {
        let (text, gold) = read_labelled(job.input("text")?, job.input("labels")?)?;
        let record = |(words, labels): (&Vec<String>, &Vec<_>)| {
            let spans = labels::to_spans(labels)
                .into_iter()
                .filter(|span| self.keeps(span, words.len()));
            Record {
                spans: Some(spans.collect()),
                ..Record::from_words(words)
            }
        };
        let mut records: Vec<Record> = text.iter().zip(&gold).map(record).collect();
        table(&records).write(job.output("truth")?)?;

        let mut by_type: BTreeMap<String, Vec<&mut Span>> = self
            .types
            .iter()
            .map(|name| (name.clone(), Vec::new()))
            .collect();
        for span in records
            .iter_mut()
            .flat_map(|record| record.spans.iter_mut().flatten())
        {
            by_type.entry(span.label.clone()).or_default().push(span);
        }
        let (types, mut rng) = (by_type.len(), seed::rng("labelled mentions", &[self.seed]));
        ensure!(
            self.labelled >= types,
            "`labelled` must be at least {types}, one for each type"
        );
        for (at, (name, mut spans)) in by_type.into_iter().enumerate() {
            let share = self.labelled / types + usize::from(at < self.labelled % types);
            ensure!(
                spans.len() >= share,
                "the type {name} has {} mentions, fewer than its {share} of `labelled`; lower that, or list the other `types`",
                spans.len()
            );
            rng.shuffle(&mut spans);
            spans
                .into_iter()
                .skip(share)
                .for_each(|span| span.label = UNTYPED.into());
        }
        Ok(records)
    }
}

impl Kind for Mentions {
    const NAME: &'static str = "mentions";
    const VERSION: u32 = 2;
    const SIMULATES_SUPERVISION: bool = true;

    fn check(&self, problems: &mut Problems) {
        problems.range("labelled", self.labelled, 2..);
    }

    fn inputs(&self) -> Vec<Input> {
        match self.spans {
            Some(_) => Vec::new(),
            None => vec![
                Input::one("text", data::TEXT),
                Input::one("labels", data::LABELS),
            ],
        }
    }

    fn outputs(&self) -> Vec<Output> {
        let truth = self
            .spans
            .is_none()
            .then(|| Output::new("truth", data::TYPES, "truth.parquet").role(Role::Gold));
        [Output::new("mentions", data::MENTIONS, "mentions.jsonl")]
            .into_iter()
            .chain(truth)
            .collect()
    }

    fn run(&self, job: &Job) -> Result<Summary> {
        let records = match &self.spans {
            Some(file) => {
                let mut records: Vec<Record> = file.partly_typed(job)?.collect::<Result<_>>()?;
                records.retain(|record| !record.rejected);
                records
            }
            None => self.simulate(job)?,
        };
        let labels = || spans(&records).map(|(_, _, span)| span.label.as_str());
        let types: BTreeSet<&str> = labels().filter(|&label| label != UNTYPED).collect();
        let (all, untyped) = (
            labels().count(),
            labels().filter(|&label| label == UNTYPED).count(),
        );
        ensure!(
            types.len() >= 2,
            "the spans have {} types; give a few spans of each type a `label`",
            types.len()
        );
        ensure!(
            untyped > 0,
            "every span has a type already; leave out the `label` of those to be typed, or make it {UNTYPED:?}"
        );
        let mut writer = Writer::new(File::create(job.output("mentions")?)?, Format::Json)?;
        for record in &records {
            writer.write(record, record.spans.as_deref().unwrap_or_default(), None)?;
        }
        writer.finish()?;
        table(&records).write(job.dir().join("mentions.parquet"))?;
        Ok(Summary::new().note(format!(
            "{all} mentions of {} types, {} typed",
            types.len(),
            all - untyped
        )))
    }
}

/// Each span, with its record and that record's number.
pub(super) fn spans(records: &[Record]) -> impl Iterator<Item = (usize, &Record, &Span)> {
    records.iter().enumerate().flat_map(|(id, record)| {
        record
            .spans
            .iter()
            .flatten()
            .map(move |span| (id, record, span))
    })
}

/// A row for each mention.
pub(super) fn table(records: &[Record]) -> Table {
    Table::new()
        .with("sentence_id", spans(records).map(|(id, ..)| id))
        .with("word_index", spans(records).map(|(.., span)| span.start))
        .with("words", spans(records).map(|(.., span)| span.words().len()))
        .with(
            "mention",
            spans(records).map(|(_, record, span)| record.byte_range(span).of(&record.text)),
        )
        .with(
            "type",
            spans(records).map(|(.., span)| Some(&span.label).filter(|&label| label != UNTYPED)),
        )
}
