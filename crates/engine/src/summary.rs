//! What a finished stage reports.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

/// What a stage has to say in the closing table. Stored with its result.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub notes: Vec<String>,
    pub scores: Vec<(String, f64)>,
}

impl Summary {
    pub fn new() -> Self {
        Self::default()
    }

    #[must_use]
    pub fn note(mut self, text: impl Into<String>) -> Self {
        self.notes.push(text.into());
        self
    }

    /// A score that is not finite becomes a note, since JSON cannot hold it.
    #[must_use]
    pub fn score(mut self, name: impl Into<String>, value: f64) -> Self {
        if !value.is_finite() {
            return self.note(format!("{} {value}", name.into()));
        }
        self.scores.push((name.into(), value));
        self
    }
}

impl Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scores = self
            .scores
            .iter()
            .map(|(name, value)| format!("{name} {value:.2}"));
        let parts: Vec<_> = scores.chain(self.notes.iter().cloned()).collect();
        f.write_str(&parts.join("; "))
    }
}
