//! The kinds of stage that a pipeline can declare. Each joins the engine to the crates that do the
//! work, and writes their results as tables.

mod audit;
mod compare;
mod corpus;
mod denoise;
mod evaluate;
mod export;
mod forecast;
mod hardware;
mod matching;
mod mentions;
mod noise;
mod scores;
mod self_train;
mod source;
mod synonyms;
pub mod tag;
mod tokenize;
mod training;
mod warm_up;

use dsner_engine::Registry;
pub use dsner_nn::{Tagged, Tagger};
pub use dsner_train::bench;
pub use forecast::forecast;

pub fn registry() -> Registry {
    Registry::new()
        .with::<corpus::Corpus>()
        .with::<matching::Match>()
        .with::<denoise::Denoise>()
        .with::<tokenize::Tokenize>()
        .with::<warm_up::WarmUp>()
        .with::<self_train::SelfTrain>()
        .with::<export::Export>()
        .with::<evaluate::Evaluate>()
        .with::<audit::Audit>()
        .with::<tag::Tag>()
        .with::<noise::Noise>()
        .with::<compare::Compare>()
        .with::<mentions::Mentions>()
        .with::<mentions::MeanTeacher>()
        .with::<mentions::EvaluateTypes>()
}

/// The types of the data that passes between stages.
mod data {
    pub const TEXT: &str = "text";
    pub const LABELS: &str = "labels";
    pub const ENTRIES: &str = "entries";
    pub const PIECES: &str = "pieces";
    pub const MODEL: &str = "model";
    pub const TAGGER: &str = "tagger";
    pub const LOG: &str = "log";
    pub const MENTIONS: &str = "mentions";
    pub const PREDICTIONS: &str = "predictions";
    pub const TYPES: &str = "types";
    pub const SCORES: &str = "scores";
    pub const TABLE: &str = "table";
}
