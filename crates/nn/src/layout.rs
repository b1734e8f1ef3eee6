//! Where each tensor lies in a network's one flat buffer: embeddings, layers upwards, head.
//! So the trained tensors are always a suffix, however many layers are frozen.

use std::ops::Range;

/// A tensor's number in its [`Layout`].
pub type SlotId = usize;

/// A tensor of the forward pass.
pub struct Slot {
    /// The checkpoint tensors stacked in it: one, or query, key and value.
    pub parts: Vec<String>,
    pub shape: Vec<i64>,
    pub offset: i64,
    /// Whether a pretrained checkpoint may lack it.
    pub is_optional: bool,
}

impl Slot {
    pub fn count(&self) -> i64 {
        self.shape.iter().product()
    }

    pub fn part_shape(&self) -> Vec<i64> {
        let mut shape = self.shape.clone();
        shape[0] /= self.parts.len() as i64;
        shape
    }
}

#[derive(Default)]
pub struct Layout {
    pub slots: Vec<Slot>,
    /// What stands before the name of each tensor of the encoder proper.
    pub prefix: &'static str,
    /// The first slot of each layer, and of whatever lies above the last.
    layer_starts: Vec<SlotId>,
    scope: String,
    is_optional: bool,
}

impl Layout {
    pub fn new(prefix: &'static str) -> Self {
        Self {
            prefix,
            ..Self::default()
        }
    }

    /// The tensors that follow are named `PREFIX + path + MODULE.TENSOR`.
    pub fn enter(&mut self, path: &str) {
        self.scope = format!("{}{path}", self.prefix);
    }

    /// As [`Self::enter`], for the next layer.
    pub fn enter_layer(&mut self, path: &str) {
        self.layer_starts.push(self.slots.len());
        self.enter(path);
    }

    /// The tensors that follow have no prefix, and a bare encoder's checkpoint lacks them.
    pub fn leave_encoder(&mut self) {
        if !self.is_optional {
            self.layer_starts.push(self.slots.len());
        }
        self.scope.clear();
        self.is_optional = true;
    }

    /// One slot for the `tensor` of each of `modules`, stacked along the first dimension.
    pub fn add(&mut self, modules: &[&str], tensor: &str, shape: &[i64]) -> SlotId {
        let name = |module| format!("{}{module}.{tensor}", self.scope);
        self.slots.push(Slot {
            parts: modules.iter().map(name).collect(),
            shape: shape.to_vec(),
            offset: self.count(),
            is_optional: self.is_optional,
        });
        self.slots.len() - 1
    }

    /// The number of weights.
    pub fn count(&self) -> i64 {
        let last = self.slots.last();
        last.map_or(0, |last| last.offset + last.count())
    }

    pub fn slots_of_layers(&self, layers: Range<usize>) -> Range<SlotId> {
        self.layer_starts[layers.start]..self.layer_starts[layers.end]
    }

    /// The floating-point operations of one piece's matrix products in one layer, forward.
    pub fn layer_operations(&self) -> f64 {
        let slots = self.slots[self.slots_of_layers(0..1)].iter();
        let matrices = slots.filter(|slot| slot.shape.len() == 2);
        2.0 * matrices.map(Slot::count).sum::<i64>() as f64
    }
}
