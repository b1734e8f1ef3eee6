//! `self_train`: CENSOR's teacher-student training, from warmed-up models.

use std::fs;

use anyhow::{Result, ensure};
use dsner_audit::log;
use dsner_engine::{Facts, Host, Input, Job, Kind, Output, Problems, Summary};
use dsner_learn::{
    calibrate::Decoding,
    device::{Compute, Precision},
    method::{Censor, CensorSettings, Exchange, Grouping, Targets, Uncertainty},
    model::Model,
    train::{Keep, Role},
};

use crate::{
    data,
    forecast::Costed,
    hardware,
    training::{self, Data, Length, Plan, Shared, training_parameters},
};

const LENGTH: Length = Length {
    epochs: 0.4,
    min_steps: 144,
    max_epochs: 6,
    max_steps: 5_000,
    min_iterations: 3,
};
const MAX_PAIRS: usize = log::NETWORKS.len();

training_parameters!(SelfTrain {
    precision: Precision,
    /// Unset, sharpened if there is a dev set and hard otherwise.
    targets: Option<Targets>,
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
            learning_rate: 2e-5,
            ramp_steps: None,
            momentum: 0.98,
            dropout: 0.1,
            attention_dropout: false,
            frozen: Some(0.5),
            dev_sentences: Some(800),
            decoding: Decoding::Fitted,
            keep: Keep::Best,
            targets: None,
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
            followed_sentences: 100,
        }
    }
}

impl SelfTrain {
    fn censor(&self, has_dev: bool) -> CensorSettings {
        // Sharpening pushes words towards entities. Only a dev set can tell when that goes too far.
        let automatic = if has_dev {
            Targets::Sharpened
        } else {
            Targets::Hard
        };
        CensorSettings {
            targets: self.targets.unwrap_or(automatic),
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
        }
    }
}

impl Kind for SelfTrain {
    const NAME: &'static str = "self_train";
    const VERSION: u32 = 1;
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
        hardware::precision_fact(self.precision, host)
    }

    fn run(&self, job: &Job) -> Result<Summary> {
        let compute = hardware::compute(job)?;
        let folders = job.input_list("models");
        ensure!(
            folders.len() <= MAX_PAIRS,
            "`models` takes at most {MAX_PAIRS} models"
        );
        ensure!(
            folders.len() > 1 || !self.exchange,
            "one model has no peer: set `exchange = false`"
        );
        let students: Vec<Model> = folders
            .iter()
            .map(|folder| Model::load(folder, compute))
            .collect::<Result<_>>()?;
        let (data, _) = Data::read(job, Some(&students[0].tags))?;
        ensure!(
            students.iter().all(|model| model.tags == data.tags),
            "the `models` have different entity types"
        );
        let settings = log::Settings {
            networks: students.len(),
            sigma_confidence: self.sigma_confidence,
            sigma_uncertainty: self.uncertainty.then_some(self.sigma_uncertainty),
            agreement: self.agreement,
        };
        fs::write(
            job.dir().join(log::SETTINGS),
            serde_json::to_string_pretty(&settings)? + "\n",
        )?;
        let plan = Plan {
            method: Box::new(Censor::new(
                self.censor(job.optional_input("dev_labels").is_some()),
                &data.labels,
                students.len(),
                compute,
            )),
            students,
            length: LENGTH,
            candidates: &[Role::Teacher, Role::Student],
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
