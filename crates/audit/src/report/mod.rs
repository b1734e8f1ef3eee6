//! `report.html`: one file that needs no network. The page draws itself from embedded JSON, and
//! puts users' text into text nodes only.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use crate::{AuditInput, Summary, decisions::Outcome};

/// The sentence browser holds about this many labels, at some 15 bytes each.
const BROWSER_LABELS: usize = 350_000;
/// Points in the plot of confidence against uncertainty.
const POINTS: usize = 1_500;

/// A word's tag, confidence in percent, and outcome; the outcome is null for a followed sentence.
type Cell = (usize, u8, Option<u8>);

#[derive(Serialize)]
struct Sentence<'a> {
    id: usize,
    words: &'a [String],
    distant: &'a [Option<usize>],
    gold: Option<&'a [usize]>,
    /// Keyed by iteration, then network.
    seen: BTreeMap<usize, BTreeMap<usize, Vec<Option<Cell>>>>,
}

pub fn html(input: &AuditInput, summary: &Summary) -> Result<String> {
    let mut sentences = choose(input, summary)?;
    let mut note = |[sentence, iteration, network, position]: [usize; 4],
                    tag,
                    confidence: f32,
                    outcome: Option<Outcome>| {
        let Some(shown) = sentences.get_mut(&sentence) else {
            return;
        };
        let cells = shown
            .seen
            .entry(iteration)
            .or_default()
            .entry(network)
            .or_insert(vec![None; shown.words.len()]);
        cells[position - input.words(sentence).start] = Some((
            tag,
            (confidence * 100.0) as u8,
            outcome.map(|outcome| outcome as u8),
        ));
    };
    for row in input.followed()? {
        note(
            [row.sentence, row.iteration, row.network, row.position],
            row.teacher,
            row.confidence,
            None,
        );
    }
    let mut points = Vec::new();
    input.each_iteration(|rows| {
        for row in rows {
            note(
                [row.sentence, row.iteration, row.network, row.position],
                row.pseudo,
                row.confidence,
                Some(row.outcome()),
            );
        }
        let names: Vec<_> = rows
            .iter()
            .filter(|row| row.teacher != 0 && row.uncertainty.is_some())
            .collect();
        let right = |position: usize, tag| input.gold.as_ref().map(|gold| gold[position] == tag);
        let spread = names.iter().step_by(names.len().div_ceil(POINTS).max(1));
        points = spread
            .map(|row| {
                (
                    row.confidence,
                    row.uncertainty,
                    right(row.position, row.teacher),
                )
            })
            .collect();
    })?;

    let data = json!({
        "summary": summary,
        "settings": input.settings,
        "tags": input.tags.names(),
        "outcomes": Outcome::NAMES,
        "points": points,
        "sentenceCount": input.text.len(),
        "sentences": sentences.into_values().collect::<Vec<_>>(),
    });
    // Without `<`, no text can close the script element.
    let data = data.to_string().replace('<', "\\u003c");
    let script = [
        include_str!("charts.js"),
        include_str!("browser.js"),
        include_str!("page.js"),
    ]
    .concat();
    Ok(format!(
        include_str!("page.html"),
        style = include_str!("page.css"),
        data = data,
        script = script
    ))
}

/// The sentences that fit: first those that the report refers to, then the followed ones, then
/// the others that training visited.
fn choose<'a>(input: &'a AuditInput, summary: &Summary) -> Result<BTreeMap<usize, Sentence<'a>>> {
    let mut cost = vec![0; input.text.len()];
    let followed = input.followed()?;
    followed.iter().for_each(|row| cost[row.sentence] += 1);
    input.each_iteration(|rows| rows.iter().for_each(|row| cost[row.sentence] += 1))?;

    let suggestions = summary.additions.iter().chain(&summary.contradicted);
    let wanted = (summary.review.iter().map(|review| review.sentence_id))
        .chain(suggestions.flat_map(|found| found.sentence_ids.iter().copied()))
        .chain(followed.iter().map(|row| row.sentence))
        .chain(0..input.text.len());
    let (mut chosen, mut room) = (BTreeMap::new(), BROWSER_LABELS);
    for id in wanted {
        let words = input.words(id);
        let size = cost[id] + words.len();
        if cost[id] > 0 && size <= room && !chosen.contains_key(&id) {
            room -= size;
            let gold = input.gold.as_ref().map(|gold| &gold[words.clone()]);
            chosen.insert(
                id,
                Sentence {
                    id,
                    words: &input.text[id],
                    distant: &input.distant[words],
                    gold,
                    seen: BTreeMap::new(),
                },
            );
        }
    }
    Ok(chosen)
}
