//! Runs BERT's layers on dsner's own bf16 CPU kernels, in place of libtorch's operations.

#![allow(unsafe_code)]

use std::{cell::OnceCell, ops::Range, rc::Rc};

use dsner_device::download;
use dsner_kernels::{Kernels, Masks, Shape, Stack, mask_length};
use tch::{Device, Kind, Tensor};

use super::config::BertConfig;
use crate::{
    batch::Batch,
    dropout::Dropout,
    layout::SlotId,
    memory::{elements, elements_mut, flat_buffer},
    parameters::Parameters,
    tape::Tape,
};

/// Whether this processor runs a bf16 BERT of the usual sizes on the kernels.
pub fn kernels_apply() -> bool {
    let base = Shape {
        hidden: 768,
        inner: 3072,
        heads: 12,
        epsilon: 0.0,
    };
    Kernels::for_shape(base).is_some()
}

pub struct Backend {
    shape: Shape,
    layer_count: usize,
    /// Kept from step to step: the system takes longer to map so much fresh memory than we to fill it.
    gradient_buffer: Rc<OnceCell<Tensor>>,
}

/// One pass through some layers: all that the kernels read, but for the weights and the input.
pub struct KernelPass {
    kernels: Kernels,
    shape: Shape,
    slots: Range<SlotId>,
    sequences: Vec<Range<usize>>,
    /// The first pieces, if the pass ends with the last layer.
    kept: Option<Vec<usize>>,
    output_size: Vec<i64>,
    /// For each layer: of the attention weights, the attention's output and the layer's.
    masks: Vec<[Option<Tensor>; 3]>,
    gradient_buffer: Rc<OnceCell<Tensor>>,
}

impl Backend {
    pub fn new(config: &BertConfig) -> Self {
        Self {
            shape: Shape {
                hidden: config.hidden_size as usize,
                inner: config.intermediate_size as usize,
                heads: config.num_attention_heads as usize,
                epsilon: config.epsilon() as f32,
            },
            layer_count: config.num_hidden_layers,
            gradient_buffer: Rc::default(),
        }
    }

    /// `None` where the kernels do not apply. It draws the masks that libtorch's operations would get.
    pub fn plan(
        &self,
        parameters: &Parameters,
        states: &Tensor,
        layers: &Range<usize>,
        batch: &Batch,
        dropout: &mut Dropout,
    ) -> Option<KernelPass> {
        let compute = parameters.compute;
        let suits = compute.device == Device::Cpu && compute.kind == Kind::BFloat16;
        let kernels = Kernels::for_shape(self.shape).filter(|_| suits)?;
        let copies = batch.copies_in(states);
        let starts = (0..copies as usize).map(|copy| copy * batch.sequences.len());
        let shifted = |by| {
            batch
                .sequences
                .iter()
                .map(move |pieces| pieces.start + by..pieces.end + by)
        };
        let sequences: Vec<_> = starts.clone().flat_map(shifted).collect();
        let first_pieces = download::<i64>(&batch.first_pieces);
        let of_copy = |by| first_pieces.iter().map(move |&piece| piece as usize + by);
        let is_last = layers.end == self.layer_count;
        let size = [mask_length(self.shape, &sequences) as i64];
        let masks = layers.clone().map(|_| {
            let in_attention = dropout.attention_rate() > 0.0;
            [in_attention, true, true].map(|falls| falls.then(|| dropout.mask(&size))?)
        });
        Some(KernelPass {
            kernels,
            shape: self.shape,
            slots: parameters.layout.slots_of_layers(layers.clone()),
            masks: masks.collect(),
            sequences,
            kept: is_last.then(|| starts.flat_map(of_copy).collect()),
            output_size: match is_last {
                true => vec![copies, first_pieces.len() as i64, self.shape.hidden as i64],
                false => states.size(),
            },
            gradient_buffer: self.gradient_buffer.clone(),
        })
    }
}

impl KernelPass {
    /// The states after the layers, with no gradient.
    pub fn forward(&self, parameters: &Parameters, input: &Tensor) -> Tensor {
        self.run(parameters, input, false).0
    }

    /// To autograd, the output is a leaf.
    pub fn forward_train(self, parameters: &Parameters, input: &Tensor) -> (Tensor, Tape) {
        let (output, saved) = self.run(parameters, input, true);
        let output = output.set_requires_grad(true);
        let ends = [input, &output].map(Tensor::shallow_clone);
        let backward = move |parameters: &Parameters, loss: &Tensor| {
            self.backward(parameters, saved, ends, loss)
        };
        (output, Tape::Custom(Box::new(backward)))
    }

    fn run(
        &self,
        parameters: &Parameters,
        input: &Tensor,
        saves: bool,
    ) -> (Tensor, dsner_kernels::Tape) {
        let mut output = Tensor::empty(&self.output_size, (Kind::BFloat16, Device::Cpu));
        let weights = parameters.flat(self.slots.clone());
        // SAFETY: only `output` is written, which is a new allocation, and no tensor operation runs meanwhile.
        let saved = unsafe {
            let stack = self.stack(&weights);
            self.kernels
                .forward(&stack, elements(input), elements_mut(&mut output), saves)
        };
        (output, saved)
    }

    /// Autograd's gradients above and below the layers, and the kernels' within.
    fn backward(
        &self,
        parameters: &Parameters,
        saved: dsner_kernels::Tape,
        [input, output]: [Tensor; 2],
        loss: &Tensor,
    ) -> Vec<Tensor> {
        let (below, above) = parameters.trained_around(self.slots.clone());
        let leaves: Vec<&Tensor> = above.iter().chain([&output]).collect();
        let mut of_above = Tensor::run_backward(&[loss], &leaves, false, false);
        let of_output = of_above.pop().expect("it is the last leaf").contiguous();

        let weights = parameters.flat(self.slots.clone());
        let mut of_layers = self
            .gradient_buffer
            .get_or_init(|| flat_buffer(weights.numel(), Kind::BFloat16, Device::Cpu))
            .shallow_clone();
        let mut of_input = input.empty_like();
        // SAFETY: `of_layers` and `of_input` are allocations of their own, which nothing here reads,
        // and no tensor operation runs meanwhile.
        unsafe {
            self.kernels.backward(
                &self.stack(&weights),
                saved,
                elements(&of_output),
                elements_mut(&mut of_layers),
                (!below.is_empty()).then(|| elements_mut(&mut of_input)),
            );
        }
        let of_below = match below {
            [] => Vec::new(),
            _ => Tensor::run_backward(&[(input * of_input).sum(Kind::Float)], below, false, false),
        };
        of_below
            .into_iter()
            .chain([of_layers])
            .chain(of_above)
            .collect()
    }

    /// # Safety
    /// As for [`elements`], of `weights` and of the masks.
    unsafe fn stack<'a>(&'a self, weights: &'a Tensor) -> Stack<'a> {
        // SAFETY: the caller's promise.
        let read = |tensor: &'a Tensor| unsafe { elements(tensor) };
        let masks = self.masks.iter().map(|masks| {
            let [attention, attention_output, output] =
                masks.each_ref().map(|mask| mask.as_ref().map(read));
            Masks {
                attention,
                attention_output,
                output,
            }
        });
        Stack {
            shape: self.shape,
            weights: read(weights),
            sequences: &self.sequences,
            kept: self.kept.as_deref(),
            masks: masks.collect(),
        }
    }
}
