//! What a dictionary does to a text: coverage, conflicts, and the entries that fire most.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{Result, ensure};
use serde::Serialize;

use super::{Case, Matcher, to_labels};
use crate::WordLabel;
use crate::dictionary::Kind;
use crate::table::Table;

#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize)]
pub struct Report {
    pub sentences: usize,
    /// Sentences with an entity in them.
    pub matched_sentences: usize,
    pub words: usize,
    pub entity_words: usize,
    /// Words under a match whose type is unknown or in conflict.
    pub unknown_words: usize,
    /// Sorted by name.
    pub types: Vec<TypeCoverage>,
    /// The entries that matched, the most frequent first.
    pub fired: Vec<Fired>,
    /// Every name listed under several types, the most frequent in the text first.
    pub conflicts: Vec<Conflict>,
}

#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize)]
pub struct TypeCoverage {
    pub label: String,
    /// Distinct entries of this type.
    pub entries: usize,
    pub entries_fired: usize,
    pub matches: usize,
    /// Whether its capitals were disregarded; under [`Case::Auto`], acronyms keep theirs even so.
    pub ignores_case: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Fired {
    pub entry: String,
    /// `None` if the type is unknown or in conflict.
    pub label: Option<String>,
    pub matches: usize,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Conflict {
    pub entry: String,
    pub labels: Vec<String>,
    pub matches: usize,
}

impl Matcher {
    /// Labels a text, and reports on the result.
    pub fn label(&self, sentences: &[Vec<String>]) -> (Vec<Vec<WordLabel>>, Report) {
        let mut report = Report {
            sentences: sentences.len(),
            ..Report::default()
        };
        let mut counts: HashMap<(usize, Option<&str>), usize> = HashMap::new();
        let mut labels = Vec::with_capacity(sentences.len());
        for words in sentences {
            let matches = self.find(words);
            report.words += words.len();
            report.matched_sentences +=
                usize::from(matches.iter().any(|found| found.label.is_some()));
            for found in &matches {
                let words = if found.label.is_some() {
                    &mut report.entity_words
                } else {
                    &mut report.unknown_words
                };
                *words += found.end - found.start;
                *counts.entry((found.index, found.label)).or_default() += 1;
            }
            labels.push(to_labels(&matches, words.len()));
        }

        let fired = counts.iter().map(|(&(index, label), &matches)| Fired {
            entry: self.entries[index].entry.name.to_string(),
            label: label.map(str::to_owned),
            matches,
        });
        report.fired = fired.collect();
        report
            .fired
            .sort_by(|a, b| (b.matches, &a.entry, &a.label).cmp(&(a.matches, &b.entry, &b.label)));
        report.types = self.coverage(&report.fired);
        report.conflicts = self.conflicts_among(&counts);
        (labels, report)
    }

    /// The names that are listed under several types, sorted, each with 0 matches.
    pub fn conflicts(&self) -> Vec<Conflict> {
        self.conflicts_among(&HashMap::new())
    }

    fn conflicts_among(&self, counts: &HashMap<(usize, Option<&str>), usize>) -> Vec<Conflict> {
        let is_typed = |index: usize| matches!(self.entries[index].entry.kind, Kind::Type(_));
        let mut disputed: BTreeMap<usize, BTreeSet<&str>> = BTreeMap::new();
        let mut note = |shown: usize, voters: &mut dyn Iterator<Item = usize>| {
            let labels = voters.filter_map(|index| self.label_of(self.entries[index].entry.kind));
            disputed.entry(shown).or_insert_with(|| labels.collect());
        };
        for (index, indexed) in self
            .entries
            .iter()
            .enumerate()
            .filter(|&(index, _)| self.siblings(index).len() > 1)
        {
            if let Some((shown, Kind::Unknown)) =
                self.resolve(self.siblings(index), &indexed.spelling)
                && is_typed(shown)
            {
                note(
                    shown,
                    &mut self.voters(self.siblings(index), &indexed.spelling),
                );
            }
        }
        // Entries that differ in case may clash only over a third spelling, which the text supplied.
        for &(shown, _) in counts
            .keys()
            .filter(|&&(index, label)| label.is_none() && is_typed(index))
        {
            note(shown, &mut self.siblings(shown));
        }
        let conflicts = disputed.into_iter().map(|(index, labels)| Conflict {
            entry: self.entries[index].entry.name.to_string(),
            labels: labels.into_iter().map(str::to_owned).collect(),
            matches: counts.get(&(index, None)).copied().unwrap_or(0),
        });
        let mut conflicts: Vec<Conflict> = conflicts.collect();
        conflicts
            .sort_by_cached_key(|conflict| (Reverse(conflict.matches), conflict.entry.clone()));
        conflicts
    }

    fn coverage(&self, fired: &[Fired]) -> Vec<TypeCoverage> {
        let types = self
            .types
            .iter()
            .zip(&self.common_nouns)
            .map(|(label, &common_noun)| TypeCoverage {
                label: label.clone(),
                ignores_case: self.case == Case::Ignore || (self.case == Case::Auto && common_noun),
                ..TypeCoverage::default()
            });
        let mut types: Vec<TypeCoverage> = types.collect();
        for indexed in &self.entries {
            if let Kind::Type(label) = indexed.entry.kind {
                types[usize::from(label)].entries += 1;
            }
        }
        types.sort_by(|a, b| a.label.cmp(&b.label));
        for fired in fired {
            if let Some(coverage) = types
                .iter_mut()
                .find(|it| Some(&it.label) == fired.label.as_ref())
            {
                coverage.entries_fired += 1;
                coverage.matches += fired.matches;
            }
        }
        types
    }
}

impl Report {
    /// Fails with the likely cause if the dictionary found no entity, which leaves nothing to learn.
    pub fn ensure_matches(&self) -> Result<()> {
        let types: Vec<&str> = self
            .types
            .iter()
            .take(5)
            .map(|it| it.label.as_str())
            .collect();
        let cause = if self.words == 0 {
            "the text is empty".to_owned()
        } else if types.is_empty() {
            "it holds no name with a type".to_owned()
        } else if self.unknown_words > 0 {
            "every name found is listed under several types, or under none".to_owned()
        } else {
            let case = if self.types.iter().all(|it| it.ignores_case) {
                ""
            } else {
                ", or try ignoring case"
            };
            format!(
                "check that it belongs to this text and that its names come before their types (the types read include {}){case}",
                types.join(", ")
            )
        };
        ensure!(
            self.entity_words > 0,
            "the dictionary matches nothing in {} sentence(s): {cause}",
            self.sentences
        );
        Ok(())
    }

    /// Columns `type`, `entries`, `entries_fired`, `matches` and `ignores_case`.
    pub fn types_table(&self) -> Table {
        let rows = || self.types.iter();
        Table::new()
            .with("type", rows().map(|row| &row.label))
            .with("entries", rows().map(|row| row.entries))
            .with("entries_fired", rows().map(|row| row.entries_fired))
            .with("matches", rows().map(|row| row.matches))
            .with("ignores_case", rows().map(|row| row.ignores_case))
    }

    /// Columns `entry`, `type` and `matches`.
    pub fn fired_table(&self) -> Table {
        let rows = || self.fired.iter();
        Table::new()
            .with("entry", rows().map(|row| &row.entry))
            .with("type", rows().map(|row| row.label.as_deref()))
            .with("matches", rows().map(|row| row.matches))
    }

    /// Columns `entry`, `types` (joined by `, `) and `matches`.
    pub fn conflicts_table(&self) -> Table {
        let rows = || self.conflicts.iter();
        Table::new()
            .with("entry", rows().map(|row| &row.entry))
            .with("types", rows().map(|row| row.labels.join(", ")))
            .with("matches", rows().map(|row| row.matches))
    }
}
