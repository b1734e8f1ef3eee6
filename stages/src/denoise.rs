//! `denoise`: the label and the weight that warm-up gives each word.

use std::path::Path;

use anyhow::Result;
use dsner_corpus::{
    store::{self, each_sentence, read_text},
    table::Table,
};
use dsner_engine::{Input, Job, Kind, Output, Problems, Summary};
use dsner_train::{
    denoise::{DenoiseSettings, Reason, denoise},
    settings::{Defaults, Limit},
    tagging::DistantLabel,
};

use crate::{
    data,
    training::{self, Data},
};

/// The key in the table's metadata under which its settings stand.
const SETTINGS: &str = "denoise";

dsner_train::settings! {
    pub struct Denoise {
        defaults: Defaults = Defaults::Tuned,
    }
    includes { rules: DenoiseSettings, }
}

dsner_train::settings_table!(Denoise, |given: &Denoise| Denoise {
    rules: DenoiseSettings::with_defaults(given.defaults),
    ..Denoise::default()
});

impl Kind for Denoise {
    const NAME: &'static str = "denoise";
    const VERSION: u32 = 1;

    fn check(&self, problems: &mut Problems) {
        training::check(self.rules.limits(), problems);
    }

    fn inputs(&self) -> Vec<Input> {
        vec![
            Input::one("text", data::TEXT),
            Input::optional("labels", data::LABELS),
        ]
    }

    fn outputs(&self) -> Vec<Output> {
        vec![Output::new("labels", data::LABELS, "labels.parquet")]
    }

    fn run(&self, job: &Job) -> Result<Summary> {
        let (text, output) = (job.input("text")?, job.output("labels")?);
        let Some(labels) = job.optional_input("labels") else {
            store::write_labels(output, &[])?;
            return Ok(Summary::new().note("no labels to denoise"));
        };
        let mut data = Data::read(text, labels, "tag", None)?;
        let reasons = apply(self.rules, text, &mut data)?;
        let (words, name) = (read_text(text)?, |label: &DistantLabel| {
            label.map(|id| data.tags.name(id.into()))
        });
        store::keys(&words)?
            .with("word", words.iter().flatten())
            .with("distant_tag", data.matched.iter().map(name))
            .with("tag", data.labels.distant.iter().map(name))
            .with("weight", data.labels.weights.iter().flatten().copied())
            .with("reason", reasons.iter().map(|reason| reason.name()))
            .with("trusted", data.labels.trusted.iter().copied())
            .with_metadata(SETTINGS, serde_json::to_string(&self.rules)?)
            .write(output)?;
        let dropped = reasons
            .iter()
            .filter(|&&reason| reason == Reason::CommonWord)
            .count();
        Ok(Summary::new().note(format!("{dropped} matches of common words relabelled as O")))
    }
}

fn apply(rules: DenoiseSettings, text: &Path, data: &mut Data) -> Result<Vec<Reason>> {
    let read =
        |visit: &mut dyn FnMut(&[String])| each_sentence(text, "word", |words| visit(&words));
    denoise(rules, &read, &mut data.labels)
}

dsner_train::settings! {
    /// `denoise`'s settings, for one warm-up alone.
    pub struct Overrides {
        outside_weight: Option<f64> = None,
        unmatched_name_weight: Option<f64> = None,
        partial_match_weight: Option<f64> = None,
        balance: Option<f64> = None,
        drop_common_words: Option<bool> = None,
    }
}

impl Overrides {
    fn over(&self, base: DenoiseSettings) -> DenoiseSettings {
        DenoiseSettings {
            outside_weight: self.outside_weight.unwrap_or(base.outside_weight),
            unmatched_name_weight: self
                .unmatched_name_weight
                .unwrap_or(base.unmatched_name_weight),
            partial_match_weight: self
                .partial_match_weight
                .unwrap_or(base.partial_match_weight),
            balance: self.balance.unwrap_or(base.balance),
            drop_common_words: self.drop_common_words.unwrap_or(base.drop_common_words),
        }
    }

    pub fn limits(&self) -> Vec<Limit> {
        self.over(DenoiseSettings::default()).limits()
    }

    /// A warm-up's labels with their weights. They are read from `denoise`'s table, unless they come
    /// from another stage or these settings differ from the table's; then they are denoised here.
    pub fn read_labels(&self, text: &Path, labels: &Path, defaults: Defaults) -> Result<Data> {
        let stored = Table::metadata(labels, SETTINGS)?;
        let stored: Option<DenoiseSettings> =
            stored.as_deref().map(serde_json::from_str).transpose()?;
        let rules = self.over(stored.unwrap_or(DenoiseSettings::with_defaults(defaults)));
        let column = if stored.is_some() {
            "distant_tag"
        } else {
            "tag"
        };
        let mut data = Data::read(text, labels, column, None)?;
        if stored == Some(rules) {
            data.labels = Data::read(text, labels, "tag", Some(&data.tags))?.labels;
            data.labels.weights = Some(Table::read_columns(labels, &["weight"])?.column("weight")?);
        } else {
            apply(rules, text, &mut data)?;
        }
        Ok(data)
    }
}
