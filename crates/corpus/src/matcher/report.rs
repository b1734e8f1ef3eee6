//! What a dictionary does to a text: coverage, conflicts, and the entries that fire most.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{Result, ensure};
use serde::Serialize;

use super::case::Case;
use super::find::{Match, Matcher, to_labels};
use super::index::Indexed;
use super::lattice::Reading;
use super::variants::Variant;
use crate::WordLabel;
use crate::dictionary::Kind;
use crate::record::excerpt;
use crate::table::Table;

/// How many entries a preview shows, in how many places each, with how many words on either side.
const PREVIEWED: usize = 10;
const CONTEXTS: usize = 3;
const CONTEXT_WORDS: usize = 5;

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
    /// A few of its matches from across the text, each in brackets among its neighbours.
    pub contexts: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Conflict {
    pub entry: String,
    pub labels: Vec<String>,
    pub matches: usize,
}

impl Matcher {
    /// Labels sentences that are each a document of their own, and reports on the result.
    pub fn label(&self, sentences: &[Vec<String>]) -> (Vec<Vec<WordLabel>>, Report) {
        let matches: Vec<_> = sentences.iter().map(|words| self.find(words)).collect();
        (
            to_labels(sentences, &matches),
            self.report(sentences, &matches),
        )
    }

    /// Reports on what [`Matcher::find_all`] found in `sentences`.
    pub fn report(&self, sentences: &[Vec<String>], matches: &[Vec<Match>]) -> Report {
        let mut report = Report {
            sentences: sentences.len(),
            ..Report::default()
        };
        let mut untyped: HashMap<usize, usize> = HashMap::new();
        let mut places: HashMap<_, Vec<_>> = HashMap::new();
        let mut entries_fired = BTreeSet::new();
        for (words, matches) in sentences.iter().zip(matches) {
            report.words += words.len();
            report.matched_sentences +=
                usize::from(matches.iter().any(|found| found.label.is_some()));
            for found in matches {
                if let Some(label) = found.label {
                    report.entity_words += found.end - found.start;
                    entries_fired.insert((label, found.entry));
                } else {
                    report.unknown_words += found.end - found.start;
                    *untyped.entry(found.index).or_default() += 1;
                }
                let key = (found.culprit(words), found.label);
                places.entry(key).or_default().push((words, found));
            }
        }
        for ((entry, label), places) in places {
            let spread = places.iter().step_by(places.len().div_ceil(CONTEXTS));
            let mut contexts: Vec<_> = spread.map(|(words, found)| context(words, found)).collect();
            contexts.dedup();
            report.fired.push(Fired {
                entry,
                label: label.map(str::to_owned),
                matches: places.len(),
                contexts,
            });
        }
        report
            .fired
            .sort_by(|a, b| (b.matches, &a.entry, &a.label).cmp(&(a.matches, &b.entry, &b.label)));
        report.types = self.coverage(&report.fired, &entries_fired);
        report.conflicts = self.conflicts_among(&untyped);
        report
    }

    /// Warns of each variant that is off, though a tenth of some type's names are written for it.
    pub fn suggest_variants(&self) {
        for &variant in Variant::ALL.iter().filter(|it| !self.variants.contains(it)) {
            let mut counts = vec![(0, 0, None); self.types.len()];
            for Indexed { entry, .. } in self.index.entries.iter().filter(|it| !it.derived) {
                if let Kind::Type(label) = entry.kind {
                    let (all, varied, example) = &mut counts[usize::from(label)];
                    *all += 1;
                    if let Some(other) = variant.of(&entry.name) {
                        *varied += 1;
                        example.get_or_insert((&entry.name, other));
                    }
                }
            }
            let mut types = counts
                .into_iter()
                .filter(|&(all, varied, _)| varied > 1 && 10 * varied >= all);
            if let Some((_, varied, Some((name, other)))) = types.next() {
                tracing::warn!(
                    "{varied} names are written like `{name}`, which does not match `{other}`; to match that too, add {} to `variants` or --variants",
                    serde_json::json!(variant)
                );
            }
        }
    }

    /// The names that are listed under several types, sorted, each with 0 matches.
    pub fn conflicts(&self) -> Vec<Conflict> {
        self.conflicts_among(&HashMap::new())
    }

