//! Where the sentences of a long record end.
//!
//! A missed cut only makes a longer sentence, while a wrong one can halve a name. So in doubt there
//! is no cut.

use std::ops::Range;

use crate::{ByteRange, Span, words};

/// A record of up to this many words is taken as one sentence.
const SHORT: usize = 40;

/// Abbreviations that a capital often follows within a sentence.
const ABBREVIATIONS: &str = "mr mrs ms dr prof sr jr st ste mt ft gen col lt sgt capt gov sen rep rev hon \
    inc corp co ltd bros dept univ ave no fig vs al cf approx mme sra";

/// Word ranges that cover `words` in order. None of them cuts one of the sorted spans in `keep`.
pub(crate) fn split(text: &str, words: &[ByteRange], keep: &[Span]) -> Vec<Range<usize>> {
    let inside_span = |index: usize| {
        let next = keep.partition_point(|span| span.end <= index);
        keep.get(next).is_some_and(|span| span.start < index)
    };
    let mut sentences = Vec::new();
    let mut start = 0;
    if words.len() > SHORT {
        for index in (1..words.len())
            .filter(|&index| starts_sentence(text, words, index) && !inside_span(index))
        {
            sentences.push(start..index);
            start = index;
        }
    }
    sentences.extend((start < words.len()).then_some(start..words.len()));
    sentences
}

fn starts_sentence(text: &str, words: &[ByteRange], index: usize) -> bool {
    let word = |at: usize| words.get(at).map_or("", |word| word.of(text));
    let is_closer = |at| {
        matches!(
            word(at),
            "\"" | "'" | "”" | "’" | "»" | ")" | "]" | "」" | "』" | "）"
        )
    };
    let gap = &text[words[index - 1].end..words[index].start];
    if gap.matches('\n').count() > 1 || gap.contains('\u{2029}') {
        return true;
    }
    // The mark that ends a sentence may stand before closing quotes and brackets that touch it.
    let mut mark = index - 1;
    while mark > 0
        && index - mark < 4
        && is_closer(mark)
        && words[mark - 1].end == words[mark].start
    {
        mark -= 1;
    }
    let opens = || {
        let quoted = matches!(
            word(index),
            "\"" | "'" | "“" | "‘" | "«" | "„" | "(" | "[" | "¿" | "¡"
        );
        let first = word(index + usize::from(quoted));
        !gap.is_empty() && first.starts_with(|c: char| c.is_alphabetic() && !c.is_lowercase())
    };
    match word(mark) {
        "。" | "！" | "？" => !is_closer(index) && !matches!(word(index), "。" | "！" | "？"),
        "!" | "?" | "…" | "।" | "؟" => opens(),
        "." => opens() && mark > 0 && !is_abbreviation(word(mark - 1)),
        _ => false,
    }
}

fn is_abbreviation(word: &str) -> bool {
    word.split('.').all(words::is_initial)
        || ABBREVIATIONS
            .split(' ')
            .any(|it| word.eq_ignore_ascii_case(it))
}
