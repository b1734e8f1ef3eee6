//! The text, its labels and its dev set, and the students' forward pass, which every method shares.

use dsner_device::Compute;
use dsner_nn::{Batch, HiddenStates, MaskPool, Model, Tape};
use dsner_tagging::{Decoding, DevSet, Pieces, TunedDecoding, Words};
use tch::Tensor;

use super::{labels::DeviceLabels, noisy_text::NoisyText, sampler::BatchSampler};
use crate::{
    method::{Step, Task},
    schedule::Schedule,
    teacher::TeacherStudent,
};

pub struct Tagging {
    pub sampler: BatchSampler,
    /// For each pair, the training text as its tokenizer splits it.
    pub pieces: Vec<Pieces>,
    pub labels: DeviceLabels,
    pub dev: Option<DevData>,
    pub noisy_text: Option<NoisyText>,
    /// The students' dropout.
    pub masks: MaskPool,
    pub attention_dropout: bool,
}

pub struct DevData {
    pub set: DevSet,
    /// For each pair.
    pub pieces: Vec<Pieces>,
    pub decoding: Decoding,
}

pub struct TaggingBatch {
    pub passages: Vec<Words>,
    /// `[words]`: each word's position in the corpus.
    pub positions: Tensor,
    pub labels: DeviceLabels,
    pub students: Vec<StudentOutput>,
}

/// A student's forward pass.
pub struct StudentOutput {
    /// The clean text.
    pub input: Batch,
    /// The output of its frozen layers. Absent if the student read a noisy text instead.
    pub frozen_states: Option<HiddenStates>,
    /// `[words, tags]`, with gradients. Detach them to choose or weigh labels.
    pub log_probabilities: Tensor,
}

/// `[words]`: where each word of the passages lies in the corpus.
pub fn word_positions(passages: &[Words], compute: Compute) -> Tensor {
    let words = passages.iter().cloned().flatten();
    compute.upload(&words.map(|word| word as i64).collect::<Vec<_>>())
}

impl Task for Tagging {
    type Model = Model;
    type Batch = TaggingBatch;
    type Input = Batch;

    fn batch(
        &mut self,
        step: usize,
        schedule: &Schedule,
        pairs: &[TeacherStudent<Model>],
    ) -> (TaggingBatch, Vec<Tape>) {
        let passages = self.sampler.batch(step);
        let forward = |(network, pair): (usize, &TeacherStudent<Model>)| {
            let (student, rng) = (&pair.student, |purpose| {
                schedule.rng(purpose, network, step)
            });
            let input = student.batch(&self.pieces[network], &passages);
            let noisy_text = self.noisy_text.as_ref();
            let noisy =
                noisy_text.map(|text| text.batch(network, student, &passages, rng("word noise")));
            let read = noisy.as_ref().unwrap_or(&input);
            let mut dropout = self.masks.pass(rng("student"), self.attention_dropout);
            let frozen_states = student.network.forward_frozen(read);
            let (scores, tape) = student
                .network
                .forward_train(&frozen_states, read, &mut dropout);
            let output = StudentOutput {
                input,
                frozen_states: noisy.is_none().then_some(frozen_states),
                log_probabilities: student.network.normalise(&scores),
            };
            (output, tape)
        };
        let (students, tapes) = pairs.iter().enumerate().map(forward).unzip();
        let positions = word_positions(&passages, pairs[0].student.compute());
        let labels = self.labels.select(&positions);
        (
            TaggingBatch {
                passages,
                positions,
                labels,
                students,
            },
            tapes,
        )
    }

    fn logits(&self, model: &Model, input: &Batch) -> Tensor {
        model.network.predict(input)
    }

    fn evaluate(
        &self,
        network: usize,
        model: &Model,
        should_stop: &dyn Fn() -> bool,
    ) -> Option<TunedDecoding> {
        let dev = self.dev.as_ref()?;
        let scores = model.scores_until(&dev.pieces[network], &dev.set.sentences, should_stop);
        (!should_stop()).then(|| {
            dev.set
                .tune_decoding(&*model.network.scorer(), &scores, dev.decoding)
        })
    }
}

impl Step<'_, Tagging> {
    /// Each word's loss under a student's own head, for `[words, tags]` targets and `[words]` weights.
    pub fn supervised_losses(&self, network: usize, targets: &Tensor, weights: &Tensor) -> Tensor {
        let (student, output) = (&self.pairs[network].student, &self.batch.students[network]);
        student
            .network
            .losses(&output.log_probabilities, targets, weights, &output.input)
    }

    pub fn tag_count(&self) -> i64 {
        self.pairs[0].student.tags.len() as i64
    }
}
