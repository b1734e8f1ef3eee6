//! The second seam: what stands on top of an encoder.

use dsner_tagging::SpanScorer;
use tch::Tensor;

use crate::{batch::Batch, layout::SlotId, parameters::Parameters};

/// Turns hidden states into scores, and scores into spans. Like an encoder, it holds only the places
/// of its weights.
pub trait Head {
    /// From `[copies, words, hidden]` to fp32 scores, `[copies, words, width]`. The methods that make
    /// pseudo-labels read a row as one logit for each tag.
    fn forward(&self, parameters: &Parameters, states: &Tensor, batch: &Batch) -> Tensor;

    /// `[words, width]` scores as log-probabilities.
    fn normalise(&self, scores: &Tensor) -> Tensor {
        scores.log_softmax(-1, None)
    }

    /// `[words]`: each word's share of the loss, given a distribution over the tags and a weight for
    /// each. A weight of 0 masks a word.
    fn losses(
        &self,
        parameters: &Parameters,
        log_probabilities: &Tensor,
        targets: &Tensor,
        weights: &Tensor,
        batch: &Batch,
    ) -> Tensor;

    /// What decodes the scores on the host, with a copy of any weights that it needs.
    fn scorer(&self, parameters: &Parameters) -> Box<dyn SpanScorer>;

    /// The vector that is added to every row of scores. Tuned biases are folded into it.
    fn bias(&self) -> SlotId;
}
