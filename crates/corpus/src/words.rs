//! Splitting text into words.
//!
//! Text is first cut into *atoms*: runs of letters and digits, and single other characters. A word
//! is one atom or a few. Dictionaries are matched on atoms, so an entry is found however its text
//! was split into words.

use unicode_segmentation::UnicodeSegmentation;

use crate::ByteRange;

/// The words of running text. Punctuation and hyphens stand alone, and scripts written without
/// spaces are split by character. `3.14`, `U.S`, `O'Brien`, `don't` and `'s` are one word each.
pub fn split(text: &str) -> Vec<ByteRange> {
    let mut atoms = Vec::new();
    for_each_atom(text, |atom| atoms.push(atom));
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

fn is_run(atom: &str) -> bool {
    atom.starts_with(|c| kind(c) == Kind::Run)
}

/// A single letter of a script that has capitals.
pub(crate) fn is_initial(atom: &str) -> bool {
    let mut chars = atom.chars();
    chars
        .next()
        .is_some_and(|c| c.is_uppercase() || c.is_lowercase())
        && chars.next().is_none()
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Space,
    /// Forms one atom with its neighbours of this kind.
    Run,
    Single,
}

pub(crate) const SOFT_HYPHEN: char = '\u{ad}';

/// White space, and the invisible characters that text copied from the web carries.
pub(crate) fn is_space(c: char) -> bool {
    c.is_whitespace()
        || c.is_control()
        || matches!(
            c,
            '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{202a}'
                ..='\u{202e}' | '\u{2060}' | '\u{feff}'
        )
}

fn kind(c: char) -> Kind {
    match c {
        _ if c.is_ascii_alphanumeric() || c == SOFT_HYPHEN => Kind::Run,
        _ if is_space(c) => Kind::Space,
        // Thai and Lao, Myanmar, Khmer, kana, Han.
        '\u{e00}'..='\u{eff}'
        | '\u{1000}'..='\u{109f}'
        | '\u{1780}'..='\u{17ff}'
        | '\u{3000}'..='\u{30ff}'
        | '\u{3400}'..='\u{9fff}'
        | '\u{f900}'..='\u{faff}'
        | '\u{ff66}'..='\u{ff9f}'
        | '\u{20000}'..='\u{3ffff}' => Kind::Single,
        // An apostrophe and footnote marks, which Unicode counts as a letter and as digits.
        'ʼ' | '¹' | '²' | '³' | '⁰' | '⁴'..='⁹' => Kind::Single,
        _ if c.is_alphanumeric() => Kind::Run,
        _ => Kind::Single,
    }
}

/// Visits the atoms of `text` in order. An accent stays with its letter, and an emoji stays whole.
pub(crate) fn for_each_atom(text: &str, visit: impl FnMut(ByteRange)) {
    // Finding graphemes is most of the cost, and in ASCII each byte is one.
    if text.is_ascii() {
        group(
            text.bytes()
                .enumerate()
                .map(|(at, byte)| (at, char::from(byte))),
            text.len(),
            visit,
        );
    } else {
        // A stray accent forms a grapheme with the space before it, but must not vanish with it.
        let firsts = text.grapheme_indices(true).flat_map(|(at, grapheme)| {
            let count = if grapheme.starts_with(is_space) { 2 } else { 1 };
            grapheme
                .char_indices()
                .take(count)
                .map(move |(offset, c)| (at + offset, c))
        });
        group(firsts, text.len(), visit);
    }
}

fn group(
    graphemes: impl Iterator<Item = (usize, char)>,
    end: usize,
    mut visit: impl FnMut(ByteRange),
) {
    let (mut start, mut open) = (0, Kind::Space);
    for (at, first) in graphemes.chain([(end, ' ')]) {
        let kind = kind(first);
        if kind == Kind::Run && open == Kind::Run {
            continue;
        }
        if open != Kind::Space {
            visit(ByteRange { start, end: at });
        }
        (start, open) = (at, kind);
    }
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
        ] {
            let words: Vec<_> = super::split(text)
                .iter()
                .map(|word| word.of(text))
                .collect();
            assert_eq!(words.join(" "), expected);
        }
    }
}
