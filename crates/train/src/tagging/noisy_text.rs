//! The training text as the students read it under word noise. Teachers read the clean text.

use anyhow::Result;
use dsner_nn::{
    Batch, Model,
    noise::{Lexicon, WordId, WordNoise},
};
use dsner_tagging::{Pieces, Sentences, Words};
use fastrand::Rng;

pub struct NoisyText {
    noise: WordNoise,
    lexicon: Lexicon,
    /// Every word of the corpus, and whether noise may touch it.
    words: Vec<(WordId, bool)>,
    /// For each pair, the pieces of the lexicon's words.
    spellings: Vec<Pieces>,
}

impl NoisyText {
    pub fn new(
        noise: WordNoise,
        lexicon: Lexicon,
        words: Vec<(WordId, bool)>,
        students: &[Model],
    ) -> Result<Self> {
        let spell = |student: &Model| {
            student
                .tokenizer
                .encode(lexicon.words.iter().map(String::as_str))
        };
        Ok(Self {
            noise,
            spellings: students.iter().map(spell).collect::<Result<_>>()?,
            lexicon,
            words,
        })
    }

    /// Noise keeps the number of words, so the batch's rows of logits stay those of the passages.
    pub(super) fn batch(
        &self,
        network: usize,
        student: &Model,
        passages: &[Words],
        mut rng: Rng,
    ) -> Batch {
        let perturb = |passage: &Words| {
            let clean = &self.words[passage.clone()];
            let mut words: Vec<WordId> = clean.iter().map(|word| word.0).collect();
            self.noise
                .apply(&self.lexicon, &mut words, |at| clean[at].1, &mut rng);
            words
        };
        let sentences: Vec<_> = passages.iter().map(perturb).collect();
        let pieces: Pieces = sentences
            .iter()
            .flatten()
            .map(|&id| self.spellings[network].word(id as usize))
            .collect();
        student.batch(&pieces, &Sentences::of(&sentences).ranges())
    }
}
