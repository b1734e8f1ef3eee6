//! One fixed vector for each word of a lexicon.

use anyhow::Result;
use dsner_device::Compute;
use tch::{Device, Kind, Tensor};

use super::data::Mentions;
use crate::{
    model::Model,
    noise::{DROPPED, Lexicon},
};

/// `[words, dimensions]`. A row has length 1, or is zero for an unknown or dropped word.
pub struct Vectors(pub(super) Tensor);

impl Vectors {
    /// At least one of `rows` is known, and all have one length.
    pub fn from_rows(rows: &[Option<Vec<f32>>], compute: Compute) -> Self {
        let unknown = vec![0.0; rows.iter().flatten().next().map_or(0, Vec::len)];
        let values: Vec<f32> = rows
            .iter()
            .flat_map(|row| row.as_ref().unwrap_or(&unknown))
            .copied()
            .collect();
        Self::unit(&compute.upload(&values).view([rows.len() as i64, -1]))
    }

    /// The mean of the input embeddings of each word's pieces.
    pub fn from_encoder(model: &Model, lexicon: &Lexicon) -> Result<Self> {
        let (network, words) = (&model.network, &lexicon.words);
        let spellings: Vec<String> = words.iter().map(|word| title_case_capitals(word)).collect();
        let pieces = model
            .tokenizer
            .encode(spellings.iter().map(String::as_str))?;
        let ids: Vec<i64> = pieces
            .ids(0..words.len())
            .iter()
            .map(|&id| id.into())
            .collect();
        let starts: Vec<i64> = (0..words.len())
            .map(|word| pieces.ids(0..word).len() as i64)
            .collect();
        let upload = |values: &[i64]| model.compute().upload(values);
        let table = network.piece_embeddings().to_kind(Kind::Float);
        let (means, ..) = Tensor::embedding_bag::<Tensor>(
            &table,
            &upload(&ids),
            &upload(&starts),
            false,
            1,
            false,
            None,
            false,
        );
        let centred = means - table.mean_dim(0, false, Kind::Float);
        let _ = centred.get(DROPPED.into()).fill_(0.0);
        Ok(Self::unit(&centred))
    }

    /// The sources side by side, along the `dimensions` in which the text's words vary most.
    pub fn principal(sources: &[Self], mentions: &Mentions, dimensions: usize) -> Self {
        let joined = Tensor::cat(
            &sources.iter().map(|source| &source.0).collect::<Vec<_>>(),
            1,
        );
        // Synonyms come after the text's words, and must not change their vectors.
        let in_text = mentions
            .sentences
            .iter()
            .flatten()
            .max()
            .map_or(1, |&id| i64::from(id) + 1);
        let sample = joined.narrow(0, 0, in_text);
        // The matrix is small, and a GPU would have to load a solver library for it.
        let covariance = sample.tr().matmul(&sample).to_device(Device::Cpu);
        let axes = covariance.linalg_eigh("L").1.to_device(joined.device());
        Self::unit(&joined.matmul(&axes.slice(1, -(dimensions as i64), None, 1)))
    }

    fn unit(rows: &Tensor) -> Self {
        Self(rows / rows.norm_scalaropt_dim(2, [1], true).clamp_min(1e-12))
    }
}

/// A headline's `LONDON` falls into meaningless pieces, where `London` is one. Short words are mostly acronyms.
pub(super) fn title_case_capitals(word: &str) -> String {
    if word.chars().count() <= 3 || word.contains(|c: char| !c.is_uppercase()) {
        return word.into();
    }
    let (first, rest) = word.split_at(word.ceil_char_boundary(1));
    first.to_owned() + &rest.to_lowercase()
}
