//! The three products of a linear layer: forward, back to its input, and back to its weights.

use std::{arch::x86_64::*, ops::Range};

use super::{
    factor,
    matrix::{Line, Matrix, Strip},
    multiplier::Multiplier,
    row::{Row, Sums},
};
use crate::{parallel, stack::SIDE};

/// The blocks of the right factor that a thread holds in its second-level cache.
const HELD: usize = 192;
/// The blocks of the left factor that stay in the first-level cache meanwhile.
const DEPTH: usize = 12;

/// Stored weights, `[outputs, inputs]`, as a right-hand factor.
#[derive(Clone, Copy)]
pub enum Factor<'a> {
    Plain(&'a [Line]),
    Transposed(&'a [Line]),
}

/// Where a factor's blocks lie among its lines.
struct Grid<'a> {
    lines: &'a [Line],
    transposed: bool,
    /// Lines from one stored row to the next.
    stride: usize,
}

impl Grid<'_> {
    fn corner(&self, depth: usize, column: usize) -> usize {
        match self.transposed {
            true => column * SIDE * self.stride + depth,
            false => depth * SIDE * self.stride + column,
        }
    }

    #[target_feature(enable = "avx512bf16")]
    fn pack(&self, columns: Range<usize>, panels: &mut Matrix) {
        for (column, panel) in columns.zip(panels.bands_mut()) {
            for (depth, block) in panel.iter_mut().enumerate() {
                let lines = &self.lines[self.corner(depth, column)..];
                match self.transposed {
                    true => factor::from_columns(|at| &lines[at * self.stride], block),
                    false => factor::from_rows(|at| &lines[at * self.stride], block),
                }
            }
        }
    }

    /// The lines that [`Self::pack`] will read, in the order of their addresses.
    fn addresses(&self, columns: Range<usize>, depth: usize, all: &mut Vec<*const Line>) {
        let corner = self.lines[self.corner(0, columns.start)..].as_ptr();
        let (rows, length) = match self.transposed {
            true => (columns.len(), depth),
            false => (depth, columns.len()),
        };
        for row in 0..rows * SIDE {
            all.extend((0..length).map(|at| corner.wrapping_add(row * self.stride + at)));
        }
    }
}

/// `left · right`. Each row of each block passes through `finish`, with its number and its block's
/// column, on the way into the `N` results.
#[target_feature(enable = "avx512bf16")]
pub fn product<const N: usize>(
    left: &Matrix,
    right: Factor,
    finish: impl Fn(Row, usize, usize) -> [Row; N] + Sync,
) -> [Matrix; N] {
    let (Factor::Plain(lines) | Factor::Transposed(lines)) = right;
    let width = lines.len() / SIDE / left.width;
    let transposed = matches!(right, Factor::Transposed(_));
    let grid = Grid {
        lines,
        transposed,
        stride: if transposed { left.width } else { width },
    };
    let mut results = [(); N].map(|()| Matrix::new(left.height, width));
    let share = width.div_ceil(parallel::threads());
    let mut strips = results
        .each_mut()
        .map(|result| result.strips_mut(share).into_iter());
    let tasks = (0..width.div_ceil(share)).map(|_| {
        strips
            .each_mut()
            .map(|strips| strips.next().expect("the results are equally wide"))
    });
    parallel::for_each(tasks, |strips| fill(left, &grid, strips, &finish));
    results
}

