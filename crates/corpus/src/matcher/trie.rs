//! A trie over atoms without their case.
//!
//! Matches start only at words and are a few atoms long, so an automaton over bytes would gain little
//! in the search, and would take many times longer to build for a million names.

use std::collections::HashMap;

pub(super) type Node = u32;
pub(super) const ROOT: Node = 0;

/// An atom is known by the node that it leads to from the root, which saves a look-up for each word.
pub(super) struct Trie {
    /// Nearly every atom fits in its key, so that looking it up follows no pointer.
    short_atoms: HashMap<[u8; 16], Node>,
    long_atoms: HashMap<Box<str>, Node>,
    edges: HashMap<(Node, Node), Node>,
}

impl Trie {
    /// Most names add about one edge.
    pub fn for_names(count: usize) -> Self {
        Self {
            short_atoms: HashMap::new(),
            long_atoms: HashMap::new(),
            edges: HashMap::with_capacity(count),
        }
    }

    /// The number of nodes.
    pub fn len(&self) -> usize {
        1 + self.short_atoms.len() + self.long_atoms.len() + self.edges.len()
    }

    pub fn insert(&mut self, from: Node, folded: &str) -> Node {
        let atom = self.atom(folded).unwrap_or_else(|| {
            let new = self.len() as Node;
            match short(folded) {
                Some(key) => self.short_atoms.insert(key, new),
                None => self.long_atoms.insert(folded.into(), new),
            };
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
        match short(folded) {
            Some(key) => self.short_atoms.get(&key).copied(),
            None => self.long_atoms.get(folded).copied(),
        }
    }

    pub fn step(&self, from: Node, atom: Node) -> Option<Node> {
        if from == ROOT {
            Some(atom)
        } else {
            self.edges.get(&(from, atom)).copied()
        }
    }
}

/// The atom's length and then its bytes, if they fit.
fn short(atom: &str) -> Option<[u8; 16]> {
    let mut key = [0; 16];
    key.get_mut(1..1 + atom.len())?
        .copy_from_slice(atom.as_bytes());
    key[0] = atom.len() as u8;
    Some(key)
}
