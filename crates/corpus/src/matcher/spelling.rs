//! The form in which entries and text are compared.

use unicode_normalization::UnicodeNormalization;

use crate::words;

/// Ends each atom in a spelling. It is white space, so no atom starts with it.
const END: char = '\n';

/// Appends the atoms of `text` to `spelling`, and reports its length after each.
///
/// Case is kept. Spacing, Unicode's equivalent forms, and the typography of quotes and dashes are not.
pub(super) fn push(spelling: &mut String, text: &str, mut atom_ended: impl FnMut(usize)) {
    words::for_each_atom(text, |atom| {
        let atom = atom.of(text);
        if atom.is_ascii() {
            spelling.push_str(atom);
        } else {
            spelling.extend(atom.chars().filter_map(plain).nfkc());
        }
        spelling.push(END);
        atom_ended(spelling.len());
    });
}

fn plain(c: char) -> Option<char> {
    Some(match c {
        '‘' | '’' | 'ʼ' | '´' | '′' => '\'',
        '“' | '”' | '„' => '"',
        '\u{2010}'..='\u{2015}' | '−' => '-',
        words::SOFT_HYPHEN | '\u{fe0f}' => return None,
        other => other,
    })
}

pub(super) fn atoms(spelling: &str) -> impl DoubleEndedIterator<Item = &str> + Clone {
    spelling.split_terminator(END)
}

/// Sets `folded` to `atom` without case. The Turkish pairs `İi` and `Iı` all fold to `i`, because the
/// language is not known.
pub(super) fn fold(atom: &str, folded: &mut String) {
    folded.clear();
    if atom.is_ascii() {
        folded.push_str(atom);
        folded.make_ascii_lowercase();
        return;
    }
    for c in atom.chars().flat_map(char::to_lowercase) {
        match c {
            'ß' => folded.push_str("ss"),
            'ς' => folded.push('σ'),
            'ı' => folded.push('i'),
            '\u{307}' if folded.ends_with('i') => {}
            other => folded.push(other),
        }
    }
}
