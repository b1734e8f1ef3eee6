//! Stands in for `avx512` on other architectures and systems.

use crate::stack::{Shape, Stack};

#[derive(Clone, Copy)]
pub enum Kernels {}
pub enum Tape {}

impl Kernels {
    pub fn for_shape(shape: Shape) -> Option<Self> {
        let _ = (shape.is_whole_blocks(), shape.sizes());
        None
    }

    pub fn forward(self, _: &Stack, _: &[u16], _: &mut [u16], _: bool) -> Tape {
        match self {}
    }

    pub fn backward(self, _: &Stack, _: Tape, _: &[u16], _: &mut [u16], _: Option<&mut [u16]>) {
        match self {}
    }
}
