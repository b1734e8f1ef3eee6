//! `warm_up`: fine-tunes a pretrained encoder on the distant labels.

use anyhow::Result;
use dsner_engine::{Facts, FolderOrName, Host, Input, Job, Kind, Output, Problems, Summary};
use dsner_nn::{HeadKind, Model, ModelPlan};
use dsner_train::{
    methods::{MethodSettings, gce::GceSettings},
    settings::{Defaults, limit},
};
use serde::{Deserialize, Serialize};

use crate::{
    denoise::Overrides,
    hardware, synonyms,
    training::{self, Length, Plan, TrainingSettings},
};

const LENGTH: Length = Length {
    epochs: 0.5,
    floors: &[(216, 10), (440, 3)],
    max_steps: 5_000,
    min_iterations: 4,
    ramp_part: 5,
};
/// A warm-up that is set to fewer steps than this is a trial, and may end before it finds anything.
const TRIAL_STEPS: usize = 200;
/// From this learning rate on, a short warm-up is no excuse for a model that finds nothing.
const RUINOUS_RATE: f64 = 0.02;

/// Which of the two networks of self-training this is. It decides some of the defaults.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Network {
    A,
    B,
}

impl Network {
    /// CENSOR's two encoders, at fixed commits.
    fn encoder(self) -> &'static str {
        match self {
            Self::A => "FacebookAI/roberta-base@e2da8e2f811d1448a5b465c236feacd80ffbac7b",
            Self::B => "distilbert/distilroberta-base@fb53ab8802853c8e4fbdbcd0529f21fc6f459b2b",
        }
    }
}

dsner_train::settings! {
    pub struct WarmUp {
        encoder: FolderOrName = FolderOrName::Name("FacebookAI/roberta-base".into()),
        /// The share of the encoder's layers that is kept, from the bottom. Unset, all.
        depth: Option<f64> = None,
        head: HeadKind = HeadKind::default(),
        network: Option<Network> = None,
    }
    includes {
        training: TrainingSettings,
        method: GceSettings,
        denoise: Overrides,
    }
}

dsner_train::settings_table!(WarmUp, WarmUp::defaults);

impl WarmUp {
    fn defaults(&self) -> Self {
        let defaults = self.training.defaults;
        let mut settings = Self {
            training: TrainingSettings::with_defaults(defaults),
            method: GceSettings::with_defaults(defaults),
            ..Self::default()
        };
        if let Some(network) = self.network {
            settings.encoder = FolderOrName::Name(network.encoder().into());
        }
        if defaults == Defaults::Tuned {
            settings.training.decay = false;
            settings.depth = (self.network == Some(Network::A)).then_some(0.75);
            settings.training.backwards = self.network == Some(Network::B);
        }
        settings
    }

    pub fn depth(&self) -> f64 {
        self.depth.unwrap_or(1.0)
    }

    pub fn plan(&self) -> Plan {
        // `frozen` is a share of the whole encoder, and training wants one of the layers that are kept.
        let frozen = self
            .training
            .frozen
            .map(|share| (share / self.depth()).min(1.0));
        Plan {
            settings: TrainingSettings {
                frozen,
                ..self.training.clone()
            },
            method: Box::new(self.method),
            length: LENGTH,
            followed: None,
        }
    }

    fn is_trial(&self, passages: usize) -> bool {
        let settings = &self.training;
        let steps = settings
            .schedule(passages.div_ceil(settings.batch_size), LENGTH)
            .steps;
        (settings.steps.is_some() || settings.epochs.is_some())
            && steps < TRIAL_STEPS
            && settings.learning_rate < RUINOUS_RATE
    }
}

impl Kind for WarmUp {
    const NAME: &'static str = "warm_up";
    const VERSION: u32 = 5;
    const TRAINS: bool = true;
    const RESUMES: bool = true;

    fn check(&self, problems: &mut Problems) {
        let own = vec![limit("depth", self.depth(), 0.01..=1.0)];
        let limits = [
            self.training.limits(),
            own,
            self.method.limits(),
            self.denoise.limits(),
        ];
        training::check(limits.into_iter().flatten(), problems);
    }

    fn ignored(&self) -> Vec<&'static str> {
        self.training.ignored()
    }

    fn inputs(&self) -> Vec<Input> {
        training::inputs()
    }

    fn outputs(&self) -> Vec<Output> {
        training::outputs()
    }

    fn facts(&self, host: &Host) -> Result<Facts> {
        let settings = &self.training;
        let mut facts = hardware::precision_fact(settings.precision, host)?;
        facts.extend(hardware::revision_fact(&self.encoder)?);
        facts.extend(synonyms::fact(
            settings.word_noise,
            settings.wordnet.as_ref(),
        )?);
        Ok(facts)
    }

    fn run(&self, job: &Job) -> Result<Summary> {
        let (text, labels) = (job.input("train")?, job.input("labels")?);
        let data = self
            .denoise
            .read_labels(text, labels, self.training.defaults)?;
        let plan = ModelPlan {
            depth: self.depth(),
            head: self.head,
            tags: data.tags.clone(),
            seed: self.training.seed,
        };
        let encoder = hardware::encoder(&self.encoder, job)?;
        let student = Model::pretrained(&encoder, plan, hardware::compute(job)?)?;
        let is_trial = self.is_trial(data.sentences.passages().len());
        training::run(job, &self.plan(), &data, vec![student], is_trial)
    }
}
