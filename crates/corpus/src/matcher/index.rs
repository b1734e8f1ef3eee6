//! A dictionary's entries, arranged by their spelling.

use std::cmp::Reverse;
use std::ops::Range;

use super::lattice::{Candidate, Lattice};
use super::trie::{Node, ROOT, Trie};
use super::variants::Variant;
use crate::dictionary::{Entry, Kind};
use crate::words::spelling;

pub(super) struct Indexed {
    pub node: Node,
    pub spelling: Box<str>,
    /// Whether the spelling is a [`Variant`] of the entry's name.
    pub derived: bool,
    /// Whether entries of the same rank give this spelling different ids.
    pub ambiguous: bool,
    pub entry: Entry,
}

impl Indexed {
    fn identity(&self) -> (Node, &str, bool, Kind, &[bool]) {
        (
            self.node,
            &self.spelling,
            self.derived,
            self.entry.kind,
            &self.entry.any_case,
        )
    }
}

pub(super) struct Index {
    trie: Trie,
    /// Sorted by node, so that those of node `n` are `starts[n]..starts[n + 1]`. Of entries that
    /// differ only in their ids, the one of the highest rank is kept.
    pub entries: Vec<Indexed>,
    starts: Vec<u32>,
}

impl Index {
    pub fn new(listed: Vec<Entry>, variants: &[Variant]) -> Self {
        let mut trie = Trie::for_names(listed.len());
        let (mut spelt, mut folded) = (String::new(), String::new());
        let mut entries = Vec::with_capacity(listed.len());
        let mut add = |variant: Option<&str>, entry: Entry| {
            spelt.clear();
            spelling::push(&mut spelt, variant.unwrap_or(&entry.name));
            let node = spelling::atoms(&spelt).fold(ROOT, |node, atom| {
                spelling::fold(atom, &mut folded);
                trie.insert(node, &folded)
            });
            entries.push(Indexed {
                node,
                spelling: spelt.as_str().into(),
                derived: variant.is_some(),
                ambiguous: false,
                entry,
            });
        };
        for entry in listed {
            if entry.any_case.is_empty() {
                for name in variants
                    .iter()
                    .filter_map(|variant| variant.of(&entry.name))
                {
                    add(Some(&name), entry.clone());
                }
            }
            add(None, entry);
        }

        fn precedence(Indexed { entry, .. }: &Indexed) -> impl Ord {
            (
                entry.id.is_none(),
                Reverse(entry.rank),
                &entry.name,
                &entry.id,
            )
        }
        entries.sort_unstable_by(|a, b| {
            let by_identity = a
                .node
                .cmp(&b.node)
                .then_with(|| a.identity().cmp(&b.identity()));
            by_identity.then_with(|| precedence(a).cmp(&precedence(b)))
        });
        entries.dedup_by(|later, kept| {
            let same = later.identity() == kept.identity();
            kept.ambiguous |= same && later.entry.rivals(&kept.entry);
            same
        });

        let mut starts = vec![0; trie.len() + 1];
        for indexed in &entries {
            starts[indexed.node as usize + 1] += 1;
        }
        for node in 1..starts.len() {
            starts[node] += starts[node - 1];
        }
        Self {
            trie,
            entries,
            starts,
        }
    }

    /// The entries of a node, which differ in case and accents at most.
    pub fn of(&self, node: Node) -> Range<usize> {
        self.starts[node as usize] as usize..self.starts[node as usize + 1] as usize
    }

    /// Visits each run of words that spells an entry, but for case and accents.
    pub fn search(
        &self,
        words: &[impl AsRef<str>],
        plurals: bool,
        mut visit: impl FnMut(Candidate),
    ) {
        Lattice::new(&self.trie, words, plurals).search(|candidate| {
            if !self.of(candidate.node).is_empty() {
                visit(candidate);
            }
        });
    }
}
