//! The labels of every word of a corpus.

use dsner_device::Compute;
use tch::{Kind, Tensor};

/// A word's distant tag id, or `None` where the label sources cannot tell.
pub type DistantLabel = Option<u16>;

/// How an unknown label is held in a tensor of tag ids.
pub const UNKNOWN: i64 = -1;

pub struct Labels {
    pub distant: Vec<DistantLabel>,
    /// A trusted label is trained on at full weight, whatever any network predicts.
    pub trusted: Vec<bool>,
    /// What `denoise` made of each label, where it has run.
    pub weights: Option<Vec<f32>>,
}

/// One tensor of `[words]` each: of a whole corpus, or of a batch.
pub struct DeviceLabels {
    pub distant: Tensor,
    pub trusted: Tensor,
    pub weights: Option<Tensor>,
}

impl DeviceLabels {
    pub fn new(labels: &Labels, compute: Compute) -> Self {
        let id = |label: &DistantLabel| label.map_or(UNKNOWN as i16, |id| id as i16);
        Self {
            distant: compute.upload(&labels.distant.iter().map(id).collect::<Vec<_>>()),
            trusted: compute.upload(&labels.trusted),
            weights: labels
                .weights
                .as_ref()
                .map(|weights| compute.upload(weights)),
        }
    }

    pub(super) fn select(&self, positions: &Tensor) -> Self {
        let select = |all: &Tensor| all.index_select(0, positions);
        Self {
            distant: select(&self.distant).to_kind(Kind::Int64),
            trusted: select(&self.trusted),
            weights: self.weights.as_ref().map(select),
        }
    }
}
