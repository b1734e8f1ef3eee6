//! Self-attention within sequences. A block of pieces meets only the blocks that its sequences touch.

use std::{f32::consts::LOG2_E, ops::Range};

use super::{
    factor,
    matrix::{Block, Line, Matrix},
    multiplier::Multiplier,
    row::{Row, Sums},
};
use crate::{
    parallel,
    stack::{SIDE, reaches},
};

const QUERY: usize = 0;
const KEY: usize = 1;
const VALUE: usize = 2;

pub struct Attention<'a> {
    /// `[pieces, 3 · hidden]`: queries, keys and values.
    pub stacked: &'a Matrix,
    pub heads: usize,
    pub sequences: &'a [Range<usize>],
    /// Laid out as the attention weights are.
    pub mask: Option<&'a [Line]>,
}

impl Attention<'_> {
    /// A head's width, in blocks.
    fn width(&self) -> usize {
        self.stacked.width / 3 / self.heads
    }

    fn scale(&self) -> f32 {
        ((self.width() * SIDE) as f32).sqrt().recip()
    }

    fn part(&self, part: usize, head: usize, band: usize) -> &[Block] {
        &self.stacked.band(band)[(part * self.heads + head) * self.width()..][..self.width()]
    }

    /// Each band of a head's part, as the right-hand factor of a product with its transpose.
    #[target_feature(enable = "avx512bf16")]
    fn transposed(&self, part: usize, head: usize) -> Matrix {
        let mut factors = Matrix::new(self.stacked.height, self.width());
        for (band, blocks) in factors.bands_mut().enumerate() {
            for (factor, block) in blocks.iter_mut().zip(self.part(part, head, band)) {
                factor::from_columns(|at| &block.0[at], factor);
            }
        }
        factors
    }

    /// Each column of blocks of a head's part, as a right-hand factor.
    #[target_feature(enable = "avx512bf16")]
    fn plain(&self, part: usize, head: usize) -> Matrix {
        let mut factors = Matrix::new(self.width(), self.stacked.height);
        for (column, blocks) in factors.bands_mut().enumerate() {
            for (band, factor) in blocks.iter_mut().enumerate() {
                let block = &self.part(part, head, band)[column];
                factor::from_rows(|at| &block.0[at], factor);
            }
        }
        factors
    }

    /// `row` after dropout, if it is row `at` of that block of the attention weights.
    #[inline]
    #[target_feature(enable = "avx512bf16")]
    fn dropped(&self, row: Row, block: usize, at: usize) -> Row {
        match self.mask {
            Some(mask) => row * Row::of(&mask[block * SIDE + at]),
            None => row,
        }
    }

    /// The attended values, and the attention weights before dropout: for each head a band, which
    /// holds the blocks within reach of each block of pieces in turn.
    #[target_feature(enable = "avx512bf16")]
    pub fn forward(&self) -> (Matrix, Matrix) {
        let count = reaches(self.sequences).map(|reach| reach.len()).sum();
        let mut output = Matrix::new(self.stacked.height, self.stacked.width / 3);
        let mut weights = Matrix::new(self.heads, count);
        let strips = output.strips_mut(self.width());
        let tasks = strips.into_iter().zip(weights.bands_mut()).enumerate();
        parallel::for_each(tasks, |(head, (mut output, weights))| {
            let (keys, values) = (self.transposed(KEY, head), self.plain(VALUE, head));
            let (mut multiplier, mut scores, mut dropped) =
                (Multiplier::new(), Vec::new(), Vec::new());
            let mut first = 0;
            for (band, reach) in reaches(self.sequences).enumerate() {
                scores.resize(reach.len(), [Row::all(0.0); SIDE]);
                for (other, sums) in reach.clone().zip(&mut scores) {
                    multiplier.multiply(
                        self.part(QUERY, head, band),
                        keys.band(other),
                        sums,
                        false,
                        || (),
                    );
                }
                let weights = &mut weights[first..][..reach.len()];
                self.softmax(band, reach.start, &mut scores, weights);
                let weights = self.drop_blocks(weights, head * count + first, &mut dropped);
                for (column, block) in output.bands[band].iter_mut().enumerate() {
                    let values = &values.band(column)[reach.clone()];
                    multiplier.multiply(weights, values, &mut scores[0], false, || ());
                    round(&scores[0], block);
                }
                first += reach.len();
            }
        });
        (output, weights)
    }

    /// `scores` and `weights` begin at block `first` of the pieces.
    #[target_feature(enable = "avx512bf16")]
    fn softmax(&self, band: usize, first: usize, scores: &mut [Sums], weights: &mut [Block]) {
        weights.fill(Block::ZERO);
        let (zero, scale) = (Row::all(0.0), Row::all(self.scale() * LOG2_E));
        for (at, sequence) in self.sequences[band * SIDE..].iter().take(SIDE).enumerate() {
            let (start, end) = (sequence.start - first * SIDE, sequence.end - first * SIDE);
            let blocks = start / SIDE..end.div_ceil(SIDE);
            let below = |limit: usize, block: usize| {
                ((1u64 << limit.saturating_sub(block * SIDE).min(SIDE)) - 1) as u32
            };
            let seen = |block| below(end, block) & !below(start, block);
            let mut top = Row::all(f32::NEG_INFINITY);
            for block in blocks.clone() {
                top = top.max(scores[block][at]).or(seen(block), top);
            }
            let (top, mut total) = (Row::all(top.largest()), zero);
            for block in blocks.clone() {
                let score = &mut scores[block][at];
                *score = ((*score - top) * scale).exp2().or(seen(block), zero);
                total = total + *score;
            }
            let share = Row::all(total.sum().recip());
            for block in blocks {
                weights[block].0[at] = (scores[block][at] * share).line();
            }
        }
    }

    /// Attention weights that begin at block `first`, after dropout.
    #[target_feature(enable = "avx512bf16")]
    fn drop_blocks<'b>(
        &self,
        weights: &'b [Block],
        first: usize,
        scratch: &'b mut Vec<Block>,
    ) -> &'b [Block] {
        if self.mask.is_none() {
            return weights;
        }
        weights.clone_into(scratch);
        for (number, block) in (first..).zip(scratch.iter_mut()) {
            for (at, line) in block.0.iter_mut().enumerate() {
                *line = self.dropped(Row::of(line), number, at).line();
            }
        }
        scratch
    }

    /// The gradient of the stacked input.
    #[target_feature(enable = "avx512bf16")]
    pub fn backward(&self, weights: &Matrix, of_output: &Matrix) -> Matrix {
        let (height, width) = (self.stacked.height, self.width());
        let mut of_stacked = Matrix::new(height, self.stacked.width);
        let mut strips = of_stacked.strips_mut(width);
        let (of_queries, rest) = strips.split_at_mut(self.heads);
        let (of_keys, of_values) = rest.split_at_mut(self.heads);
        let tasks = of_queries
            .iter_mut()
            .zip(of_keys)
            .zip(of_values)
            .enumerate();
        parallel::for_each(tasks, |(head, ((of_queries, of_keys), of_values))| {
            let (keys, values) = (self.plain(KEY, head), self.transposed(VALUE, head));
            let zeros: Sums = [Row::all(0.0); SIDE];
            let [mut key_sums, mut value_sums] = [(); 2].map(|()| vec![zeros; height * width]);
            let (mut multiplier, mut first) = (Multiplier::new(), 0);
            let (mut of_weights, mut of_scores, mut dropped) = (Vec::new(), Vec::new(), Vec::new());
            for (band, reach) in reaches(self.sequences).enumerate() {
                let of_output = &of_output.band(band)[head * width..][..width];
                let number = head * weights.width + first;
                let weights = &weights.band(head)[first..][..reach.len()];
                of_weights.resize(reach.len(), zeros);
                for (other, sums) in reach.clone().zip(&mut of_weights) {
                    multiplier.multiply(of_output, values.band(other), sums, false, || ());
                }
                of_scores.resize(reach.len(), Block::ZERO);
                self.softmax_backward(weights, number, &mut of_weights, &mut of_scores);

                for (column, block) in of_queries.bands[band].iter_mut().enumerate() {
                    let keys = &keys.band(column)[reach.clone()];
                    multiplier.multiply(&of_scores, keys, &mut of_weights[0], false, || ());
                    round(&of_weights[0], block);
                }
                let queries = self.part(QUERY, head, band);
                let weights = self.drop_blocks(weights, number, &mut dropped);
                let from = reach.start * width;
                add_transposed_product(&mut multiplier, &of_scores, queries, &mut key_sums[from..]);
                add_transposed_product(
                    &mut multiplier,
                    weights,
                    of_output,
                    &mut value_sums[from..],
                );
                first += reach.len();
            }
            for (sums, strip) in [(key_sums, of_keys), (value_sums, of_values)] {
                let blocks = strip.bands.iter_mut().flat_map(|band| band.iter_mut());
                sums.iter()
                    .zip(blocks)
                    .for_each(|(sums, block)| round(sums, block));
            }
        });
        of_stacked
    }

    /// `of_dropped` is the gradient of the weights after dropout. They begin at block `first`.
    #[target_feature(enable = "avx512bf16")]
    fn softmax_backward(
        &self,
        weights: &[Block],
        first: usize,
        of_dropped: &mut [Sums],
        of_scores: &mut [Block],
    ) {
        let scale = Row::all(self.scale());
        for at in 0..SIDE {
            let mut mean = Row::all(0.0);
            for (number, (sums, weights)) in (first..).zip(of_dropped.iter_mut().zip(weights)) {
                sums[at] = self.dropped(sums[at], number, at);
                mean = sums[at].mul_add(Row::of(&weights.0[at]), mean);
            }
            let mean = Row::all(mean.sum());
            for ((block, sums), weights) in of_scores.iter_mut().zip(&*of_dropped).zip(weights) {
                block.0[at] = ((sums[at] - mean) * Row::of(&weights.0[at]) * scale).line();
            }
        }
    }
}

/// Adds `leftᵀ · right`, of two bands, to the first bands of `sums`.
#[target_feature(enable = "avx512bf16")]
fn add_transposed_product(
    multiplier: &mut Multiplier,
    left: &[Block],
    right: &[Block],
    sums: &mut [Sums],
) {
    let (mut transposed, mut factor) = ([Block::ZERO], [Block::ZERO]);
    for (left, sums) in left.iter().zip(sums.chunks_mut(right.len())) {
        factor::transpose(left, &mut transposed[0]);
        for (right, sums) in right.iter().zip(sums) {
            factor::from_rows(|at| &right.0[at], &mut factor[0]);
            multiplier.multiply(&transposed, &factor, sums, true, || ());
        }
    }
}

#[inline]
#[target_feature(enable = "avx512bf16")]
fn round(sums: &Sums, block: &mut Block) {
    for (line, row) in block.0.iter_mut().zip(sums) {
        *line = row.line();
    }
}
