//! When an entry matches text that differs from it in case.

use std::fmt;
use std::str::FromStr;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use crate::words::spelling::atoms;

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Case {
    Sensitive,
    Ignore,
    /// Capitals count where they carry meaning: `Apple` does not match `apple`, nor `WHO` `Who`,
    /// but `aspirin` matches `Aspirin`, and among diseases `Heart Failure` matches `heart failure`.
    #[default]
    Auto,
}

impl FromStr for Case {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "sensitive" => Ok(Self::Sensitive),
            "ignore" => Ok(Self::Ignore),
            "auto" => Ok(Self::Auto),
            _ => bail!("`{name}` is not a way to treat case; use sensitive, ignore or auto"),
        }
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Sensitive => "sensitive",
            Self::Ignore => "ignore",
            Self::Auto => "auto",
        })
    }
}

pub(super) fn has_capital(text: &str) -> bool {
    text.contains(char::is_uppercase)
}

/// Counts names of one type, to tell common nouns, whose capitals mean nothing, from proper ones.
#[derive(Debug, Default, Clone, Copy)]
pub(super) struct Tally {
    lower: usize,
    cased: usize,
}

impl Tally {
    pub fn add(&mut self, spelling: &str) {
        let capital = has_capital(spelling);
        let lower = !capital && spelling.contains(char::is_lowercase);
        self.lower += usize::from(lower);
        self.cased += usize::from(lower || capital);
    }

    /// Whether at least `percent` are in lower case, and enough that a few brands cannot cause it.
    pub fn is_lower(self, percent: usize) -> bool {
        self.lower >= 10 && 100 * self.lower >= percent * self.cased
    }
}

/// The rule of [`Case::Auto`], for spellings that differ in case only.
pub(super) fn auto_accepts(entry: &str, text: &str, common_noun: bool) -> bool {
    let mut capitalised = atoms(entry)
        .zip(atoms(text))
        .filter(|(entry, _)| has_capital(entry));
    let Some(first) = capitalised.next() else {
        return true;
    };
    if is_symbol(entry) {
        return false;
    }
    // Words in the middle are free, so that `BANK OF ZORN` matches `Bank of Zorn`.
    common_noun
        || (has_capital(first.1) && capitalised.last().is_none_or(|last| has_capital(last.1)))
}

/// An acronym or a symbol, such as `AIDS` or `Ca`, which in another case is another word.
fn is_symbol(spelling: &str) -> bool {
    let length = spelling.chars().filter(|c| c.is_alphanumeric()).count();
    length <= 2 || (length <= 4 && !spelling.contains(char::is_lowercase))
}
