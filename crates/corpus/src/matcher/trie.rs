//! A trie over atoms without their case.
//!
//! Matches start only at words and are a few atoms long, so an automaton over bytes would gain little
//! in the search, and would take many times longer to build for a million names.

use std::collections::HashMap;

pub(super) type Node = u32;
pub(super) const ROOT: Node = 0;

/// An atom is known by the node that it leads to from the root, which saves a look-up for each word.
#[derive(Default)]
pub(super) struct Trie {
    atoms: HashMap<Box<str>, Node>,
    edges: HashMap<(Node, Node), Node>,
}

impl Trie {
    /// The number of nodes.
    pub fn len(&self) -> usize {
        1 + self.atoms.len() + self.edges.len()
    }

    pub fn insert(&mut self, from: Node, folded: &str) -> Node {
        let atom = self.atom(folded).unwrap_or_else(|| {
            let new = self.len() as Node;
            self.atoms.insert(folded.into(), new);
            new
        });
        let new = self.len() as Node;
        if from == ROOT {
            atom
        } else {
            *self.edges.entry((from, atom)).or_insert(new)
        }
    }

    pub fn atom(&self, folded: &str) -> Option<Node> {
        self.atoms.get(folded).copied()
    }

    pub fn step(&self, from: Node, atom: Node) -> Option<Node> {
        if from == ROOT {
            Some(atom)
        } else {
            self.edges.get(&(from, atom)).copied()
        }
    }
}
