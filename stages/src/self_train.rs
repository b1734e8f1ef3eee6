//! `self_train`: CENSOR or one of its relatives, from warmed-up models.

use std::fs;

use anyhow::{Result, ensure};
use dsner_audit::log;
use dsner_device::{Compute, Precision};
use dsner_engine::{Facts, Host, Input, Job, Kind, Output, Problems, Summary};
use dsner_nn::{
    calibrate::Decoding,
    method::{
        Censor, CensorSettings, Exchange, Grouping, Picking, SmallLoss, Targets, Uncertainty,
    },
    model::Model,
    train::{Following, Keep, Role},
};
use serde::{Deserialize, Serialize};

use crate::{
    data,
    forecast::Costed,
    hardware, synonyms,
    training::{self, Data, Length, Plan, Shared, training_parameters},
};

const LENGTH: Length = Length {
    epochs: 0.4,
    floors: &[(144, 6)],
    max_steps: 5_000,
    min_iterations: 3,
    ramp_part: 10,
};
const MAX_PAIRS: usize = log::NETWORKS.len();

/// Who chooses the words that a student trains on.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Selection {
    Teachers,
    /// Co-teaching+
    Disagreement,
    /// JoCoR
    JointLoss,
}

/// See [`Following`].
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Teacher {
    Average,
    Periodic,
    Partial,
}

training_parameters!(SelfTrain {
    precision: Precision,
    selection: Selection,
    targets: Targets,
    legal_sequences: bool,
    /// σ_co
    sigma_confidence: f64,
    uncertainty: bool,
    /// σ_ua
    sigma_uncertainty: f64,
    /// K
    passes: usize,
    pass_dropout: f64,
    pass_layers: usize,
    exchange: bool,
    /// δ
    delta: f64,
    delta_within: Grouping,
    agreement: bool,
    /// Unset, the current labels stay the distant ones.
    update_cycle: Option<usize>,
    teacher: Teacher,
    teacher_period: usize,
    /// A temperature.
    distillation: Option<f64>,
    forget_rate: f64,
    divergence_weight: f64,
    followed_sentences: usize,
});

impl Default for SelfTrain {
    fn default() -> Self {
        Self {
            seed: 1,
            precision: Precision::Auto,
            steps: None,
            epochs: None,
            iteration_steps: None,
            batch_size: 16,
            learning_rate: 7e-5,
            ramp_steps: None,
            decay: true,
            backwards: false,
            momentum: 0.98,
            dropout: 0.1,
            attention_dropout: false,
            frozen: Some(0.67),
            dev_sentences: Some(800),
            decoding: Decoding::Fitted,
            keep: Keep::Best,
            word_noise: Default::default(),
            wordnet: None,
            selection: Selection::Teachers,
            targets: Targets::Squared,
            legal_sequences: true,
            sigma_confidence: 0.7,
            uncertainty: true,
            sigma_uncertainty: 0.01,
            passes: 8,
            pass_dropout: 0.1,
            pass_layers: 0,
            exchange: true,
            delta: 0.3,
            delta_within: Grouping::Type,
            agreement: true,
            update_cycle: Some(1),
            teacher: Teacher::Average,
            teacher_period: 450,
            distillation: None,
            forget_rate: 0.2,
            divergence_weight: 0.1,
            followed_sentences: 100,
        }
    }
}

impl SelfTrain {
    fn censor(&self) -> CensorSettings {
        CensorSettings {
            targets: self.targets,
            legal_sequences: self.legal_sequences,
            confidence: self.sigma_confidence,
            uncertainty: self.uncertainty.then_some(Uncertainty {
                threshold: self.sigma_uncertainty,
                passes: self.passes,
                dropout: self.pass_dropout,
                layers: self.pass_layers,
                in_attention: self.attention_dropout,
            }),
            exchange: self.exchange.then_some(Exchange {
                share: self.delta,
                within: self.delta_within,
            }),
            agreement: self.agreement,
            update_cycle: self.update_cycle,
            distillation: self.distillation,
        }
    }

    fn picking(&self) -> Option<Picking> {
        match self.selection {
            Selection::Teachers => None,
            Selection::Disagreement => Some(Picking::Disagreement),
            Selection::JointLoss => Some(Picking::Joint(self.divergence_weight)),
        }
    }

