//! Finding a dictionary's names in sentences.
//!
//! A match starts and ends with a word. Among overlapping matches the longest wins, then the
//! leftmost. No result depends on the order of the entries.

mod case;
mod report;
mod spelling;
mod trie;

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ops::Range;

pub use self::case::Case;
pub use self::report::{Conflict, Fired, Report, TypeCoverage};

use self::case::Tally;
use self::trie::{Node, ROOT, Trie};
use crate::dictionary::{Dictionary, Entry, Kind};
use crate::{Span, WordLabel, tags};

/// A type counts as common nouns if this share of its entries is in lower case, in percent.
const LOWER_IN_DICTIONARY: usize = 25;
/// Or if this share of the ways in which a text spells its entries is.
const LOWER_IN_TEXT: usize = 50;

/// A name found in a sentence.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Match<'a> {
    /// Word indices, the end exclusive.
    pub start: usize,
    pub end: usize,
    /// `None` if the name is listed without a type, or under several.
    pub label: Option<&'a str>,
    /// The entry that matched, as the dictionary spells it.
    pub entry: &'a str,
    index: usize,
}

impl Match<'_> {
    /// The entity, if its type is known.
    pub fn span(&self) -> Option<Span> {
        self.label
            .map(|label| Span::new(self.start..self.end, label))
    }
}

/// The labels of a sentence of `words` words: unknown under a match without a type, `O` elsewhere.
pub fn to_labels(matches: &[Match], words: usize) -> Vec<WordLabel> {
    let mut labels = vec![Some(tags::OUTSIDE.to_owned()); words];
    for found in matches {
        for (offset, label) in labels[found.start..found.end].iter_mut().enumerate() {
            *label = found.label.map(|label| tags::iob2(label, offset == 0));
        }
    }
    labels
}

struct Indexed {
    node: Node,
    spelling: Box<str>,
    entry: Entry,
}

pub struct Matcher {
    case: Case,
    trie: Trie,
    /// Sorted by node, so that those of node `n` are `starts[n]..starts[n + 1]`.
    entries: Vec<Indexed>,
    starts: Vec<u32>,
    types: Vec<String>,
    /// For each type, whether its capitals mean nothing under [`Case::Auto`].
    common_nouns: Vec<bool>,
}

impl Matcher {
    pub fn new(dictionary: Dictionary, case: Case) -> Self {
        let Dictionary { entries, types, .. } = dictionary;
        let mut trie = Trie::default();
        let (mut spelling, mut folded) = (String::new(), String::new());
        let index = |entry: Entry| {
            spelling.clear();
            spelling::push(&mut spelling, &entry.name, |_| {});
            let node = spelling::atoms(&spelling).fold(ROOT, |node, atom| {
                spelling::fold(atom, &mut folded);
                trie.insert(node, &folded)
            });
            Indexed {
                node,
                spelling: spelling.as_str().into(),
                entry,
            }
        };
        let mut entries: Vec<Indexed> = entries.into_iter().map(index).collect();
        fn identity(it: &Indexed) -> (Node, &str, Kind, &[bool]) {
            (it.node, &it.spelling, it.entry.kind, &it.entry.any_case)
        }
        entries.sort_unstable_by(|a, b| {
            (identity(a), &a.entry.name).cmp(&(identity(b), &b.entry.name))
        });
        entries.dedup_by(|a, b| identity(a) == identity(b));

        let mut starts = vec![0; trie.len() + 1];
        let mut tallies = vec![Tally::default(); types.len()];
        for indexed in &entries {
            starts[indexed.node as usize + 1] += 1;
            if let (Kind::Type(label), []) = (indexed.entry.kind, &*indexed.entry.any_case) {
                tallies[usize::from(label)].add(&indexed.spelling);
            }
        }
        for node in 1..starts.len() {
            starts[node] += starts[node - 1];
        }
        let common_nouns = tallies
            .iter()
            .map(|tally| tally.is_lower(LOWER_IN_DICTIONARY))
            .collect();
        Self {
            case,
            trie,
            entries,
            starts,
            types,
            common_nouns,
        }
    }

    /// Lets [`Case::Auto`] learn from a text which types are common nouns. A dictionary alone cannot
    /// show it if every entry is capitalised, as in many lists of drugs.
    pub fn learn_case(&mut self, sentences: &[Vec<String>]) {
        if self.case != Case::Auto {
            return;
        }
        let mut tallies = vec![Tally::default(); self.types.len()];
        let mut seen = HashSet::new();
        for sentence in sentences {
            self.for_each_candidate(sentence, |words, entries, text| {
                for indexed in &self.entries[entries] {
                    if let Kind::Type(label) = indexed.entry.kind
                        && words.start > 0
                        && seen.insert((label, text.to_owned()))
                    {
                        tallies[usize::from(label)].add(text);
                    }
                }
            });
        }
        for (common_noun, tally) in self.common_nouns.iter_mut().zip(tallies) {
            *common_noun |= tally.is_lower(LOWER_IN_TEXT);
        }
    }

    /// The dictionary's types, sorted.
    pub fn types(&self) -> Vec<String> {
        let mut types = self.types.clone();
        types.sort();
        types
    }

    /// The matches in a sentence, from left to right and never overlapping.
    pub fn find(&self, words: &[impl AsRef<str>]) -> Vec<Match<'_>> {
        let mut candidates = Vec::new();
        self.for_each_candidate(words, |words, entries, text| {
            candidates.extend(
                self.resolve(entries, text)
                    .map(|(index, kind)| (words, index, kind)),
            );
        });
        candidates.sort_unstable_by_key(|(words, ..)| (Reverse(words.len()), words.start));

