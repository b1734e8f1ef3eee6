//! Forms of a name that a dictionary implies but does not list.

use std::str::FromStr;

use anyhow::Result;
use serde::de::{IntoDeserializer, value};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Variant {
    /// `Carcinoma, Hepatocellular` matches `Hepatocellular Carcinoma`.
    Inversions,
    /// `Zornville (Ohio)` matches `Zornville`.
    Qualifiers,
    /// A common noun matches its regular English plural.
    Plurals,
    /// After `long form (LF)`, `LF` has the long form's type throughout its document.
    Abbreviations,
}

impl Variant {
    pub const ALL: &[Self] = &[
        Self::Inversions,
        Self::Qualifiers,
        Self::Plurals,
        Self::Abbreviations,
    ];
    /// Those that raise a dictionary's F1 on dev sets, as `benches/vocabularies.py` measures.
    pub const DEFAULT: &[Self] = &[Self::Plurals, Self::Abbreviations];

    /// The other name that this variant makes of `name`.
    pub(super) fn of(self, name: &str) -> Option<String> {
        match self {
            Self::Inversions => inverted(unqualified(name).unwrap_or(name)),
            Self::Qualifiers => unqualified(name).map(str::to_owned),
            Self::Plurals | Self::Abbreviations => None,
        }
    }
}

impl FromStr for Variant {
    type Err = value::Error;

    fn from_str(name: &str) -> Result<Self, value::Error> {
        Self::deserialize(name.into_deserializer())
    }
}

/// An index puts the head of a name first, and each modifier after what it modifies.
fn inverted(name: &str) -> Option<String> {
    name.contains(", ")
        .then(|| name.rsplit(", ").collect::<Vec<_>>().join(" "))
}

fn unqualified(name: &str) -> Option<&str> {
    let (bare, qualifier) = name.strip_suffix(')')?.rsplit_once(" (")?;
    (!qualifier.contains(')') && bare.contains(char::is_alphabetic)).then_some(bare)
}
