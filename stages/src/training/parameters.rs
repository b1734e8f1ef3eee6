//! The parameters that every training stage has.

use std::ops::Bound::{Excluded, Included};

use dsner_engine::Problems;
use dsner_nn::{
    encoder::Trained,
    text::Words,
    train::{Following, Schedule, Settings},
};

/// Declares [`Shared`], and a macro that declares a kind's parameters as those fields plus its
/// own. Serde's `flatten` would do the same, but loses line numbers and unknown-key errors.
macro_rules! shared_parameters {
    ($d:tt $($(#[$doc:meta])* $field:ident: $type:ty,)*) => {
        pub struct Shared { $($(#[$doc])* pub $field: $type,)* }

        macro_rules! training_parameters {
            ($d name:ident { $d ($d own:tt)* }) => {
                #[derive(serde::Serialize, serde::Deserialize)]
                #[serde(default, deny_unknown_fields)]
                pub struct $d name { $($field: $type,)* $d ($d own)* }

                impl $d name {
                    fn shared(&self) -> crate::training::Shared {
                        crate::training::Shared { $($field: Clone::clone(&self.$field),)* }
                    }
                }
            };
        }
        pub(crate) use training_parameters;
    };
}

shared_parameters! { $
    seed: u64,
    /// The run's length. It overrides `epochs`; with neither, the corpus's size decides.
    steps: Option<usize>,
    epochs: Option<f64>,
    iteration_steps: Option<usize>,
    batch_size: usize,
    learning_rate: f64,
    ramp_steps: Option<usize>,
    /// Whether the rate falls to zero after the ramp.
    decay: bool,
    /// Reads each epoch's order from its end, so that two short runs of one seed meet different sentences.
    backwards: bool,
    /// α of Eq. 6.
    momentum: f64,
    dropout: f64,
    attention_dropout: bool,
    /// The share of the lowest layers that stays as it is, with the embeddings. Unset, all train.
    frozen: Option<f64>,
    /// How many dev sentences an evaluation during training reads. Unset, all.
    dev_sentences: Option<usize>,
    decoding: dsner_nn::calibrate::Decoding,
    keep: dsner_nn::train::Keep,
    word_noise: dsner_nn::noise::WordNoise,
    wordnet: Option<dsner_engine::File>,
}

/// How long a kind of stage trains when its parameters do not say.
#[derive(Clone, Copy)]
pub struct Length {
    pub epochs: f64,
    /// For each of these, a small corpus is repeated to reach so many steps, but for at most so many epochs.
    pub floors: &'static [(usize, usize)],
    pub max_steps: usize,
    pub min_iterations: usize,
    /// The rate rises for one in this many steps.
    pub ramp_part: usize,
}

impl Shared {
    pub fn check(&self, problems: &mut Problems) {
        let counts = [
            ("steps", self.steps),
            ("iteration_steps", self.iteration_steps),
            ("dev_sentences", self.dev_sentences),
            ("batch_size", Some(self.batch_size)),
        ];
        for (key, count) in counts {
            problems.range(key, count.unwrap_or(1), 1..=1_000_000_000);
        }
        problems.range(
            "epochs",
            self.epochs.unwrap_or(1.0),
            (Excluded(0.0), Included(10_000.0)),
        );
        problems.range(
            "learning_rate",
            self.learning_rate,
            (Excluded(0.0), Included(1.0)),
        );
        problems.range("momentum", self.momentum, 0.0..=1.0);
        problems.range("dropout", self.dropout, 0.0..1.0);
        problems.range("frozen", self.frozen.unwrap_or(0.0), 0.0..1.0);
    }

    pub fn schedule(&self, passages: Vec<Words>, length: Length) -> Schedule {
        let epoch = passages.len().div_ceil(self.batch_size);
        let in_steps = |epochs: f64| (epochs * epoch as f64).ceil() as usize;
        let floor = |&(steps, epochs): &(usize, usize)| steps.min(epochs * epoch);
        let at_least = length.floors.iter().map(floor).fold(0, usize::max);
        let automatic = in_steps(length.epochs).clamp(at_least, length.max_steps);
        let steps = self
            .steps
            .or(self.epochs.map(in_steps))
            .unwrap_or(automatic);
        Schedule {
            passages,
            seed: self.seed,
            batch_size: self.batch_size,
            steps,
            iteration_steps: self
                .iteration_steps
                .unwrap_or(epoch.min(steps.div_ceil(length.min_iterations))),
            learning_rate: self.learning_rate,
            ramp_steps: self.ramp_steps.unwrap_or(steps / length.ramp_part),
            decay: self.decay,
            backwards: self.backwards,
        }
    }

    pub fn settings(&self, following: Following) -> Settings {
        Settings {
            dropout: self.dropout,
            attention_dropout: self.attention_dropout,
            following,
        }
    }

    pub fn trained(&self) -> Trained {
        self.frozen.map_or(Trained::Everything, Trained::Above)
    }
}
