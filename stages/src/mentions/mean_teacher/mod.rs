//! `mean_teacher`: types all the mentions, from the few that are typed.

mod run;

use std::ops::Bound::{Excluded, Included};

use anyhow::Result;
use dsner_audit::mentions::PREDICTIONS;
use dsner_engine::{Facts, File, FolderOrName, Host, Input, Job, Kind, Output, Problems, Summary};
use dsner_nn::{mention::Gaussian, noise::WordNoise};
use serde::{Deserialize, Serialize};

use crate::{data, hardware, synonyms};

const SECOND_REVISION: &str = "second revision";

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Reader {
    Bilstm,
    Encoder,
}

#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MeanTeacher {
    reader: Reader,
    /// Read itself, or for its input embeddings where there are no `vectors`.
    encoder: FolderOrName,
    /// Its input embeddings join the first's. Two vocabularies know more names whole than one.
    second_encoder: Option<FolderOrName>,
    skipped_layers: usize,
    vectors: Option<File>,
    dimensions: usize,
    lstm_size: usize,
    hidden_size: usize,
    seed: u64,
    steps: usize,
    iterations: usize,
    labelled_batch: usize,
    unlabelled_batch: usize,
    learning_rate: f64,
    momentum: f64,
    consistency: f64,
    ramp: f64,
    word_noise: WordNoise,
    wordnet: Option<File>,
    gaussian: Gaussian,
    dropout: f64,
    mention_dropout: f64,
    noisy_teacher: bool,
    sharpened: bool,
    namesakes: f64,
}

impl Default for MeanTeacher {
    fn default() -> Self {
        Self {
            reader: Reader::Bilstm,
            encoder: FolderOrName::Name("FacebookAI/roberta-base".into()),
            second_encoder: None,
            skipped_layers: 2,
            vectors: None,
            dimensions: 100,
            lstm_size: 100,
            hidden_size: 300,
            seed: 1,
            steps: 300,
            iterations: 3,
            labelled_batch: 64,
            unlabelled_batch: 96,
            learning_rate: 1e-3,
            momentum: 0.9,
            consistency: 5.0,
            ramp: 0.5,
            word_noise: WordNoise::default(),
            wordnet: None,
            gaussian: Gaussian::default(),
            dropout: 0.0,
            mention_dropout: 0.0,
            noisy_teacher: true,
            sharpened: false,
            namesakes: 0.0,
        }
    }
}

impl Kind for MeanTeacher {
    const NAME: &'static str = "mean_teacher";
    const VERSION: u32 = 1;
    const TRAINS: bool = true;
    const RESUMES: bool = true;

    fn check(&self, problems: &mut Problems) {
        let sizes = [
            ("dimensions", self.dimensions),
            ("lstm_size", self.lstm_size),
            ("hidden_size", self.hidden_size),
            ("iterations", self.iterations),
            ("labelled_batch", self.labelled_batch),
            ("unlabelled_batch", self.unlabelled_batch),
        ];
        sizes
            .into_iter()
            .for_each(|(key, size)| problems.range(key, size, 1..=10_000));
        problems.range("steps", self.steps, 1..);
        problems.range("skipped_layers", self.skipped_layers, 1..);
        problems.range(
            "learning_rate",
            self.learning_rate,
            (Excluded(0.0), Included(1.0)),
        );
        problems.range("momentum", self.momentum, 0.0..1.0);
        problems.range("consistency", self.consistency, 0.0..);
        problems.range("ramp", self.ramp, (Excluded(0.0), Included(1.0)));
        problems.range("dropout", self.dropout, 0.0..1.0);
        problems.range("mention_dropout", self.mention_dropout, 0.0..1.0);
        problems.range("namesakes", self.namesakes, 0.0..=1.0);
        problems.range("gaussian.deviation", self.gaussian.deviation, 0.0..=1_000.0);
        let unread = [
            ("gaussian", self.gaussian.deviation > 0.0),
            ("vectors", self.vectors.is_some()),
            ("mention_dropout", self.mention_dropout > 0.0),
        ];
        for (key, _) in unread
            .into_iter()
            .filter(|&(_, is_set)| is_set && self.reader == Reader::Encoder)
        {
            problems.add(key, "it applies only to the reader \"bilstm\"; for the encoder, extend `recipes/mean-teacher-encoder`");
        }
    }

    fn inputs(&self) -> Vec<Input> {
        vec![Input::one("mentions", data::MENTIONS)]
    }

    fn outputs(&self) -> Vec<Output> {
        vec![
            Output::new("predictions", data::PREDICTIONS, PREDICTIONS),
            Output::new("typed", data::MENTIONS, "typed.jsonl"),
        ]
    }

    fn facts(&self, _: &Host) -> Result<Facts> {
        let mut facts = synonyms::fact(self.word_noise, self.wordnet.as_ref())?;
        if self.vectors.is_none() {
            facts.extend(hardware::revision_fact(&self.encoder)?);
            if let Some(encoder) = &self.second_encoder {
                facts.extend(hardware::revision_fact_as(SECOND_REVISION, encoder)?);
            }
        }
        Ok(facts)
    }

    fn run(&self, job: &Job) -> Result<Summary> {
        self.type_mentions(job)
    }
}
