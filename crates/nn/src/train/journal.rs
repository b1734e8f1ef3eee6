//! Holds each step's loss and decisions on the device, and copies them to the host in bulk.

use anyhow::{Result, ensure};
use tch::Tensor;

use crate::{device::download, method::Decisions, text::Words};

/// What one student did in one step.
pub struct Entry {
    pub step: usize,
    pub network: usize,
    pub loss: f32,
    pub gradient_norm: f32,
    pub passages: Vec<Words>,
    /// Present where the method selects labels.
    pub decisions: Option<Decisions>,
}

pub(crate) struct Pending {
    pub step: usize,
    pub network: usize,
    pub passages: Vec<Words>,
    pub loss: Tensor,
    pub gradient_norm: Tensor,
    /// `[words, columns]`, as [`Decisions`] lays them out.
    pub decisions: Option<Tensor>,
}

/// One copy for all the steps. Fails at the first step whose numbers are not finite.
pub(super) fn collect(pending: Vec<Pending>) -> Result<Vec<Entry>> {
    let tensors = pending.iter().flat_map(|step| {
        [&step.loss, &step.gradient_norm]
            .into_iter()
            .chain(&step.decisions)
    });
    let flat: Vec<Tensor> = tensors.map(|tensor| tensor.reshape([-1])).collect();
    let values: Vec<f32> = download(&Tensor::cat(&flat, 0));
    let mut rest = values.as_slice();
    let mut take = |count: usize| rest.split_off(..count).expect("every value was copied");
    let entry = |Pending {
                     step,
                     network,
                     passages,
                     decisions,
                     ..
                 }| {
        let (loss, gradient_norm) = (take(1)[0], take(1)[0]);
        ensure!(
            loss.is_finite() && gradient_norm.is_finite(),
            "training diverged at step {step}: the loss is {loss} and the gradient's norm \
             {gradient_norm}. Lower `learning_rate`"
        );
        let decisions = decisions
            .map(|table| Decisions::new(take(table.numel()).to_vec(), table.size()[1] as usize));
        Ok(Entry {
            step,
            network,
            loss,
            gradient_norm,
            passages,
            decisions,
        })
    };
    pending.into_iter().map(entry).collect()
}
