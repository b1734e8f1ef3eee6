//! Products of blocks, on the matrix unit where there is one, and otherwise in vector registers.

use super::{
    amx::Tiles,
    matrix::Block,
    row::{Row, Sums},
};
use crate::stack::SIDE;

/// The rows summed at once. Their 16 registers hide the instruction's latency.
const ROWS: usize = 8;

/// For one thread.
pub struct Multiplier(Option<Tiles>);

impl Multiplier {
    pub fn new() -> Self {
        Self(Tiles::new())
    }

    /// Sets `sums` to Σ left · right, or `adds` that to it. Each of `right` comes from [`super::factor`].
    /// `meanwhile` runs once for each pair of blocks, spread over the work.
    #[inline]
    #[target_feature(enable = "avx512bf16")]
    pub fn multiply(
        &mut self,
        left: &[Block],
        right: &[Block],
        sums: &mut Sums,
        adds: bool,
        meanwhile: impl FnMut(),
    ) {
        assert_eq!(left.len(), right.len());
        match &mut self.0 {
            Some(tiles) => tiles.multiply(left, right, sums, adds, meanwhile),
            None => in_registers(left, right, sums, adds, meanwhile),
        }
    }
}

#[inline]
#[target_feature(enable = "avx512bf16")]
fn in_registers(
    left: &[Block],
    right: &[Block],
    sums: &mut Sums,
    adds: bool,
    mut meanwhile: impl FnMut(),
) {
    for (group, sums) in sums.as_chunks_mut::<ROWS>().0.iter_mut().enumerate() {
        let mut held = if adds { *sums } else { [Row::all(0.0); ROWS] };
        for (number, (left, right)) in left.iter().zip(right).enumerate() {
            let rows = &left.0.as_chunks::<ROWS>().0[group];
            for pair in 0..SIDE / 2 {
                let halves = [&right.0[pair], &right.0[SIDE / 2 + pair]];
                for (sum, row) in held.iter_mut().zip(rows) {
                    *sum = sum.add_pair_products(row.as_chunks().0[pair], halves);
                }
            }
            if number % (SIDE / ROWS) == group {
                meanwhile();
            }
        }
        *sums = held;
    }
}

#[cfg(test)]
mod tests {
    use std::array::from_fn;

    use super::{super::factor, *};

    fn bf16(number: i32) -> u16 {
        ((number as f32).to_bits() >> 16) as u16
    }

    /// Small whole numbers, whose sums are exact in bf16.
    #[test]
    fn each_way_of_multiplying_gives_the_exact_product() {
        if !is_x86_feature_detected!("avx512bf16") {
            return eprintln!("skipped: this processor has no bf16");
        }
        let left = |row: usize, depth: usize| ((row * 7 + depth * depth) % 11 % 3) as i32 - 1;
        let right = |depth: usize, column: usize| ((depth * 5 + column * 3) % 13 % 3) as i32 - 1;
        let blocks = |number: &dyn Fn(usize, usize, usize) -> i32| -> [Block; 3] {
            from_fn(|block| Block(from_fn(|row| from_fn(|at| bf16(number(block, row, at))))))
        };
        let lefts = blocks(&|block, row, at| left(row, block * SIDE + at));
        let rights = blocks(&|block, row, at| right(block * SIDE + row, at));
        let product = |row, column| (0..3 * SIDE).map(move |k| left(row, k) * right(k, column));
        let expected: [_; SIDE] = from_fn(|row| from_fn(|at| bf16(product(row, at).sum())));
        for mut multiplier in [Multiplier(None), Multiplier::new()] {
            // SAFETY: the processor has the feature.
            unsafe {
                let mut factors = [Block::ZERO; 3];
                for (block, factor) in rights.iter().zip(&mut factors) {
                    factor::from_rows(|at| &block.0[at], factor);
                }
                let (mut sums, mut calls) = ([Row::all(9.0); SIDE], 0);
                multiplier.multiply(&lefts[..1], &factors[..1], &mut sums, false, || calls += 1);
                multiplier.multiply(&lefts[1..], &factors[1..], &mut sums, true, || calls += 1);
                assert_eq!(sums.map(|row| row.line()), expected);
                assert_eq!(calls, 3);
            }
        }
    }
}
