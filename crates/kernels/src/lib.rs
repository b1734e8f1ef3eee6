//! CPU kernels over plain slices. Knows no tensors. A `u16` holds a bf16.

#![allow(unsafe_code)]

#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
mod avx512;
#[cfg(not(all(target_arch = "x86_64", target_os = "linux")))]
#[path = "absent.rs"]
mod avx512;
pub mod parallel;
mod stack;

pub use self::{
    avx512::{Kernels, Tape},
    stack::{Masks, Shape, Stack, mask_length},
};
