//! Making the entity types of two sources agree, so that a spelling never costs a score.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use unicode_normalization::UnicodeNormalization;

use crate::{WordLabel, tags};

/// More types than this usually means that the names and the types have changed places.
pub const MAX_TYPES: usize = 500;

/// Whether a tag of this type reads back as one.
pub(crate) fn is_name(name: &str) -> bool {
    name.contains(char::is_alphanumeric) && !name.contains(|c: char| c == '"' || c.is_control())
}

/// Checks a type when it is first met, as the `count`th.
pub(crate) fn check_new(count: usize, latest: &str) -> Result<()> {
    ensure!(
        is_name(latest),
        "`{}` cannot name a type; use letters or digits, and no quotes or control characters",
        latest.escape_debug()
    );
    ensure!(
        count <= MAX_TYPES,
        "`{latest}` makes more than {MAX_TYPES} entity types; check whether the columns are swapped"
    );
    Ok(())
}

/// What is left of a type's name without its case and separators.
pub(crate) fn key(name: &str) -> String {
    name.nfkc()
        .filter(|c| !matches!(c, ' ' | '-' | '_' | '.'))
        .flat_map(char::to_lowercase)
        .collect()
}

/// How to spell another source's types as the reference does.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Renames {
    pub renamed: BTreeMap<String, String>,
    /// Types that the reference lacks. They keep their names, so a score counts them as missed.
    pub unmatched: Vec<String>,
}

impl Renames {
    /// Pairs names that differ only in case and separators. Use this where the
    /// sources may rightly have different types, as two sources of training labels may.
    pub fn new(reference: &[String], other: &[String]) -> Self {
        let mut renames = Self::default();
        for name in other.iter().filter(|name| !reference.contains(name)) {
            match reference.iter().find(|known| key(known) == key(name)) {
                Some(known) => drop(renames.renamed.insert(name.clone(), known.clone())),
                None => renames.unmatched.push(name.clone()),
            }
        }
        renames
    }

    pub fn name<'a>(&'a self, name: &'a str) -> &'a str {
        self.renamed.get(name).map_or(name, String::as_str)
    }

    /// Respells the type in one tag.
    pub fn tag(&self, tag: &mut String) {
        if let Some((old, new)) =
            tags::type_of(tag).and_then(|name| self.renamed.get_key_value(name))
        {
            tag.replace_range(tag.len() - old.len().., new);
        }
    }

    pub fn apply(&self, labels: &mut [Vec<WordLabel>]) {
        labels
            .iter_mut()
            .flatten()
            .flatten()
            .for_each(|tag| self.tag(tag));
    }
}

/// Pairs the types of evaluation labels (`other`) with those that a model learns (`reference`).
///
/// `Person` and `PERSON` are one type. `PER` against `Person`, or two sets with nothing in common,
/// is an error that names both. Any other type that the reference lacks gets a warning.
pub fn reconcile(reference: &[String], other: &[String]) -> Result<Renames> {
    let renames = Renames::new(reference, other);
    check_pairing(reference, other, &renames)?;
    for name in &renames.unmatched {
        tracing::warn!(
            "type `{name}` is not among {}, so its entities count as missed",
            reference.join(", ")
        );
    }
    Ok(renames)
}

pub(crate) fn check_pairing(
    reference: &[String],
    other: &[String],
    renames: &Renames,
) -> Result<()> {
    const ADVICE: &str = "give each type one name; a name list takes its type as TYPE=PATH";
    let unused: Vec<&String> = reference
        .iter()
        .filter(|known| !other.iter().any(|name| renames.name(name) == *known))
        .collect();
    for name in &renames.unmatched {
        if let Some(known) = unused.iter().find(|known| look_alike(known, name)) {
            bail!("the types `{known}` and `{name}` look like one type under two names; {ADVICE}");
        }
    }
    ensure!(
        reference.is_empty() || other.is_empty() || unused.len() < reference.len(),
        "the types [{}] and [{}] have none in common, so every score is zero; {ADVICE}",
        reference.join(", "),
        other.join(", ")
    );
    Ok(())
}

/// Whether one name is the other's abbreviation or plural.
fn look_alike(a: &str, b: &str) -> bool {
    let shortens = |short: &str, long: &str| {
        long.strip_prefix(short)
            .is_some_and(|rest| rest == "s" || (3..=4).contains(&short.len()))
    };
    let (a, b) = (key(a), key(b));
    shortens(&a, &b) || shortens(&b, &a)
}
