//! `tag`: labels more text with the exported tagger.

mod shards;
mod stream;

use std::fs::File;

use anyhow::Result;
use dsner_corpus::{matcher::Linker, read::Format, write::Writer};
use dsner_device::Precision;
use dsner_engine::{Facts, Host, Input, Job, Kind, Output, Problems, SHARDS, Summary};
use dsner_nn::Tagger;
use serde::{Deserialize, Serialize};

pub(crate) use self::stream::tag_sentences;
pub use self::stream::{tag_records, tag_stream};
use self::{
    shards::{chunk_path, read_chunk, tag_shard},
    stream::{chunks, tag_chunk},
};
use crate::{data, data_file::DataFile, hardware};

/// About 20 minutes of work for two cores. Every shard reads all the text, so there are never very many.
const SHARD_BYTES: u64 = 4 << 20;
const MAX_AUTOMATIC_SHARDS: usize = 64;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tag {
    text: DataFile,
    #[serde(default)]
    precision: Precision,
    /// Unset, the size of the files decides.
    shards: Option<usize>,
}

impl Kind for Tag {
    const NAME: &'static str = "tag";
    const VERSION: u32 = 2;
    const USES_DEVICE: bool = true;

    fn check(&self, problems: &mut Problems) {
        problems.range("shards", self.shards.unwrap_or(1), 1..=1_000);
    }

    fn shards(&self) -> usize {
        self.shards.unwrap_or(
            (self.text.bytes().div_ceil(SHARD_BYTES) as usize).clamp(1, MAX_AUTOMATIC_SHARDS),
        )
    }

    fn inputs(&self) -> Vec<Input> {
        vec![Input::one("model", data::TAGGER)]
    }

    fn outputs(&self) -> Vec<Output> {
        vec![Output::new("tagged", data::TABLE, "tagged.parquet")]
    }

    fn facts(&self, host: &Host) -> Result<Facts> {
        let mut facts = hardware::precision_fact(self.precision, host)?;
        facts.insert("paths of the text".into(), self.text.hash_paths());
        Ok(facts)
    }

    fn run(&self, job: &Job) -> Result<Summary> {
        let load = || Tagger::load(job.input("model")?, hardware::compute(job)?);
        let chunks = chunks(self.text.records(job)?);
        if let Some((number, count)) = job.shard() {
            return tag_shard(&load()?, chunks, number, count, &job.output(SHARDS)?);
        }
        let shards = job.input_list(SHARDS);
        let tagger = shards.is_empty().then(load).transpose()?;
        let linker = Linker::load(job.input("model")?)?;
        let mut writer = Writer::new(File::create(job.output("tagged")?)?, Format::Parquet)?;
        let (mut records, mut entities) = (0, 0);
        for (number, chunk) in chunks.enumerate() {
            let chunk = chunk?;
            let (chunk, tagged) = match &tagger {
                Some(tagger) => tag_chunk(tagger, chunk)?,
                None => read_chunk(&chunk_path(&shards[number % shards.len()], number), chunk)?,
            };
            for (record, tagged) in chunk.iter().zip(tagged) {
                (records, entities) = (records + 1, entities + tagged.spans.len());
                let links = linker.link_spans(&record.tokens(), &tagged.spans);
                writer.write_linked(record, &tagged.spans, Some(&tagged.scores), &links)?;
            }
        }
        writer.finish()?;
        Ok(Summary::new().note(format!("{entities} entities in {records} records")))
    }
}
