//! A network's weights: one flat fp32 master buffer, and views of it, or of its bf16 copy, to
//! compute with.

use std::ops::{Index, Range};

use tch::{Kind, Tensor};

use super::layout::Layout;
use crate::{
    device::Compute,
    kernel::{Buffers, flat_buffer},
};

pub struct Weights {
    pub(super) layout: Layout,
    master: Tensor,
    half: Option<Tensor>,
    views: Vec<Tensor>,
    /// Slots before this one never change.
    first_trained: usize,
}

impl Weights {
    pub(super) fn new(layout: Layout, master: &Tensor, compute: Compute) -> Self {
        let master = master.to_device(compute.device);
        let half = (compute.kind != Kind::Float).then(|| copy_as(compute.kind, &master));
        let flat = half.as_ref().unwrap_or(&master);
        let views = layout.slots.iter().map(|slot| {
            flat.narrow(0, slot.offset, slot.count())
                .view(slot.shape.as_slice())
                .detach()
        });
        Self {
            views: views.collect(),
            layout,
            master,
            half,
            first_trained: 0,
        }
    }

    /// An independent copy that takes no gradients.
    pub(super) fn duplicate(&self, compute: Compute) -> Self {
        let copy = Self::new(
            self.layout.clone(),
            &copy_as(Kind::Float, &self.master),
            compute,
        );
        Self {
            first_trained: self.first_trained,
            ..copy
        }
    }

    pub(super) fn train_from(&mut self, slot: usize) {
        self.first_trained = slot;
        for (number, view) in self.views.iter().enumerate() {
            let _ = view.set_requires_grad(number >= slot);
        }
    }

    /// The part of the buffers that training changes.
    pub(crate) fn trained(&self) -> Buffers {
        let offset = self.layout.slots[self.first_trained].offset;
        let suffix = |flat: &Tensor| flat.slice(0, offset, None, 1);
        Buffers {
            master: suffix(&self.master),
            half: self.half.as_ref().map(suffix),
        }
    }

    /// Replaces the trained part by an earlier copy of it.
    pub(crate) fn restore(&mut self, trained: &Tensor) {
        self.trained().master.copy_(trained);
        self.refresh();
    }

    /// Moves each trained checkpoint tensor for which `chosen` says so a `share` of the way to `other`'s.
    pub(crate) fn approach(&mut self, other: &Self, share: f64, mut chosen: impl FnMut() -> bool) {
        for slot in &self.layout.slots[self.first_trained..] {
            let count = slot.count() / slot.parts.len() as i64;
            for part in (0..slot.parts.len() as i64).filter(|_| chosen()) {
                let of = |flat: &Tensor| flat.narrow(0, slot.offset + part * count, count);
                let _ = of(&self.master).lerp_(&of(&other.master), share);
            }
        }
        self.refresh();
    }

    pub(super) fn add_to(&mut self, slot: usize, values: &Tensor) {
        let slot = &self.layout.slots[slot];
        let _ = self
            .master
            .narrow(0, slot.offset, slot.count())
            .g_add_(values);
        self.refresh();
    }

    /// Recasts the bf16 copy after the master weights were written.
    pub(crate) fn refresh(&mut self) {
        if let Some(half) = &mut self.half {
            half.copy_(&self.master);
        }
    }

    pub(super) fn trained_views(&self) -> &[Tensor] {
        &self.views[self.first_trained..]
    }

    /// The trained embeddings, if any, and the classifier.
    pub(super) fn trained_around_layers(&self) -> (&[Tensor], &[Tensor]) {
        let first_layer = self.layout.layers[0].query_key_value.weight;
        (
            &self.views[self.first_trained.min(first_layer)..first_layer],
            &self.views[self.layout.classifier.weight..],
        )
    }

    /// The tensors that some layers compute with, end to end.
    pub(super) fn of_layers(&self, layers: Range<usize>) -> Tensor {
        let first = self.layout.layers[layers.start].query_key_value.weight;
        let past = self.layout.layers[layers.end - 1].output_norm.bias + 1;
        let offset = |slot: usize| self.layout.slots[slot].offset;
        self.half
            .as_ref()
            .unwrap_or(&self.master)
            .slice(0, offset(first), offset(past), 1)
    }

    /// The master weights under their checkpoint names.
    pub fn named(&self) -> Vec<(String, Tensor)> {
        self.name(0, &self.master)
    }

    /// Gradients, which lie end to end over the trained weights, under their checkpoint names.
    pub fn name_trained(&self, gradients: &[Tensor]) -> Vec<(String, Tensor)> {
        let flat: Vec<Tensor> = gradients.iter().map(|part| part.reshape([-1])).collect();
        self.name(self.first_trained, &Tensor::cat(&flat, 0))
    }

    /// `flat` begins at slot `first`.
    fn name(&self, first: usize, flat: &Tensor) -> Vec<(String, Tensor)> {
        let slots = &self.layout.slots[first..];
        slots
            .iter()
            .flat_map(|slot| {
                let parts = flat
                    .narrow(0, slot.offset - slots[0].offset, slot.count())
                    .reshape(&slot.shape)
                    .chunk(slot.parts.len() as i64, 0);
                slot.parts.iter().cloned().zip(parts)
            })
            .collect()
    }
}

fn copy_as(kind: Kind, flat: &Tensor) -> Tensor {
    let mut copy = flat_buffer(flat.numel(), kind, flat.device());
    copy.copy_(flat);
    copy
}

impl Index<usize> for Weights {
    type Output = Tensor;

    fn index(&self, slot: usize) -> &Tensor {
        &self.views[slot]
    }
}
