//! The audit as text for a terminal.

use std::{
    collections::BTreeMap,
    fmt::{self, Display, Formatter},
    path::PathBuf,
};

use dsner_audit::{
    AuditInput, Summary,
    history::Event,
    mentions::{Prediction, Tally},
    suggestions::Suggestion,
};
use dsner_engine::{table, terminal::printable_line};

const SHOWN_SUGGESTIONS: usize = 10;

fn optional(value: Option<impl Display>, digits: usize) -> String {
    value.map_or("-".into(), |value| format!("{value:.digits$}"))
}

pub struct Overview<'a> {
    pub summary: &'a Summary,
    pub report: Option<PathBuf>,
}

impl Display for Overview<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for finding in &self.summary.findings {
            writeln!(f, "Warning: {}\n", printable_line(finding))?;
        }
        self.outcomes(f)?;
        if !self.summary.components.is_empty() {
            self.components(f)?;
        }
        if !self.summary.quality.is_empty() {
            self.quality(f)?;
        }
        suggestions(f, "Names to add", &self.summary.additions)?;
        suggestions(f, "Entries to ban", &self.summary.contradicted)?;
        self.report.as_ref().map_or(Ok(()), |path| {
            writeln!(f, "\nFull report: {}", path.display())
        })
    }
}

impl Overview<'_> {
    fn outcomes(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut totals: BTreeMap<_, [usize; 10]> = BTreeMap::new();
        for row in self.summary.outcomes.iter().filter(|row| row.r#type != "O") {
            let counts = [
                row.words,
                row.selected,
                row.peer,
                row.trusted,
                row.unconfident,
                row.uncertain,
                row.disagrees,
                row.unpicked,
                row.departures,
                row.flips,
            ];
            add(
                totals.entry((row.iteration, row.network)).or_default(),
                counts,
            );
        }
        let header = [
            "iteration",
            "network",
            "words",
            "selected",
            "peer",
            "trusted",
            "unconfident",
            "uncertain",
            "disagrees",
            "unpicked",
            "departures",
            "flips",
        ];
        let rows = totals.into_iter().map(|((iteration, network), counts)| {
            std::array::from_fn(|column| match column {
                0 => iteration.to_string(),
                1 => network.into(),
                _ => counts[column - 2].to_string(),
            })
        });
        writeln!(f, "Words that a teacher took for names, by outcome")?;
        table::write(f, header, rows)
    }

    fn components(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut totals: BTreeMap<_, [usize; 3]> = BTreeMap::new();
        for row in &self.summary.components {
            add(
                totals.entry(row.component).or_default(),
                [
                    row.changed,
                    row.helped.unwrap_or(0),
                    row.harmed.unwrap_or(0),
                ],
            );
        }
        let labelled = |count| optional((!self.summary.quality.is_empty()).then_some(count), 0);
        let rows = totals.into_iter().map(|(name, [changed, helped, harmed])| {
            [
                name.into(),
                changed.to_string(),
                labelled(helped),
                labelled(harmed),
            ]
        });
        writeln!(f, "\nEntity-word decisions that each component changed")?;
        table::write(f, ["component", "changed", "helped", "harmed"], rows)
    }

    fn quality(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let overall: Vec<_> = self
            .summary
            .quality
            .iter()
            .filter(|row| row.r#type.is_none())
            .collect();
        let rows = overall
            .chunk_by(|a, b| (a.iteration, a.network) == (b.iteration, b.network))
            .map(|rows| {
                let (iteration, network) = (rows[0].iteration, rows[0].network);
                let scores = |labels| {
                    let row = rows.iter().find(|row| row.labels == labels);
                    row.map_or("-".into(), |row| {
                        format!("{:.1} / {:.1} / {:.1}", row.precision, row.recall, row.f1)
                    })
                };
                let calibration = self.summary.calibration.iter().find(|row| {
                    (row.iteration, row.network, &row.r#type) == (iteration, network, &None)
                });
                [
                    iteration.to_string(),
                    network.into(),
                    scores("distant"),
                    scores("teacher"),
                    scores("selected"),
                    optional(calibration.map(|row| row.error), 3),
                    optional(calibration.and_then(|row| row.auroc_confidence), 3),
                    optional(calibration.and_then(|row| row.auroc_uncertainty), 3),
                ]
            });
        writeln!(
            f,
            "\nAgainst the gold training labels: precision / recall / F1, calibration error, and AUROC"
        )?;
        table::write(
            f,
            [
                "iteration",
                "network",
                "distant",
                "teacher",
                "selected",
                "error",
                "confidence",
                "uncertainty",
            ],
            rows,
        )
    }
}

fn add<const N: usize>(totals: &mut [usize; N], counts: [usize; N]) {
    totals
        .iter_mut()
        .zip(counts)
        .for_each(|(total, count)| *total += count);
}

fn suggestions(f: &mut Formatter<'_>, title: &str, all: &[Suggestion]) -> fmt::Result {
    if all.is_empty() {
        return writeln!(f, "\n{title}: none");
    }
    writeln!(
        f,
        "\n{title}: the first {} of {}",
        SHOWN_SUGGESTIONS.min(all.len()),
        all.len()
    )?;
    let rows = all.iter().take(SHOWN_SUGGESTIONS).map(|found| {
        [
            found.name.clone(),
            found.r#type.clone(),
            found.support.to_string(),
            found.against.to_string(),
            found.example.clone(),
        ]
    });
    table::write(f, ["name", "type", "for", "against", "example"], rows)
}

pub struct History<'a> {
    pub input: &'a AuditInput,
    pub events: &'a [Event<'a>],
}

