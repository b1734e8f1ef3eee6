//! A network's weights: one flat fp32 master buffer, and views of it, or of its bf16 copy, to
//! compute with.

use std::{
    ops::{Index, Range},
    rc::Rc,
};

use dsner_device::Compute;
use tch::{Kind, Tensor};

use crate::{
    layout::{Layout, SlotId},
    memory::flat_buffer,
};

/// Anything that the trainer can train.
pub trait Module {
    fn parameters(&self) -> &Parameters;

    fn parameters_mut(&mut self) -> &mut Parameters;

    /// A copy with weights of its own, which take no gradients: a teacher.
    fn duplicate(&self) -> Self;
}

pub struct Parameters {
    pub(crate) layout: Rc<Layout>,
    pub compute: Compute,
    master: Tensor,
    half: Option<Tensor>,
    views: Vec<Tensor>,
    /// Slots before this one never change.
    first_trained: SlotId,
}

/// Flat fp32 weights, and their bf16 copy where there is one.
pub(crate) struct Buffers {
    pub master: Tensor,
    pub half: Option<Tensor>,
}

impl Parameters {
    pub(crate) fn new(layout: Rc<Layout>, master: &Tensor, compute: Compute) -> Self {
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
            compute,
            master,
            half,
            first_trained: 0,
        }
    }

    pub(crate) fn duplicate(&self) -> Self {
        let master = copy_as(Kind::Float, &self.master);
        Self {
            first_trained: self.first_trained,
            ..Self::new(self.layout.clone(), &master, self.compute)
        }
    }

    pub(crate) fn train_from(&mut self, slot: SlotId) {
        self.first_trained = slot;
        for (number, view) in self.views.iter().enumerate() {
            let _ = view.set_requires_grad(number >= slot);
        }
    }

    /// A view of the master weights that training changes. After writing it, call [`Self::refresh`].
    pub fn trained(&self) -> Tensor {
        self.trained_buffers().master
    }

    pub(crate) fn trained_buffers(&self) -> Buffers {
        let offset = self.layout.slots[self.first_trained].offset;
        let suffix = |flat: &Tensor| flat.slice(0, offset, None, 1);
        Buffers {
            master: suffix(&self.master),
            half: self.half.as_ref().map(suffix),
        }
    }

    /// Replaces the trained part by an earlier copy of it.
    pub fn restore(&mut self, trained: &Tensor) {
        self.trained().copy_(trained);
        self.refresh();
    }

    /// Moves each trained checkpoint tensor for which `chosen` says so a `share` of the way to `other`'s.
    pub fn lerp_some(&mut self, other: &Self, share: f64, mut chosen: impl FnMut() -> bool) {
        for slot in &self.layout.slots[self.first_trained..] {
            let count = slot.count() / slot.parts.len() as i64;
            for part in (0..slot.parts.len() as i64).filter(|_| chosen()) {
                let of = |flat: &Tensor| flat.narrow(0, slot.offset + part * count, count);
                let _ = of(&self.master).lerp_(&of(&other.master), share);
            }
        }
        self.refresh();
    }

    pub(crate) fn add_to(&mut self, slot: SlotId, values: &[f32]) {
        let slot = &self.layout.slots[slot];
        let mut target = self.master.narrow(0, slot.offset, slot.count());
        target += self.compute.upload(values);
        self.refresh();
    }

    /// Recasts the bf16 copy after the master weights were written.
    pub fn refresh(&mut self) {
        if let Some(half) = &mut self.half {
            half.copy_(&self.master);
        }
    }

    pub(crate) fn trained_views(&self) -> &[Tensor] {
        &self.views[self.first_trained..]
    }

    /// The trained tensors below `slots`, and those above.
    pub(crate) fn trained_around(&self, slots: Range<SlotId>) -> (&[Tensor], &[Tensor]) {
        let below = self.first_trained.min(slots.start)..slots.start;
        (&self.views[below], &self.views[slots.end..])
    }

    /// The tensors of `slots` as they are computed with, end to end.
    pub(crate) fn flat(&self, slots: Range<SlotId>) -> Tensor {
        let offset = |slot: SlotId| self.layout.slots[slot].offset;
        let flat = self.half.as_ref().unwrap_or(&self.master);
        flat.slice(0, offset(slots.start), offset(slots.end), 1)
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
    fn name(&self, first: SlotId, flat: &Tensor) -> Vec<(String, Tensor)> {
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

impl Index<SlotId> for Parameters {
    type Output = Tensor;

    fn index(&self, slot: SlotId) -> &Tensor {
        &self.views[slot]
    }
}
