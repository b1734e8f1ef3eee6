//! All of the audit's tables, from one pass over the log.

use std::{fs, path::Path};

use anyhow::Result;
use dsner_corpus::table::Table;
use serde::Serialize;

use crate::{
    AuditInput,
    calibration::{Bin, Calibration, calibration},
    counts::{Outcomes, outcomes},
    feedback,
    filters::{Effect, effects},
    findings::findings,
    latest::Latest,
    log::DevScoreRow,
    quality::{Quality, quality},
    review::{self, Review},
    suggestions::{self, Suggestion},
};

/// The tables that need gold training labels are empty without them.
#[derive(Default, Serialize)]
pub struct Summary {
    pub findings: Vec<String>,
    pub dev_scores: Vec<DevScoreRow>,
    pub outcomes: Vec<Outcomes>,
    pub components: Vec<Effect>,
    pub quality: Vec<Quality>,
    pub calibration: Vec<Calibration>,
    pub reliability: Vec<Bin>,
    pub additions: Vec<Suggestion>,
    pub contradicted: Vec<Suggestion>,
    pub review: Vec<Review>,
    /// The name and text of each file that `match` reads.
    #[serde(skip)]
    files: [(&'static str, String); 3],
}

impl Summary {
    /// `limit` caps each list of suggestions and of sentences to review.
    pub fn of(input: &AuditInput, limit: usize) -> Result<Self> {
        let mut summary = Self {
            dev_scores: input.dev_scores()?,
            ..Self::default()
        };
        let mut latest = Latest::new(input);
        input.each_iteration(|rows| {
            summary.outcomes.extend(outcomes(input, rows, &mut latest));
            if input.settings.has_teachers {
                summary.components.extend(effects(input, rows));
            }
            if let Some(gold) = &input.gold {
                summary.quality.extend(quality(input, gold, rows));
                let (table, bins) = calibration(input, gold, rows);
                summary.calibration.extend(table);
                summary.reliability.extend(bins);
            }
        })?;
        summary.findings = findings(&summary.outcomes);

        let labelled = latest.labelled(input);
        summary.additions = suggestions::additions(input, &labelled)?;
        summary.contradicted = suggestions::contradicted(input, &labelled);
        summary.additions.truncate(limit);
        summary.contradicted.truncate(limit);
        let (review, lines) = review::rank(input, &labelled, limit);
        summary.review = review;
        let list = |name, found: &[Suggestion]| {
            let entries = found.iter().map(|found| (&*found.name, &*found.r#type));
            feedback::to_tsv(&input.feedback, name, entries)
        };
        summary.files = [
            ("additions.tsv", list("additions", &summary.additions)?),
            ("never.tsv", list("never", &summary.contradicted)?),
            ("review.jsonl", lines),
        ];
        Ok(summary)
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        let tables = [
            ("outcomes", Table::from_rows(&self.outcomes)?),
            ("components", Table::from_rows(&self.components)?),
            ("quality", Table::from_rows(&self.quality)?),
            ("calibration", Table::from_rows(&self.calibration)?),
            ("reliability", Table::from_rows(&self.reliability)?),
            ("additions", Table::from_rows(&self.additions)?),
            ("contradicted", Table::from_rows(&self.contradicted)?),
            ("review", Table::from_rows(&self.review)?),
        ];
        for (name, table) in tables {
            table.write(folder.join(format!("{name}.parquet")))?;
        }
        for (name, text) in &self.files {
            fs::write(folder.join(name), text)?;
        }
        Ok(())
    }
}
