//! `noise`: true labels with a share of their entities made wrong, as in the CENSOR paper's Figure 3.

use anyhow::Result;
use dsner_corpus::{
    labels,
    store::{read_labels, write_labels},
    tags::to_iob2,
};
use dsner_engine::{Input, Job, Kind, Output, Problems, Summary};
use dsner_nn::seed;
use serde::{Deserialize, Serialize};

use crate::data;

#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Noise {
    percent: f64,
    seed: u64,
}

impl Default for Noise {
    fn default() -> Self {
        Self {
            percent: 30.0,
            seed: 1,
        }
    }
}

impl Kind for Noise {
    const NAME: &'static str = "noise";
    const VERSION: u32 = 1;
    const SIMULATES_SUPERVISION: bool = true;

    fn check(&self, problems: &mut Problems) {
        problems.range("percent", self.percent, 0.0..=100.0);
    }

    fn inputs(&self) -> Vec<Input> {
        vec![Input::one("labels", data::LABELS)]
    }

    fn outputs(&self) -> Vec<Output> {
        vec![Output::new("labels", data::LABELS, "labels.parquet")]
    }

    fn run(&self, job: &Job) -> Result<Summary> {
        let gold = read_labels(job.input("labels")?)?;
        let tags = labels::tag_set(&gold);
        let mut spans: Vec<_> = gold.iter().map(|labels| labels::to_spans(labels)).collect();
        let mut entities: Vec<_> = spans.iter_mut().flatten().collect();
        // The draws do not depend on `percent`, so a higher one only adds to the errors of a lower.
        let mut rng = seed::rng("label noise", &[self.seed]);
        rng.shuffle(&mut entities);
        let (all, wrong) = (
            entities.len(),
            (entities.len() as f64 * self.percent / 100.0).round() as usize,
        );
        for entity in entities.into_iter().take(wrong) {
            // Drawing its own type stands for O.
            let drawn = &tags.types()[rng.usize(..tags.types().len())];
            entity.label = if *drawn == entity.label {
                String::new()
            } else {
                drawn.clone()
            };
        }
        let noisy = spans.into_iter().zip(&gold).map(|(mut spans, words)| {
            spans.retain(|span| !span.label.is_empty());
            to_iob2(&spans, words.len())
        });
        write_labels(job.output("labels")?, &labels::from_tags(noisy.collect()))?;
        Ok(Summary::new().note(format!("{wrong} of {all} entities made wrong")))
    }
}
