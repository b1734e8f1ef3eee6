//! What each of CENSOR's components changed, and with gold labels, whether for the better.

use std::collections::BTreeMap;

use crate::{
    Subject,
    log::{Row, network_name},
    record::record,
};

record!(
    /// The entity words on which a student would have been taught otherwise without one component.
    Effect {
        iteration: usize,
        network: &'static str,
        r#type: String,
        component: &'static str,
        changed: usize,
        /// It removed a wrong label, or supplied a right one.
        helped: Option<usize>,
        /// It removed a right label, or supplied a wrong one.
        harmed: Option<usize>,
    }
);

const COMPONENTS: [&str; 5] = [
    "confidence",
    "uncertainty",
    "agreement",
    "update_cycle",
    "exchange",
];

/// The label trained on, if any, with each of [`COMPONENTS`] taken away in turn.
fn without_each(row: &Row, distant: Option<usize>, agreement: bool) -> [Option<usize>; 5] {
    let agrees_with_distant = !agreement || distant.is_none_or(|distant| distant == row.teacher);
    let variants = [
        Row {
            confident: true,
            ..*row
        },
        Row {
            certain: true,
            ..*row
        },
        Row {
            agrees: true,
            ..*row
        },
        Row {
            agrees: agrees_with_distant,
            ..*row
        },
        Row {
            from_peer: false,
            ..*row
        },
    ];
    variants.map(|row| taught(&row))
}

fn taught(row: &Row) -> Option<usize> {
    if row.trusted || row.from_peer {
        Some(row.pseudo)
    } else {
        row.passes().then_some(row.teacher)
    }
}

pub(crate) fn effects(subject: &Subject, rows: &[Row]) -> Vec<Effect> {
    let mut groups: BTreeMap<(usize, &str, usize), [usize; 3]> = BTreeMap::new();
    for row in rows {
        let distant = subject.distant[row.position];
        // An entity word is one that the teacher, the peer or the distant labels take for a name.
        let Some(tag) = [row.teacher, row.pseudo, distant.unwrap_or(0)]
            .into_iter()
            .find(|&tag| tag != 0)
        else {
            continue;
        };
        let gold = subject.gold.as_ref().map(|gold| gold[row.position]);
        let merit = |label: Option<usize>| {
            label.map_or(0, |label| if Some(label) == gold { 1 } else { -1 })
        };
        let actual = taught(row);
        for (component, without) in without_each(row, distant, subject.settings.agreement)
            .into_iter()
            .enumerate()
        {
            let [changed, helped, harmed] = groups
                .entry((row.network, subject.type_name(tag), component))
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
            helped: subject.gold.is_some().then_some(helped),
            harmed: subject.gold.is_some().then_some(harmed),
        },
    );
    effects.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_one_filter_that_fails_is_decisive() {
        let uncertain = Row {
            certain: false,
            ..Row::example(1)
        };
        assert_eq!(
            without_each(&uncertain, Some(1), true),
            [None, Some(1), None, None, None]
        );
        let fails_two = Row {
            confident: false,
            ..uncertain
        };
        assert_eq!(without_each(&fails_two, Some(1), true), [None; 5]);
    }

    #[test]
    fn the_update_cycle_frees_a_word_from_its_distant_label() {
        assert_eq!(without_each(&Row::example(1), Some(0), true)[3], None);
        assert_eq!(without_each(&Row::example(1), Some(0), false)[3], Some(1));
    }

    #[test]
    fn without_the_exchange_the_teachers_label_stands() {
        let replaced = Row {
            from_peer: true,
            pseudo: 3,
            ..Row::example(1)
        };
        assert_eq!(
            without_each(&replaced, Some(1), true),
            [Some(3), Some(3), Some(3), Some(3), Some(1)]
        );
    }
}
