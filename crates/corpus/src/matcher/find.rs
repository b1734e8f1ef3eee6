//! Which entry a run of words matches, and which of overlapping matches wins.
//!
//! A match starts and ends with a word. Among overlapping matches the longest wins, then the
//! leftmost. No result depends on the order of the entries.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::abbreviations::{self, Definition};
use super::case::{self, Case, Tally};
use super::index::{Index, Indexed};
use super::lattice::Reading;
use super::trie::Node;
use super::variants::Variant;
use crate::dictionary::{Dictionary, Kind};
use crate::words::spelling;
use crate::{Record, Span, WordLabel, tags};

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
    /// Whether the words are an abbreviation that their document defines, and `entry` its long form's.
    pub defined: bool,
    pub(super) index: usize,
}

impl Match<'_> {
    /// The entity, if its type is known.
    pub fn span(&self) -> Option<Span> {
        self.label
            .map(|label| Span::new(self.start..self.end, label))
    }

    /// What to put on a list of names never to match, to be rid of this match in `words`.
    pub fn culprit(&self, words: &[String]) -> String {
        match self.defined {
            true => words[self.start..self.end].join(" "),
            false => self.entry.to_owned(),
        }
    }
}

/// The labels of each sentence's words: unknown under a match without a type, `O` where there is none.
pub fn to_labels(sentences: &[Vec<String>], matches: &[Vec<Match>]) -> Vec<Vec<WordLabel>> {
    let of_sentence = |(words, matches): (&Vec<String>, &Vec<Match>)| {
        let mut labels = vec![Some(tags::OUTSIDE.to_owned()); words.len()];
        for found in matches {
            for (offset, label) in labels[found.start..found.end].iter_mut().enumerate() {
                *label = found.label.map(|label| tags::iob2(label, offset == 0));
            }
        }
        labels
    };
    sentences.iter().zip(matches).map(of_sentence).collect()
}

/// A document's abbreviations, each with the entry of its long form and that match's kind.
type Defined<'a> = HashMap<Vec<&'a str>, (usize, Kind)>;

/// Why a run of words would match. For the same words, the first of these wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    Ban,
    Definition,
    Entry(Reading),
}

pub struct Matcher {
    pub(super) case: Case,
    pub(super) variants: Vec<Variant>,
    pub(super) index: Index,
    pub(super) types: Vec<String>,
    /// For each type, whether its capitals mean nothing under [`Case::Auto`].
    pub(super) common_nouns: Vec<bool>,
    /// For each type, how its entries are spelt in the dictionary and in the text seen so far.
    tallies: Vec<(Tally, Tally)>,
    seen: HashSet<(u16, String)>,
}

impl Matcher {
    /// Matches names only as they are listed.
    pub fn new(dictionary: Dictionary, case: Case) -> Self {
        Self::with_variants(dictionary, case, &[])
    }

    pub fn with_variants(dictionary: Dictionary, case: Case, variants: &[Variant]) -> Self {
        let Dictionary { entries, types, .. } = dictionary;
        let index = Index::new(entries, variants);
        let mut tallies = vec![(Tally::default(), Tally::default()); types.len()];
        for indexed in index.entries.iter().filter(|it| !it.derived) {
            if let (Kind::Type(label), []) = (indexed.entry.kind, &*indexed.entry.any_case) {
                tallies[usize::from(label)].0.add(&indexed.spelling);
            }
        }
        Self {
            case,
            variants: variants.to_vec(),
            index,
            types,
            common_nouns: common_nouns(&tallies),
            tallies,
            seen: HashSet::new(),
        }
    }

