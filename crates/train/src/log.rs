//! Holds each step's loss and decisions on the device, and copies them to the host in bulk.

use anyhow::{Result, ensure};
use dsner_device::download;
use tch::Tensor;

use crate::decisions::{Decisions, DeviceDecisions};

/// What one student did in one step.
pub struct StepLog {
    pub step: usize,
    pub network: usize,
    pub loss: f32,
    pub gradient_norm: f32,
    /// Present where the method selects labels.
    pub decisions: Option<Decisions>,
}

/// A [`StepLog`] that is still on the device.
pub(crate) struct PendingLog {
    pub step: usize,
    pub network: usize,
    pub loss: Tensor,
    pub gradient_norm: Tensor,
    pub decisions: Option<DeviceDecisions>,
}

/// One copy for all the steps. Fails at the first step whose numbers are not finite.
pub(crate) fn collect(pending: Vec<PendingLog>) -> Result<Vec<StepLog>> {
    let tensors = pending.iter().flat_map(|log| {
        let table = log.decisions.as_ref().map(|decisions| &decisions.table);
        [&log.loss, &log.gradient_norm].into_iter().chain(table)
    });
    let flat: Vec<Tensor> = tensors.map(|tensor| tensor.reshape([-1])).collect();
    let values: Vec<f32> = download(&Tensor::cat(&flat, 0));
    let mut rest = values.as_slice();
    let mut take = |count: usize| rest.split_off(..count).expect("every value was copied");
    let on_host = |log: PendingLog| {
        let (step, loss, gradient_norm) = (log.step, take(1)[0], take(1)[0]);
        ensure!(
            loss.is_finite() && gradient_norm.is_finite(),
            "training diverged at step {step}: the loss is {loss} and the gradient's norm \
             {gradient_norm}. Lower `learning_rate`"
        );
        let decisions = log.decisions.map(|decisions| {
            let values = take(decisions.table.numel());
            decisions.with_values(values)
        });
        Ok(StepLog {
            step,
            network: log.network,
            loss,
            gradient_norm,
            decisions,
        })
    };
    pending.into_iter().map(on_host).collect()
}
