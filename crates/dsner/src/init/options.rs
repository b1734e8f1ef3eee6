//! What a new pipeline is made from.

use std::path::PathBuf;

use dsner_corpus::dictionary::DictionaryFile;
use dsner_corpus::read::{Format, Options};

#[derive(Clone, Debug, Default)]
pub struct InitOptions {
    /// The folder for `pipeline.toml`. Its name becomes the pipeline's.
    pub dir: PathBuf,
    /// A file, a folder or a glob.
    pub text: PathBuf,
    pub dictionaries: Vec<DictionaryFile>,
    pub dev: Option<LabelledFile>,
    pub test: Option<LabelledFile>,
    /// For the text, the dev set and the test set alike.
    pub reading: Options,
    /// Chooses encoders for languages other than English.
    pub multilingual: bool,
}

impl InitOptions {
    pub(super) fn labelled(&self) -> impl Iterator<Item = &PathBuf> {
        self.dev.iter().chain(&self.test).map(|file| &file.path)
    }
}

#[derive(Clone, Debug)]
pub struct LabelledFile {
    pub path: PathBuf,
    /// Where it is neither the text's nor told by the extension.
    pub format: Option<Format>,
}
