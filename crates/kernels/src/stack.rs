//! What the kernels are given: the shape of the layers, their weights, and a batch.

use std::ops::Range;

/// The side of the square blocks in which matrices are multiplied.
pub const SIDE: usize = 32;

#[derive(Clone, Copy)]
pub struct Shape {
    pub hidden: usize,
    pub inner: usize,
    pub heads: usize,
    pub epsilon: f32,
}

impl Shape {
    pub(crate) fn is_whole_blocks(self) -> bool {
        self.hidden.is_multiple_of(self.heads * SIDE) && self.inner.is_multiple_of(SIDE)
    }

    /// The sizes of a layer's tensors, in the order in which they lie: a weight and a bias each for
    /// query-key-value, attention output, its norm, the two feed-forward products and their norm.
    pub(crate) fn sizes(self) -> [usize; 12] {
        let (h, i) = (self.hidden, self.inner);
        [3 * h * h, 3 * h, h * h, h, h, h, i * h, i, h * i, h, h, h]
    }
}

/// Consecutive encoder layers, and the batch that passes through them.
pub struct Stack<'a> {
    pub shape: Shape,
    /// The layers' tensors, end to end.
    pub weights: &'a [u16],
    /// For each piece, the pieces that it attends to.
    pub sequences: &'a [Range<usize>],
    /// If given, the only pieces that the last layer puts out.
    pub kept: Option<&'a [usize]>,
    /// For each layer.
    pub masks: Vec<Masks<'a>>,
}

/// A layer's dropout factors, each at least [`mask_length`] long.
#[derive(Clone, Copy, Default)]
pub struct Masks<'a> {
    pub attention: Option<&'a [u16]>,
    /// `[pieces, hidden]`, as is the next.
    pub attention_output: Option<&'a [u16]>,
    pub output: Option<&'a [u16]>,
}

pub fn mask_length(shape: Shape, sequences: &[Range<usize>]) -> usize {
    let attention: usize = reaches(sequences).map(|blocks| blocks.len()).sum();
    let states = sequences.len().next_multiple_of(SIDE) * shape.hidden;
    states.max(attention * shape.heads * SIDE * SIDE)
}

/// For each block of pieces, the blocks that any of them attends to.
pub fn reaches(sequences: &[Range<usize>]) -> impl Iterator<Item = Range<usize>> {
    sequences
        .chunks(SIDE)
        .map(|block| block[0].start / SIDE..block[block.len() - 1].end.div_ceil(SIDE))
}
