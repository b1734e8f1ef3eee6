//! `corpus`: reads the user's files into tables of words and tables of labels.

use anyhow::{Context, Result};
use dsner_corpus::{
    labels,
    read::Labels,
    store::{write_labels, write_text},
};
use dsner_engine::{Facts, Host, Input, Job, Kind, Output, Role, Summary};
use serde::{Deserialize, Serialize};

use crate::{data, source::Source};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Corpus {
    /// The text to learn from. Any labels in it are ignored.
    train: Source,
    /// Distant labels for `train` that were matched elsewhere.
    distant: Option<Source>,
    /// True labels for `train`, which only the audit may read.
    gold: Option<Source>,
    dev: Option<Source>,
    test: Option<Source>,
}

impl Corpus {
    fn training_labels(&self) -> impl Iterator<Item = (&'static str, &Source)> {
        given([("distant", &self.distant), ("gold", &self.gold)])
    }

    fn labelled_splits(&self) -> impl Iterator<Item = (&'static str, &Source)> {
        given([("dev", &self.dev), ("test", &self.test)])
    }
}

fn given<'a>(
    sources: [(&'static str, &'a Option<Source>); 2],
) -> impl Iterator<Item = (&'static str, &'a Source)> {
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
    const VERSION: u32 = 1;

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

    fn facts(&self, _: &Host) -> Result<Facts> {
        let mut facts = Facts::new();
        for (name, source) in self.training_labels().chain(self.labelled_splits()) {
            facts.extend(
                source
                    .unnamed_files()?
                    .map(|hash| (format!("tag map of {name}"), hash)),
            );
        }
        Ok(facts)
    }

    fn run(&self, job: &Job) -> Result<Summary> {
        let train = self.train.read(job, Labels::Ignored)?.sentences;
        write_text(job.output("train_text")?, &train)?;
        for (name, source) in self.training_labels() {
            let tags = source.read_labels(job, &train)?;
            write_labels(
                job.output(&format!("{name}_labels"))?,
                &labels::from_tags(tags),
            )?;
        }
        let mut sizes = format!("{} training sentences", train.len());
        for (name, source) in self.labelled_splits() {
            let split = source.read(job, Labels::Required)?;
            let tags = split
                .tags
                .with_context(|| format!("`{name}` has no labels"))?;
            write_text(job.output(&format!("{name}_text"))?, &split.sentences)?;
            write_labels(
                job.output(&format!("{name}_labels"))?,
                &labels::from_tags(tags),
            )?;
            sizes += &format!(", {} {name}", split.sentences.len());
        }
        Ok(Summary::new().note(sizes))
    }
}
