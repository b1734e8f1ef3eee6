//! Changes to the dictionary that the teachers' labels speak for.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use dsner_corpus::{
    Span,
    dictionary::{Dictionary, Meaning},
    matcher::{Case, Matcher},
};
use serde::{Deserialize, Serialize};

use crate::{AuditInput, latest::LabelledSentence};

/// How long each list is, unless the user says otherwise.
pub const DEFAULT_COUNT: usize = 100;
/// The share of its evidence that must speak for a suggestion.
const MIN_SHARE: f64 = 0.8;
/// Longer spans are rarely names that will recur.
const MAX_WORDS: usize = 10;
const EXAMPLES: usize = 3;
/// Words shown on each side of an example.
const CONTEXT: usize = 6;

/// A name to add to the dictionary, or an entry to ban.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Suggestion {
    pub name: String,
    pub r#type: String,
    /// Occurrences that speak for the change.
    pub support: usize,
    /// Occurrences that speak against it.
    pub against: usize,
    /// The mean, over its support, of the teachers' lowest confidence in a word of it.
    pub confidence: f64,
    pub example: String,
    pub sentence_ids: Vec<usize>,
}

impl Suggestion {
    fn share(&self) -> f64 {
        self.support as f64 / (self.support + self.against) as f64
    }

    /// The lower end of Wilson's 95% interval for the share: many and consistent beats just many.
    fn strength(&self) -> f64 {
        let (share, count, z) = (self.share(), (self.support + self.against) as f64, 1.96f64);
        let spread = z * (share * (1.0 - share) / count + z * z / (4.0 * count * count)).sqrt();
        (share + z * z / (2.0 * count) - spread) / (1.0 + z * z / count)
    }
}

/// Evidence for and against, by name and type.
#[derive(Default)]
struct Tally(BTreeMap<(String, String), Suggestion>);

impl Tally {
    fn count(
        &mut self,
        name: &str,
        input: &AuditInput,
        labelled: &LabelledSentence,
        span: &Span,
        supports: bool,
    ) {
        let suggestion = self.0.entry((name.into(), span.label.clone())).or_default();
        if !supports {
            suggestion.against += 1;
            return;
        }
        suggestion.support += 1;
        let lowest = labelled.confidences[span.words()]
            .iter()
            .copied()
            .fold(1.0, f32::min);
        suggestion.confidence +=
            (f64::from(lowest) - suggestion.confidence) / suggestion.support as f64;
        let sentence = labelled.sentence;
        if suggestion.sentence_ids.is_empty() {
            suggestion.example = excerpt(&input.text[sentence], span);
        }
        if suggestion.sentence_ids.len() < EXAMPLES && !suggestion.sentence_ids.contains(&sentence)
        {
            suggestion.sentence_ids.push(sentence);
        }
    }

