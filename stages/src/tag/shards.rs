//! A shard's part of the tagging, stored as one table of spans for each of its chunks.

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::{Tagged, Tagger};
use anyhow::{Result, ensure};
use dsner_corpus::{Record, Span, table::Table};
use dsner_engine::Summary;

use super::stream::tag_chunk;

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
            write_chunk(&chunk_path(folder, number), &tag_chunk(tagger, &chunk)?)?;
        }
    }
    Ok(Summary::new().note(format!("{records} records")))
}

pub(super) fn chunk_path(folder: &Path, number: usize) -> PathBuf {
    folder.join(format!("chunk-{number}.parquet"))
}

fn write_chunk(path: &Path, tagged: &[Tagged]) -> Result<()> {
    let spans = || tagged.iter().flat_map(|tagged| &tagged.spans);
    Table::new()
        .with(
            "record",
            tagged
                .iter()
                .enumerate()
                .flat_map(|(record, tagged)| tagged.spans.iter().map(move |_| record)),
        )
        .with("start", spans().map(|span| span.start))
        .with("end", spans().map(|span| span.end))
        .with("label", spans().map(|span| &span.label))
        .with(
            "score",
            tagged
                .iter()
                .flat_map(|tagged| tagged.scores.iter().copied()),
        )
        .write(path)
}

pub(super) fn read_chunk(path: &Path, records: usize) -> Result<Vec<Tagged>> {
    let table = Table::read(path)?;
    let (starts, ends, scores) = (
        table.column("start")?,
        table.column("end")?,
        table.column("score")?,
    );
    let labels: Vec<&str> = table.column("label")?;
    let mut tagged = vec![Tagged::default(); records];
    for (row, record) in table.column::<usize>("record")?.into_iter().enumerate() {
        ensure!(record < records, "{} is not of this text", path.display());
        tagged[record]
            .spans
            .push(Span::new(starts[row]..ends[row], labels[row]));
        tagged[record].scores.push(scores[row]);
    }
    Ok(tagged)
}
