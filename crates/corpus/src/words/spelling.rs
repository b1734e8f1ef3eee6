//! The form in which entries and text are compared.

use caseless::Caseless;
use unicode_normalization::UnicodeNormalization;

use super::affixes::is_hangul;
use super::atoms::{SOFT_HYPHEN, for_each_atom};

/// Ends each atom in a spelling. It is white space, so no atom starts with it.
pub(crate) const END: char = '\n';

/// Appends the atoms of `text` to `spelling`. A Korean syllable counts as an atom here.
///
/// Case and accents are kept. Spacing, Unicode's equivalent forms, the typography of quotes and
/// dashes, and marks that writers are free to leave out are not.
pub(crate) fn push(spelling: &mut String, text: &str) {
    for_each_atom(text, |atom| {
        let atom = atom.of(text);
        if atom.is_ascii() {
            spelling.push_str(atom);
        } else {
            let mut last = None;
            for c in atom
                .chars()
                .filter_map(plain_mark)
                .nfkc()
                .filter_map(plain_letter)
            {
                if last
                    .replace(c)
                    .is_some_and(|last| is_hangul(last) || is_hangul(c))
                {
                    spelling.push(END);
                }
                spelling.push(c);
            }
        }
        spelling.push(END);
    });
}

pub(crate) fn of(text: &str) -> String {
    let mut spelling = String::with_capacity(text.len() + 1);
    push(&mut spelling, text);
    spelling
}

fn plain_mark(c: char) -> Option<char> {
    Some(match c {
        '‘' | '’' | 'ʼ' | '´' | '′' | '׳' => '\'',
        '“' | '”' | '„' | '״' => '"',
        '\u{2010}'..='\u{2015}' | '−' | '־' => '-',
        SOFT_HYPHEN | '\u{200c}' | '\u{200d}' | '\u{fe0f}' => return None,
        other => other,
    })
}

/// One form for letters that writers of a language use interchangeably.
fn plain_letter(c: char) -> Option<char> {
    Some(match c {
        // Arabic's tatweel and vowel marks, and Hebrew's points.
        '\u{640}'
        | '\u{64b}'..='\u{65f}'
        | '\u{670}'
        | '\u{591}'..='\u{5bd}'
        | '\u{5bf}'
        | '\u{5c1}'
        | '\u{5c2}'
        | '\u{5c7}' => return None,
        'أ' | 'إ' | 'آ' | 'ٱ' => 'ا',
        'ة' => 'ه',
        // Persian's yeh and kaf. Alef maksura stays, or the name علي would match the preposition على.
        'ی' => 'ي',
        'ک' => 'ك',
        'ё' => 'е',
        'Ё' => 'Е',
        'ș' => 'ş',
        'Ș' => 'Ş',
        'ț' => 'ţ',
        'Ț' => 'Ţ',
        other => other,
    })
}

pub(crate) fn atoms(spelling: &str) -> impl DoubleEndedIterator<Item = &str> + Clone {
    spelling.split_terminator(END)
}

/// Sets `folded` to `atom` without case or accents.
pub(crate) fn fold(atom: &str, folded: &mut String) {
    folded.clear();
    if atom.is_ascii() {
        folded.push_str(atom);
        folded.make_ascii_lowercase();
    } else {
        folded.extend(caseless(atom).filter(|&c| !is_accent(c)));
    }
}

/// Whether two spellings that fold alike have the same accents. A word in capitals may lack them,
/// as is the rule in Greek and a habit in French and Spanish.
pub(crate) fn accents_agree(a: &str, b: &str) -> bool {
    let drops_accents = |atom: &str| {
        let is_greek = atom.starts_with(|c| ('\u{370}'..='\u{3ff}').contains(&c));
        !atom.contains(char::is_lowercase) && (is_greek || !caseless(atom).any(is_accent))
    };
    let agree =
        |(a, b): (&str, &str)| caseless(a).eq(caseless(b)) || drops_accents(a) || drops_accents(b);
    (a.is_ascii() && b.is_ascii()) || atoms(a).zip(atoms(b)).all(agree)
}

/// Unicode's case folding, decomposed. The Turkish `İ` and `ı` fold to `i` too, because the
/// language is not known.
fn caseless(atom: &str) -> impl Iterator<Item = char> {
    let undotted = atom
        .chars()
        .map(|c| if matches!(c, 'İ' | 'ı') { 'i' } else { c });
    undotted.nfd().default_case_fold()
}

fn is_accent(c: char) -> bool {
    ('\u{300}'..='\u{36f}').contains(&c)
}