    /// The well-supported ones, strongest first.
    fn ranked(self) -> Vec<Suggestion> {
        let named = self.0.into_iter().map(|((name, r#type), rest)| Suggestion {
            name,
            r#type,
            ..rest
        });
        let mut ranked: Vec<_> = named
            .filter(|found| found.share() >= MIN_SHARE && is_writable(&found.name))
            .collect();
        ranked.sort_by(|a, b| b.strength().total_cmp(&a.strength()));
        ranked
    }
}

/// Names that the teachers keep finding and the distant labels lack.
///
/// An added name matches everywhere, so each is tried as an entry: every new match that the
/// teachers do not confirm counts against it. That sinks words which are only sometimes a name.
pub(crate) fn additions(
    input: &AuditInput,
    labelled: &[LabelledSentence],
) -> Result<Vec<Suggestion>> {
    let mut found: BTreeMap<String, BTreeMap<&str, usize>> = BTreeMap::new();
    for sentence in labelled {
        let is_new =
            |span: &&Span| span.words().len() <= MAX_WORDS && !sentence.distant.contains(span);
        for span in sentence.unanimous().filter(is_new) {
            *found
                .entry(name_of(input, sentence, span))
                .or_default()
                .entry(&span.label)
                .or_default() += 1;
        }
    }
    let commonest = |types: BTreeMap<&str, usize>| {
        Some(
            types
                .into_iter()
                .max_by_key(|&(_, count)| count)?
                .0
                .to_owned(),
        )
    };
    let candidates = found.into_iter().filter(|(name, _)| is_writable(name));
    let candidates: Vec<_> = candidates
        .filter_map(|(name, types)| Some((name, commonest(types)?)))
        .collect();
    // A rare long candidate hides the matches of a short one, which must also hold up without it.
    let survivors = try_as_entries(input, labelled, &candidates)?
        .into_iter()
        .filter(|found| found.support > 1);
    let mut seen = BTreeSet::new();
    let survivors: Vec<_> = survivors
        .map(|found| (found.name, found.r#type))
        .filter(|(name, _)| seen.insert(name.to_lowercase()))
        .collect();
    try_as_entries(input, labelled, &survivors).map(surer_half_first)
}

/// A frequent name does the most harm when it is wrong, so its count lifts it only if the teachers are sure of
/// it. Sure means the median here, because sharpening changes the scale. The rest follow by confidence.
fn surer_half_first(mut ranked: Vec<Suggestion>) -> Vec<Suggestion> {
    ranked.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
    let half = ranked.len().div_ceil(2);
    ranked[..half].sort_by(|a, b| b.strength().total_cmp(&a.strength()));
    ranked
}

fn try_as_entries(
    input: &AuditInput,
    labelled: &[LabelledSentence],
    entries: &[(String, String)],
) -> Result<Vec<Suggestion>> {
    let mut dictionary = Dictionary::new();
    for (name, label) in entries {
        dictionary.add(name, Meaning::Type(label))?;
    }
    let mut matcher = Matcher::new(dictionary, Case::Auto);
    matcher.learn_case(&input.text);
    let mut tally = Tally::default();
    for sentence in labelled {
        for found in matcher.find(&input.text[sentence.sentence]) {
            let Some(span) = found.span() else { continue };
            // It would change nothing where it is matched already, or loses to a longer entry.
            let hides = |old: &Span| {
                old.start < span.end
                    && span.start < old.end
                    && old.words().len() > span.words().len()
            };
            if !sentence
                .distant
                .iter()
                .any(|old| *old == span || hides(old))
            {
                let confirmed = sentence.votes(&span) == sentence.teachers.len();
                tally.count(found.entry, input, sentence, &span, confirmed);
            }
        }
    }
    Ok(tally.ranked())
}

/// Entries whose matches no teacher accepts, in span or in type.
pub(crate) fn contradicted(input: &AuditInput, labelled: &[LabelledSentence]) -> Vec<Suggestion> {
    let mut tally = Tally::default();
    for sentence in labelled {
        for span in &sentence.distant {
            let entry = input.entry(input.words(sentence.sentence).start + span.start);
            let name = entry.map_or_else(|| name_of(input, sentence, span), String::from);
            tally.count(&name, input, sentence, span, sentence.votes(span) == 0);
        }
    }
    tally.ranked()
}

fn name_of(input: &AuditInput, sentence: &LabelledSentence, span: &Span) -> String {
    input.text[sentence.sentence][span.words()].join(" ")
}

fn excerpt(words: &[String], span: &Span) -> String {
    let before = &words[span.start.saturating_sub(CONTEXT)..span.start];
    let after = &words[span.end..words.len().min(span.end + CONTEXT)];
    format!(
        "{} [{}] {}",
        before.join(" "),
        words[span.words()].join(" "),
        after.join(" ")
    )
    .trim()
    .into()
}

/// Whether the name reads back from a line of a list as itself, and is no formula to a spreadsheet.
fn is_writable(name: &str) -> bool {
    name.starts_with(|first: char| first.is_alphanumeric() || first == '#' || first == '(')
        && name.contains(char::is_alphanumeric)
        && name.chars().count() <= 100
        && !name.contains(|c: char| c.is_control() || c == '"')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn consistent_evidence_outranks_plentiful_evidence() {
        let of = |support, against| {
            Suggestion {
                support,
                against,
                ..Suggestion::default()
            }
            .strength()
        };
        assert!(of(20, 0) > of(80, 20) && of(80, 20) > of(2, 0));
    }

    #[test]
    fn count_lifts_only_the_names_that_the_teachers_are_sure_of() {
        let found =
            [(50, 0.7), (2, 0.99), (3, 0.8), (9, 0.95)].map(|(support, confidence)| Suggestion {
                support,
                confidence,
                ..Suggestion::default()
            });
        let order = surer_half_first(found.into());
        assert!(order.iter().map(|found| found.support).eq([9, 2, 3, 50]));
    }

    #[test]
    fn a_formula_is_never_suggested() {
        assert!(is_writable("Zorn Bay") && is_writable("#Zorn"));
        assert!(
            ["=1+1", "@Zorn", "-5", "a\tb", "("]
                .iter()
                .all(|name| !is_writable(name))
        );
    }
}
