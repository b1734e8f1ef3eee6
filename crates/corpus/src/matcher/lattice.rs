//! The ways to read a sentence as atoms of the dictionary, and the search along them.

use std::ops::Range;

use super::trie::{Node, ROOT, Trie};
use crate::words::{self, affixes, spelling};

/// How text was read to spell an entry, the most literal first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reading {
    AsWritten,
    /// Without the clitics before its first word.
    Stem,
    /// With its last word in the singular.
    Singular,
}

/// A run of words that spells the entries of `node`, but for case and accents.
pub(super) struct Candidate<'a> {
    pub words: Range<usize>,
    pub node: Node,
    pub spelling: &'a str,
    pub reading: Reading,
}

/// An atom of the dictionary that stands for the sentence's atoms `from..to`.
struct Edge {
    from: usize,
    to: usize,
    atom: Node,
    /// In [`Lattice::spellings`].
    spelling: Range<usize>,
    reading: Reading,
}

pub(super) struct Lattice<'a> {
    trie: &'a Trie,
    /// Sorted by `from`.
    edges: Vec<Edge>,
    spellings: String,
    folded: String,
    /// For each atom, its word, and whether a name may end with it.
    atoms: Vec<(usize, bool)>,
}

impl<'a> Lattice<'a> {
    pub fn new(trie: &'a Trie, words: &[impl AsRef<str>], plurals: bool) -> Self {
        let mut lattice = Self {
            trie,
            edges: Vec::new(),
            spellings: String::new(),
            folded: String::new(),
            atoms: Vec::with_capacity(words.len()),
        };
        let mut spelt = String::new();
        for (index, word) in words.iter().map(AsRef::as_ref).enumerate() {
            spelt.clear();
            spelling::push(&mut spelt, word);
            let first = lattice.atoms.len();
            let past = first + spelling::atoms(&spelt).count();
            if let Some(whole) = words::rejoined(word) {
                lattice.add(
                    first..past,
                    spelling::of(&whole).trim_end(),
                    Reading::AsWritten,
                );
            }
            for (at, atom) in (first..).zip(spelling::atoms(&spelt)) {
                lattice.atoms.push((index, at + 1 == past));
                lattice.add(at..at + 1, atom, Reading::AsWritten);
                if at == first && !atom.is_ascii() {
                    for stem in affixes::stems(atom) {
                        lattice.add(at..at + 1, &stem, Reading::Stem);
                    }
                }
                if at + 1 == past && plurals {
                    for singular in affixes::singulars(atom) {
                        lattice.add(at..past, &singular, Reading::Singular);
                    }
                }
                // Treebank tokenisers cut `Don't` into `Do` and `n't`.
                let is_negation = |next: &str| next.eq_ignore_ascii_case("n't") || next == "n’t";
                if at + 1 == past
                    && let Some(next) = words
                        .get(index + 1)
                        .map(AsRef::as_ref)
                        .filter(|next| is_negation(next))
                {
                    lattice.add(
                        at..past + 1,
                        &format!("{atom}{}", &next[..1]),
                        Reading::AsWritten,
                    );
                }
            }
            // Text that came split into words still has its Korean particles on them.
            for cut in affixes::particles(word) {
                let stem = spelling::atoms(&spelling::of(&word[..cut])).count();
                if stem > 0 {
                    lattice.atoms[first + stem - 1].1 = true;
                }
            }
        }
        lattice
    }

    fn add(&mut self, atoms: Range<usize>, text: &str, reading: Reading) {
        spelling::fold(text, &mut self.folded);
        if let Some(atom) = self.trie.atom(&self.folded) {
            let start = self.spellings.len();
            self.spellings.push_str(text);
            self.spellings.push(spelling::END);
            self.edges.push(Edge {
                from: atoms.start,
                to: atoms.end,
                atom,
                spelling: start..self.spellings.len(),
                reading,
            });
        }
    }

    /// Visits every path in the trie that starts with a word and ends where a name may.
    pub fn search(&self, mut visit: impl FnMut(Candidate)) {
        let word = |atom: usize| self.atoms[atom].0;
        let starts_word = |edge: &&Edge| edge.from == 0 || word(edge.from - 1) != word(edge.from);
        let (mut spelling, mut stack) = (String::new(), Vec::new());
        for first in self.edges.iter().filter(starts_word) {
            stack.push((first, ROOT, 0));
            while let Some((edge, before, length)) = stack.pop() {
                let Some(node) = self.trie.step(before, edge.atom) else {
                    continue;
                };
                spelling.truncate(length);
                spelling.push_str(&self.spellings[edge.spelling.clone()]);
                if self.atoms[edge.to - 1].1 {
                    visit(Candidate {
                        words: word(first.from)..word(edge.to - 1) + 1,
                        node,
                        spelling: &spelling,
                        reading: first.reading.max(edge.reading),
                    });
                }
                if edge.reading != Reading::Singular {
                    let later = &self.edges[self.edges.partition_point(|it| it.from < edge.to)..];
                    let next = later.iter().take_while(|it| it.from == edge.to);
                    let next = next.filter(|it| it.reading != Reading::Stem);
                    stack.extend(next.map(|next| (next, node, spelling.len())));
                }
            }
        }
    }
}
