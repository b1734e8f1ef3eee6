//! The concept whose names are nearest to a mention that is not listed.
//!
//! Names are compared as sets of weighted words. The vocabulary's own synonyms teach which words
//! stand for one another (`renal`, `kidney`) and which are often left out (`disorder`).

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::words::{affixes, spelling};

type Word = u32;
type Concept = u32;

/// A concept's logit is `MENTION · m + NAME · n`, where `m` is the share of the mention that its
/// names cover and `n` the share of its best name that the mention covers. `NO_CONCEPT` is the
/// logit of having no id. The weights were fitted on synonyms held out of the Disease Ontology.
const MENTION: f32 = 9.0;
const NAME: f32 = 6.0;
const NO_CONCEPT: f32 = 9.0;
const CANDIDATES: usize = 40;

/// Words are alike in spelling from this Dice coefficient of their trigrams. A word alone needs
/// more, since nothing else tells `Austria` from `Australia`.
const ALIKE: f32 = 0.5;
const ALIKE_ALONE: f32 = 0.75;

/// Bounds on learning from synonyms, which compares every two names of a concept.
const MAX_EXAMPLE_CONCEPTS: usize = 50_000;
const MAX_EXAMPLE_NAMES: usize = 16;

const STOP_WORDS: [&str; 7] = ["of", "the", "and", "with", "in", "to", "type"];
const ROMAN: [&str; 9] = ["i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"];

#[derive(Default)]
pub(super) struct Nearest {
    ids: Vec<Arc<str>>,
    /// For each concept, the words of each of its names.
    names: Vec<Vec<Box<[Word]>>>,
    words: HashMap<Box<str>, Word>,
    /// The rest is by word.
    facts: Vec<WordFacts>,
    by_trigram: HashMap<[char; 3], Vec<Word>>,
    /// How surely another word means the same, from 0 to 1.
    substitutes: HashMap<Word, Vec<(Word, f32)>>,
}

#[derive(Default)]
struct WordFacts {
    concepts: Vec<Concept>,
    trigrams: u32,
    is_number: bool,
    /// Of the `examples` concepts with synonyms that use it, in how many it survives rewording.
    kept: f32,
    examples: f32,
}

