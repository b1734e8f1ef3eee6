//! The encoders that a pipeline can name.

mod bert;
mod modernbert;

pub use self::bert::kernels_apply;
use crate::encoder::Architecture;

pub const ARCHITECTURES: &[Architecture] = &[
    bert::BERT,
    bert::CAMEMBERT,
    bert::DISTILBERT,
    bert::ELECTRA,
    bert::ROBERTA,
    bert::XLM_ROBERTA,
    modernbert::MODERNBERT,
];
