//! `corpus`: reads the user's files into tables of words and tables of labels.

use anyhow::{Context, Result};
use dsner_corpus::{
    labels,
    read::{self, Labels},
    store::{write_labels, write_split_labels, write_split_text},
};
use dsner_engine::{Input, Job, Kind, Output, Role, Summary};
use serde::{Deserialize, Serialize};

use crate::{data, data_file::DataFile};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Corpus {
    /// The text to learn from. Any labels in it are ignored.
    train: DataFile,
    /// Distant labels for `train` that were matched elsewhere.
    distant: Option<DataFile>,
    /// True labels for `train`, which only the audit may read.
    gold: Option<DataFile>,
    dev: Option<DataFile>,
    test: Option<DataFile>,
    /// Treats every file as running text, even if it gives its words.
    #[serde(default)]
    resplit: bool,
}

impl Corpus {
    fn training_labels(&self) -> impl Iterator<Item = (&'static str, &DataFile)> {
        given([("distant", &self.distant), ("gold", &self.gold)])
    }

    fn labelled_splits(&self) -> impl Iterator<Item = (&'static str, &DataFile)> {
        given([("dev", &self.dev), ("test", &self.test)])
    }
}

fn given<'a>(
    sources: [(&'static str, &'a Option<DataFile>); 2],
) -> impl Iterator<Item = (&'static str, &'a DataFile)> {
    sources
        .into_iter()
        .filter_map(|(name, source)| Some((name, source.as_ref()?)))
}

fn output(split: &str, data_type: &str) -> Output {
    let name = format!("{split}_{data_type}");
    let output = Output::new(&name, data_type, format!("{name}.parquet"));
    match split {
        "gold" => output.role(Role::Gold),
        "test" => output.role(Role::Test),
        _ => output,
    }
}

impl Kind for Corpus {
    const NAME: &'static str = "corpus";
    const VERSION: u32 = 2;

    fn inputs(&self) -> Vec<Input> {
        Vec::new()
    }

    fn outputs(&self) -> Vec<Output> {
        let mut outputs = vec![output("train", data::TEXT)];
        outputs.extend(
            self.training_labels()
                .map(|(name, _)| output(name, data::LABELS)),
        );
        for (name, _) in self.labelled_splits() {
            outputs.extend([output(name, data::TEXT), output(name, data::LABELS)]);
        }
        outputs
    }

    fn run(&self, job: &Job) -> Result<Summary> {
        let mut held_out = Vec::new();
        for (_, file) in self.labelled_splits() {
            held_out.extend(file.named_paths(job)?);
        }
        let paths = self.train.paths(job, &held_out)?;
        let options = self.train.options(job, Labels::Ignored)?;
        let given = read::load(&paths, &options)?;
        let resplit = self
            .resplit
            .then(|| read::load_as_running_text(&paths, &options));
        let resplit = resplit.transpose()?;
        let train = resplit.as_ref().unwrap_or(&given);
        write_split_text(job.output("train_text")?, train)?;
        for (name, file) in self.training_labels() {
            let mut labels = file.read_labels(job, &given.sentences)?;
            if self.resplit {
                labels = labels::transfer(&given.sentences, &labels, &train.sentences)
                    .context("splitting the words again changed the text")?;
            }
            write_labels(job.output(&format!("{name}_labels"))?, &labels)?;
        }
        let mut sizes = format!("{} training sentences", train.sentences.len());
        for (name, file) in self.labelled_splits() {
            let options = file.options(job, Labels::Required)?;
            let split = read::load_evaluation(&file.paths(job, &[])?, &options, train.running)?;
            write_split_text(job.output(&format!("{name}_text"))?, &split)?;
            write_split_labels(job.output(&format!("{name}_labels"))?, &split)?;
            sizes += &format!(", {} {name}", split.sentences.len());
        }
        Ok(Summary::new().note(sizes))
    }
}