    /// Where nobody teaches, a teacher is its student's twin, and only labels the followed sentences.
    fn following(&self) -> Following {
        match (self.selection, self.teacher) {
            (Selection::Teachers, Teacher::Average) => Following::Average(self.momentum),
            (Selection::Teachers, Teacher::Periodic) => Following::Periodic(self.teacher_period),
            (Selection::Teachers, Teacher::Partial) => Following::Partial,
            _ => Following::Average(0.0),
        }
    }

    fn check_count(&self, models: usize) -> Result<()> {
        ensure!(
            models <= MAX_PAIRS,
            "`models` takes at most {MAX_PAIRS} models"
        );
        if self.selection == Selection::Teachers {
            ensure!(
                models > 1 || !self.exchange,
                "one model has no peer: set `exchange = false`"
            );
            ensure!(
                models > 1 || self.distillation.is_none(),
                "one model has no peer: set `distillation = false`"
            );
        } else {
            ensure!(models == 2, "this `selection` takes two `models`");
        }
        Ok(())
    }
}

impl Kind for SelfTrain {
    const NAME: &'static str = "self_train";
    const VERSION: u32 = 5;
    const TRAINS: bool = true;
    const RESUMES: bool = true;

    fn check(&self, problems: &mut Problems) {
        self.shared().check(problems);
        problems.range("sigma_confidence", self.sigma_confidence, 0.0..=1.0);
        problems.range("sigma_uncertainty", self.sigma_uncertainty, 0.0..=1.0);
        problems.range("passes", self.passes, 2..=256);
        problems.range("pass_dropout", self.pass_dropout, 0.0..1.0);
        problems.range("delta", self.delta, 0.0..=1.0);
        problems.range("update_cycle", self.update_cycle.unwrap_or(1), 1..);
        problems.range("teacher_period", self.teacher_period, 1..);
        problems.range(
            "distillation",
            self.distillation.unwrap_or(1.0),
            0.1..=100.0,
        );
        problems.range("forget_rate", self.forget_rate, 0.0..1.0);
        problems.range("divergence_weight", self.divergence_weight, 0.0..1.0);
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
        let mut facts = hardware::precision_fact(self.precision, host)?;
        facts.extend(synonyms::fact(self.word_noise, self.wordnet.as_ref())?);
        Ok(facts)
    }

    fn run(&self, job: &Job) -> Result<Summary> {
        let compute = hardware::compute(job)?;
        let folders = job.input_list("models");
        self.check_count(folders.len())?;
        let students: Vec<Model> = folders
            .iter()
            .map(|folder| Model::load(folder, compute))
            .collect::<Result<_>>()?;
        let data = Data::read(job, Some(&students[0].tags))?;
        ensure!(
            students.iter().all(|model| model.tags == data.tags),
            "the `models` have different entity types"
        );
        let has_teachers = self.selection == Selection::Teachers;
        let settings = log::Settings {
            format: log::FORMAT,
            networks: students.len(),
            has_teachers,
            sigma_confidence: self.sigma_confidence,
            sigma_uncertainty: (has_teachers && self.uncertainty).then_some(self.sigma_uncertainty),
            agreement: self.agreement,
        };
        fs::write(
            job.dir().join(log::SETTINGS),
            serde_json::to_string_pretty(&settings)? + "\n",
        )?;
        let plan = Plan {
            method: match self.picking() {
                Some(picking) => Box::new(SmallLoss::new(
                    picking,
                    self.forget_rate,
                    &data.labels,
                    compute,
                )),
                None => Box::new(Censor::new(
                    self.censor(),
                    &data.labels,
                    students.len(),
                    compute,
                )),
            },
            students,
            following: self.following(),
            length: LENGTH,
            candidates: if has_teachers {
                &[Role::Teacher, Role::Student]
            } else {
                &[Role::Student]
            },
            followed: Some(self.followed_sentences),
        };
        training::run(job, &self.shared(), &data, plan)
    }
}

impl Costed for SelfTrain {
    fn plan(&self) -> (Shared, Length) {
        (self.shared(), LENGTH)
    }

    fn extra_work(&self, layers: f64, trained: f64) -> (f64, f64) {
        if self.selection != Selection::Teachers {
            return (0.0, 1.0);
        }
        let passes = if self.uncertainty {
            self.passes as f64 * layers.min(self.pass_layers as f64)
        } else {
            0.0
        };
        (trained + passes, 2.0)
    }

    fn compute(&self, host: &Host) -> Result<Compute> {
        Compute::new(host.device.parse()?, self.precision)
    }
}
