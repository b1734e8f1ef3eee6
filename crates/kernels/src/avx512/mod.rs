//! Encoder layers, forward and backward, for processors with AVX-512 and bf16.
//!
//! libtorch reaches a fraction of their rate on batches of a few hundred pieces: it generates
//! code for each new batch size, waits for weights to arrive from memory, and makes a pass over
//! memory for each small operation. Here weights are fetched during the product before theirs, and
//! bias, GELU, dropout and residual are applied to each block as soon as it is summed.

mod amx;
mod attention;
mod factor;
mod layer;
mod matrix;
mod multiplier;
mod norm;
mod product;
mod row;

use self::{
    layer::{Layer, Saved},
    matrix::Matrix,
};
use crate::stack::{SIDE, Shape, Stack};

/// Proof that the processor has AVX-512 with bf16.
#[derive(Clone, Copy)]
pub struct Kernels(());

/// What a forward pass keeps for its backward pass.
pub struct Tape(Vec<Saved>);

impl Kernels {
    /// `None` if the processor lacks them, or if the shape does not divide into blocks.
    pub fn for_shape(shape: Shape) -> Option<Self> {
        (shape.is_whole_blocks() && is_x86_feature_detected!("avx512bf16")).then_some(Self(()))
    }

    /// Takes `input` to `output`, both `[pieces, hidden]`. The tape is empty unless `recorded`.
    pub fn forward(self, stack: &Stack, input: &[u16], output: &mut [u16], recorded: bool) -> Tape {
        let mut states = Matrix::read(input, stack.shape.hidden);
        let mut tape = Vec::new();
        for layer in Layer::all(stack) {
            // SAFETY: `self` proves the processor's features.
            let (next, saved) = unsafe { layer.forward(states, recorded) };
            states = next;
            tape.extend(saved);
        }
        states.write(output);
        Tape(tape)
    }

    /// From the gradient `of_output`, writes those of the stack's weights and of its input.
    pub fn backward(
        self,
        stack: &Stack,
        tape: Tape,
        of_output: &[u16],
        of_weights: &mut [u16],
        of_input: Option<&mut [u16]>,
    ) {
        assert_eq!(of_weights.len(), stack.weights.len());
        assert_eq!(tape.0.len(), stack.masks.len(), "the pass was recorded");
        let size = stack.shape.sizes().iter().sum::<usize>() / SIDE;
        let of_layers = of_weights.as_chunks_mut().0.chunks_mut(size);
        let layers = Layer::all(stack).into_iter().zip(tape.0).zip(of_layers);
        let mut gradient = Matrix::read(of_output, stack.shape.hidden);
        for (number, ((layer, saved), of_layer)) in layers.enumerate().rev() {
            let goes_on = number > 0 || of_input.is_some();
            // SAFETY: `self` proves the processor's features.
            match unsafe { layer.backward(saved, &gradient, of_layer, goes_on) } {
                Some(below) => gradient = below,
                None => return,
            }
        }
        gradient.write(of_input.expect("the lowest layer went on"));
    }
}
