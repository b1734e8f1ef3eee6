//! Which model is exported: the best on the dev set, and never one that has collapsed.

use anyhow::{Result, bail};
use dsner_tagging::TunedDecoding;

use crate::training::TrainingRecord;

/// A model that reaches this F1 on the dev set has not collapsed, however it treats the distant labels.
const PROVEN_F1: f64 = 20.0;

/// The number of the model to export, and why. `fits` is empty without a dev set.
pub fn choose(records: &[TrainingRecord], fits: &[TunedDecoding]) -> Result<(usize, String)> {
    let f1 = |index: usize| fits.get(index).map_or(0.0, |fit| fit.f1);
    let collapse = |index: usize| records[index].collapse().filter(|_| f1(index) < PROVEN_F1);
    let lost_types = |index: usize| records[index].collapsed_types();
    let by_merit = |&a: &usize, &b: &usize| {
        (collapse(a).is_some().cmp(&collapse(b).is_some()))
            .then(f1(b).total_cmp(&f1(a)))
            .then(lost_types(a).len().cmp(&lost_types(b).len()))
    };
    let best = (0..records.len())
        .min_by(by_merit)
        .expect("`models` is not empty");
    let reason = if let Some(how) = collapse(best) {
        if !records[best].is_trial {
            bail!(
                "training has collapsed, so there is no model to export: {how}. If you raised `learning_rate`, \
                 lower it; otherwise give it more text or longer lists, or an `encoder` for the text's language"
            );
        }
        tracing::warn!("the model is of no use, as its warm-up was too short: {how}");
        "a trial: the model is of no use".into()
    } else if !fits.is_empty() {
        let all: Vec<String> = fits.iter().map(|fit| format!("{:.2}", fit.f1)).collect();
        format!("the best of {}", all.join(", "))
    } else if best == 0 {
        "no dev set, so the first of the models".into()
    } else {
        let how = collapse(0).unwrap_or(format!("it hardly finds {}", lost_types(0).join(", ")));
        tracing::warn!("the first of the models has collapsed, and is passed over: {how}");
        format!(
            "model {} of {}, as the first has collapsed",
            best + 1,
            records.len()
        )
    };
    Ok((best, reason))
}
