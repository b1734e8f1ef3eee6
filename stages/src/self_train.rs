//! `self_train`: CENSOR or one of its relatives, from warmed-up models.

use std::fs;

use anyhow::{Result, ensure};
use dsner_audit::log;
use dsner_engine::{Facts, Host, Input, Job, Kind, Output, Problems, Summary};
use dsner_nn::Model;
use dsner_train::{methods::SelfTraining, settings::Defaults};

use crate::{
    data, hardware, synonyms,
    training::{self, Data, Length, Plan, TrainingRecord, TrainingSettings},
};

const LENGTH: Length = Length {
    epochs: 0.4,
    floors: &[(144, 6)],
    max_steps: 5_000,
    min_iterations: 3,
    ramp_part: 10,
};
const MAX_PAIRS: usize = log::NETWORKS.len();

dsner_train::settings! {
    pub struct SelfTrain {
        followed_sentences: usize = 100,
    }
    includes {
        training: TrainingSettings,
        methods: SelfTraining,
    }
}

dsner_train::settings_table!(SelfTrain, SelfTrain::defaults);

impl SelfTrain {
    fn defaults(&self) -> Self {
        let defaults = self.training.defaults;
        let mut training = TrainingSettings {
            learning_rate: 2e-5,
            ..TrainingSettings::with_defaults(defaults)
        };
        if defaults == Defaults::Tuned {
            (training.learning_rate, training.frozen) = (7e-5, Some(0.67));
        }
        Self {
            training,
            methods: SelfTraining::with_defaults(defaults),
            ..Self::default()
        }
    }

    pub fn plan(&self) -> Plan {
        Plan {
            settings: self.training.clone(),
            method: self.methods.method(),
            length: LENGTH,
            followed: Some(self.followed_sentences),
        }
    }

    /// What the audit needs to know to explain the log.
    fn write_log_settings(&self, job: &Job, networks: usize) -> Result<()> {
        let filters = self.methods.method().filters();
        let thresholds = filters.unwrap_or_default();
        let settings = log::Settings {
            format: log::FORMAT,
            networks,
            has_teachers: filters.is_some(),
            sigma_confidence: thresholds.confidence,
            sigma_uncertainty: thresholds.uncertainty,
            agreement: thresholds.agreement,
        };
        let text = serde_json::to_string_pretty(&settings)? + "\n";
        Ok(fs::write(job.dir().join(log::SETTINGS), text)?)
    }
}

impl Kind for SelfTrain {
    const NAME: &'static str = "self_train";
    const VERSION: u32 = 6;
    const TRAINS: bool = true;
    const RESUMES: bool = true;

    fn check(&self, problems: &mut Problems) {
        training::check(self.training.limits(), problems);
        training::check(self.methods.method().limits(), problems);
    }

    fn ignored(&self) -> Vec<&'static str> {
        [self.training.ignored(), self.methods.ignored()].concat()
    }

    fn inputs(&self) -> Vec<Input> {
        let mut inputs = training::inputs();
        inputs.push(Input::list("models", data::MODEL));
        inputs
    }

    fn outputs(&self) -> Vec<Output> {
        let mut outputs = training::outputs();
        let files = [
            log::DECISIONS,
            log::FOLLOWED,
            log::DEV_SCORES,
            log::SETTINGS,
        ];
        outputs.push(Output::root("log", data::LOG, &files));
        outputs
    }

    fn facts(&self, host: &Host) -> Result<Facts> {
        let settings = &self.training;
        let mut facts = hardware::precision_fact(settings.precision, host)?;
        facts.extend(synonyms::fact(
            settings.word_noise,
            settings.wordnet.as_ref(),
        )?);
        Ok(facts)
    }

    fn run(&self, job: &Job) -> Result<Summary> {
        let (compute, folders) = (hardware::compute(job)?, job.input_list("models"));
        ensure!(
            folders.len() <= MAX_PAIRS,
            "`models` takes at most {MAX_PAIRS} models"
        );
        let (mut students, mut is_trial) = (Vec::new(), false);
        for folder in folders {
            students.push(Model::load(folder, compute)?);
            is_trial |= TrainingRecord::read(folder)?.is_trial;
        }
        let data = Data::read(
            job.input("train")?,
            job.input("labels")?,
            "tag",
            Some(&students[0].tags),
        )?;
        ensure!(
            students.iter().all(|model| model.tags == data.tags),
            "the `models` have different entity types"
        );
        self.write_log_settings(job, students.len())?;
        training::run(job, &self.plan(), &data, students, is_trial)
    }
}
