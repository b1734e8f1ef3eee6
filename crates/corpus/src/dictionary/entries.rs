//! A dictionary in memory: names, what each means, and their ids.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Result, ensure};

use crate::record::excerpt;
use crate::{tags, types, words};

/// A longer entry is a paragraph, or a whole list that lost its line breaks.
pub const MAX_ENTRY_WORDS: usize = 100;

/// What a dictionary says about a name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Meaning<'a> {
    Type(&'a str),
    /// It is a name, but of no known type. Its words are trained as neither an entity nor `O`.
    Unknown,
    /// It is not a name, whatever other entries say.
    Never,
}

/// A [`Meaning`] whose type is an index into the dictionary's types.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Never,
    Type(u16),
    Unknown,
}

/// Decides which id a name gets where several concepts share it: the higher wins.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank {
    /// A place's population, or the number of Wikimedia pages about an item.
    pub prominence: u32,
    /// Whether this is the concept's own name, and not a synonym.
    pub preferred: bool,
}

#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub name: Box<str>,
    pub kind: Kind,
    pub id: Option<Arc<str>>,
    pub rank: Rank,
    /// For each atom, whether a spaCy pattern frees it from case. Empty for other entries.
    pub any_case: Box<[bool]>,
}

impl Entry {
    /// Whether the two have different ids, and nothing to choose between them.
    pub fn rivals(&self, other: &Self) -> bool {
        self.rank == other.rank && self.id.is_some() && other.id.is_some() && self.id != other.id
    }
}

/// What an entry may have besides its name and meaning.
#[derive(Default)]
pub(super) struct Details {
    pub id: Option<Arc<str>>,
    pub rank: Rank,
    pub any_case: Box<[bool]>,
}

/// Entries in no meaningful order. Give it to a [`Matcher`](crate::matcher::Matcher) to use it.
#[derive(Debug, Default, Clone)]
pub struct Dictionary {
    pub(crate) entries: Vec<Entry>,
    pub(crate) types: Vec<String>,
    /// Each spelling of a type seen so far. `Person` and `PERSON` share an index.
    spellings: HashMap<String, u16>,
}

impl Dictionary {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn add(&mut self, name: &str, meaning: Meaning) -> Result<()> {
        self.push(name, meaning, Details::default())
    }

    /// The number of entries, counting repeats.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Each name with its meaning, in the order added.
    pub fn names(&self) -> impl Iterator<Item = (&str, Meaning<'_>)> {
        self.entries
            .iter()
            .map(|entry| (&*entry.name, self.meaning(entry.kind)))
    }

    pub(super) fn meaning(&self, kind: Kind) -> Meaning<'_> {
        match kind {
            Kind::Type(label) => Meaning::Type(&self.types[usize::from(label)]),
            Kind::Unknown => Meaning::Unknown,
            Kind::Never => Meaning::Never,
        }
    }

    pub(super) fn push(&mut self, name: &str, meaning: Meaning, details: Details) -> Result<()> {
        let name = name.trim_matches(words::is_space);
        if name.is_empty() {
            return Ok(());
        }
        ensure!(
            !is_too_long(name),
            "the entry `{}` has more than {MAX_ENTRY_WORDS} words; put each name on its own line",
            excerpt(name)
        );
        let kind = match meaning {
            Meaning::Type(label) => Kind::Type(self.type_index(label.trim())?),
            Meaning::Unknown => Kind::Unknown,
            Meaning::Never => Kind::Never,
        };
        self.entries.push(Entry {
            name: name.into(),
            kind,
            id: details.id,
            rank: details.rank,
            any_case: details.any_case,
        });
        Ok(())
    }

    fn type_index(&mut self, label: &str) -> Result<u16> {
        if let Some(&index) = self.spellings.get(label) {
            return Ok(index);
        }
        ensure!(
            label != tags::OUTSIDE
                && label.contains(char::is_alphanumeric)
                && !label.contains(char::is_control),
            "`{label}` cannot be a type; give one as in TYPE=PATH, or list the name among those never to match"
        );
        let key = types::key(label);
        let index = self
            .types
            .iter()
            .position(|known| types::key(known) == key)
            .unwrap_or(self.types.len());
        match self.types.get_mut(index) {
            // The spelling that sorts first is kept, so that the order of entries does not matter.
            Some(known) if label < known.as_str() => *known = label.to_owned(),
            Some(_) => {}
            None => self.types.push(label.to_owned()),
        }
        types::check_new(self.types.len(), label)?;
        self.spellings.insert(label.to_owned(), index as u16);
        Ok(index as u16)
    }
}

/// A chemical's name may have a hundred brackets and hyphens, so punctuation does not count.
pub(super) fn is_too_long(name: &str) -> bool {
    let is_word = |word: &&crate::ByteRange| word.of(name).contains(char::is_alphanumeric);
    name.len() > MAX_ENTRY_WORDS
        && words::split(name).iter().filter(is_word).count() > MAX_ENTRY_WORDS
}
