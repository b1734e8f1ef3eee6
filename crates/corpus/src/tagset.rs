//! The numbering of the IOB2 tags that a model predicts, and all arithmetic on those numbers.

use crate::{Span, tags};

/// Entity types in sorted order. `O` is 0; type `t` has `B-` at `1 + 2t` and `I-` at `2 + 2t`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TagSet {
    types: Vec<String>,
    names: Vec<String>,
}

impl TagSet {
    /// The id of `O`.
    pub const OUTSIDE: usize = 0;

    /// The id of a type's `B-` tag.
    pub const fn begin(type_index: usize) -> usize {
        1 + 2 * type_index
    }

    /// The id of a type's `I-` tag.
    pub const fn inside(type_index: usize) -> usize {
        2 + 2 * type_index
    }

    /// The position of a tag's type in [`Self::types`]. `O` has none.
    pub fn type_index(id: usize) -> Option<usize> {
        id.checked_sub(1).map(|id| id / 2)
    }

    pub fn is_inside(id: usize) -> bool {
        Self::type_index(id).is_some_and(|index| id == Self::inside(index))
    }

    /// The only tags that may come before `id`, or `None` if any may: an `I-` must continue an
    /// entity of its type. The start of a sentence counts as `O`.
    pub fn predecessors(id: usize) -> Option<[usize; 2]> {
        let index = Self::type_index(id).filter(|_| Self::is_inside(id))?;
        Some([Self::begin(index), id])
    }

    pub fn may_follow(previous: usize, id: usize) -> bool {
        Self::predecessors(id).is_none_or(|legal| legal.contains(&previous))
    }

    pub fn new(types: impl IntoIterator<Item = String>) -> Self {
        let mut types: Vec<String> = types.into_iter().collect();
        types.sort();
        types.dedup();
        let mut names = vec![tags::OUTSIDE.to_owned()];
        names.extend(
            types
                .iter()
                .flat_map(|name| [true, false].map(|first| tags::iob2(name, first))),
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
        let (id_of, label): (fn(usize) -> usize, _) = match tag.split_once('-') {
            Some(("B", label)) => (Self::begin, label),
            Some(("I", label)) => (Self::inside, label),
            _ => return (tag == tags::OUTSIDE).then_some(Self::OUTSIDE),
        };
        let index = self.types.binary_search_by(|name| name.as_str().cmp(label));
        index.ok().map(id_of)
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
            let label = TagSet::type_index(id).map(|index| set.types()[index].as_str());
            assert_eq!(label, tags::type_of(name));
            assert_eq!(TagSet::is_inside(id), name.starts_with("I-"));
        }
        assert_eq!(set.id("B-ORG"), None);
        assert_eq!(TagSet::from_tags(["O", "I-PER", "B-LOC"]), set);
    }

    #[test]
    fn an_inside_tag_follows_only_its_own_type() {
        let legal = |id| (0..5).filter(move |&previous| TagSet::may_follow(previous, id));
        assert!(legal(4).eq([3, 4]));
        assert!(legal(3).eq(0..5) && legal(TagSet::OUTSIDE).eq(0..5));
    }
}