impl Display for History<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for events in self.events.chunk_by(|a, b| a.sentence_id == b.sentence_id) {
            let id = events[0].sentence_id;
            writeln!(
                f,
                "Sentence {id}: {}",
                printable_line(&self.input.sentence(id).join(" "))
            )?;
            let rows = events.iter().map(|event| {
                let entry = event
                    .entry
                    .map(|entry| format!(" from {entry:?}"))
                    .unwrap_or_default();
                [
                    format!("{} {}", event.word_index, event.word),
                    format!("{}{entry}", event.distant_label.unwrap_or("unknown")),
                    event.gold_label.unwrap_or("-").to_owned(),
                    event.iteration.to_string(),
                    event.network.into(),
                    event.teacher_label.to_owned(),
                    format!("{:.3}", event.confidence),
                    optional(event.uncertainty, 4),
                    event.reason.clone(),
                ]
            });
            let header = [
                "word",
                "distant",
                "gold",
                "iteration",
                "network",
                "teacher",
                "confidence",
                "uncertainty",
                "decision",
            ];
            table::write(f, header, rows)?;
            writeln!(f)?;
        }
        Ok(())
    }
}

pub struct Tallies<'a>(pub &'a [Tally<'a>]);

impl Display for Tallies<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let rows = self.0.iter().map(|row| {
            [
                row.iteration.to_string(),
                row.r#type.unwrap_or("all").to_owned(),
                row.mentions.to_string(),
                row.flips.to_string(),
                format!("{:.3}", row.mean_confidence),
                optional(row.accuracy, 2),
            ]
        });
        writeln!(f, "Mentions without a given type, by the teacher's type")?;
        table::write(
            f,
            [
                "iteration",
                "type",
                "mentions",
                "flips",
                "confidence",
                "accuracy",
            ],
            rows,
        )
    }
}

pub struct MentionHistory<'a>(pub &'a [&'a Prediction]);

impl Display for MentionHistory<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let known = |name: &Option<String>| name.as_deref().unwrap_or("-").to_owned();
        let rows = self.0.iter().map(|row| {
            [
                row.sentence_id.to_string(),
                format!("{} {}", row.word_index, row.mention),
                known(&row.given_type),
                known(&row.true_type),
                row.iteration.to_string(),
                row.teacher_type.clone(),
                format!("{:.3}", row.confidence),
            ]
        });
        table::write(
            f,
            [
                "sentence",
                "mention",
                "given",
                "true",
                "iteration",
                "teacher",
                "confidence",
            ],
            rows,
        )
    }
}
