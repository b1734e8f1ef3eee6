//! A kind's objections to its parameters.

use std::fmt::Display;
use std::ops::{Bound, RangeBounds};

/// Complaints about parameter values. The engine finds the line that each key was set on.
#[derive(Debug, Default)]
pub struct Problems(pub(crate) Vec<(String, String)>);

impl Problems {
    /// `key` is dotted, with list positions as numbers: `sources.0.weight`.
    pub fn add(&mut self, key: impl Into<String>, message: impl Into<String>) {
        self.0.push((key.into(), message.into()));
    }

    /// Complains unless `value` lies in `range`. NaN lies in none.
    pub fn range<T: PartialOrd + Display>(
        &mut self,
        key: impl Into<String>,
        value: T,
        range: impl RangeBounds<T>,
    ) {
        if value.partial_cmp(&value).is_some() && range.contains(&value) {
            return;
        }
        let limit = |bound: Bound<&T>, inclusive: &str, exclusive: &str| match bound {
            Bound::Included(limit) => Some(format!("{inclusive} {limit}")),
            Bound::Excluded(limit) => Some(format!("{exclusive} {limit}")),
            Bound::Unbounded => None,
        };
        let low = limit(range.start_bound(), "at least", "above");
        let high = limit(range.end_bound(), "at most", "below");
        let wanted = match (low, high) {
            (Some(low), Some(high)) => format!("{low} and {high}"),
            (low, high) => low.or(high).unwrap_or_else(|| "a number".to_owned()),
        };
        self.add(key, format!("must be {wanted}, but is {value}"));
    }
}
