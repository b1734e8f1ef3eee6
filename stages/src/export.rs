//! `export`: the best model on the dev set, with its decoding, as a Hugging Face model folder.

use std::fs;

use anyhow::Result;
use dsner_corpus::table::Table;
use dsner_device::Precision;
use dsner_engine::{Facts, Host, Input, Job, Kind, Output, Summary};
use dsner_nn::{
    calibrate::{Decoding, Fit},
    decode::Search,
    model::{self, Model},
    tagger::{DECODER_FILE, Tagger},
};
use serde::{Deserialize, Serialize};

use crate::{data, hardware, training};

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
    const VERSION: u32 = 4;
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
            &[&model::FILES[..], &[DECODER_FILE]].concat(),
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
        let mut fits: Vec<Fit> = Vec::new();
        for folder in folders
            .iter()
            .filter(|_| job.optional_input("dev_labels").is_some())
        {
            let model = Model::load(folder, compute)?;
            if let Some(gold) = training::read_dev(job, &model.tags, None)? {
                let logits = model.logits(
                    &model.network,
                    &training::dev_pieces(job, &model)?,
                    &gold.sentences,
                );
                fits.push(gold.fit(&logits, self.decoding));
            }
            progress.set(fits.len() as u64);
        }
        let best = (0..fits.len()).fold(0, |best, next| {
            if fits[next].f1 > fits[best].f1 {
                next
            } else {
                best
            }
        });
        candidates(&fits, best).write(job.dir().join("candidates.parquet"))?;

        let mut tagger = Tagger {
            model: Model::load(&folders[best], compute)?,
            decoder: self.decoding.unfitted(),
        };
        let mut summary = Summary::new().note("no dev set, so the first of the models");
        if let Some(fit) = fits.get(best) {
            tagger.model.network.shift_logits(&fit.shifts);
            tagger.decoder = fit.decoder;
            let all: Vec<String> = fits.iter().map(|fit| format!("{:.2}", fit.f1)).collect();
            summary = Summary::new()
                .score("dev F1", fit.f1)
                .note(format!("the best of {}", all.join(", ")));
        }
        tagger.save(job.dir())?;
        fs::write(job.dir().join("README.md"), card(&tagger, fits.get(best)))?;
        Ok(summary)
    }
}

fn candidates(fits: &[Fit], best: usize) -> Table {
    Table::new()
        .with("model", 0..fits.len() as i64)
        .with("chosen", (0..fits.len()).map(|index| index == best))
        .with("search", fits.iter().map(|fit| fit.decoder.search.name()))
        .with("merge", fits.iter().map(|fit| fit.decoder.merge))
        .with("biases", fits.iter().map(|fit| fit.shifts.as_slice()))
        .with("precision", fits.iter().map(|fit| fit.precision))
        .with("recall", fits.iter().map(|fit| fit.recall))
        .with("f1", fits.iter().map(|fit| fit.f1))
}

fn card(tagger: &Tagger, fit: Option<&Fit>) -> String {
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
