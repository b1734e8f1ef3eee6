//! Words by outcome, and how the teachers' labels move.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    AuditInput,
    decisions::{Decision, Outcome},
    latest::Latest,
    log::network_name,
};

/// The words to which a teacher gave one type, or O, in one iteration.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outcomes {
    pub iteration: usize,
    pub network: &'static str,
    pub r#type: String,
    pub words: usize,
    pub trusted: usize,
    pub peer: usize,
    pub selected: usize,
    pub unconfident: usize,
    pub uncertain: usize,
    pub disagrees: usize,
    pub unpicked: usize,
    /// How many of the words visited have this type in the distant labels.
    pub distant_words: usize,
    /// Labelled otherwise than by the distant labels.
    pub departures: usize,
    /// Also visited in an earlier iteration.
    pub revisited: usize,
    /// Labelled otherwise than at that visit.
    pub flips: usize,
    /// Labelled alike by the peer's teacher.
    pub pairs_agree: usize,
}

/// Counts one iteration, and brings `latest` up to its end.
pub(crate) fn outcomes(
    input: &AuditInput,
    rows: &[Decision],
    latest: &mut Latest,
) -> Vec<Outcomes> {
    let earlier: Vec<Option<usize>> = rows
        .iter()
        .map(|row| latest.get(row.network, row.position))
        .collect();
    let mut groups: BTreeMap<(usize, &str), Outcomes> = BTreeMap::new();
    let mut earlier = earlier.into_iter();
    for step in rows.chunk_by(|a, b| a.step == b.step) {
        latest.update(step);
        for (row, earlier) in step.iter().zip(&mut earlier) {
            let distant = input.distant[row.position];
            if let Some(distant) = distant {
                groups
                    .entry((row.network, input.type_name(distant)))
                    .or_default()
                    .distant_words += 1;
            }
            let group = groups
                .entry((row.network, input.type_name(row.teacher)))
                .or_default();
            group.words += 1;
            *match row.outcome() {
                Outcome::Trusted => &mut group.trusted,
                Outcome::Peer => &mut group.peer,
                Outcome::Selected => &mut group.selected,
                Outcome::Unconfident => &mut group.unconfident,
                Outcome::Uncertain => &mut group.uncertain,
                Outcome::Disagrees => &mut group.disagrees,
                Outcome::Unpicked => &mut group.unpicked,
            } += 1;
            let own = latest.get(row.network, row.position);
            let peer = latest.get((row.network + 1) % input.settings.networks, row.position);
            group.departures += usize::from(distant.is_some_and(|distant| distant != row.teacher));
            group.revisited += usize::from(earlier.is_some());
            group.flips += usize::from(earlier.is_some() && earlier != own);
            group.pairs_agree += usize::from(peer == own);
        }
    }
    let named = groups.into_iter().map(|((network, name), group)| Outcomes {
        iteration: rows[0].iteration,
        network: network_name(network),
        r#type: name.into(),
        ..group
    });
    named.collect()
}
