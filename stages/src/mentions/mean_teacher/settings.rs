//! The parameters of `mean_teacher`.

use std::ops::Bound::{Excluded, Included};

use dsner_engine::{File, FolderOrName, Problems};
use dsner_train::{
    Schedule,
    methods::mean_teacher::MeanTeacherSettings,
    settings::{keys_where, limit},
};
use serde::{Deserialize, Serialize};

use crate::training;

pub const SECOND_REVISION: &str = "second revision";

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MentionReader {
    Bilstm,
    Encoder,
}

dsner_train::settings! {
    pub struct MeanTeacher {
        reader: MentionReader = MentionReader::Bilstm,
        /// Read itself, or for its input embeddings where there are no `vectors`.
        encoder: FolderOrName = FolderOrName::Name("FacebookAI/roberta-base".into()),
        /// Its input embeddings join the first's. Two vocabularies know more names whole than one.
        second_encoder: Option<FolderOrName> = None,
        skipped_layers: usize = 2,
        vectors: Option<File> = None,
        dimensions: usize = 100,
        lstm_size: usize = 100,
        hidden_size: usize = 300,
        seed: u64 = 1,
        steps: usize = 300,
        iterations: usize = 3,
        labelled_batch: usize = 64,
        unlabelled_batch: usize = 96,
        learning_rate: f64 = 1e-3,
        wordnet: Option<File> = None,
    }
    includes { method: MeanTeacherSettings, }
}

dsner_train::settings_table!(MeanTeacher, |_| MeanTeacher::default());

impl MeanTeacher {
    pub(super) fn find_problems(&self, problems: &mut Problems) {
        let size = |key, size: usize| limit(key, size as f64, 1.0..=10_000.0);
        let limits = [
            size("dimensions", self.dimensions),
            size("lstm_size", self.lstm_size),
            size("hidden_size", self.hidden_size),
            size("iterations", self.iterations),
            size("labelled_batch", self.labelled_batch),
            size("unlabelled_batch", self.unlabelled_batch),
            limit("steps", self.steps as f64, 1.0..),
            limit("skipped_layers", self.skipped_layers as f64, 1.0..),
            limit(
                "learning_rate",
                self.learning_rate,
                (Excluded(0.0), Included(1.0)),
            ),
        ];
        training::check(limits.into_iter().chain(self.method.limits()), problems);
        let of_bilstm = keys_where(&[
            (self.method.gaussian.deviation > 0.0, &["gaussian"]),
            (self.vectors.is_some(), &["vectors"]),
            (self.method.mention_dropout > 0.0, &["mention_dropout"]),
        ]);
        for key in of_bilstm
            .into_iter()
            .filter(|_| self.reader == MentionReader::Encoder)
        {
            problems.add(key, "it applies only to the reader \"bilstm\"; for the encoder, extend `recipes/mean-teacher-encoder`");
        }
    }

    pub(super) fn unread_keys(&self) -> Vec<&'static str> {
        let is_bilstm = self.reader == MentionReader::Bilstm;
        let own = keys_where(&[
            (is_bilstm, &["skipped_layers"]),
            (!is_bilstm, &["second_encoder", "dimensions", "lstm_size"]),
            (
                self.vectors.is_some(),
                &["encoder", "second_encoder", "dimensions"],
            ),
            (self.method.consistency == 0.0, &["unlabelled_batch"]),
            (!self.method.word_noise.needs_synonyms(), &["wordnet"]),
        ]);
        [own, self.method.ignored()].concat()
    }

    pub(super) fn schedule(&self) -> Schedule {
        Schedule {
            seed: self.seed,
            steps: self.steps,
            iteration_steps: self.steps.div_ceil(self.iterations),
            learning_rate: self.learning_rate,
            ramp_steps: 0,
            decay: false,
        }
    }
}
