//! Per-word tags to spans, and back.

use std::ops::Range;

use crate::Span;

/// A word's IOB2 tag. `None` means unknown: it is trained as neither an entity nor `O`.
pub type WordLabel = Option<String>;

/// The tag of a word outside every entity.
pub const OUTSIDE: &str = "O";

/// Where in an entity a tag places its word.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Position {
    Begin,
    Inside,
    End,
    Single,
}

/// Splits a tag into position and type; `O` has neither.
///
/// Only a known letter and a hyphen count as a prefix, so `geo-loc` and `BODY-PART` stay whole.
/// A bare type continues the entity before it, as `I-` does.
pub(crate) fn parse(tag: &str) -> Option<(Position, &str)> {
    if tag == OUTSIDE {
        return None;
    }
    Some(match tag.split_once('-') {
        Some(("B", label)) => (Position::Begin, label),
        Some(("I", label)) => (Position::Inside, label),
        Some(("E" | "L", label)) => (Position::End, label),
        Some(("S" | "U", label)) => (Position::Single, label),
        _ => (Position::Inside, tag),
    })
}

/// The entity type of a tag, or `None` for `O`.
pub fn type_of(tag: &str) -> Option<&str> {
    parse(tag).map(|(_, label)| label)
}

/// Reads IOB1, IOB2, BIOES, BILOU or bare types.
pub fn to_spans(tags: &[impl AsRef<str>]) -> Vec<Span> {
    chunks(tags.iter().map(|tag| parse(tag.as_ref())))
        .into_iter()
        .map(|(words, label)| Span::new(words, label))
        .collect()
}

/// The words and type of each entity, where `None` is `O`. As in conlleval, a tag that cannot
/// continue the entity before it starts a new one.
pub fn chunks<T: PartialEq>(
    tags: impl IntoIterator<Item = Option<(Position, T)>>,
) -> Vec<(Range<usize>, T)> {
    let mut chunks: Vec<(Range<usize>, T)> = Vec::new();
    let mut open = false;
    for (index, tag) in tags.into_iter().enumerate() {
        let Some((position, label)) = tag else {
            open = false;
            continue;
        };
        let continues = open && matches!(position, Position::Inside | Position::End);
        match chunks.last_mut() {
            Some((words, last)) if continues && *last == label => words.end = index + 1,
            _ => chunks.push((index..index + 1, label)),
        }
        open = matches!(position, Position::Begin | Position::Inside);
    }
    chunks
}

/// One IOB2 tag for each of `words` words. The spans must lie within them and not overlap.
pub fn to_iob2(spans: &[Span], words: usize) -> Vec<String> {
    let mut tags = vec![OUTSIDE.to_owned(); words];
    for span in spans {
        for index in span.words() {
            tags[index] = iob2(&span.label, index == span.start);
        }
    }
    tags
}

pub(crate) fn iob2(label: &str, first: bool) -> String {
    [if first { "B-" } else { "I-" }, label].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spans(tags: &str) -> Vec<Span> {
        to_spans(&tags.split(' ').collect::<Vec<_>>())
    }

    #[test]
    fn every_scheme_gives_the_same_spans() {
        let expected = [
            Span::new(0..1, "A"),
            Span::new(1..4, "A"),
            Span::new(5..6, "B"),
        ];
        for tags in [
            "I-A B-A I-A I-A O I-B",
            "B-A B-A I-A I-A O B-B",
            "S-A B-A I-A E-A O S-B",
            "U-A B-A I-A L-A O U-B",
        ] {
            assert_eq!(spans(tags), expected, "{tags}");
        }
    }

    #[test]
    fn hyphens_in_a_type_are_part_of_its_name() {
        assert_eq!(
            spans("B-geo-loc I-geo-loc BODY-PART BODY-PART geo-loc"),
            [
                Span::new(0..2, "geo-loc"),
                Span::new(2..4, "BODY-PART"),
                Span::new(4..5, "geo-loc")
            ]
        );
    }

    #[test]
    fn neighbours_of_one_type_stay_apart_in_iob2() {
        let spans = [Span::new(0..1, "A"), Span::new(1..3, "A")];
        assert_eq!(to_iob2(&spans, 4), ["B-A", "B-A", "I-A", "O"]);
    }
}