impl Nearest {
    pub fn new<'a>(names: impl Iterator<Item = (&'a Arc<str>, &'a str)>) -> Self {
        // Sorted, so that no result depends on the order of the entries.
        let mut names: Vec<_> = names.collect();
        names.sort_unstable();
        let mut nearest = Self::default();
        for (concept, names) in (0..).zip(names.chunk_by(|a, b| a.0 == b.0)) {
            let mut of_name = |name| -> Box<[Word]> {
                normalised(name)
                    .iter()
                    .map(|word| nearest.note(word, concept))
                    .collect()
            };
            let mut worded: Vec<_> = names.iter().map(|&(_, name)| of_name(name)).collect();
            worded.retain(|words| !words.is_empty());
            nearest.ids.push(names[0].0.clone());
            nearest.names.push(worded);
        }
        nearest.learn_from_synonyms();
        nearest
    }

    fn note(&mut self, text: &str, concept: Concept) -> Word {
        let word = self.words.get(text).copied().unwrap_or_else(|| {
            let (word, trigrams) = (self.facts.len() as Word, trigrams(text));
            self.words.insert(text.into(), word);
            self.facts.push(WordFacts {
                trigrams: trigrams.len() as u32,
                is_number: is_number(text),
                ..WordFacts::default()
            });
            for trigram in trigrams {
                self.by_trigram.entry(trigram).or_default().push(word);
            }
            word
        });
        let concepts = &mut self.facts[word as usize].concepts;
        if concepts.last() != Some(&concept) {
            concepts.push(concept);
        }
        word
    }

    fn learn_from_synonyms(&mut self) {
        let examples: Vec<_> = self.names.iter().filter(|names| names.len() > 1).collect();
        let mut swaps: BTreeMap<(Word, Word), f32> = BTreeMap::new();
        for names in examples
            .iter()
            .step_by(1 + examples.len() / MAX_EXAMPLE_CONCEPTS)
        {
            let names = &names[..names.len().min(MAX_EXAMPLE_NAMES)];
            // Each concept has one vote, however many names it has.
            let mut votes: BTreeMap<(Word, Word), f32> = BTreeMap::new();
            let mut survival: BTreeMap<Word, (f32, f32)> = BTreeMap::new();
            let pairs = names.iter().flat_map(|a| names.iter().map(move |b| (a, b)));
            for (a, b) in pairs.filter(|&(a, b)| !std::ptr::eq(a, b)) {
                let (gone, new) = (without(a, b), without(b, a));
                let is_rewording = gone.len() < a.len();
                for word in a.iter().filter(|_| is_rewording) {
                    let (kept, seen) = survival.entry(*word).or_default();
                    *kept += f32::from(!gone.contains(word));
                    *seen += 1.0;
                }
                let ways = gone.len() * new.len();
                if gone.len() <= 2 && new.len() <= 2 && (is_rewording || ways == 1) {
                    for pair in gone
                        .iter()
                        .flat_map(|&old| new.iter().map(move |&new| (old, new)))
                    {
                        let vote = votes.entry(pair).or_default();
                        *vote = vote.max(1.0 / ways as f32);
                    }
                }
            }
            for (pair, vote) in votes {
                *swaps.entry(pair).or_default() += vote;
            }
            for (word, (kept, seen)) in survival {
                self.facts[word as usize].kept += kept / seen;
                self.facts[word as usize].examples += 1.0;
            }
        }
        for ((old, new), votes) in swaps {
            // Frequent words change places by chance, so they need more votes.
            let uses = |word: Word| self.facts[word as usize].concepts.len();
            let certainty = votes / (votes + 0.5 + 0.05 * uses(old).min(uses(new)) as f32);
            if certainty > 0.25 {
                self.substitutes
                    .entry(old)
                    .or_default()
                    .push((new, certainty));
            }
        }
    }

    /// Inverse document frequency, times the smoothed rate at which synonyms keep the word.
    fn weight(&self, word: Option<Word>) -> f32 {
        let unseen = WordFacts::default();
        let facts = word.map_or(&unseen, |word| &self.facts[word as usize]);
        let rarity = (self.ids.len() + 1) as f32 / (facts.concepts.len() + 1) as f32;
        (rarity.ln() + 1.0) * (facts.kept + 1.4) / (facts.examples + 2.0)
    }

    /// The vocabulary's words that may stand for `text`, each with a similarity from 0 to 1.
    fn similar(&self, text: &str, alike: f32) -> HashMap<Word, f32> {
        let trigrams = trigrams(text);
        let mut similar: HashMap<Word, f32> = HashMap::new();
        for &word in trigrams
            .iter()
            .filter_map(|it| self.by_trigram.get(it))
            .flatten()
        {
            let both = trigrams.len() as u32 + self.facts[word as usize].trigrams;
            *similar.entry(word).or_default() += 2.0 / both as f32;
        }
        similar.retain(|_, dice| *dice >= alike);
        if let Some(&word) = self.words.get(text) {
            for &(other, certainty) in self.substitutes.get(&word).into_iter().flatten() {
                raise(&mut similar, other, certainty);
            }
            similar.insert(word, 1.0);
        }
        similar
    }

    /// The likeliest concept's id, with its share of a softmax over the candidates and no concept.
    pub fn find(&self, mention: &str) -> Option<(&str, f32)> {
        let words = normalised(mention);
        let alike = if words.len() == 1 { ALIKE_ALONE } else { ALIKE };
        let weight = |text: &String| self.weight(self.words.get(text.as_str()).copied());
        let total: f32 = words.iter().map(weight).sum();
        let (mut covered, mut in_mention) = (HashMap::<Concept, f32>::new(), HashMap::new());
        for text in &words {
            let mut best = HashMap::new();
            for (word, similarity) in self.similar(text, alike) {
                raise(&mut in_mention, word, similarity);
                for &concept in &self.facts[word as usize].concepts {
                    raise(&mut best, concept, similarity);
                }
            }
            let share = weight(text) / total;
            for (concept, similarity) in best {
                *covered.entry(concept).or_default() += similarity * share;
            }
        }

        // Where many concepts cover the mention alike, those with short names come first.
        let promise = |(concept, covered): (Concept, f32)| {
            let shortest = self.names[concept as usize]
                .iter()
                .map(|name| name.len())
                .min();
            (
                covered - 0.002 * shortest.unwrap_or(0) as f32,
                concept,
                covered,
            )
        };
        let mut candidates: Vec<_> = covered.into_iter().map(promise).collect();
        candidates.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        let has_number = words.iter().any(|text| is_number(text));
        let odds = |&(_, concept, covered): &(f32, Concept, f32)| {
            // One word of a longer name, such as `failure`, is too little to go by.
            let shares = self.names[concept as usize]
                .iter()
                .filter(|name| words.len() > 1 || name.len() == 1)
                .map(|name| self.share(name, &in_mention, has_number));
            let share = shares.flatten().reduce(f32::max)?;
            Some((
                concept,
                (MENTION * covered + NAME * share - NO_CONCEPT).exp(),
            ))
        };
        let odds: Vec<_> = candidates
            .iter()
            .take(CANDIDATES)
            .filter_map(odds)
            .collect();
        let &(concept, best) = odds.iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
        let is_tie = odds.iter().filter(|&&(_, odds)| odds == best).count() > 1;
        let score = best / (1.0 + odds.iter().map(|&(_, odds)| odds).sum::<f32>());
        // Only a listed name scores 1.
        (!is_tie).then(|| (&*self.ids[concept as usize], score.min(0.99)))
    }

    /// The weighted share of `name` that a mention covers. `None` if that is nothing, or if each
    /// has a number that the other lacks, as `type 1` and `type 2` do.
    fn share(
        &self,
        name: &[Word],
        in_mention: &HashMap<Word, f32>,
        has_number: bool,
    ) -> Option<f32> {
        let similarity = |word: &Word| in_mention.get(word).copied().unwrap_or(0.0);
        let mut numbers = name
            .iter()
            .filter(|&&word| self.facts[word as usize].is_number)
            .peekable();
        let clashes =
            has_number && numbers.peek().is_some() && numbers.all(|word| similarity(word) < 1.0);
        let weights = name.iter().map(|&word| self.weight(Some(word)));
        let covered: f32 = weights
            .clone()
            .zip(name)
            .map(|(weight, word)| weight * similarity(word))
            .sum();
        (covered > 0.0 && !clashes).then(|| covered / weights.sum::<f32>())
    }
}