    /// Lets [`Case::Auto`] learn from a text which types are common nouns. A dictionary alone cannot
    /// show it if every entry is capitalised, as in many lists of drugs. A text may come in parts.
    pub fn learn_case<W: AsRef<str>>(&mut self, sentences: &[impl AsRef<[W]>]) {
        if self.case != Case::Auto {
            return;
        }
        for sentence in sentences {
            self.index.search(sentence.as_ref(), false, |found| {
                for indexed in &self.index.entries[self.index.of(found.node)] {
                    if let Kind::Type(label) = indexed.entry.kind
                        && found.words.start > 0
                        && !indexed.derived
                        && spelling::accents_agree(&indexed.spelling, found.spelling)
                        && self.seen.insert((label, found.spelling.to_owned()))
                    {
                        self.tallies[usize::from(label)].1.add(found.spelling);
                    }
                }
            });
        }
        self.common_nouns = common_nouns(&self.tallies);
    }

    /// As [`Matcher::learn_case`], from one more record of a text.
    pub fn learn_case_from(&mut self, record: &Record) {
        let words = record.tokens();
        for sentence in record.sentences() {
            self.learn_case(&[&words[sentence]]);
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
        self.find_in_document(&[words]).swap_remove(0)
    }

    /// The entities in a sentence: its matches of known type.
    pub fn spans(&self, words: &[impl AsRef<str>]) -> Vec<Span> {
        self.find(words).iter().filter_map(Match::span).collect()
    }

    /// The entities in a record, which is one document. The spans count the record's words.
    pub fn spans_in_record(&self, record: &Record) -> Vec<Span> {
        let (words, ranges) = (record.tokens(), record.sentences());
        let sentences: Vec<_> = ranges.iter().map(|range| &words[range.clone()]).collect();
        let mut spans = Vec::new();
        for (range, matches) in ranges.iter().zip(self.find_in_document(&sentences)) {
            let shift = |span: Span| {
                Span::new(range.start + span.start..range.start + span.end, span.label)
            };
            spans.extend(matches.iter().filter_map(Match::span).map(shift));
        }
        spans
    }

    /// The matches in each sentence. Neighbours with one number in `documents` are one document.
    pub fn find_all(&self, sentences: &[Vec<String>], documents: &[usize]) -> Vec<Vec<Match<'_>>> {
        assert_eq!(
            sentences.len(),
            documents.len(),
            "each sentence needs its document"
        );
        let mut matches = Vec::with_capacity(sentences.len());
        for document in documents.chunk_by(|a, b| a == b) {
            matches.extend(self.find_in_document(&sentences[matches.len()..][..document.len()]));
        }
        matches
    }

