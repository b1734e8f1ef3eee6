//! What each of CENSOR's components changed, and with gold labels, whether for the better.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{AuditInput, decisions::Decision, log::network_name};

/// The entity words on which a student would have been taught otherwise without one component.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Effect {
    pub iteration: usize,
    pub network: &'static str,
    pub r#type: String,
    pub component: &'static str,
    pub changed: usize,
    /// It removed a wrong label, or supplied a right one.
    pub helped: Option<usize>,
    /// It removed a right label, or supplied a wrong one.
    pub harmed: Option<usize>,
}

const COMPONENTS: [&str; 5] = [
    "confidence",
    "uncertainty",
    "agreement",
    "update_cycle",
    "exchange",
];

/// The label trained on, if any, with each of [`COMPONENTS`] taken away in turn.
fn without_each(row: &Decision, distant: Option<usize>, agreement: bool) -> [Option<usize>; 5] {
    let agrees_with_distant = !agreement || distant.is_none_or(|distant| distant == row.teacher);
    let variants = [
        Decision {
            confident: true,
            ..*row
        },
        Decision {
            certain: true,
            ..*row
        },
        Decision {
            agrees: true,
            ..*row
        },
        Decision {
            agrees: agrees_with_distant,
            ..*row
        },
        Decision {
            from_peer: false,
            ..*row
        },
    ];
    variants.map(|row| taught(&row))
}

fn taught(row: &Decision) -> Option<usize> {
    if row.trusted || row.from_peer {
        Some(row.pseudo)
    } else {
        row.passes().then_some(row.teacher)
    }
}

pub(crate) fn effects(input: &AuditInput, rows: &[Decision]) -> Vec<Effect> {
    let mut groups: BTreeMap<(usize, &str, usize), [usize; 3]> = BTreeMap::new();
    for row in rows {
        let distant = input.distant[row.position];
        // An entity word is one that the teacher, the peer or the distant labels take for a name.
        let Some(tag) = [row.teacher, row.pseudo, distant.unwrap_or(0)]
            .into_iter()
            .find(|&tag| tag != 0)
        else {
            continue;
        };
        let gold = input.gold.as_ref().map(|gold| gold[row.position]);
        let merit = |label: Option<usize>| {
            label.map_or(0, |label| if Some(label) == gold { 1 } else { -1 })
        };
        let actual = taught(row);
        for (component, without) in without_each(row, distant, input.settings.agreement)
            .into_iter()
            .enumerate()
        {
            let [changed, helped, harmed] = groups
                .entry((row.network, input.type_name(tag), component))
                .or_default();
            *changed += usize::from(actual != without);
            *helped += usize::from(merit(actual) > merit(without));
            *harmed += usize::from(merit(actual) < merit(without));
        }
    }
    let effects = groups.into_iter().map(
        |((network, name, component), [changed, helped, harmed])| Effect {
            iteration: rows[0].iteration,
            network: network_name(network),
            r#type: name.into(),
            component: COMPONENTS[component],
            changed,
            helped: input.gold.is_some().then_some(helped),
            harmed: input.gold.is_some().then_some(harmed),
        },
    );
    effects.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_one_filter_that_fails_is_decisive() {
        let uncertain = Decision {
            certain: false,
            ..Decision::example(1)
        };
        assert_eq!(
            without_each(&uncertain, Some(1), true),
            [None, Some(1), None, None, None]
        );
        let fails_two = Decision {
            confident: false,
            ..uncertain
        };
        assert_eq!(without_each(&fails_two, Some(1), true), [None; 5]);
    }

    #[test]
    fn the_update_cycle_frees_a_word_from_its_distant_label() {
        assert_eq!(without_each(&Decision::example(1), Some(0), true)[3], None);
        assert_eq!(
            without_each(&Decision::example(1), Some(0), false)[3],
            Some(1)
        );
    }

    #[test]
    fn without_the_exchange_the_teachers_label_stands() {
        let replaced = Decision {
            from_peer: true,
            pseudo: 3,
            ..Decision::example(1)
        };
        assert_eq!(
            without_each(&replaced, Some(1), true),
            [Some(3), Some(3), Some(3), Some(3), Some(1)]
        );
    }
}
