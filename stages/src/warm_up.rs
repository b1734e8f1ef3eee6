//! `warm_up`: fine-tunes a pretrained encoder on the distant labels.

use anyhow::Result;
use dsner_corpus::store::each_sentence;
use dsner_device::{Compute, Precision};
use dsner_engine::{Facts, FolderOrName, Host, Input, Job, Kind, Output, Problems, Summary};
use dsner_nn::{
    calibrate::Decoding,
    method::{Casing, Distant, Doubt},
    model::Model,
    train::{Following, Keep, Role},
};

use crate::{
    forecast::Costed,
    hardware, synonyms,
    training::{self, Data, Length, Plan, Shared, training_parameters},
};

const LENGTH: Length = Length {
    epochs: 0.5,
    floors: &[(216, 10), (440, 3)],
    max_steps: 5_000,
    min_iterations: 4,
    ramp_part: 5,
};

training_parameters!(WarmUp {
    precision: Precision,
    pub encoder: FolderOrName,
    /// The share of the encoder's layers that is kept, from the bottom. Unset, all.
    depth: Option<f64>,
    /// The final exponent of the p^q weight.
    q: f64,
    outside_weight: f64,
    unmatched_name_weight: f64,
    partial_match_weight: f64,
    balance: f64,
    drop_common_words: bool,
});

impl Default for WarmUp {
    fn default() -> Self {
        Self {
            seed: 1,
            precision: Precision::Auto,
            steps: None,
            epochs: None,
            iteration_steps: None,
            batch_size: 16,
            learning_rate: 1e-4,
            ramp_steps: None,
            decay: false,
            backwards: false,
            momentum: 0.98,
            dropout: 0.1,
            attention_dropout: false,
            frozen: Some(0.5),
            dev_sentences: Some(800),
            decoding: Decoding::Fitted,
            keep: Keep::Best,
            word_noise: Default::default(),
            wordnet: None,
            encoder: FolderOrName::Name("FacebookAI/roberta-base".into()),
            depth: None,
            q: 0.7,
            outside_weight: 0.6,
            unmatched_name_weight: 0.2,
            partial_match_weight: 0.2,
            balance: 0.5,
            drop_common_words: true,
        }
    }
}

impl WarmUp {
    pub fn depth(&self) -> f64 {
        self.depth.unwrap_or(1.0)
    }

    /// `frozen` is a share of the whole encoder, and training wants one of the layers that are kept.
    fn shortened(&self) -> Shared {
        Shared {
            frozen: self.frozen.map(|share| (share / self.depth()).min(1.0)),
            ..self.shared()
        }
    }

    fn method(&self, job: &Job, data: &mut Data, compute: Compute) -> Result<Distant> {
        let text = job.input("train")?;
        let read =
            |visit: &mut dyn FnMut(&[String])| each_sentence(text, "word", |words| visit(&words));
        let casing = Casing::learn(&read)?;
        if self.drop_common_words {
            let dropped = casing.drop_common_words(&read, &mut data.labels)?;
            tracing::info!("{dropped} matches of common words are learnt as O");
        }
        let doubt = Doubt {
            outside: self.outside_weight as f32,
            unmatched_name: self.unmatched_name_weight as f32,
            partial_match: self.partial_match_weight as f32,
            balance: self.balance as f32,
        };
        let weights = doubt.weights(&read, &casing, &data.labels.distant)?;
        Ok(Distant::new(
            &data.labels,
            &weights,
            self.q,
            data.tags.len(),
            compute,
        ))
    }
}

impl Kind for WarmUp {
    const NAME: &'static str = "warm_up";
    const VERSION: u32 = 4;
    const TRAINS: bool = true;
    const RESUMES: bool = true;

    fn check(&self, problems: &mut Problems) {
        self.shared().check(problems);
        problems.range("depth", self.depth(), 0.01..=1.0);
        problems.range("q", self.q, 0.0..=1.0);
        problems.range("outside_weight", self.outside_weight, 0.0..=1.0);
        problems.range(
            "unmatched_name_weight",
            self.unmatched_name_weight,
            0.0..=1.0,
        );
        problems.range("partial_match_weight", self.partial_match_weight, 0.0..=1.0);
        problems.range("balance", self.balance, 0.0..=1.0);
    }

    fn inputs(&self) -> Vec<Input> {
        training::inputs()
    }

    fn outputs(&self) -> Vec<Output> {
        training::outputs()
    }

    fn facts(&self, host: &Host) -> Result<Facts> {
        let mut facts = hardware::precision_fact(self.precision, host)?;
        facts.extend(hardware::revision_fact(&self.encoder)?);
        facts.extend(synonyms::fact(self.word_noise, self.wordnet.as_ref())?);
        Ok(facts)
    }

    fn run(&self, job: &Job) -> Result<Summary> {
        let compute = hardware::compute(job)?;
        let mut data = Data::read(job, None)?;
        let method = self.method(job, &mut data, compute)?;
        let encoder = hardware::encoder(&self.encoder, job)?;
        let plan = Plan {
            students: vec![Model::shortened(
                &encoder,
                self.depth(),
                data.tags.clone(),
                self.seed,
                compute,
            )?],
            method: Box::new(method),
            following: Following::Average(self.momentum),
            length: LENGTH,
            // The teacher is the moving average of the weights, and teaches nobody here.
            candidates: &[Role::Teacher],
            followed: None,
        };
        training::run(job, &self.shortened(), &data, plan)
    }
}

impl Costed for WarmUp {
    fn plan(&self) -> (Shared, Length) {
        (self.shortened(), LENGTH)
    }

    fn extra_work(&self, _: f64, _: f64) -> (f64, f64) {
        (0.0, 1.0)
    }

    fn compute(&self, host: &Host) -> Result<Compute> {
        Compute::new(host.device.parse()?, self.precision)
    }
}