fn raise(scores: &mut HashMap<u32, f32>, key: u32, score: f32) {
    let best = scores.entry(key).or_default();
    *best = best.max(score);
}

fn without(words: &[Word], others: &[Word]) -> Vec<Word> {
    words
        .iter()
        .copied()
        .filter(|word| !others.contains(word))
        .collect()
}

fn is_number(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_digit())
}

/// The distinct words of a name, without case, accents, possessives, plurals and British spellings.
fn normalised(name: &str) -> Vec<String> {
    let (mut words, mut folded, mut previous) = (Vec::new(), String::new(), "");
    for atom in spelling::atoms(&spelling::of(name)) {
        spelling::fold(atom, &mut folded);
        let is_possessive = std::mem::replace(&mut previous, atom) == "'" && folded == "s";
        if is_possessive || !folded.contains(char::is_alphanumeric) {
            continue;
        }
        let letters: Vec<char> = folded.chars().collect();
        for run in letters.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
            let mut word = String::from_iter(run);
            if let Some(at) = ROMAN.iter().position(|numeral| *numeral == word) {
                word = (at + 1).to_string();
            }
            let singular = affixes::singulars(&word).next();
            word = singular.unwrap_or(word);
            if word.len() > 4 {
                word = word
                    .replace("ae", "e")
                    .replace("oe", "e")
                    .replace("our", "or");
            }
            if !STOP_WORDS.contains(&&*word) && !words.contains(&word) {
                words.push(word);
            }
        }
    }
    words
}

/// None for a number or a short word, in which one letter makes another word.
fn trigrams(word: &str) -> Vec<[char; 3]> {
    let padded: Vec<char> = format!(" {word} ").chars().collect();
    if padded.len() <= 5 || is_number(word) {
        return Vec::new();
    }
    let mut trigrams: Vec<_> = padded.windows(3).map(|it| [it[0], it[1], it[2]]).collect();
    trigrams.sort_unstable();
    trigrams.dedup();
    trigrams
}
