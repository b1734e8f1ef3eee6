//! The pieces that words are made of: runs of letters and digits, and single other characters.

use unicode_segmentation::UnicodeSegmentation;

use crate::ByteRange;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Space,
    /// Forms one atom with its neighbours of this kind.
    Run,
    Single,
}

pub(super) const SOFT_HYPHEN: char = '\u{ad}';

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
pub(super) fn for_each_atom(text: &str, visit: impl FnMut(ByteRange)) {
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

pub(super) fn is_run(atom: &str) -> bool {
    atom.starts_with(|c| kind(c) == Kind::Run)
}
