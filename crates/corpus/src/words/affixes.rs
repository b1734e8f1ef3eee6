//! What languages attach to a name without a space: particles, clitics and plural endings.

use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

/// Korean particles by what they may follow. One that ends in another comes before it.
const AFTER_ANY: &str =
    "입니다 에서 에게 한테 께서 부터 까지 보다 처럼 마다 조차 밖에 의 에 께 도 만 씨 님";
const AFTER_CONSONANT: &str = "이었다 으로서 으로 이다 은 이 을 과";
const AFTER_VOWEL: &str = "였다 라고 라는 로서 는 가 를 와 로 나 랑 며";
const MAX_PARTICLES: usize = 3;

pub(super) fn is_hangul(c: char) -> bool {
    ('가'..='힣').contains(&c)
}

/// The byte offsets at which the Korean particles that end `word` start, ascending.
///
/// Without a lexicon this also cuts names that end like a particle. That loses no match, since
/// Korean is compared syllable by syllable.
pub(crate) fn particles(word: &str) -> Vec<usize> {
    let mut cuts = Vec::new();
    // macOS stores a syllable as its letters, which are these.
    if word.ends_with(|c| is_hangul(c) || ('\u{1161}'..='\u{11c2}').contains(&c)) {
        let mut stem = word;
        while cuts.len() < MAX_PARTICLES
            && let Some(cut) = last_particle(stem)
        {
            cuts.insert(0, cut);
            stem = &stem[..cut];
        }
    }
    cuts
}

fn last_particle(word: &str) -> Option<usize> {
    let syllable = |(at, grapheme): (usize, &str)| Some((at, grapheme.nfc().next()?));
    let last: Vec<_> = word
        .grapheme_indices(true)
        .rev()
        .take(5)
        .filter_map(syllable)
        .collect();
    let fitting = |particle: &str, after_consonant: Option<bool>| {
        let length = particle.chars().count();
        // A stem of one syllable is more often the start of a longer word.
        let [ending @ .., (_, before), _] = last.get(..length + 2)? else {
            return None;
        };
        // Syllables are numbered in rows of 28 final consonants, of which 0 is none and 8 is ㄹ.
        let coda = is_hangul(*before).then(|| (u32::from(*before) - u32::from('가')) % 28);
        let is_consonant = coda.map(|coda| coda != 0 && !(coda == 8 && particle.contains('로')));
        let agrees = is_consonant
            .zip(after_consonant)
            .is_none_or(|(a, b)| a == b);
        (agrees && ending.iter().map(|&(_, c)| c).eq(particle.chars().rev()))
            .then(|| ending[length - 1].0)
    };
    [
        (AFTER_ANY, None),
        (AFTER_CONSONANT, Some(true)),
        (AFTER_VOWEL, Some(false)),
    ]
    .into_iter()
    .find_map(|(list, after)| {
        list.split(' ')
            .find_map(|particle| fitting(particle, after))
    })
}

/// The one-letter words that Arabic and Hebrew write on the next word, in the order that they come.
const PROCLITICS: [&[&str]; 2] = [&["وف", "بكل"], &["ו", "ש", "בכלמ", "ה"]];
/// Shorter stems are found in too many words by chance.
const MIN_STEM: usize = 3;

/// What `atom` may be once Arabic or Hebrew conjunctions and prepositions are taken off its start.
pub(crate) fn stems(atom: &str) -> Vec<String> {
    let mut stems = Vec::new();
    for slots in PROCLITICS {
        let mut rest = atom;
        for letters in slots {
            if let Some(stem) = rest.strip_prefix(|c| letters.contains(c)) {
                // After the preposition ل, the article ال loses its first letter.
                if rest.starts_with("لل") {
                    stems.push(format!("ا{stem}"));
                }
                stems.push(stem.to_owned());
                rest = stem;
            }
        }
    }
    stems.retain(|stem| stem.chars().count() >= MIN_STEM);
    stems
}

/// The nouns of which `word` may be the regular English plural.
pub(crate) fn singulars(word: &str) -> impl Iterator<Item = String> {
    let is_plural = word.len() > 3 && !["ss", "us", "is"].iter().any(|it| word.ends_with(it));
    let endings = [
        ("s", ""),
        ("ies", "y"),
        ("ses", "s"),
        ("ses", "sis"),
        ("xes", "x"),
        ("ches", "ch"),
        ("shes", "sh"),
        ("oes", "o"),
    ];
    let tried = if is_plural && word.ends_with('s') {
        endings.len()
    } else {
        0
    };
    endings
        .into_iter()
        .take(tried)
        .filter_map(move |(plural, singular)| {
            let stem = word.strip_suffix(plural)?;
            (stem.len() + singular.len() >= 3).then(|| format!("{stem}{singular}"))
        })
}
