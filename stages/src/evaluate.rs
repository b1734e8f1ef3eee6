//! `evaluate`: scores the exported tagger on the test set, which `corpus` has split as `tag` would.

use std::{fs, ops::Range};

use anyhow::Result;
use dsner_corpus::{
    Span, WordLabel, labels,
    score::{self, Scores},
    store,
    table::Table,
    tags::to_iob2,
    types::{Renames, reconcile},
};
use dsner_device::Precision;
use dsner_engine::{Facts, Host, Input, Job, Kind, Output, Summary};
use dsner_nn::Tagger;
use serde::{Deserialize, Serialize};

use crate::{data, hardware, scores, tag::tag_sentences, training::read_labelled};

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Evaluate {
    precision: Precision,
}

#[derive(Serialize)]
struct Metrics {
    #[serde(flatten)]
    strict: Scores,
    papers: Scores,
    /// The strict score of the dictionaries alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    dictionary: Option<Scores>,
}

impl Kind for Evaluate {
    const NAME: &'static str = "evaluate";
    const VERSION: u32 = 3;
    const USES_DEVICE: bool = true;

    fn inputs(&self) -> Vec<Input> {
        vec![
            Input::one("model", data::TAGGER),
            Input::optional("text", data::TEXT),
            Input::optional("labels", data::LABELS),
            Input::optional("baseline", data::LABELS),
        ]
    }

    fn outputs(&self) -> Vec<Output> {
        vec![
            Output::new("metrics", data::TABLE, "metrics.json"),
            scores::output(),
        ]
    }

    fn facts(&self, host: &Host) -> Result<Facts> {
        hardware::precision_fact(self.precision, host)
    }

    fn run(&self, job: &Job) -> Result<Summary> {
        let Some(labels) = job.optional_input("labels") else {
            fs::write(job.output("metrics")?, "{}\n")?;
            scores::write(&job.output("scores")?, &Vec::new())?;
            return Ok(Summary::new().note("no test set, so accuracy is unmeasured"));
        };
        let tagger = Tagger::load(job.input("model")?, hardware::compute(job)?)?;
        let (text, mut gold) = read_labelled(job.input("text")?, labels)?;
        let types = tagger.types();
        let mut unreachable = store::read_unreachable(labels)?;
        let mut gold_types = labels::tag_set(&gold).types().to_vec();
        gold_types.extend(unreachable.iter().flatten().cloned());
        gold_types.sort();
        gold_types.dedup();
        let renames = reconcile(types, &gold_types)?;
        renames.apply(&mut gold);
        for label in unreachable.iter_mut().flatten() {
            *label = renames.name(label).to_owned();
        }
        let gold = spans(&gold);

        let progress = job.progress("tagging", text.len() as u64);
        progress.set(0);
        let mut predicted = Vec::new();
        tag_sentences(&tagger, &text, |tagged| {
            predicted.push(tagged.spans);
            progress.set(predicted.len() as u64);
        })?;

        let as_tags = |spans: &[Vec<Span>]| -> Vec<Vec<String>> {
            spans
                .iter()
                .zip(&text)
                .map(|(spans, words)| to_iob2(spans, words.len()))
                .collect()
        };
        let (gold_tags, predicted_tags) = (as_tags(&gold), as_tags(&predicted));
        let with_missed = |mut scores: Scores, at: Range<usize>| {
            unreachable[at]
                .iter()
                .for_each(|labels| scores.add_missed(labels));
            scores
        };
        let strict = |found: &[Vec<Span>], at: Range<usize>| {
            with_missed(score::strict(&gold[at.clone()], &found[at.clone()]), at)
        };
        let papers = |at: Range<usize>| {
            with_missed(
                score::papers(&gold_tags[at.clone()], &predicted_tags[at.clone()]),
                at,
            )
        };
        let baseline = |path| -> Result<Option<Scores>> {
            // A pipeline without a dictionary has no labels here.
            if dsner_corpus::store::read_labels(path)?.is_empty() {
                return Ok(None);
            }
            let (_, mut matched) = read_labelled(job.input("text")?, path)?;
            Renames::new(types, labels::tag_set(&matched).types()).apply(&mut matched);
            Ok(Some(strict(&spans(&matched), 0..text.len())))
        };
        let metrics = Metrics {
            strict: strict(&predicted, 0..text.len()),
            papers: papers(0..text.len()),
            dictionary: job
                .optional_input("baseline")
                .map(baseline)
                .transpose()?
                .flatten(),
        };

        fs::write(
            job.output("metrics")?,
            serde_json::to_string_pretty(&metrics)? + "\n",
        )?;
        let sentences = || (0..text.len()).map(|at| at..at + 1);
        let strict = sentences().map(|at| strict(&predicted, at).total);
        let papers = sentences().map(|at| papers(at).total);
        scores::write(
            &job.output("scores")?,
            &vec![
                ("strict F1".into(), strict.collect()),
                ("papers' F1".into(), papers.collect()),
            ],
        )?;
        metrics.table().write(job.dir().join("scores.parquet"))?;
        store::keys(&text)?
            .with("word", text.iter().flatten().map(String::as_str))
            .with("gold_label", gold_tags.into_iter().flatten())
            .with("predicted_label", predicted_tags.into_iter().flatten())
            .write(job.dir().join("predictions.parquet"))?;
        tracing::info!(
            "strict test scores:\n{}",
            metrics.strict.to_string().trim_end()
        );
        Ok(metrics.summary())
    }
}

fn spans(labels: &[Vec<WordLabel>]) -> Vec<Vec<Span>> {
    labels
        .iter()
        .map(|labels| labels::to_spans(labels))
        .collect()
}

impl Metrics {
    fn summary(&self) -> Summary {
        let summary = Summary::new()
            .score("test F1", self.strict.total.f1())
            .score("papers' F1", self.papers.total.f1());
        match &self.dictionary {
            Some(scores) => summary.note(format!("dictionary alone {:.2}", scores.total.f1())),
            None => summary,
        }
    }

    fn table(&self) -> Table {
        let scorers = [
            ("strict", Some(&self.strict)),
            ("papers", Some(&self.papers)),
            ("dictionary", self.dictionary.as_ref()),
        ];
        let mut rows = Vec::new();
        for (scorer, scores) in scorers
            .into_iter()
            .filter_map(|(name, scores)| Some((name, scores?)))
        {
            rows.push((scorer, None, scores.total));
            rows.extend(
                scores
                    .types
                    .iter()
                    .map(|(name, &counts)| (scorer, Some(name.as_str()), counts)),
            );
        }
        let table = Table::new()
            .with("scorer", rows.iter().map(|row| row.0))
            .with("type", rows.iter().map(|row| row.1));
        score::with_counts(table, &rows.iter().map(|row| row.2).collect::<Vec<_>>())
    }
}