    fn find_in_document<W: AsRef<str>>(
        &self,
        sentences: &[impl AsRef<[W]>],
    ) -> Vec<Vec<Match<'_>>> {
        let find = |defined: &Defined| -> Vec<_> {
            let matches = |words| self.find_with(words, defined);
            sentences.iter().map(AsRef::as_ref).map(matches).collect()
        };
        let listed = find(&Defined::new());
        if !self.variants.contains(&Variant::Abbreviations) {
            return listed;
        }
        let mut defined = Defined::new();
        for (words, matches) in sentences.iter().map(AsRef::as_ref).zip(&listed) {
            for Definition { long, short } in abbreviations::definitions(words) {
                let Ok(at) = matches.binary_search_by_key(&long.end, |found| found.end) else {
                    continue;
                };
                let Match {
                    start,
                    index,
                    label,
                    ..
                } = matches[at];
                let kind = label.map_or(Kind::Unknown, |_| self.index.entries[index].entry.kind);
                // `familial polyposis` is what `polyposis` is, but the `Bank of Zorn` is no place.
                if start <= long.start || self.is_common_noun(kind) {
                    let short = words[short].iter().map(AsRef::as_ref).collect();
                    defined.entry(short).or_insert((index, kind));
                }
            }
        }
        if defined.is_empty() {
            listed
        } else {
            find(&defined)
        }
    }

    fn find_with(&self, words: &[impl AsRef<str>], defined: &Defined) -> Vec<Match<'_>> {
        let mut claims: Vec<(Range<usize>, Claim, usize, Kind)> = Vec::new();
        let plurals = self.variants.contains(&Variant::Plurals);
        self.index.search(words, plurals, |found| {
            let voters = self.voters(found.node, found.spelling, found.reading);
            if let Some((index, kind)) = self.resolve(&voters) {
                let claim = match (kind, found.reading) {
                    (Kind::Never, Reading::AsWritten) => Claim::Ban,
                    _ => Claim::Entry(found.reading),
                };
                claims.push((found.words, claim, index, kind));
            }
        });
        if !defined.is_empty() {
            let words: Vec<&str> = words.iter().map(AsRef::as_ref).collect();
            for (range, &(index, kind)) in abbreviations::uses(&words, defined) {
                claims.push((range, Claim::Definition, index, kind));
            }
        }
        claims.sort_by_key(|(words, claim, ..)| (Reverse(words.len()), words.start, *claim));

        let mut taken = vec![false; words.len()];
        let mut matches = Vec::new();
        for (words, claim, index, kind) in claims {
            if taken[words.clone()].contains(&true) {
                continue;
            }
            taken[words.clone()].fill(true);
            if kind != Kind::Never {
                matches.push(Match {
                    start: words.start,
                    end: words.end,
                    label: self.label_of(kind),
                    entry: &self.index.entries[index].entry.name,
                    defined: claim == Claim::Definition,
                    index,
                });
            }
        }
        matches.sort_unstable_by_key(|found| found.start);
        matches
    }

    pub(super) fn label_of(&self, kind: Kind) -> Option<&str> {
        match kind {
            Kind::Type(label) => Some(&self.types[usize::from(label)]),
            Kind::Never | Kind::Unknown => None,
        }
    }

    /// The entries that have a say about `text`. Listed names silence derived ones. Under
    /// [`Case::Auto`] an exact spelling silences the others, so `Turkey` and `turkey` can have
    /// different types.
    pub(super) fn voters(&self, node: Node, text: &str, reading: Reading) -> Vec<usize> {
        let indexed = |index: usize| &self.index.entries[index];
        let is_exact = |index: usize| *indexed(index).spelling == *text;
        let mut voters: Vec<usize> = self.index.of(node).collect();
        voters.retain(|&index| {
            (reading != Reading::Singular || self.has_plural(indexed(index)))
                && (is_exact(index) || self.accepts(indexed(index), text))
        });
        let standing = |index: usize| {
            (
                indexed(index).derived,
                self.case == Case::Auto && !is_exact(index),
            )
        };
        let best = voters.iter().copied().map(standing).min();
        voters.retain(|&index| Some(standing(index)) == best);
        voters
    }

    fn is_common_noun(&self, kind: Kind) -> bool {
        matches!(kind, Kind::Type(label) if self.common_nouns[usize::from(label)])
    }

    fn has_plural(
        &self,
        Indexed {
            spelling, entry, ..
        }: &Indexed,
    ) -> bool {
        let is_noun = self.is_common_noun(entry.kind) || !case::has_capital(spelling);
        entry.any_case.is_empty() && (is_noun || entry.kind == Kind::Never)
    }

    /// Whether an entry matches `text`, which differs from it in case or accents.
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
        spelling::accents_agree(spelling, text)
            && match (self.case, entry.kind) {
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
    pub(super) fn resolve(&self, voters: &[usize]) -> Option<(usize, Kind)> {
        let entry = |index: usize| &self.index.entries[index].entry;
        let best = voters
            .iter()
            .copied()
            .min_by_key(|&index| entry(index).kind)?;
        let kind = entry(best).kind;
        let typed = || {
            voters
                .iter()
                .copied()
                .filter(|&index| matches!(entry(index).kind, Kind::Type(_)))
        };
        if kind == Kind::Never || typed().all(|index| entry(index).kind == kind) {
            return Some((best, kind));
        }
        // Type indices follow the order of loading, so they must not choose the entry that is shown.
        Some((
            typed().min_by_key(|&index| &entry(index).name)?,
            Kind::Unknown,
        ))
    }
}

fn common_nouns(tallies: &[(Tally, Tally)]) -> Vec<bool> {
    let is_common = |(listed, written): &(Tally, Tally)| {
        listed.is_lower(LOWER_IN_DICTIONARY) || written.is_lower(LOWER_IN_TEXT)
    };
    tallies.iter().map(is_common).collect()
}
