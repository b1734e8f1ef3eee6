//! Tells whether a text is plainly not English.

use std::collections::HashSet;

/// Frequent in English, and rare in other languages.
const ENGLISH: &str = "the of and to for was that with this from have has had were which they you \
    are not but been their would what where when there near about it its his she our will can my";
/// Enough words to judge by.
const SAMPLE: usize = 20_000;
/// English prose has over 15% of the words above, and tweets or search queries about 10%.
const MIN_ENGLISH_SHARE: f64 = 0.04;
/// Fewer different lower-case words make a list of titles or names, not prose.
const MIN_VOCABULARY: usize = 8;

pub(super) fn is_plainly_not_english(sentences: &[Vec<String>]) -> bool {
    let count: usize = sentences.iter().map(Vec::len).sum();
    let sample = sentences.iter().step_by(count.div_ceil(SAMPLE).max(1));
    let words: Vec<&str> = sample.flatten().map(String::as_str).collect();

    let letters = || {
        words
            .iter()
            .flat_map(|word| word.chars())
            .filter(|c| c.is_alphabetic())
    };
    let is_other_script = letters().filter(|c| !c.is_ascii()).count() * 4 > letters().count();

    let english: HashSet<_> = ENGLISH.split_whitespace().collect();
    let mut prose = words.clone();
    prose.retain(|word| word.chars().all(char::is_lowercase));
    let is_prose = prose.iter().collect::<HashSet<_>>().len() >= MIN_VOCABULARY;
    let known = prose.iter().filter(|word| english.contains(*word)).count();
    is_other_script || (is_prose && (known as f64) < MIN_ENGLISH_SHARE * prose.len() as f64)
}
