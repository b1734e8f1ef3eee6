//! A shard's part of the tagging, stored as one table of spans for each of its chunks.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use dsner_corpus::{Record, Span, store::RUNNING_TEXT, table::Table};
use dsner_engine::Summary;
use dsner_nn::{Tagged, Tagger};
use serde::{Deserialize, Serialize};

use super::stream::{as_trained, tag_chunk};

#[derive(Serialize, Deserialize)]
struct SpanRow {
    record: usize,
    start: usize,
    end: usize,
    label: String,
    score: f32,
}

/// Shards take the chunks in turn. So they form the batches of an unsplit run, and give the same tags.
pub(super) fn tag_shard(
    tagger: &Tagger,
    chunks: impl Iterator<Item = Result<Vec<Record>>>,
    shard: usize,
    count: usize,
    folder: &Path,
) -> Result<Summary> {
    fs::create_dir_all(folder)?;
    let mut records = 0;
    for (number, chunk) in chunks.enumerate() {
        let chunk = chunk?;
        if number % count == shard {
            records += chunk.len();
            let (_, tagged) = tag_chunk(tagger, chunk)?;
            write_chunk(&chunk_path(folder, number), tagged, tagger.running_text)?;
        }
    }
    Ok(Summary::new().note(format!("{records} records")))
}

pub(super) fn chunk_path(folder: &Path, number: usize) -> PathBuf {
    folder.join(format!("chunk-{number}.parquet"))
}

/// The table says which words its spans count, so that merging needs no model.
fn write_chunk(path: &Path, tagged: Vec<Tagged>, running: bool) -> Result<()> {
    let rows = tagged.into_iter().enumerate().flat_map(|(record, tagged)| {
        let spans = tagged.spans.into_iter().zip(tagged.scores);
        spans.map(move |(Span { start, end, label }, score)| SpanRow {
            record,
            start,
            end,
            label,
            score,
        })
    });
    Table::from_rows(&rows.collect::<Vec<_>>())?
        .with_metadata(RUNNING_TEXT, running.to_string())
        .write(path)
}

/// What [`tag_chunk`] gave a shard for these records.
pub(super) fn read_chunk(path: &Path, records: Vec<Record>) -> Result<(Vec<Record>, Vec<Tagged>)> {
    let running = Table::metadata(path, RUNNING_TEXT)?.is_some_and(|mark| mark == "true");
    let mut tagged = vec![Tagged::default(); records.len()];
    for row in Table::read_rows::<SpanRow>(path)? {
        ensure!(
            row.record < records.len(),
            "{} is not of this text",
            path.display()
        );
        let tagged = &mut tagged[row.record];
        tagged.spans.push(Span::new(row.start..row.end, row.label));
        tagged.scores.push(row.score);
    }
    Ok((as_trained(records, running), tagged))
}
