//! Splitting text into words.
//!
//! Text is first cut into *atoms*: runs of letters and digits, and single other characters. A word
//! is one atom or a few. Dictionaries are matched on atoms, so an entry is found however its text
//! was split into words.

pub(crate) mod affixes;
mod atoms;
mod links;
pub(crate) mod spelling;

pub(crate) use self::atoms::is_space;

use self::atoms::{SOFT_HYPHEN, for_each_atom, is_run};
use crate::ByteRange;

const HYPHENS: [char; 3] = ['-', '\u{2010}', SOFT_HYPHEN];

/// The words of running text. Punctuation and hyphens stand alone, and scripts written without
/// spaces are split by character. `3.14`, `U.S`, `O'Brien`, `don't` and `'s` are one word each, as
/// are a URL, an e-mail address and a word broken at a line's end. Korean particles stand alone.
pub fn split(text: &str) -> Vec<ByteRange> {
    let mut atoms = Vec::new();
    for_each_atom(text, |atom| atoms.push(atom));
    if text.contains(['/', '@']) || text.contains("www.") {
        atoms = links::join(text, &atoms);
    }
    if text.contains(LINE_BREAKS) {
        atoms = join_lines(text, &atoms);
    }
    let words = join_punctuation(text, &atoms);
    if text.is_ascii() {
        return words;
    }
    let mut parts = Vec::with_capacity(words.len());
    for ByteRange { mut start, end } in words {
        let word = start;
        for cut in affixes::particles(&text[word..end]) {
            parts.push(ByteRange {
                start,
                end: word + cut,
            });
            start = word + cut;
        }
        parts.push(ByteRange { start, end });
    }
    parts
}

const LINE_BREAKS: [char; 3] = ['\n', '\r', '\x0c'];

/// Makes one word of the parts around a hyphen that ends a line.
fn join_lines(text: &str, atoms: &[ByteRange]) -> Vec<ByteRange> {
    let mut joined: Vec<ByteRange> = Vec::with_capacity(atoms.len());
    for &atom in atoms {
        let before = &text[..joined.last().map_or(0, |last| last.end)];
        let gap = &text[before.len()..atom.start];
        let continues =
            |c: char| c.is_lowercase() || (c.is_alphabetic() && before.ends_with(SOFT_HYPHEN));
        let stem = before.strip_suffix(HYPHENS).filter(|stem| {
            gap.contains(LINE_BREAKS)
                && gap.matches('\n').count() <= 1
                && stem.ends_with(|c: char| c.is_lowercase() || c.is_uppercase())
                && atom.of(text).starts_with(continues)
        });
        match stem {
            Some(stem) => {
                joined.pop_if(|hyphen| hyphen.start == stem.len());
                joined.last_mut().expect("a letter comes first").end = atom.end;
            }
            None => joined.push(atom),
        }
    }
    joined
}

/// A word that was broken at a line's end, without its hyphen and the break.
pub(crate) fn rejoined(word: &str) -> Option<String> {
    let (first, rest) = word.split_once(is_space)?;
    let rest = rest
        .split(is_space)
        .map(|part| part.trim_end_matches(HYPHENS));
    Some(
        [first.strip_suffix(HYPHENS)?]
            .into_iter()
            .chain(rest)
            .collect(),
    )
}

fn join_punctuation(text: &str, atoms: &[ByteRange]) -> Vec<ByteRange> {
    let mut words: Vec<ByteRange> = Vec::with_capacity(atoms.len());
    let mut index = 0;
    while let Some(&atom) = atoms.get(index) {
        index += 1;
        let before = index
            .checked_sub(2)
            .map(|at| atoms[at])
            .filter(|it| it.end == atom.start);
        let after = atoms.get(index).filter(|it| it.start == atom.end);
        let (Some(before), Some(after), Some(last)) = (before, after, words.last_mut()) else {
            words.push(atom);
            continue;
        };
        if joins(before.of(text), atom.of(text), after.of(text)) {
            last.end = after.end;
            index += 1;
        } else if is_clitic(before.of(text), atom.of(text), after.of(text)) {
            words.push(ByteRange {
                start: atom.start,
                end: after.end,
            });
            index += 1;
        } else {
            words.push(atom);
        }
    }
    words
}

/// Whether `mark` binds the atoms that touch it into one word.
fn joins(before: &str, mark: &str, after: &str) -> bool {
    let digits = || {
        before.ends_with(|c: char| c.is_ascii_digit())
            && after.starts_with(|c: char| c.is_ascii_digit())
    };
    match mark {
        "." => digits() || (is_initial(before) && is_initial(after)),
        "," => digits(),
        "_" => is_run(before) && is_run(after),
        "'" | "’" => {
            (before == "O" && after.starts_with(char::is_uppercase))
                || (before.ends_with(['n', 'N']) && after.eq_ignore_ascii_case("t"))
        }
        _ => false,
    }
}

fn is_clitic(before: &str, mark: &str, after: &str) -> bool {
    matches!(mark, "'" | "’")
        && (is_run(before) || before == ".")
        && ["s", "d", "m", "ll", "re", "ve"]
            .iter()
            .any(|it| after.eq_ignore_ascii_case(it))
}

/// A single letter of a script that has capitals.
pub(crate) fn is_initial(atom: &str) -> bool {
    let mut chars = atom.chars();
    chars
        .next()
        .is_some_and(|c| c.is_uppercase() || c.is_lowercase())
        && chars.next().is_none()
}

#[cfg(test)]
mod tests {
    #[test]
    fn words_of_running_text() {
        for (text, expected) in [
            ("(Zorn), Zorn's Zorn’s.", "( Zorn ) , Zorn 's Zorn ’s ."),
            (
                "U.S. rates hit 3.5% or 1,200.",
                "U.S . rates hit 3.5 % or 1,200 .",
            ),
            (
                "O'Brien doesn't like l'Europe",
                "O'Brien doesn't like l ' Europe",
            ),
            (
                "drug-induced _Zorn_ @zorn_bay",
                "drug - induced _ Zorn _ @ zorn_bay",
            ),
            ("我在北京abc住", "我 在 北 京 abc 住"),
            ("Ve\u{301}lm\u{a0}👩‍🔬\u{200b}Zorn²", "Ve\u{301}lm 👩‍🔬 Zorn ²"),
            (
                "(https://orm.example/a-b?c=1), ana.velm@orm.example.",
                "( https://orm.example/a-b?c=1 ) , ana.velm@orm.example .",
            ),
            (
                "见www.orm.example或orm.org/Pell",
                "见 www.orm.example 或 orm.org/Pell",
            ),
            ("Node.js/Orm at 5 mg/kg", "Node . js / Orm at 5 mg / kg"),
            (
                "Dun-\r\nmar Orm-\nPell a -\nb c-\n\nd",
                "Dun-\r\nmar Orm - Pell a - b c - d",
            ),
            (
                "부산에서는 종로는 LG가 국가",
                "부산 에서 는 종로 는 LG 가 국가",
            ),
        ] {
            let words: Vec<_> = super::split(text)
                .iter()
                .map(|word| word.of(text))
                .collect();
            assert_eq!(words.join(" "), expected);
        }
    }
}
