//! The pipelines and the demo corpus, embedded so that an installed binary runs them anywhere.

use dsner_engine::Builtins;

macro_rules! embed {
    ($($path:literal,)*) => { Builtins(&[$(($path, include_bytes!(concat!("../", $path))),)*]) };
}

pub const BUILTINS: Builtins = embed![
    "pipelines/bc5cdr.toml",
    "pipelines/conll03-dict.toml",
    "pipelines/conll03-paper.toml",
    "pipelines/conll03.toml",
    "pipelines/demo.toml",
    "pipelines/ontonotes5-paper.toml",
    "pipelines/ontonotes5.toml",
    "pipelines/recipes/censor.toml",
    "pipelines/recipes/paper.toml",
    "pipelines/twitter-paper.toml",
    "pipelines/twitter.toml",
    "pipelines/webpage-paper.toml",
    "pipelines/webpage.toml",
    "pipelines/wikigold-paper.toml",
    "pipelines/wikigold.toml",
    "data/demo/dev.jsonl",
    "data/demo/names.tsv",
    "data/demo/test.jsonl",
    "data/demo/train.txt",
    "data/demo/train_gold.jsonl",
];