#[target_feature(enable = "avx512bf16")]
fn fill<const N: usize>(
    left: &Matrix,
    right: &Grid,
    mut strips: [Strip; N],
    finish: &impl Fn(Row, usize, usize) -> [Row; N],
) {
    let Range { start, end } = strips[0].columns;
    let groups: Vec<_> = parts(end - start, HELD.div_ceil(left.width))
        .map(|part| start + part.start..start + part.end)
        .collect();
    let mut sums = vec![[Row::all(0.0); SIDE]; groups[0].len()];
    let mut panels = Matrix::new(groups[0].len(), left.width);
    let (mut multiplier, mut ahead) = (Multiplier::new(), Vec::new());
    for (number, columns) in groups.iter().enumerate() {
        right.pack(columns.clone(), &mut panels);
        ahead.clear();
        if let Some(next) = groups.get(number + 1) {
            right.addresses(next.clone(), left.width, &mut ahead);
        }
        let mut ahead = ahead.chunks(SIDE.div_ceil(left.height));
        for band in 0..left.height {
            for depths in parts(left.width, DEPTH) {
                let blocks = &left.band(band)[depths.clone()];
                for (panel, sums) in sums[..columns.len()].iter_mut().enumerate() {
                    let panel = &panels.band(panel)[depths.clone()];
                    multiplier.multiply(blocks, panel, sums, depths.start > 0, || {
                        for line in ahead.next().unwrap_or_default() {
                            _mm_prefetch::<_MM_HINT_T1>(line.cast());
                        }
                    });
                }
            }
            for (column, sums) in columns.clone().zip(&sums) {
                let mut blocks = strips
                    .each_mut()
                    .map(|strip| &mut strip.bands[band][column - start]);
                for (at, &sum) in sums.iter().enumerate() {
                    let rows = finish(sum, band * SIDE + at, column);
                    for (block, row) in blocks.iter_mut().zip(rows) {
                        block.0[at] = row.line();
                    }
                }
            }
        }
    }
}

/// Writes the gradients of a linear layer's weight, `of_outputᵀ · input`, and of its bias.
#[target_feature(enable = "avx512bf16")]
pub fn weight_gradients(
    of_output: &Matrix,
    input: &Matrix,
    of_weight: &mut [Line],
    of_bias: &mut [Line],
) {
    // Each band is one column of blocks of the input.
    let mut panels = Matrix::new(input.width, input.height);
    parallel::for_each(panels.bands_mut().enumerate(), |(column, panel)| {
        for (band, block) in panel.iter_mut().enumerate() {
            factor::from_rows(|at| &input.band(band)[column].0[at], block);
        }
    });
    let mut transposed = Matrix::new(of_output.width, of_output.height);
    let tasks = transposed.bands_mut().zip(of_bias).enumerate();
    parallel::for_each(tasks, |(column, (blocks, of_bias))| {
        let mut sum = Row::all(0.0);
        for (band, block) in blocks.iter_mut().enumerate() {
            let source = &of_output.band(band)[column];
            factor::transpose(source, block);
            sum = source.0.iter().fold(sum, |sum, line| sum + Row::of(line));
        }
        *of_bias = sum.line();
    });

    let share = transposed.height.div_ceil(parallel::threads());
    let band_lines = SIDE * input.width;
    let tasks = of_weight.chunks_mut(share * band_lines).enumerate();
    parallel::for_each(tasks, |(task, lines)| {
        let mut multiplier = Multiplier::new();
        let mut sums: Sums = [Row::all(0.0); SIDE];
        for columns in parts(input.width, HELD.div_ceil(input.height)) {
            for (band, lines) in (task * share..).zip(lines.chunks_mut(band_lines)) {
                for column in columns.clone() {
                    multiplier.multiply(
                        transposed.band(band),
                        panels.band(column),
                        &mut sums,
                        false,
                        || (),
                    );
                    for (at, sum) in sums.iter().enumerate() {
                        stream(sum.line(), &mut lines[at * input.width + column]);
                    }
                }
            }
        }
        _mm_sfence();
    });
}

/// Writes past the caches, which spares reading the old line from memory. A fence must follow.
#[inline]
#[target_feature(enable = "avx512bf16")]
fn stream(line: Line, target: &mut Line) {
    let target: *mut __m512i = target.as_mut_ptr().cast();
    assert!(target.is_aligned(), "gradients begin at a cache line");
    // SAFETY: the target is 64 aligned bytes, and is not touched again before the caller's fence.
    unsafe { _mm512_stream_si512(target, factor::vector(&line)) }
}

/// Cuts `0..count` into the fewest even parts of at most `limit`.
fn parts(count: usize, limit: usize) -> impl Iterator<Item = Range<usize>> {
    let size = count.div_ceil(count.div_ceil(limit));
    (0..count)
        .step_by(size)
        .map(move |start| start..count.min(start + size))
}
