//! Arithmetic on one row of a block, in fp32.

use std::{
    arch::x86_64::*,
    f32::consts::LOG2_E,
    mem::transmute,
    ops::{Add, Mul, Sub},
};

use super::matrix::Line;
use crate::stack::SIDE;

/// A block of products, in fp32.
pub type Sums = [Row; SIDE];

/// 32 numbers. Only code with AVX-512 can make one, so holding one proves that the processor has it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Row(__m512, __m512);

macro_rules! operator {
    ($name:ident, $method:ident, $intrinsic:ident) => {
        impl $name for Row {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                // SAFETY: see `Row`.
                unsafe { Self($intrinsic(self.0, other.0), $intrinsic(self.1, other.1)) }
            }
        }
    };
}

operator!(Add, add, _mm512_add_ps);
operator!(Sub, sub, _mm512_sub_ps);
operator!(Mul, mul, _mm512_mul_ps);

impl Row {
    #[inline]
    #[target_feature(enable = "avx512bf16")]
    pub fn all(value: f32) -> Self {
        Self(_mm512_set1_ps(value), _mm512_set1_ps(value))
    }

    #[inline]
    #[target_feature(enable = "avx512bf16")]
    pub fn of(line: &Line) -> Self {
        // SAFETY: both are 64 bytes in which any pattern is valid.
        let [low, high]: [__m256i; 2] = unsafe { transmute(*line) };
        let widen =
            |half| _mm512_castsi512_ps(_mm512_slli_epi32::<16>(_mm512_cvtepu16_epi32(half)));
        Self(widen(low), widen(high))
    }

    #[inline]
    #[target_feature(enable = "avx512bf16")]
    pub fn line(self) -> Line {
        // SAFETY: as above.
        unsafe { transmute(_mm512_cvtne2ps_pbh(self.1, self.0)) }
    }

    /// `self · factor + term`
    #[inline]
    #[target_feature(enable = "avx512bf16")]
    pub fn mul_add(self, factor: Self, term: Self) -> Self {
        Self(
            _mm512_fmadd_ps(self.0, factor.0, term.0),
            _mm512_fmadd_ps(self.1, factor.1, term.1),
        )
    }

    /// Adds to each number the dot product of `pair` with its own pair among the `halves`.
    #[inline]
    #[target_feature(enable = "avx512bf16")]
    pub fn add_pair_products(self, pair: [u16; 2], halves: [&Line; 2]) -> Self {
        // SAFETY: each has the size of what it becomes, and any pattern is valid in both.
        let (pair, low, high) = unsafe {
            let pair = _mm512_set1_epi32(transmute::<[u16; 2], i32>(pair));
            let half = |at: usize| transmute::<Line, __m512bh>(*halves[at]);
            (transmute::<__m512i, __m512bh>(pair), half(0), half(1))
        };
        Self(
            _mm512_dpbf16_ps(self.0, pair, low),
            _mm512_dpbf16_ps(self.1, pair, high),
        )
    }

    #[inline]
    #[target_feature(enable = "avx512bf16")]
    pub fn max(self, other: Self) -> Self {
        Self(
            _mm512_max_ps(self.0, other.0),
            _mm512_max_ps(self.1, other.1),
        )
    }

    /// Keeps the numbers whose bits are set, and takes the rest from `other`.
    #[inline]
    #[target_feature(enable = "avx512bf16")]
    pub fn or(self, bits: u32, other: Self) -> Self {
        Self(
            _mm512_mask_blend_ps(bits as u16, other.0, self.0),
            _mm512_mask_blend_ps((bits >> 16) as u16, other.1, self.1),
        )
    }

    #[inline]
    #[target_feature(enable = "avx512bf16")]
    pub fn sum(self) -> f32 {
        _mm512_reduce_add_ps(_mm512_add_ps(self.0, self.1))
    }

    #[inline]
    #[target_feature(enable = "avx512bf16")]
    pub fn largest(self) -> f32 {
        _mm512_reduce_max_ps(_mm512_max_ps(self.0, self.1))
    }

    /// 2 to this power, within 0.01%, which is a fortieth of a bf16's rounding. It never gives less than 2⁻⁶⁰,
    /// because subnormal arithmetic is very slow.
    #[inline]
    #[target_feature(enable = "avx512bf16")]
    pub fn exp2(self) -> Self {
        let power = Self::all(-60.0).max(self);
        let floor =
            |half| _mm512_roundscale_ps::<{ _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC }>(half);
        let whole = Self(floor(power.0), floor(power.1));
        let scaled = (power - whole).polynomial([0.077_067_04, 0.227_644_98, 0.695_116_8, 1.0]);
        Self(
            _mm512_scalef_ps(scaled.0, whole.0),
            _mm512_scalef_ps(scaled.1, whole.1),
        )
    }

    /// GELU and its derivative. The normal distribution's tail is formula 26.2.16 of Abramowitz and Stegun.
    #[inline]
    #[target_feature(enable = "avx512bf16")]
    pub fn gelu(self) -> (Self, Self) {
        let density = (self * self * Self::all(-0.5 * LOG2_E)).exp2() * Self::all(0.398_942_3);
        let size = Self(_mm512_abs_ps(self.0), _mm512_abs_ps(self.1));
        let divisor = size.mul_add(Self::all(0.33267), Self::all(1.0));
        let t = Self(_mm512_rcp14_ps(divisor.0), _mm512_rcp14_ps(divisor.1));
        let tail = density * t * t.polynomial([0.937_298, -0.120_167_6, 0.436_183_6]);
        let below = |x, tail| {
            let positive = _mm512_cmp_ps_mask::<_CMP_GT_OQ>(x, _mm512_setzero_ps());
            _mm512_mask_sub_ps(tail, positive, _mm512_set1_ps(1.0), tail)
        };
        let below = Self(below(self.0, tail.0), below(self.1, tail.1));
        (self * below, self.mul_add(density, below))
    }

    /// The highest power's coefficient comes first.
    #[inline]
    #[target_feature(enable = "avx512bf16")]
    fn polynomial<const N: usize>(self, coefficients: [f32; N]) -> Self {
        let mut value = Self::all(coefficients[0]);
        for &coefficient in &coefficients[1..] {
            value = value.mul_add(self, Self::all(coefficient));
        }
        value
    }
}
