//! Dictionaries in the JSON Lines of spaCy's entity ruler.

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::{Dictionary, Meaning};
use crate::read::fields::take;
use crate::read::json::Objects;
use crate::read::source::Source;
use crate::record::excerpt;
use crate::{Fields, words};

pub(super) fn read(
    dictionary: &mut Dictionary,
    source: Source,
    meaning: Option<Meaning>,
) -> Result<()> {
    let mut objects = Objects::new(source);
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
    match take(&mut fields, &["pattern", "name"], &['"', '['])? {
        Some(Value::String(name)) => dictionary.add(&name, meaning),
        Some(Value::Array(tokens)) => {
            let (mut name, mut any_case) = (Vec::new(), Vec::new());
            for token in &tokens {
                let (word, lower) = literal(token).with_context(|| {
                    let token = excerpt(&token.to_string());
                    format!("the token {token} is not supported; give each a string under ORTH, TEXT or LOWER, and nothing else")
                })?;
                words::for_each_atom(word, |_| any_case.push(lower));
                name.push(word);
            }
            if !any_case.contains(&true) {
                any_case.clear();
            }
            dictionary.push(&name.join(" "), meaning, any_case.into())
        }
        _ => bail!("this entry has no `pattern`; {EXAMPLE}"),
    }
}

/// A token's word, and whether it matches in any case.
fn literal(token: &Value) -> Option<(&str, bool)> {
    let (attribute, word) = token
        .as_object()
        .filter(|token| token.len() == 1)?
        .iter()
        .next()?;
    match attribute.to_ascii_uppercase().as_str() {
        "ORTH" | "TEXT" => Some((word.as_str()?, false)),
        "LOWER" => Some((word.as_str()?, true)),
        _ => None,
    }
}
