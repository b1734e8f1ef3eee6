//! Runs an encoder's layers on dsner's own kernels, in place of libtorch's operations.

use std::ops::Range;

use dsner_kernels::{Kernels, Masks, Shape, Stack, Tape, mask_length};
use tch::{Device, Kind, Tensor};

use super::{Hidden, Network};
use crate::{
    batch::Batch,
    dropout::Dropout,
    kernel::{elements, elements_mut, flat_buffer},
};

/// One pass through some layers: all that their kernels read, but for the weights.
pub(super) struct Route {
    kernels: Kernels,
    layers: Range<usize>,
    sequences: Vec<Range<usize>>,
    kept: Option<Vec<usize>>,
    /// For each layer: of the attention weights, the attention's output and the layer's.
    masks: Vec<[Option<Tensor>; 3]>,
}

/// A pass that autograd did not see. To it, `output` is a leaf.
pub(super) struct Recorded {
    route: Route,
    tape: Tape,
    input: Tensor,
    pub(super) output: Tensor,
}

impl Network {
    fn shape(&self) -> Shape {
        Shape {
            hidden: self.config.hidden_size as usize,
            inner: self.config.intermediate_size as usize,
            heads: self.config.num_attention_heads as usize,
            epsilon: self.config.layer_norm_eps as f32,
        }
    }

    /// The way from `from` up to `depth`, if the kernels can take it. It draws the masks that
    /// libtorch's operations would get.
    pub(super) fn route(
        &self,
        from: &Hidden,
        depth: usize,
        batch: &Batch,
        dropout: &mut Dropout,
    ) -> Option<Route> {
        let suits = self.compute.device == Device::Cpu && self.compute.kind == Kind::BFloat16;
        let kernels = Kernels::for_shape(self.shape()).filter(|_| suits && from.depth < depth)?;
        let starts = (0..from.copies as usize).map(|copy| copy * batch.sequences.len());
        let shifted = |by| {
            batch
                .sequences
                .iter()
                .map(move |pieces| pieces.start + by..pieces.end + by)
        };
        let sequences: Vec<_> = starts.clone().flat_map(shifted).collect();
        let first_pieces = |by| {
            elements::<i64>(&batch.first_pieces)
                .iter()
                .map(move |&piece| piece as usize + by)
        };
        let size = [mask_length(self.shape(), &sequences) as i64];
        let masks = (from.depth..depth).map(|_| {
            let in_attention = dropout.attention_rate() > 0.0;
            [in_attention, true, true].map(|falls| falls.then(|| dropout.mask(&size))?)
        });
        Some(Route {
            kernels,
            layers: from.depth..depth,
            masks: masks.collect(),
            sequences,
            kept: (depth == self.depth()).then(|| starts.flat_map(first_pieces).collect()),
        })
    }
}

impl Route {
    /// The states after the layers, with no gradient.
    pub(super) fn follow(&self, network: &Network, from: &Hidden) -> Tensor {
        self.forward(network, from, false).0
    }

    pub(super) fn record(self, network: &Network, from: &Hidden) -> Recorded {
        let (output, tape) = self.forward(network, from, true);
        Recorded {
            route: self,
            tape,
            input: from.states.shallow_clone(),
            output: output.set_requires_grad(true),
        }
    }

    fn forward(&self, network: &Network, from: &Hidden, recorded: bool) -> (Tensor, Tape) {
        let size = match &self.kept {
            Some(kept) => vec![
                from.copies,
                kept.len() as i64 / from.copies,
                network.config.hidden_size,
            ],
            None => from.states.size(),
        };
        let mut output = Tensor::empty(size, (Kind::BFloat16, Device::Cpu));
        let weights = network.weights.of_layers(self.layers.clone());
        let tape = self.kernels.forward(
            &self.stack(network, &weights),
            elements(&from.states),
            elements_mut(&mut output),
            recorded,
        );
        (output, tape)
    }

    fn stack<'a>(&'a self, network: &Network, weights: &'a Tensor) -> Stack<'a> {
        let masks = self.masks.iter().map(|masks| {
            let [attention, attention_output, output] =
                masks.each_ref().map(|mask| mask.as_ref().map(elements));
            Masks {
                attention,
                attention_output,
                output,
            }
        });
        Stack {
            shape: network.shape(),
            weights: elements(weights),
            sequences: &self.sequences,
            kept: self.kept.as_deref(),
            masks: masks.collect(),
        }
    }
}

impl Recorded {
    /// The gradients of the trained weights, end to end: autograd's above and below the layers, and the kernels' within.
    pub(super) fn gradients(self, network: &Network, loss: &Tensor) -> Vec<Tensor> {
        let (below, above) = network.weights.trained_around_layers();
        let leaves: Vec<&Tensor> = above.iter().chain([&self.output]).collect();
        let mut of_above = Tensor::run_backward(&[loss], &leaves, false, false);
        let of_output = of_above.pop().expect("it is the last leaf").contiguous();

        let weights = network.weights.of_layers(self.route.layers.clone());
        // Kept from step to step: the system takes longer to map so much fresh memory than we to fill it.
        let mut of_layers = network
            .gradient_buffer
            .get_or_init(|| flat_buffer(weights.numel(), Kind::BFloat16, Device::Cpu))
            .shallow_clone();
        let mut of_input = self.input.empty_like();
        self.route.kernels.backward(
            &self.route.stack(network, &weights),
            self.tape,
            elements(&of_output),
            elements_mut(&mut of_layers),
            (!below.is_empty()).then(|| elements_mut(&mut of_input)),
        );
        let of_below = match below {
            [] => Vec::new(),
            _ => Tensor::run_backward(
                &[(self.input * of_input).sum(Kind::Float)],
                below,
                false,
                false,
            ),
        };
        of_below
            .into_iter()
            .chain([of_layers])
            .chain(of_above)
            .collect()
    }
}
