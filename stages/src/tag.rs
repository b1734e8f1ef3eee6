//! `tag`: labels more text with the exported tagger.

use std::fs::File;

use anyhow::Result;
use dsner_corpus::{Record, Span, read::Format, write::Writer};
use dsner_engine::{Facts, Host, Input, Job, Kind, Output, Summary};
use dsner_learn::{
    device::Precision,
    tagger::{Tagged, Tagger},
};
use serde::{Deserialize, Serialize};

use crate::{data, hardware, source::Source};

/// Records are read until they hold this many words, so memory does not grow with the input.
const CHUNK_WORDS: usize = 16_384;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tag {
    text: Source,
    #[serde(default)]
    precision: Precision,
}

impl Kind for Tag {
    const NAME: &'static str = "tag";
    const VERSION: u32 = 1;

    fn inputs(&self) -> Vec<Input> {
        vec![Input::one("model", data::TAGGER)]
    }

    fn outputs(&self) -> Vec<Output> {
        vec![Output::new("tagged", data::TABLE, "tagged.parquet")]
    }

    fn facts(&self, host: &Host) -> Result<Facts> {
        hardware::precision_fact(self.precision, host)
    }

    fn run(&self, job: &Job) -> Result<Summary> {
        let tagger = Tagger::load(job.input("model")?, hardware::compute(job)?)?;
        let mut writer = Writer::new(File::create(job.output("tagged")?)?, Format::Parquet)?;
        let (mut records, mut entities) = (0, 0);
        tag_records(&tagger, self.text.records(job)?, |record, tagged| {
            records += 1;
            entities += tagged.spans.len();
            writer.write(record, &tagged.spans, Some(&tagged.scores))
        })?;
        writer.finish()?;
        Ok(Summary::new().note(format!("{entities} entities in {records} records")))
    }
}

/// Tags a stream of records, and hands each to `emit` in order. Evaluation and the command line
/// go through here too, so that they form the same batches and give the same tags.
pub fn tag_records(
    tagger: &Tagger,
    mut records: impl Iterator<Item = Result<Record>>,
    mut emit: impl FnMut(&Record, Tagged) -> Result<()>,
) -> Result<()> {
    loop {
        let (mut chunk, mut words) = (Vec::new(), 0);
        while words < CHUNK_WORDS
            && let Some(record) = records.next().transpose()?
        {
            words += record.words.len().max(1);
            chunk.push((record.sentences(), record));
        }
        let mut sentences = Vec::new();
        for (ranges, record) in &chunk {
            let tokens = record.tokens();
            sentences.extend(ranges.iter().map(|range| tokens[range.clone()].to_vec()));
        }
        let mut tagged = tagger.tag(&sentences)?.into_iter();
        for (ranges, record) in &chunk {
            let mut whole = Tagged::default();
            for (range, part) in ranges.iter().zip(&mut tagged) {
                let shift = |span: Span| {
                    Span::new(range.start + span.start..range.start + span.end, span.label)
                };
                whole.spans.extend(part.spans.into_iter().map(shift));
                whole.scores.extend(part.scores);
            }
            emit(record, whole)?;
        }
        if words < CHUNK_WORDS {
            return Ok(());
        }
    }
}
