//! Layer normalisation.

use super::{
    matrix::{Block, Line, Matrix},
    row::Row,
};
use crate::{parallel, stack::SIDE};

#[derive(Clone, Copy)]
pub struct Norm<'a> {
    pub weight: &'a [Line],
    pub bias: &'a [Line],
    pub epsilon: f32,
}

impl Norm<'_> {
    #[target_feature(enable = "avx512bf16")]
    pub fn forward(self, input: &Matrix) -> Matrix {
        let mut output = Matrix::new(input.height, input.width);
        parallel::for_each(output.bands_mut().enumerate(), |(band, blocks)| {
            let mut rows = vec![Row::all(0.0); input.width];
            for at in 0..SIDE {
                self.standardise(input.band(band), at, &mut rows);
                for (column, (block, row)) in blocks.iter_mut().zip(&rows).enumerate() {
                    let (weight, bias) = (&self.weight[column], &self.bias[column]);
                    block.0[at] = row.mul_add(Row::of(weight), Row::of(bias)).line();
                }
            }
        });
        output
    }

    /// Returns the input's gradient.
    #[target_feature(enable = "avx512bf16")]
    pub fn backward(
        self,
        input: &Matrix,
        of_output: &Matrix,
        of_weight: &mut [Line],
        of_bias: &mut [Line],
    ) -> Matrix {
        let (zero, width) = (Row::all(0.0), input.width);
        let mut of_input = Matrix::new(input.height, width);
        // Summed band by band, so that the result does not depend on the thread count.
        let mut sums = vec![[zero; 2]; input.height * width];
        let tasks = of_input.bands_mut().zip(sums.chunks_mut(width)).enumerate();
        parallel::for_each(tasks, |(band, (blocks, sums))| {
            let (mut rows, mut of_rows) = (vec![zero; width], vec![zero; width]);
            for at in 0..SIDE {
                let scale = self.standardise(input.band(band), at, &mut rows);
                let (mut total, mut along) = (zero, zero);
                for (column, block) in of_output.band(band).iter().enumerate() {
                    let (gradient, [weight, bias]) = (Row::of(&block.0[at]), sums[column]);
                    sums[column] = [gradient.mul_add(rows[column], weight), gradient + bias];
                    of_rows[column] = gradient * Row::of(&self.weight[column]);
                    total = total + of_rows[column];
                    along = of_rows[column].mul_add(rows[column], along);
                }
                let mean = |row: Row| Row::all(row.sum() / (width * SIDE) as f32);
                let (total, along) = (mean(total), mean(along));
                for (column, block) in blocks.iter_mut().enumerate() {
                    let centred = of_rows[column] - rows[column].mul_add(along, total);
                    block.0[at] = (centred * scale).line();
                }
            }
        });
        for (which, lines) in [of_weight, of_bias].into_iter().enumerate() {
            for (column, line) in lines.iter_mut().enumerate() {
                let of_bands = sums[column..].iter().step_by(width);
                *line = of_bands.fold(zero, |sum, next| sum + next[which]).line();
            }
        }
        of_input
    }

    /// Puts row `at` of a band into `rows`, with mean 0 and variance 1. Returns the factor that it took.
    #[inline]
    #[target_feature(enable = "avx512bf16")]
    fn standardise(self, band: &[Block], at: usize, rows: &mut [Row]) -> Row {
        let count = (band.len() * SIDE) as f32;
        let (mut total, mut squares) = (Row::all(0.0), Row::all(0.0));
        for (row, block) in rows.iter_mut().zip(band) {
            *row = Row::of(&block.0[at]);
            total = total + *row;
        }
        let mean = Row::all(total.sum() / count);
        for row in rows.iter_mut() {
            *row = *row - mean;
            squares = row.mul_add(*row, squares);
        }
        let scale = Row::all((squares.sum() / count + self.epsilon).sqrt().recip());
        rows.iter_mut().for_each(|row| *row = *row * scale);
        scale
    }
}
