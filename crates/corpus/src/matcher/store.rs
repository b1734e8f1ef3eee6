//! The files from which matching and linking are set up again.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::case::Case;
use super::find::Matcher;
use super::linker::Linker;
use super::variants::Variant;
use crate::dictionary::{Dictionary, Kind};
use crate::table::Table;

const DICTIONARY_FILE: &str = "dictionary.parquet";
const RULES_FILE: &str = "rules.json";

/// How a dictionary is matched and linked.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Rules {
    pub case: Case,
    pub variants: Vec<Variant>,
    pub link_threshold: f32,
}

#[derive(Serialize, Deserialize)]
struct StoredRules {
    #[serde(flatten)]
    rules: Rules,
    /// The types whose capitals were found to mean nothing.
    common_nouns: Vec<String>,
}

impl Linker {
    /// The name of what [`Linker::write`] writes, in a model's folder.
    pub const FILE: &str = "vocabulary.parquet";

    /// Writes what tagging needs to give ids: the entries that have one.
    pub fn write(dictionary: &Dictionary, threshold: f32, path: impl AsRef<Path>) -> Result<()> {
        let table =
            dictionary.table(|entry| entry.id.is_some() && matches!(entry.kind, Kind::Type(_)));
        let thresholds = std::iter::repeat_n(threshold, table.rows());
        table.with("threshold", thresholds).write(path)
    }

    /// The linker of a model's folder. Without [`Linker::FILE`] there, it links nothing.
    pub fn load(folder: impl AsRef<Path>) -> Result<Self> {
        let path = folder.as_ref().join(Self::FILE);
        let (mut dictionary, mut threshold) = (Dictionary::new(), Self::THRESHOLD);
        if path.exists() {
            Table::each_part(&path, None, |table| {
                threshold = table
                    .column("threshold")?
                    .first()
                    .copied()
                    .unwrap_or(threshold);
                dictionary.add_rows(table)
            })?;
        }
        let matcher = Matcher::with_variants(dictionary, Case::Ignore, Variant::ALL);
        Ok(Self::new(matcher, threshold))
    }

    /// Sets up matching for a training text, and stores it in `folder` for [`Linker::restore`].
    pub fn fit_and_store(
        dictionary: Dictionary,
        rules: Rules,
        text: &[Vec<String>],
        folder: &Path,
    ) -> Result<Self> {
        dictionary.write(folder.join(DICTIONARY_FILE))?;
        let mut linker = rules.apply_to(dictionary);
        linker.matcher.learn_case(text);
        let types = linker
            .matcher
            .types
            .iter()
            .zip(&linker.matcher.common_nouns);
        let common_nouns = types
            .filter(|&(_, &common)| common)
            .map(|(label, _)| label.clone())
            .collect();
        let stored = serde_json::to_string_pretty(&StoredRules {
            rules,
            common_nouns,
        })?;
        fs::write(folder.join(RULES_FILE), stored + "\n")?;
        Ok(linker)
    }

    pub fn is_stored_in(folder: &Path) -> bool {
        folder.join(RULES_FILE).is_file()
    }

    /// Matches and links exactly as the linker that was stored in `folder`.
    pub fn restore(folder: &Path) -> Result<Self> {
        let path = folder.join(RULES_FILE);
        let read = || anyhow::Ok(serde_json::from_slice(&fs::read(&path)?)?);
        let StoredRules {
            rules,
            common_nouns,
        } = read().with_context(|| format!("cannot read {}", path.display()))?;
        let mut dictionary = Dictionary::new();
        dictionary.add_stored(folder.join(DICTIONARY_FILE))?;
        let mut linker = rules.apply_to(dictionary);
        let types = linker.matcher.types.iter();
        linker.matcher.common_nouns = types.map(|label| common_nouns.contains(label)).collect();
        Ok(linker)
    }
}

impl Rules {
    pub fn apply_to(&self, dictionary: Dictionary) -> Linker {
        let matcher = Matcher::with_variants(dictionary, self.case, &self.variants);
        matcher.suggest_variants();
        Linker::new(matcher, self.link_threshold)
    }
}
