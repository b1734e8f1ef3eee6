//! Activations, as a grid of square blocks that load without strides.

use std::{cell::RefCell, collections::HashMap, mem, ops::Range, slice::ChunksMut};

use crate::{parallel, stack::SIDE};

pub type Line = [u16; SIDE];

#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Block(pub [Line; SIDE]);

impl Block {
    pub const ZERO: Self = Self([[0; SIDE]; SIDE]);
}

thread_local! {
    /// Buffers to reuse, by their length. Clearing a new one costs a tenth of the product that fills it.
    static SPARE: RefCell<HashMap<usize, Vec<Vec<Block>>>> = RefCell::default();
}

/// Rows past the last real one hold finite numbers, and in a gradient zeros.
pub struct Matrix {
    /// In blocks, as is `width`.
    pub height: usize,
    pub width: usize,
    /// Band after band, and then some to spare.
    blocks: Vec<Block>,
}

impl Matrix {
    /// A matrix of leftover numbers, to be overwritten.
    pub fn new(height: usize, width: usize) -> Self {
        let length = (height * width).next_power_of_two();
        let spare = SPARE.with_borrow_mut(|spare| spare.get_mut(&length)?.pop());
        Self {
            height,
            width,
            blocks: spare.unwrap_or_else(|| vec![Block::ZERO; length]),
        }
    }

    /// From rows of `columns` numbers.
    pub fn read(values: &[u16], columns: usize) -> Self {
        let (lines, width) = (values.as_chunks().0, columns / SIDE);
        Self::of_lines(values.len() / columns, width, |row, column| {
            lines.get(row * width + column)
        })
    }

    pub fn write(&self, values: &mut [u16]) {
        let bands = values.as_chunks_mut().0.chunks_mut(SIDE * self.width);
        assert_eq!(bands.len(), self.height);
        parallel::for_each(bands.enumerate(), |(band, lines)| {
            for (row, lines) in lines.chunks_mut(self.width).enumerate() {
                for (line, block) in lines.iter_mut().zip(self.band(band)) {
                    *line = block.0[row];
                }
            }
        });
    }

    /// Each row is the one that `sources` names, or zeros.
    pub fn pick(&self, sources: &[Option<usize>]) -> Self {
        Self::of_lines(sources.len(), self.width, |row, column| {
            let source = (*sources.get(row)?)?;
            Some(&self.band(source / SIDE)[column].0[source % SIDE])
        })
    }

    fn of_lines<'a>(
        rows: usize,
        width: usize,
        line: impl Fn(usize, usize) -> Option<&'a Line> + Sync,
    ) -> Self {
        let mut matrix = Self::new(rows.div_ceil(SIDE), width);
        parallel::for_each(matrix.bands_mut().enumerate(), |(band, blocks)| {
            for row in 0..SIDE {
                for (column, block) in blocks.iter_mut().enumerate() {
                    block.0[row] = *line(band * SIDE + row, column).unwrap_or(&[0; SIDE]);
                }
            }
        });
        matrix
    }

    /// One row of blocks.
    pub fn band(&self, band: usize) -> &[Block] {
        &self.blocks[band * self.width..][..self.width]
    }

    pub fn bands_mut(&mut self) -> ChunksMut<'_, Block> {
        self.blocks[..self.height * self.width].chunks_mut(self.width)
    }

    /// Cuts the matrix into strips of `width` columns of blocks.
    pub fn strips_mut(&mut self, width: usize) -> Vec<Strip<'_>> {
        let strip = |start: usize| Strip {
            columns: start..self.width.min(start + width),
            bands: Vec::with_capacity(self.height),
        };
        let mut strips: Vec<Strip> = (0..self.width).step_by(width).map(strip).collect();
        for band in self.bands_mut() {
            for (strip, blocks) in strips.iter_mut().zip(band.chunks_mut(width)) {
                strip.bands.push(blocks);
            }
        }
        strips
    }
}

impl Drop for Matrix {
    fn drop(&mut self) {
        let blocks = mem::take(&mut self.blocks);
        SPARE.with_borrow_mut(|spare| spare.entry(blocks.len()).or_default().push(blocks));
    }
}

/// Some neighbouring columns of blocks, for one thread to fill.
pub struct Strip<'a> {
    pub columns: Range<usize>,
    pub bands: Vec<&'a mut [Block]>,
}
