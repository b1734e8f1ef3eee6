//! `score`.

use anyhow::Result;
use dsner_corpus::read::{Labels, Options};

use super::print;
use crate::arguments::Score;

pub fn score(arguments: Score) -> Result<()> {
    let options = Options {
        tag_column: arguments.tag_column,
        ..Options::new(arguments.format, Labels::Required)
    };
    let scores = dsner_corpus::score::files(&arguments.gold, &arguments.predicted, &options)?;
    if arguments.json {
        print(serde_json::to_string_pretty(&scores)?)
    } else {
        print(scores)
    }
}
