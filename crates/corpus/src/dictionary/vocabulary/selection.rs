//! Keeps the concepts of the branches that the user named, and gives them their types.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Seek, Write};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::hierarchy::{Branches, Hierarchy};
use crate::dictionary::entries::{Details, Dictionary, Meaning, Rank, is_too_long};
use crate::dictionary::file::Settings;

const NO_SPACE: &str = "cannot write a temporary file; set TMPDIR to a folder with room";

#[derive(Default, Serialize, Deserialize)]
pub struct Concept {
    pub id: String,
    /// Its preferred name in each language.
    pub names: Vec<String>,
    pub synonyms: Vec<String>,
    /// The classes that it belongs to directly, which may include itself.
    pub classes: Vec<String>,
    pub prominence: u32,
}

pub struct Selection<'a> {
    pub settings: &'a Settings,
    /// `None` once it is complete, or if no branch is named.
    hierarchy: Option<Hierarchy>,
    /// Each has its entity type, or none if it is excluded.
    branches: Option<Branches<Option<&'a str>>>,
    /// A dump may define a class after its members, so until then they wait on disk.
    waiting: Option<BufWriter<File>>,
    /// For concepts in no branch.
    meaning: Option<Meaning<'a>>,
    dictionary: &'a mut Dictionary,
    entries_before: usize,
    name: String,
}

impl<'a> Selection<'a> {
    pub fn new(
        dictionary: &'a mut Dictionary,
        settings: &'a Settings,
        meaning: Option<Meaning<'a>>,
        name: String,
    ) -> Self {
        Self {
            settings,
            hierarchy: settings.branches().next().map(|_| Hierarchy::default()),
            branches: None,
            waiting: None,
            meaning,
            entries_before: dictionary.len(),
            dictionary,
            name,
        }
    }

    /// Where to note the classes, if they are needed.
    pub fn hierarchy(&mut self) -> Option<&mut Hierarchy> {
        self.hierarchy.as_mut()
    }

    /// Whether a name in this language is kept. `en` stands for `en-GB` too.
    pub fn keeps_language(&self, tag: &str, default: Option<&str>) -> bool {
        let fits = |wanted: &str| {
            let rest = tag
                .get(wanted.len()..)
                .filter(|rest| rest.is_empty() || rest.starts_with('-'));
            rest.is_some() && tag[..wanted.len()].eq_ignore_ascii_case(wanted)
        };
        match &self.settings.languages[..] {
            [] => default.is_none_or(fits),
            languages => languages.iter().any(|wanted| fits(wanted)),
        }
    }

    pub fn add(&mut self, concept: &Concept) -> Result<()> {
        if concept.names.is_empty() && concept.synonyms.is_empty() {
            return Ok(());
        }
        let Some(hierarchy) = self
            .hierarchy
            .as_mut()
            .filter(|_| !concept.classes.is_empty())
        else {
            return self.keep(concept);
        };
        for class in &concept.classes {
            hierarchy.add(class);
        }
        let waiting = match &mut self.waiting {
            Some(waiting) => waiting,
            None => self
                .waiting
                .insert(BufWriter::new(tempfile::tempfile().context(NO_SPACE)?)),
        };
        serde_json::to_writer(&mut *waiting, concept).context(NO_SPACE)?;
        waiting.write_all(b"\n").context(NO_SPACE)
    }

    /// Declares the hierarchy complete, so that later concepts need not wait.
    pub fn close_hierarchy(&mut self) -> Result<()> {
        if let Some(hierarchy) = self.hierarchy.take() {
            let (branches, unknown) = hierarchy.branches(self.settings.branches());
            for class in unknown {
                tracing::warn!("{} has no class `{class}`", self.name);
            }
            self.branches = Some(branches);
        }
        if let Some(waiting) = self.waiting.take() {
            let mut file = waiting.into_inner().context(NO_SPACE)?;
            file.rewind()?;
            for line in BufReader::new(file).lines() {
                self.keep(&serde_json::from_str(&line?)?)?;
            }
        }
        Ok(())
    }

    /// What a member of `classes` means; nothing if it is left out. The hierarchy must be closed.
    pub fn meanings(&self, classes: &[impl AsRef<str>]) -> Vec<Meaning<'a>> {
        let labels = self.branches.as_ref().map(|branches| branches.of(classes));
        match labels.filter(|labels| !labels.is_empty()) {
            Some(labels) if labels.contains(&None) => Vec::new(),
            Some(labels) => labels.into_iter().flatten().map(Meaning::Type).collect(),
            None => self.meaning.into_iter().collect(),
        }
    }

    /// A published vocabulary cannot be mended by its user, so what cannot be a name is passed over.
    fn keep(&mut self, concept: &Concept) -> Result<()> {
        for meaning in self.meanings(&concept.classes) {
            let id: Arc<str> = concept.id.as_str().into();
            let names: Vec<&String> = concept.names.iter().chain(&concept.synonyms).collect();
            for (at, name) in names.iter().enumerate() {
                let is_repeat = names[..at].iter().take(8).any(|earlier| earlier == name);
                if is_repeat || !name.contains(char::is_alphanumeric) || is_too_long(name) {
                    continue;
                }
                let details = Details {
                    id: Some(id.clone()),
                    rank: Rank {
                        prominence: concept.prominence,
                        preferred: at < concept.names.len(),
                    },
                    ..Details::default()
                };
                self.dictionary.push(name, meaning, details)?;
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.close_hierarchy()?;
        let keys = self.settings.keys();
        let advice = match keys.is_empty() {
            true => {
                "it has none, or none in the languages that `languages` keeps by default".to_owned()
            }
            false => format!("check `{}`", keys.join("` and `")),
        };
        ensure!(
            self.dictionary.len() > self.entries_before,
            "no name of {} is kept; {advice}",
            self.name
        );
        Ok(())
    }
}
