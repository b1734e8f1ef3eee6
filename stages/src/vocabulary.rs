//! `vocabulary`: dictionaries read into one table, so that a large one is not read again when the
//! text or a list of corrections changes.

use std::{fs, path::PathBuf};

use anyhow::{Context, Result};
use dsner_corpus::{
    dictionary::{self, Dictionary, DictionaryFile},
    read::Format,
};
use dsner_engine::{Facts, File, Host, Input, Job, Kind, Output, Problems, Summary};
use serde::{Deserialize, Serialize};

use crate::{data, data_file::data_files};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Vocabulary {
    dictionaries: Vec<DictionaryFile<File>>,
}

impl Kind for Vocabulary {
    const NAME: &'static str = "vocabulary";
    const VERSION: u32 = 1;

    fn check(&self, problems: &mut Problems) {
        if self.dictionaries.is_empty() {
            problems.add("dictionaries", "must name at least one file");
        }
    }

    fn inputs(&self) -> Vec<Input> {
        Vec::new()
    }

    fn outputs(&self) -> Vec<Output> {
        vec![Output::new("names", data::NAMES, "names.parquet")]
    }

    fn facts(&self, _: &Host) -> Result<Facts> {
        files_beside(&self.dictionaries)
    }

    fn run(&self, job: &Job) -> Result<Summary> {
        let dictionary = load(job, &self.dictionaries)?;
        dictionary.write(job.output("names")?)?;
        Ok(Summary::new().note(format!("{} names", dictionary.len())))
    }
}

pub fn load(job: &Job, files: &[DictionaryFile<File>]) -> Result<Dictionary> {
    let mut dictionary = Dictionary::new();
    for file in files {
        dictionary.add_files(&paths(job, file)?, file)?;
    }
    Ok(dictionary)
}

pub fn paths(job: &Job, file: &DictionaryFile<File>) -> Result<Vec<PathBuf>> {
    // Naming a format of text lets files of any extension through.
    let paths = data_files(job, &file.path, Some(Format::Text))?;
    match file.path.is_listing() {
        true => dictionary::dictionaries_among(paths, file),
        false => Ok(paths),
    }
}

/// The hash of each file that a reader finds by itself, such as the semantic types of UMLS.
pub fn files_beside(files: &[DictionaryFile<File>]) -> Result<Facts> {
    let mut facts = Facts::new();
    for (number, file) in (1..).zip(files) {
        for path in dictionary::files_beside(file.path.on_disk()) {
            let mut hasher = blake3::Hasher::new();
            fs::File::open(&path)
                .and_then(|file| hasher.update_reader(file).map(drop))
                .with_context(|| format!("cannot read {}", path.display()))?;
            let name = path.file_name().unwrap_or_default().display();
            facts.insert(
                format!("{name} beside dictionary {number}"),
                hasher.finalize().to_hex()[..16].to_owned(),
            );
        }
    }
    Ok(facts)
}
