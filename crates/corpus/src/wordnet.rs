//! Synonyms from the WordNet database, in the files that its manual describes as `wndb`.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::read::text_file::TextFile;

/// Each part of speech, with the endings that its regular inflections lose and gain.
const PARTS: [(&str, &[(&str, &str)]); 4] = [
    (
        "noun",
        &[
            ("s", ""),
            ("ses", "s"),
            ("xes", "x"),
            ("zes", "z"),
            ("ches", "ch"),
            ("shes", "sh"),
            ("men", "man"),
            ("ies", "y"),
        ],
    ),
    (
        "verb",
        &[
            ("s", ""),
            ("ies", "y"),
            ("es", "e"),
            ("es", ""),
            ("ed", "e"),
            ("ed", ""),
            ("ing", "e"),
            ("ing", ""),
        ],
    ),
    ("adj", &[("er", ""), ("est", ""), ("er", "e"), ("est", "e")]),
    ("adv", &[]),
];

/// One entry for each of [`PARTS`].
pub struct WordNet(Vec<Part>);

#[derive(Default)]
struct Part {
    synsets: Vec<Vec<String>>,
    /// The synsets of each lower-cased word.
    senses: HashMap<String, Vec<usize>>,
    /// The base forms of irregular inflections.
    irregular: HashMap<String, Vec<String>>,
}

fn files_of(folder: &Path, part: &str) -> [PathBuf; 2] {
    [format!("data.{part}"), format!("{part}.exc")].map(|name| folder.join(name))
}

impl WordNet {
    /// All that [`Self::load`] reads.
    pub fn files(folder: &Path) -> impl Iterator<Item = PathBuf> {
        PARTS.iter().flat_map(|(part, _)| files_of(folder, part))
    }

    pub fn load(folder: &Path) -> Result<Self> {
        let load = |(name, _): &(&str, _)| {
            let (mut part, [data, exceptions]) = (Part::default(), files_of(folder, name));
            let mut source = TextFile::open(&data)?;
            while let Some(line) = source.next_line()? {
                // The licence at the top is indented.
                if !(line.starts_with(' ') || line.is_empty()) {
                    let words = synset(&line).with_context(|| {
                        format!("{}: this is not a WordNet synset", source.place())
                    })?;
                    words.iter().for_each(|word| {
                        part.senses
                            .entry(word.to_lowercase())
                            .or_default()
                            .push(part.synsets.len())
                    });
                    part.synsets.push(words);
                }
            }
            let mut source = TextFile::open(&exceptions)?;
            while let Some(line) = source.next_line()? {
                let mut forms = line.split_whitespace().map(String::from);
                part.irregular
                    .extend(forms.next().map(|inflected| (inflected, forms.collect())));
            }
            Ok(part)
        };
        PARTS.iter().map(load).collect::<Result<_>>().map(Self)
    }

    /// The other single words in any sense of `word` or of its base forms, sorted and not inflected.
    pub fn synonyms(&self, word: &str) -> Vec<String> {
        let word = word.to_lowercase();
        let mut found = BTreeSet::new();
        for (part, (_, endings)) in self.0.iter().zip(PARTS) {
            // Without a stem of some length, "as" would be the plural of "a".
            let regular = || {
                endings
                    .iter()
                    .filter_map(|(lost, gained)| Some(word.strip_suffix(lost)?.to_owned() + gained))
                    .filter(|base| base.len() > 2)
                    .collect()
            };
            let mut forms: Vec<String> = part.irregular.get(&word).cloned().unwrap_or_else(regular);
            forms.push(word.clone());
            let senses = forms
                .iter()
                .filter_map(|form| part.senses.get(form))
                .flatten();
            found.extend(
                senses
                    .flat_map(|&sense| &part.synsets[sense])
                    .filter(|other| !forms.contains(&other.to_lowercase())),
            );
        }
        found
            .into_iter()
            .filter(|other| !other.contains('_'))
            .cloned()
            .collect()
    }
}

/// After three fields comes a count in hexadecimal, and that many words with a number each.
fn synset(line: &str) -> Option<Vec<String>> {
    let mut fields = line.split(' ').skip(3);
    let count = usize::from_str_radix(fields.next()?, 16).ok()?;
    // An adjective may end in a marker of where it stands, such as `(p)`.
    let words: Vec<String> = fields
        .step_by(2)
        .take(count)
        .filter_map(|word| word.split('(').next())
        .map(String::from)
        .collect();
    (words.len() == count).then_some(words)
}
