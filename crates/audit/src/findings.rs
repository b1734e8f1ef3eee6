//! Signs that a run went wrong, in plain words.

use std::collections::BTreeMap;

use crate::counts::Outcomes;

/// Below this many words, a ratio is chance.
const ENOUGH_WORDS: usize = 20;
/// Teachers rightly find more than a dictionary does, but not this many times more...
const RUNAWAY: usize = 5;
/// ...and should keep more than this fraction of what it finds.
const COLLAPSE: usize = 4;

/// Whether a model that gives a type `found` words has all but lost it, where the distant labels
/// give it `distant`.
pub fn has_collapsed(found: usize, distant: usize) -> bool {
    distant >= ENOUGH_WORDS && found * COLLAPSE < distant
}

/// Looks at the last iteration of `outcomes`.
pub(crate) fn findings(outcomes: &[Outcomes]) -> Vec<String> {
    let Some(iteration) = outcomes.last().map(|row| row.iteration) else {
        return Vec::new();
    };
    let mut by_type: BTreeMap<&str, [usize; 3]> = BTreeMap::new();
    for row in outcomes
        .iter()
        .filter(|row| row.iteration == iteration && row.r#type != "O")
    {
        let [found, distant, taught] = by_type.entry(&row.r#type).or_default();
        *found += row.words;
        *distant += row.distant_words;
        *taught += row.trusted + row.peer + row.selected;
    }
    let mut findings = Vec::new();
    if by_type.values().all(|[.., taught]| *taught == 0) {
        findings.push(format!(
            "No entity word was selected in iteration {iteration}, so the students learnt only O. \
             Warm up for longer, or lower `sigma_confidence`."
        ));
    }
    for (name, [found, distant, taught]) in by_type {
        let counts = format!(
            "in iteration {iteration} the teachers gave it {found} words where the distant labels give {distant}"
        );
        if has_collapsed(found, distant) {
            findings.push(format!(
                "{name} has collapsed: {counts}. Its entries may be too few, or mostly wrong."
            ));
        } else if found >= ENOUGH_WORDS && found > RUNAWAY * distant {
            findings.push(format!(
                "{name} may have run away: {counts}. Unless its list is very incomplete, check its suggested additions."
            ));
        } else if found >= ENOUGH_WORDS && taught == 0 {
            findings.push(format!(
                "No word of {name} was selected, although {counts}."
            ));
        }
    }
    findings
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(name: &str, words: usize, distant_words: usize, selected: usize) -> Outcomes {
        Outcomes {
            iteration: 2,
            r#type: name.into(),
            words,
            distant_words,
            selected,
            ..Outcomes::default()
        }
    }

    #[test]
    fn names_the_types_that_collapse_or_run_away() {
        let found = findings(&[
            row("LOC", 90, 60, 80),
            row("MISC", 4, 40, 2),
            row("ORG", 300, 30, 200),
        ]);
        assert_eq!(found.len(), 2);
        assert!(
            found[0].starts_with("MISC has collapsed")
                && found[1].starts_with("ORG may have run away")
        );
    }

    #[test]
    fn selecting_only_outside_words_is_a_finding() {
        assert!(
            findings(&[row("O", 900, 900, 900), row("LOC", 9, 9, 0)])[0]
                .starts_with("No entity word")
        );
    }
}
