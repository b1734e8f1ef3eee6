//! What tagging does on either side of a network: words to [`Pieces`] and [`Window`]s, and scores to
//! [`Entity`]s. It needs no libtorch.

mod decode;
mod pieces;
mod text;
mod tokenizer;
mod tune;

pub use self::{
    decode::{Decoder, Entity, Search, SpanScorer, TagLogits},
    pieces::{Pieces, Window},
    text::{Sentences, Words, spread},
    tokenizer::{MAX_WORD_PIECES, SpecialTokens, Tokenizer},
    tune::{Decoding, DevSet, TunedDecoding},
};
