//! Dictionaries in the JSON Lines of spaCy's entity ruler.

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::entries::{Details, Dictionary, Meaning, Rank};
use crate::Fields;
use crate::read::fields::take;
use crate::read::json::JsonObjects;
use crate::read::text_file::TextFile;
use crate::record::excerpt;
use crate::words::spelling;

/// Each doubtful gap doubles a pattern's spellings, so only this many are tried both ways.
const MAX_DOUBTFUL_GAPS: usize = 4;

pub(super) fn read(
    dictionary: &mut Dictionary,
    source: TextFile,
    meaning: Option<Meaning>,
) -> Result<()> {
    let mut objects = JsonObjects::new(source);
    while let Some((fields, place)) = objects.read()? {
        add(dictionary, fields, meaning).with_context(|| place)?;
    }
    Ok(())
}

fn add(dictionary: &mut Dictionary, mut fields: Fields, meaning: Option<Meaning>) -> Result<()> {
    const EXAMPLE: &str = r#"write each entry as {"label": "LOC", "pattern": "Zorn Bay"}"#;
    let label = take(&mut fields, &["label", "type"], &['"'])?;
    let meaning = meaning.or(label.as_ref().and_then(Value::as_str).map(Meaning::Type));
    let meaning = meaning.with_context(|| format!("this entry has no `label`; {EXAMPLE}"))?;
    let id = take(&mut fields, &["id"], &['"'])?;
    let id = id
        .as_ref()
        .and_then(Value::as_str)
        .filter(|id| !id.is_empty());
    let pattern = take(&mut fields, &["pattern", "name"], &['"', '['])?;
    let tokens: Vec<(&str, bool)> = match &pattern {
        Some(Value::String(name)) => vec![(name, false)],
        Some(Value::Array(tokens)) => tokens.iter().map(literal).collect::<Result<_>>()?,
        _ => bail!("this entry has no `pattern`; {EXAMPLE}"),
    };
    for words in spellings(&tokens) {
        let mut any_case = Vec::new();
        if words.iter().any(|&(_, lower)| lower) {
            for (word, lower) in &words {
                any_case.extend(spelling::atoms(&spelling::of(word)).map(|_| *lower));
            }
        }
        let details = Details {
            id: id.map(Into::into),
            rank: Rank::default(),
            any_case: any_case.into(),
        };
        let words: Vec<&str> = words.iter().map(|(word, _)| word.as_str()).collect();
        dictionary.push(&words.join(" "), meaning, details)?;
    }
    Ok(())
}

/// A token's word, and whether it matches in any case.
fn literal(token: &Value) -> Result<(&str, bool)> {
    let only = token.as_object().filter(|token| token.len() == 1);
    let attribute = only.and_then(|token| token.iter().next());
    match attribute.map(|(name, word)| (name.to_ascii_uppercase(), word.as_str())) {
        Some((name, Some(word))) if ["ORTH", "TEXT", "LOWER"].contains(&&*name) => {
            Ok((word, name == "LOWER"))
        }
        _ => bail!(
            "the token {} is not supported; give each a string under ORTH, TEXT or LOWER, and nothing else",
            excerpt(&token.to_string())
        ),
    }
}

/// The lists of words that spaCy cuts into these tokens: `5`, `mg` comes from `5 mg` and from `5mg`.
fn spellings(tokens: &[(&str, bool)]) -> Vec<Vec<(String, bool)>> {
    let mut spellings: Vec<Vec<(String, bool)>> = vec![Vec::new()];
    for (at, &(token, lower)) in tokens.iter().enumerate() {
        let apart = spellings.len();
        if at > 0 && apart < 1 << MAX_DOUBTFUL_GAPS && may_touch(tokens[at - 1].0, token) {
            spellings.extend_from_within(..);
        }
        for (number, words) in spellings.iter_mut().enumerate() {
            match words.last_mut().filter(|_| number >= apart) {
                Some(last) => *last = (format!("{}{token}", last.0), last.1 || lower),
                None => words.push((token.to_owned(), lower)),
            }
        }
    }
    spellings
}

/// Whether spaCy's English tokenizer cuts a run of letters and digits between these two tokens.
fn may_touch(before: &str, after: &str) -> bool {
    let (before, after) = (before.to_lowercase(), after.to_lowercase());
    let is_unit = after.chars().count() <= 4 && after.starts_with(char::is_alphabetic);
    (is_unit && before.ends_with(|c: char| c.is_ascii_digit()))
        || matches!(
            (&*before, &*after),
            (_, "n't" | "n’t" | "nt") | ("can", "not") | ("gon", "na") | ("got", "ta")
        )
}
