//! The kinds of stage that a pipeline can declare. Each joins the engine to the crates that do the
//! work, and writes their results as tables.

mod audit;
mod compare;
mod corpus;
mod data;
mod data_file;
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
mod synonyms;
pub mod tag;
mod tokenize;
mod training;
mod vocabulary;
mod warm_up;

use dsner_engine::Registry;
pub use dsner_nn::{Tagged, Tagger};
pub use dsner_train::bench;
pub use forecast::forecast;

pub fn registry() -> Registry {
    Registry::new()
        .with::<corpus::Corpus>()
        .with::<vocabulary::Vocabulary>()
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
