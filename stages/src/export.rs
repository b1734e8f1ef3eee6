//! `export`: the best model on the dev set, with its decoding, as a Hugging Face model folder.

use std::fs;

use anyhow::{Result, bail};
use dsner_corpus::table::Table;
use dsner_device::Precision;
use dsner_engine::{Facts, Host, Input, Job, Kind, Output, Summary};
use dsner_nn::{DECODER_FILE, MODEL_FILES, Model, Tagger};
use dsner_tagging::{Decoding, Search, TunedDecoding};
use serde::{Deserialize, Serialize};

use crate::{
    data, hardware,
    training::{self, TrainingRecord},
};

/// A model that reaches this F1 on the dev set has not collapsed, however it treats the distant labels.
const PROVEN_F1: f64 = 20.0;

#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Export {
    decoding: Decoding,
    precision: Precision,
}

impl Default for Export {
    fn default() -> Self {
        Self {
            decoding: Decoding::Fitted,
            precision: Precision::Auto,
        }
    }
}

impl Kind for Export {
    const NAME: &'static str = "export";
    const VERSION: u32 = 5;
    /// Choosing a model and fitting biases must not see test labels either.
    const TRAINS: bool = true;

    fn inputs(&self) -> Vec<Input> {
        vec![
            Input::list("models", data::MODEL),
            Input::optional("dev", data::PIECES),
            Input::optional("dev_labels", data::LABELS),
        ]
    }

    fn outputs(&self) -> Vec<Output> {
        vec![Output::root(
            "model",
            data::TAGGER,
            &[&MODEL_FILES[..], &[DECODER_FILE]].concat(),
        )]
    }

    fn facts(&self, host: &Host) -> Result<Facts> {
        hardware::precision_fact(self.precision, host)
    }

    fn run(&self, job: &Job) -> Result<Summary> {
        let compute = hardware::compute(job)?;
        let folders = job.input_list("models");
        let progress = job.progress("scoring on dev", folders.len() as u64);
        progress.set(0);
        let mut fits = Vec::new();
        for folder in folders
            .iter()
            .filter(|_| job.optional_input("dev_labels").is_some())
        {
            let model = Model::load(folder, compute)?;
            if let Some(dev) = training::read_dev(job, &model.tags, None)? {
                let scores = model.scores(&training::dev_pieces(job, &model)?, &dev.sentences);
                fits.push(dev.tune_decoding(&*model.network.scorer(), &scores, self.decoding));
            }
            progress.set(fits.len() as u64);
        }
        let records = folders.iter().map(|folder| TrainingRecord::read(folder));
        let records: Vec<_> = records.collect::<Result<_>>()?;
        let (best, reason) = choose(&records, &fits)?;
        candidates(&fits, best).write(job.dir().join("candidates.parquet"))?;

        let mut tagger = Tagger {
            model: Model::load(&folders[best], compute)?,
            decoder: self.decoding.untuned(),
            running_text: records[best].running_text,
        };
        let mut summary = Summary::new().note(reason);
        if let Some(fit) = fits.get(best) {
            tagger.model.network.add_biases(&fit.biases);
            tagger.decoder = fit.decoder;
            summary = summary.score("dev F1", fit.f1);
        }
        tagger.save(job.dir())?;
        fs::write(job.dir().join("README.md"), card(&tagger, fits.get(best)))?;
        Ok(summary)
    }
}

/// The number of the model to export, and why. `fits` is empty without a dev set.
fn choose(records: &[TrainingRecord], fits: &[TunedDecoding]) -> Result<(usize, String)> {
    let f1 = |index: usize| fits.get(index).map_or(0.0, |fit| fit.f1);
    let collapse = |index: usize| records[index].collapse().filter(|_| f1(index) < PROVEN_F1);
    let lost_types = |index: usize| records[index].collapsed_types();
    let by_merit = |&a: &usize, &b: &usize| {
        (collapse(a).is_some().cmp(&collapse(b).is_some()))
            .then(f1(b).total_cmp(&f1(a)))
            .then(lost_types(a).len().cmp(&lost_types(b).len()))
    };
    let best = (0..records.len())
        .min_by(by_merit)
        .expect("`models` is not empty");
    let reason = if let Some(how) = collapse(best) {
        if !records[best].is_trial {
            bail!(
                "training has collapsed, so there is no model to export: {how}. If you raised `learning_rate`, \
                 lower it; otherwise give it more text or longer lists, or an `encoder` for the text's language"
            );
        }
        tracing::warn!("the model is of no use, as its warm-up was too short: {how}");
        "a trial: the model is of no use".into()
    } else if !fits.is_empty() {
        let all: Vec<String> = fits.iter().map(|fit| format!("{:.2}", fit.f1)).collect();
        format!("the best of {}", all.join(", "))
    } else if best == 0 {
        "no dev set, so the first of the models".into()
    } else {
        let how = collapse(0).unwrap_or(format!("it hardly finds {}", lost_types(0).join(", ")));
        tracing::warn!("the first of the models has collapsed, and is passed over: {how}");
        format!(
            "model {} of {}, as the first has collapsed",
            best + 1,
            records.len()
        )
    };
    Ok((best, reason))
}

fn candidates(fits: &[TunedDecoding], best: usize) -> Table {
    Table::new()
        .with("model", 0..fits.len() as i64)
        .with("chosen", (0..fits.len()).map(|index| index == best))
        .with("search", fits.iter().map(|fit| fit.decoder.search.name()))
        .with("merge", fits.iter().map(|fit| fit.decoder.merge))
        .with("biases", fits.iter().map(|fit| fit.biases.as_slice()))
        .with("precision", fits.iter().map(|fit| fit.precision))
        .with("recall", fits.iter().map(|fit| fit.recall))
        .with("f1", fits.iter().map(|fit| fit.f1))
}

fn card(tagger: &Tagger, fit: Option<&TunedDecoding>) -> String {
    let accuracy = fit.map_or("It had no dev set, so its accuracy is unmeasured.".into(), |fit| {
        format!(
            "Its F1 is {:.2} on the dev set that chose it and its decoding, so expect less on new text.",
            fit.f1
        )
    });
    let search = match tagger.decoder.search {
        Search::Argmax => "takes each word's likeliest tag",
        Search::DropStrays => {
            "takes each word's likeliest tag and drops entities that start with `I-`"
        }
        Search::Viterbi => {
            "takes the likeliest sequence in which every `I-` continues an entity (Viterbi)"
        }
    };
    let merge = if tagger.decoder.merge {
        ", then joins touching entities of one type"
    } else {
        ""
    };
    let types: Vec<String> = tagger
        .model
        .tags
        .types()
        .iter()
        .map(|name| format!("`{}`", name.replace('`', "'")))
        .collect();
    format!(
        include_str!("model_card.md"),
        types = types.join(", "),
        accuracy = accuracy,
        search = search,
        merge = merge
    )
}
