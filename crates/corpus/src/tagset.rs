//! The numbering of IOB2 tags that a model predicts.

use crate::{Span, tags};

/// Entity types in sorted order. `O` is 0; type `t` has `B-` at `1 + 2t` and `I-` at `2 + 2t`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TagSet {
    types: Vec<String>,
    names: Vec<String>,
}

impl TagSet {
    pub fn new(types: impl IntoIterator<Item = String>) -> Self {
        let mut types: Vec<String> = types.into_iter().collect();
        types.sort();
        types.dedup();
        let mut names = vec![tags::OUTSIDE.to_owned()];
        names.extend(
            types
                .iter()
                .flat_map(|name| [format!("B-{name}"), format!("I-{name}")]),
        );
        Self { types, names }
    }

    /// The types that occur in `tags`.
    pub fn from_tags<'a>(tags: impl IntoIterator<Item = &'a str>) -> Self {
        let types: std::collections::BTreeSet<&str> =
            tags.into_iter().filter_map(tags::type_of).collect();
        Self::new(types.into_iter().map(str::to_owned))
    }

    pub fn types(&self) -> &[String] {
        &self.types
    }

    /// The number of tags.
    #[expect(clippy::len_without_is_empty, reason = "`O` is always there")]
    pub fn len(&self) -> usize {
        self.names.len()
    }

    pub fn name(&self, id: usize) -> &str {
        &self.names[id]
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The id of an IOB2 tag, or `None` if its type is not in the set.
    pub fn id(&self, tag: &str) -> Option<usize> {
        let (first, label) = match tag.split_once('-') {
            Some(("B", label)) => (1, label),
            Some(("I", label)) => (2, label),
            _ => return (tag == tags::OUTSIDE).then_some(0),
        };
        let index = self
            .types
            .binary_search_by(|name| name.as_str().cmp(label))
            .ok()?;
        Some(first + 2 * index)
    }

    /// The entities in a sentence's tag ids, as conlleval reads them.
    pub fn spans(&self, ids: &[usize]) -> Vec<Span> {
        tags::to_spans(&ids.iter().map(|&id| self.name(id)).collect::<Vec<_>>())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_follow_the_sorted_types() {
        let set = TagSet::new(["PER", "LOC", "PER"].map(String::from));
        assert_eq!(set.names(), ["O", "B-LOC", "I-LOC", "B-PER", "I-PER"]);
        for (id, name) in set.names().iter().enumerate() {
            assert_eq!(set.id(name), Some(id));
        }
        assert_eq!(set.id("B-ORG"), None);
        assert_eq!(
            set.spans(&[2, 2, 0, 3]),
            [Span::new(0..2, "LOC"), Span::new(3..4, "PER")]
        );
        assert_eq!(TagSet::from_tags(["O", "I-PER", "B-LOC"]), set);
    }
}