        let mut taken = vec![false; words.len()];
        let mut matches = Vec::new();
        for (words, index, kind) in candidates {
            if taken[words.clone()].contains(&true) {
                continue;
            }
            taken[words.clone()].fill(true);
            if kind != Kind::Never {
                let entry = &self.entries[index].entry.name;
                matches.push(Match {
                    start: words.start,
                    end: words.end,
                    label: self.label_of(kind),
                    entry,
                    index,
                });
            }
        }
        matches.sort_unstable_by_key(|found| found.start);
        matches
    }

    /// The entities in a sentence: its matches of known type.
    pub fn spans(&self, words: &[impl AsRef<str>]) -> Vec<Span> {
        self.find(words).iter().filter_map(Match::span).collect()
    }

    fn label_of(&self, kind: Kind) -> Option<&str> {
        match kind {
            Kind::Type(label) => Some(&self.types[usize::from(label)]),
            Kind::Never | Kind::Unknown => None,
        }
    }

    /// Visits each run of words that spells entries but for case, with those entries and its spelling.
    fn for_each_candidate(
        &self,
        words: &[impl AsRef<str>],
        mut visit: impl FnMut(Range<usize>, Range<usize>, &str),
    ) {
        // For each atom: its word, and where it ends in `text`.
        let mut atoms: Vec<(usize, usize)> = Vec::with_capacity(words.len());
        let (mut text, mut folded) = (String::new(), String::new());
        for (index, word) in words.iter().enumerate() {
            spelling::push(&mut text, word.as_ref(), |end| atoms.push((index, end)));
        }
        let look_up = |atom| {
            spelling::fold(atom, &mut folded);
            self.trie.atom(&folded)
        };
        let known: Vec<Option<Node>> = spelling::atoms(&text).map(look_up).collect();
        let starts_word =
            |at: usize| at == 0 || at == atoms.len() || atoms[at - 1].0 != atoms[at].0;

        for first in (0..atoms.len()).filter(|&at| starts_word(at)) {
            let from = if first == 0 { 0 } else { atoms[first - 1].1 };
            let mut node = ROOT;
            for last in first..atoms.len() {
                let Some(next) = known[last].and_then(|atom| self.trie.step(node, atom)) else {
                    break;
                };
                node = next;
                let entries =
                    self.starts[node as usize] as usize..self.starts[node as usize + 1] as usize;
                if !entries.is_empty() && starts_word(last + 1) {
                    visit(
                        atoms[first].0..atoms[last].0 + 1,
                        entries,
                        &text[from..atoms[last].1],
                    );
                }
            }
        }
    }

    /// The entries that have a say about `text`. Under [`Case::Auto`] an exact spelling silences the
    /// others, so `Turkey` and `turkey` can have different types.
    fn voters(&self, entries: Range<usize>, text: &str) -> impl Iterator<Item = usize> + Clone {
        let is_exact = move |index: usize| *self.entries[index].spelling == *text;
        let exact_only = self.case == Case::Auto && entries.clone().any(is_exact);
        entries.filter(move |&index| {
            is_exact(index) || (!exact_only && self.accepts(&self.entries[index], text))
        })
    }

    /// Whether an entry matches `text`, which differs from it in case.
    fn accepts(
        &self,
        Indexed {
            spelling, entry, ..
        }: &Indexed,
        text: &str,
    ) -> bool {
        let by_pattern = || {
            let pairs = spelling::atoms(spelling).zip(spelling::atoms(text));
            !entry.any_case.is_empty()
                && pairs
                    .zip(&entry.any_case)
                    .all(|((a, b), &free)| free || a == b)
        };
        match (self.case, entry.kind) {
            (Case::Sensitive, _) => by_pattern(),
            (Case::Ignore, _) | (Case::Auto, Kind::Never) => true,
            (Case::Auto, Kind::Unknown) => case::auto_accepts(spelling, text, false),
            (Case::Auto, Kind::Type(label)) => {
                case::auto_accepts(spelling, text, self.common_nouns[usize::from(label)])
            }
        }
    }

    /// The entry behind a match and what the match is. A ban beats a type, which beats no type, and
    /// two types make it unknown.
    fn resolve(&self, entries: Range<usize>, text: &str) -> Option<(usize, Kind)> {
        let kind = |index: usize| self.entries[index].entry.kind;
        let mut voters = self.voters(entries, text);
        let best = voters.clone().min_by_key(|&index| kind(index))?;
        let is_rival =
            |index| matches!((kind(best), kind(index)), (Kind::Type(a), Kind::Type(b)) if a != b);
        if !voters.any(is_rival) {
            return Some((best, kind(best)));
        }
        // Type indices follow the order of loading, so they must not choose the entry that is shown.
        let shown = self
            .voters(self.siblings(best), text)
            .filter(|&index| matches!(kind(index), Kind::Type(_)));
        Some((
            shown.min_by_key(|&index| &self.entries[index].entry.name)?,
            Kind::Unknown,
        ))
    }

    /// The entries that differ from this one in case at most.
    fn siblings(&self, index: usize) -> Range<usize> {
        let node = self.entries[index].node as usize;
        self.starts[node] as usize..self.starts[node + 1] as usize
    }
}
