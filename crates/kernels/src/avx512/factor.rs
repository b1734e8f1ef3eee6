//! The layouts in which blocks are multiplied.

use std::{arch::x86_64::*, mem::transmute};

use super::matrix::{Block, Line};
use crate::stack::SIDE;

/// A right-hand factor, from its rows. The instructions want each two of them interleaved.
#[inline]
#[target_feature(enable = "avx512bf16")]
pub fn from_rows<'a>(row: impl Fn(usize) -> &'a Line, factor: &mut Block) {
    for half in 0..2 {
        let order = std::array::from_fn(|at| (16 * half + at / 2 + SIDE * (at % 2)) as u16);
        for pair in 0..16 {
            let (even, odd) = (vector(row(2 * pair)), vector(row(2 * pair + 1)));
            factor.0[16 * half + pair] = line(_mm512_permutex2var_epi16(even, vector(&order), odd));
        }
    }
}

/// A right-hand factor, from its columns: in each half, pairs of numbers are transposed.
#[inline]
#[target_feature(enable = "avx512bf16")]
pub fn from_columns<'a>(column: impl Fn(usize) -> &'a Line, factor: &mut Block) {
    for (half, lines) in factor.0.as_chunks_mut::<16>().0.iter_mut().enumerate() {
        // First within each 128-bit lane, four columns at a time; then the lanes themselves.
        let mut fours = [[_mm512_setzero_si512(); 4]; 4];
        #[expect(clippy::needless_range_loop, reason = "it is the inner index")]
        for four in 0..4 {
            let of = |at: usize| vector(column(16 * half + 4 * four + at));
            let (a, b, c, d) = (of(0), of(1), of(2), of(3));
            let low = (_mm512_unpacklo_epi32(a, b), _mm512_unpacklo_epi32(c, d));
            let high = (_mm512_unpackhi_epi32(a, b), _mm512_unpackhi_epi32(c, d));
            fours[0][four] = _mm512_unpacklo_epi64(low.0, low.1);
            fours[1][four] = _mm512_unpackhi_epi64(low.0, low.1);
            fours[2][four] = _mm512_unpacklo_epi64(high.0, high.1);
            fours[3][four] = _mm512_unpackhi_epi64(high.0, high.1);
        }
        let even = |a, b| _mm512_shuffle_i32x4::<0x88>(a, b);
        let odd = |a, b| _mm512_shuffle_i32x4::<0xdd>(a, b);
        for (at, [a, b, c, d]) in fours.into_iter().enumerate() {
            lines[at] = line(even(even(a, b), even(c, d)));
            lines[at + 4] = line(even(odd(a, b), odd(c, d)));
            lines[at + 8] = line(odd(even(a, b), even(c, d)));
            lines[at + 12] = line(odd(odd(a, b), odd(c, d)));
        }
    }
}

#[inline]
#[target_feature(enable = "avx512bf16")]
pub fn transpose(block: &Block, transposed: &mut Block) {
    let mut pairs = Block::ZERO;
    from_rows(|at| &block.0[at], &mut pairs);
    from_columns(|at| &pairs.0[at], transposed);
}

#[inline(always)]
pub fn vector(line: &Line) -> __m512i {
    // SAFETY: both are 64 bytes in which any pattern is valid.
    unsafe { transmute(*line) }
}

#[inline(always)]
fn line(vector: __m512i) -> Line {
    // SAFETY: as above.
    unsafe { transmute(vector) }
}
