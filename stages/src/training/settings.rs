//! The settings that `warm_up` and `self_train` share, whatever their method.

use std::ops::Bound::{Excluded, Included};

use dsner_device::Precision;
use dsner_engine::{File, Problems};
use dsner_nn::noise::WordNoise;
use dsner_tagging::{Decoding, Words};
use dsner_train::{
    Keep, Schedule,
    settings::{Defaults, Limit, keys_where, limit},
    tagging::{BatchSampler, Order},
};

dsner_train::settings! {
    #[derive(Clone)]
    pub struct TrainingSettings {
        defaults: Defaults = Defaults::Tuned,
        seed: u64 = 1,
        precision: Precision = Precision::Auto,
        /// The run's length. It overrides `epochs`; with neither, the corpus's size decides.
        steps: Option<usize> = None,
        epochs: Option<f64> = None,
        iteration_steps: Option<usize> = None,
        batch_size: usize = 16,
        learning_rate: f64 = 1e-4,
        ramp_steps: Option<usize> = None,
        /// Whether the rate falls to zero after the ramp.
        decay: bool = true,
        /// Reads each epoch's order from its end, so that two short runs of one seed meet different sentences.
        backwards: bool = false,
        dropout: f64 = 0.1,
        attention_dropout: bool = true,
        /// The share of the lowest layers that stays as it is, with the embeddings. Unset, all train.
        frozen: Option<f64> = None,
        /// How many dev sentences an evaluation during training reads. Unset, all.
        dev_sentences: Option<usize> = None,
        decoding: Decoding = Decoding::Argmax,
        keep: Keep = Keep::Last,
        word_noise: WordNoise = WordNoise::default(),
        wordnet: Option<File> = None,
    }
}

/// How long a kind of stage trains when its settings do not say.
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

pub fn check(limits: impl IntoIterator<Item = Limit>, problems: &mut Problems) {
    for limit in limits {
        problems.range(limit.key, limit.value, limit.range);
    }
}

impl TrainingSettings {
    pub fn with_defaults(defaults: Defaults) -> Self {
        let mut settings = Self::default();
        if defaults >= Defaults::Light {
            settings.frozen = Some(0.5);
            settings.attention_dropout = false;
            settings.dev_sentences = Some(800);
            settings.keep = Keep::Best;
        }
        if defaults >= Defaults::Tuned {
            settings.decoding = Decoding::Fitted;
        }
        settings
    }

    pub fn limits(&self) -> Vec<Limit> {
        let count = |key, count: Option<usize>| limit(key, count.unwrap_or(1) as f64, 1.0..=1e9);
        let up_to = |most| (Excluded(0.0), Included(most));
        vec![
            count("steps", self.steps),
            count("iteration_steps", self.iteration_steps),
            count("dev_sentences", self.dev_sentences),
            count("batch_size", Some(self.batch_size)),
            limit("epochs", self.epochs.unwrap_or(1.0), up_to(10_000.0)),
            limit("learning_rate", self.learning_rate, up_to(1.0)),
            limit("dropout", self.dropout, 0.0..1.0),
            limit("frozen", self.frozen.unwrap_or(0.0), 0.0..1.0),
        ]
    }

    pub fn ignored(&self) -> Vec<&'static str> {
        keys_where(&[
            (self.steps.is_some(), &["epochs"]),
            (!self.word_noise.needs_synonyms(), &["wordnet"]),
        ])
    }

    pub fn sampler(&self, passages: Vec<Words>) -> BatchSampler {
        let order = match self.backwards {
            true => Order::Backwards(self.seed),
            false => Order::Shuffled(self.seed),
        };
        BatchSampler::new(passages, self.batch_size, order)
    }

    /// `epoch` is the number of steps in one.
    pub fn schedule(&self, epoch: usize, length: Length) -> Schedule {
        let in_steps = |epochs: f64| (epochs * epoch as f64).ceil() as usize;
        let floor = |&(steps, epochs): &(usize, usize)| steps.min(epochs * epoch);
        let at_least = length.floors.iter().map(floor).fold(0, usize::max);
        let automatic = in_steps(length.epochs).clamp(at_least, length.max_steps);
        let steps = self
            .steps
            .or(self.epochs.map(in_steps))
            .unwrap_or(automatic);
        Schedule {
            seed: self.seed,
            steps,
            iteration_steps: self
                .iteration_steps
                .unwrap_or(epoch.min(steps.div_ceil(length.min_iterations))),
            learning_rate: self.learning_rate,
            ramp_steps: self.ramp_steps.unwrap_or(steps / length.ramp_part),
            decay: self.decay,
        }
    }
}
