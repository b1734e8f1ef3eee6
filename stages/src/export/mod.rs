//! `export`: the best model on the dev set, with its decoding, as a Hugging Face model folder.

mod card;
mod choice;

use std::fs;

use anyhow::Result;
use dsner_corpus::{dictionary::Dictionary, matcher::Linker, table::Table};
use dsner_device::Precision;
use dsner_engine::{Facts, Host, Input, Job, Kind, Output, Summary};
use dsner_nn::{DECODER_FILE, MODEL_FILES, Model, Tagger};
use dsner_tagging::{Decoding, TunedDecoding};
use serde::{Deserialize, Serialize};

use crate::{
    data, hardware,
    training::{self, TrainingRecord},
};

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
            Input::optional("linker", data::LINKER),
        ]
    }

    fn outputs(&self) -> Vec<Output> {
        vec![Output::root(
            "model",
            data::TAGGER,
            &[&MODEL_FILES[..], &[DECODER_FILE, Linker::FILE]].concat(),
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
        let (best, reason) = choice::choose(&records, &fits)?;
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
        let vocabulary = job.dir().join(Linker::FILE);
        match job.optional_input("linker") {
            Some(linker) => fs::copy(linker, vocabulary).map(drop)?,
            None => Linker::write(&Dictionary::new(), Linker::THRESHOLD, vocabulary)?,
        }
        card::write(job.dir(), &tagger, fits.get(best))?;
        Ok(summary)
    }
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
