//! Labelling text by dictionary alone, as a pipeline's `match` stage does.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use dsner_corpus::dictionary::{Dictionary, DictionaryFile, Meaning};
use dsner_corpus::matcher::{Linker, Rules};

use crate::project::{Project, RunSettings};

const STAGE: &str = "match";

/// Matches and links the names of `dictionaries`, except those in the `never` lists.
pub fn matcher(
    dictionaries: &[DictionaryFile],
    never: &[PathBuf],
    rules: &Rules,
) -> Result<Linker> {
    let mut dictionary = Dictionary::load(dictionaries)?;
    for path in never {
        dictionary.add_file(path, Some(Meaning::Never))?;
    }
    Ok(rules.apply_to(dictionary))
}

impl Project {
    /// What the `match` stage stored, so that nothing can differ from training. The pipeline is run
    /// that far if need be.
    pub fn matcher(&self, settings: RunSettings) -> Result<Linker> {
        if !self
            .result(STAGE)
            .is_ok_and(|result| Linker::is_stored_in(&result.path))
        {
            let until = Some(STAGE.into());
            self.run(&RunSettings { until, ..settings })?.check()?;
        }
        let linker = Linker::restore(&self.result(STAGE)?.path)?;
        ensure!(
            !linker.matcher().types().is_empty(),
            "`{}` has no dictionaries: its labels were made elsewhere",
            self.identity
        );
        Ok(linker)
    }
}
