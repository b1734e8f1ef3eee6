//! Finds WordNet for the stages whose word noise replaces words by synonyms.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use dsner_corpus::wordnet::WordNet;
use dsner_engine::{Facts, File, Job};
use dsner_nn::noise::{Lexicon, WordNoise};

const SYSTEM_FOLDER: &str = "/usr/share/wordnet";
const ADVICE: &str = "synonym noise needs the WordNet database: install it (`apt install wordnet-base` on Debian and Ubuntu), \
                      or set `wordnet` to a folder that holds `data.noun`, such as `dict` from wordnet.princeton.edu";

/// The content of the system's WordNet, where it will be read. A folder that the pipeline names is in the key already.
pub fn fact(noise: WordNoise, named: Option<&File>) -> Result<Facts> {
    if !noise.needs_synonyms() {
        return Ok(Facts::new());
    }
    if let Some(file) = named {
        return folder_among(file.on_disk()).map(|_| Facts::new());
    }
    let mut hasher = blake3::Hasher::new();
    for path in WordNet::files(Path::new(SYSTEM_FOLDER)) {
        hasher.update(&fs::read(path).context(ADVICE)?);
    }
    Ok(Facts::from([(
        "wordnet".into(),
        hasher.finalize().to_hex()[..16].to_owned(),
    )]))
}

pub fn add(lexicon: &mut Lexicon, noise: WordNoise, named: Option<&File>, job: &Job) -> Result<()> {
    if noise.needs_synonyms() {
        let folder = named.map_or(Ok(SYSTEM_FOLDER.into()), |file| {
            folder_among(&job.fetch(file)?)
        })?;
        let wordnet = WordNet::load(&folder).context(ADVICE)?;
        lexicon.add_synonyms(|word| wordnet.synonyms(word));
    }
    Ok(())
}

fn folder_among(paths: &[PathBuf]) -> Result<PathBuf> {
    let nouns = paths.iter().find(|path| path.ends_with("data.noun"));
    nouns
        .and_then(|path| path.parent())
        .map(Path::to_owned)
        .context(ADVICE)
}
