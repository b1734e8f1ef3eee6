//! `tokenize`: each word's subword pieces.

use std::path::Path;

use anyhow::Result;
use dsner_corpus::{
    store::{self, RUNNING_TEXT, is_running_text, read_text},
    table::Table,
};
use dsner_engine::{Facts, FolderOrName, Host, Input, Job, Kind, Output, Summary};
use dsner_nn::Config;
use dsner_tagging::{Pieces, Tokenizer};
use serde::{Deserialize, Serialize};

use crate::{data, hardware};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tokenize {
    encoder: FolderOrName,
}

impl Kind for Tokenize {
    const NAME: &'static str = "tokenize";
    const VERSION: u32 = 2;

    fn inputs(&self) -> Vec<Input> {
        vec![
            Input::one("train", data::TEXT),
            Input::optional("dev", data::TEXT),
        ]
    }

    fn outputs(&self) -> Vec<Output> {
        let output =
            |split| Output::new(split, data::PIECES, format!("{split}.parquet")).from(&[split]);
        vec![output("train"), output("dev")]
    }

    fn facts(&self, _: &Host) -> Result<Facts> {
        hardware::revision_fact(&self.encoder)
    }

    fn run(&self, job: &Job) -> Result<Summary> {
        let encoder = hardware::encoder(&self.encoder, job)?;
        Config::read(&encoder)?;
        let tokenizer = Tokenizer::pretrained(&encoder.file("tokenizer.json")?)?;
        let fingerprint = tokenizer.fingerprint();
        let mut total = 0;
        for split in ["train", "dev"] {
            let text = job
                .optional_input(split)
                .map(read_text)
                .transpose()?
                .unwrap_or_default();
            let words = text.iter().flatten().map(String::as_str);
            let pieces = tokenizer.encode(words.clone())?;
            let count = pieces.word_count();
            total += pieces.ids(0..count).len();
            let mut table = store::keys(&text)?
                .with("word", words)
                .with("piece_ids", (0..count).map(|word| pieces.word(word)))
                .with(
                    "tokenizer",
                    std::iter::repeat_n(fingerprint.as_str(), count),
                );
            if split == "train" && is_running_text(job.input(split)?)? {
                table = table.with_metadata(RUNNING_TEXT, true.to_string());
            }
            table.write(job.output(split)?)?;
        }
        Ok(Summary::new().note(format!("{total} pieces")))
    }
}

/// The stored pieces, or fresh ones for a network whose tokenizer is another.
pub fn read_pieces(path: &Path, tokenizer: &Tokenizer) -> Result<Pieces> {
    let (fingerprint, mut pieces) = (tokenizer.fingerprint(), Pieces::default());
    Table::each_part(path, Some(&["word", "piece_ids", "tokenizer"]), |table| {
        if table.column::<&str>("tokenizer")?.first() == Some(&fingerprint.as_str()) {
            pieces.extend(table.column::<Vec<u32>>("piece_ids")?);
        } else {
            let fresh = tokenizer.encode(table.column::<&str>("word")?)?;
            pieces.extend((0..fresh.word_count()).map(|word| fresh.word(word)));
        }
        Ok(())
    })?;
    Ok(pieces)
}