    /// `untyped` counts, for each entry, its matches that got no type.
    fn conflicts_among(&self, untyped: &HashMap<usize, usize>) -> Vec<Conflict> {
        let entries = &self.index.entries;
        let is_typed = |index: usize| matches!(entries[index].entry.kind, Kind::Type(_));
        let mut disputed: BTreeMap<usize, BTreeSet<&str>> = BTreeMap::new();
        let mut note = |shown: usize, voters: Vec<usize>| {
            let labels = voters
                .iter()
                .filter_map(|&index| self.label_of(entries[index].entry.kind));
            disputed.entry(shown).or_insert_with(|| labels.collect());
        };
        for indexed in entries
            .iter()
            .filter(|it| !it.derived && self.index.of(it.node).len() > 1)
        {
            let voters = self.voters(indexed.node, &indexed.spelling, Reading::AsWritten);
            if let Some((shown, Kind::Unknown)) = self.resolve(&voters)
                && is_typed(shown)
            {
                note(shown, voters);
            }
        }
        // Entries that differ in case may clash only over a third spelling, which the text supplied.
        for &shown in untyped.keys().filter(|&&index| is_typed(index)) {
            note(shown, self.index.of(entries[shown].node).collect());
        }
        let conflicts = disputed.into_iter().map(|(index, labels)| Conflict {
            entry: entries[index].entry.name.to_string(),
            labels: labels.into_iter().map(str::to_owned).collect(),
            matches: untyped.get(&index).copied().unwrap_or(0),
        });
        let mut conflicts: Vec<Conflict> = conflicts.collect();
        conflicts
            .sort_by_cached_key(|conflict| (Reverse(conflict.matches), conflict.entry.clone()));
        conflicts
    }

    fn coverage(
        &self,
        fired: &[Fired],
        entries_fired: &BTreeSet<(&str, &str)>,
    ) -> Vec<TypeCoverage> {
        let types = self
            .types
            .iter()
            .zip(&self.common_nouns)
            .map(|(label, &common_noun)| TypeCoverage {
                label: label.clone(),
                entries_fired: entries_fired
                    .range((label.as_str(), "")..)
                    .take_while(|it| it.0 == label)
                    .count(),
                ignores_case: self.case == Case::Ignore || (self.case == Case::Auto && common_noun),
                ..TypeCoverage::default()
            });
        let mut types: Vec<TypeCoverage> = types.collect();
        for indexed in self.index.entries.iter().filter(|it| !it.derived) {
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
                coverage.matches += fired.matches;
            }
        }
        types
    }
}

fn context(words: &[String], found: &Match) -> String {
    let joined = |words: &[String]| {
        let parts = words.iter().flat_map(|word| word.split_whitespace());
        parts.map(excerpt).collect::<Vec<_>>().join(" ")
    };
    let before = joined(&words[found.start.saturating_sub(CONTEXT_WORDS)..found.start]);
    let after = joined(&words[found.end..words.len().min(found.end + CONTEXT_WORDS)]);
    format!(
        "{before} [{}] {after}",
        joined(&words[found.start..found.end])
    )
    .trim()
    .to_owned()
}

impl Report {
    /// Lines that show the entries that fire most in their contexts, so that a bad one is caught.
    pub fn preview(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for fired in self.fired.iter().take(PREVIEWED) {
            let label = fired.label.as_deref().unwrap_or("unknown");
            lines.push(format!("{:>6} × {} ({label})", fired.matches, fired.entry));
            lines.extend(
                fired
                    .contexts
                    .iter()
                    .map(|context| format!("           {context}")),
            );
        }
        if !lines.is_empty() {
            lines.insert(
                0,
                "the entries that fire most; put wrong ones in a `never` list:".to_owned(),
            );
        }
        lines
    }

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

    /// Columns `entry`, `type`, `matches` and `contexts` (one on each line).
    pub fn fired_table(&self) -> Table {
        let rows = || self.fired.iter();
        Table::new()
            .with("entry", rows().map(|row| &row.entry))
            .with("type", rows().map(|row| row.label.as_deref()))
            .with("matches", rows().map(|row| row.matches))
            .with("contexts", rows().map(|row| row.contexts.join("\n")))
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
