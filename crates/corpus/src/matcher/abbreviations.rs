//! Abbreviations that a text defines, as in `long form (LF)`. After Schwartz and Hearst (2003).

use std::collections::HashMap;
use std::ops::Range;

/// With its punctuation, as in `A - T`.
const MAX_WORDS: usize = 5;
const MAX_LETTERS: usize = 10;

/// Word ranges. The long form ends at the bracket that opens before the short form.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Definition {
    pub long: Range<usize>,
    pub short: Range<usize>,
}

pub(super) fn definitions(words: &[impl AsRef<str>]) -> impl Iterator<Item = Definition> {
    let word = |at: usize| words[at].as_ref();
    (1..words.len())
        .filter(move |&at| word(at) == "(")
        .filter_map(move |open| {
            let inside = open + 1..words.len().min(open + 2 + MAX_WORDS);
            let close = inside
                .into_iter()
                .find(|&at| matches!(word(at), ")" | ";" | ","))?;
            let short: String = (open + 1..close).map(word).collect();
            let letters: Vec<char> = letters(&short).collect();
            // `Hb` and `mRNA` are abbreviations, but `Ohio` in `Zornville (Ohio)` is none.
            let capitals = short.chars().filter(|c| c.is_uppercase()).count();
            let is_short_form = (2..=MAX_LETTERS).contains(&letters.len())
                && short.starts_with(char::is_alphanumeric)
                && !short.contains(['=', '<', '>', '(', '%'])
                && 3 * capitals >= letters.len();
            let before = &words[..open];
            let start = is_short_form
                .then(|| spelt_out(before, &letters).or_else(|| by_initials(before, &letters)))??;
            Some(Definition {
                long: start..open,
                short: open + 1..close,
            })
        })
}

/// Each run of `words` that is one of the `short_forms`, with its value there.
pub(super) fn uses<'a, T>(
    words: &'a [&'a str],
    short_forms: &'a HashMap<Vec<&'a str>, T>,
) -> impl Iterator<Item = (Range<usize>, &'a T)> {
    let from =
        |start: usize| (start + 1..=words.len().min(start + MAX_WORDS)).map(move |end| start..end);
    (0..words.len())
        .flat_map(from)
        .filter_map(|range| Some((range.clone(), short_forms.get(&words[range])?)))
}

fn letters(text: &str) -> impl DoubleEndedIterator<Item = char> {
    text.chars()
        .filter(|c| c.is_alphanumeric())
        .flat_map(char::to_lowercase)
}

/// The last words that are no punctuation, from the right, with their indices.
fn backwards(words: &[impl AsRef<str>], count: usize) -> impl Iterator<Item = (usize, &str)> {
    let near = words
        .iter()
        .map(AsRef::as_ref)
        .enumerate()
        .rev()
        .take(3 * count);
    near.filter(|(_, word)| word.contains(char::is_alphanumeric))
        .take(count)
}

/// The start of the fewest last words that hold `short`'s letters in order, the first as an initial.
fn spelt_out(words: &[impl AsRef<str>], short: &[char]) -> Option<usize> {
    let mut left = short.len();
    for (at, word) in backwards(words, (short.len() + 5).min(2 * short.len())) {
        for part in word.rsplit(|c: char| !c.is_alphanumeric()) {
            let mut rest = letters(part).rev().peekable();
            while let Some(c) = rest.next() {
                if c == short[left - 1] && (left > 1 || rest.peek().is_none()) {
                    left -= 1;
                }
                if left == 0 {
                    return Some(at);
                }
            }
        }
    }
    None
}

/// The start of the last words, if `short` is their initials in another order: `myotonic dystrophy (DM)`.
fn by_initials(words: &[impl AsRef<str>], short: &[char]) -> Option<usize> {
    let mut left = short.to_vec();
    let mut start = None;
    for (at, word) in backwards(words, short.len()) {
        let initial = letters(word).next()?;
        left.swap_remove(left.iter().position(|&c| c == initial)?);
        start = Some(at);
    }
    start.filter(|_| left.is_empty())
}
