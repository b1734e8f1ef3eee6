//! One encoder layer, and its derivative.

use super::{
    attention::Attention,
    matrix::{Line, Matrix},
    norm::Norm,
    product::{Factor, product, weight_gradients},
    row::Row,
};
use crate::{
    parallel,
    stack::{Masks, SIDE, Stack},
};

#[derive(Clone, Copy)]
struct Linear<'a> {
    weight: &'a [Line],
    bias: &'a [Line],
}

/// A linear layer, dropout, the residual and a norm, as end both halves of an encoder layer.
#[derive(Clone, Copy)]
struct Exit<'a> {
    linear: Linear<'a>,
    mask: Option<&'a [Line]>,
    norm: Norm<'a>,
}

pub struct Layer<'a> {
    stack: &'a Stack<'a>,
    query_key_value: Linear<'a>,
    attention_mask: Option<&'a [Line]>,
    attention_exit: Exit<'a>,
    intermediate: Linear<'a>,
    exit: Exit<'a>,
    kept: Option<&'a [usize]>,
}

/// A layer's activations, in the order in which they arise.
pub struct Saved {
    input: Matrix,
    stacked: Matrix,
    attention_weights: Matrix,
    attended: Matrix,
    attention_sum: Matrix,
    middle: Matrix,
    inner: Matrix,
    slopes: Matrix,
    sum: Matrix,
}

impl<'a> Layer<'a> {
    pub fn all(stack: &'a Stack) -> Vec<Self> {
        let mut rest = stack.weights.as_chunks().0;
        let layer = |(number, masks): (usize, &Masks<'a>)| {
            let mut take = |size| {
                rest.split_off(..size / SIDE)
                    .expect("each layer has weights")
            };
            let tensors = stack.shape.sizes().map(&mut take);
            let lines = |mask: Option<&'a [u16]>| mask.map(|mask| mask.as_chunks().0);
            let linear = |at: usize| Linear {
                weight: tensors[at],
                bias: tensors[at + 1],
            };
            let exit = |at: usize, mask| Exit {
                linear: linear(at),
                mask: lines(mask),
                norm: Norm {
                    weight: tensors[at + 2],
                    bias: tensors[at + 3],
                    epsilon: stack.shape.epsilon,
                },
            };
            Self {
                stack,
                query_key_value: linear(0),
                attention_mask: lines(masks.attention),
                attention_exit: exit(2, masks.attention_output),
                intermediate: linear(6),
                exit: exit(8, masks.output),
                kept: stack.kept.filter(|_| number + 1 == stack.masks.len()),
            }
        };
        stack.masks.iter().enumerate().map(layer).collect()
    }

    fn attention<'b>(&'b self, stacked: &'b Matrix) -> Attention<'b> {
        Attention {
            stacked,
            heads: self.stack.shape.heads,
            sequences: self.stack.sequences,
            mask: self.attention_mask,
        }
    }

    #[target_feature(enable = "avx512bf16")]
    pub fn forward(&self, input: Matrix, recorded: bool) -> (Matrix, Option<Saved>) {
        let [stacked] = self.query_key_value.forward(&input, |row, _, _| [row]);
        let (mut attended, attention_weights) = self.attention(&stacked).forward();
        let mut residual = None;
        if let Some(kept) = self.kept {
            let sources: Vec<_> = kept.iter().copied().map(Some).collect();
            (attended, residual) = (attended.pick(&sources), Some(input.pick(&sources)));
        }
        let residual = residual.as_ref().unwrap_or(&input);
        let (attention_sum, middle) = self.attention_exit.forward(&attended, residual);
        if !recorded {
            let [inner] = self
                .intermediate
                .forward(&middle, |row, _, _| [row.gelu().0]);
            return (self.exit.forward(&inner, &middle).1, None);
        }
        let [inner, slopes] = self
            .intermediate
            .forward(&middle, |row, _, _| row.gelu().into());
        let (sum, output) = self.exit.forward(&inner, &middle);
        let saved = Saved {
            input,
            stacked,
            attention_weights,
            attended,
            attention_sum,
            middle,
            inner,
            slopes,
            sum,
        };
        (output, Some(saved))
    }

    /// Writes the weights' gradients, and returns the input's if the pass `goes_on`.
    #[target_feature(enable = "avx512bf16")]
    pub fn backward(
        &self,
        saved: Saved,
        of_output: &Matrix,
        mut of_weights: &mut [Line],
        goes_on: bool,
    ) -> Option<Matrix> {
        let take = |size| {
            of_weights
                .split_off_mut(..size / SIDE)
                .expect("each weight has a gradient")
        };
        let [
            qkv,
            qkv_bias,
            a,
            b,
            c,
            d,
            intermediate,
            intermediate_bias,
            of_exit @ ..,
        ] = self.stack.shape.sizes().map(take);

        let (of_sum, of_inner) = self.exit.backward(
            &saved.inner,
            &saved.sum,
            of_output,
            of_exit,
            |row, at, column| row * row_of(&saved.slopes, at, column),
        );
        weight_gradients(&of_inner, &saved.middle, intermediate, intermediate_bias);
        let of_middle = self.intermediate.backward(&of_inner, |row, at, column| {
            row + row_of(&of_sum, at, column)
        });

        let (mut of_sum, mut of_attended) = self.attention_exit.backward(
            &saved.attended,
            &saved.attention_sum,
            &of_middle,
            [a, b, c, d],
            |row, _, _| row,
        );
        if let Some(kept) = self.kept {
            let mut sources = vec![None; self.stack.sequences.len()];
            for (source, &piece) in kept.iter().enumerate() {
                sources[piece] = Some(source);
            }
            (of_sum, of_attended) = (of_sum.pick(&sources), of_attended.pick(&sources));
        }
        let of_stacked = self
            .attention(&saved.stacked)
            .backward(&saved.attention_weights, &of_attended);
        weight_gradients(&of_stacked, &saved.input, qkv, qkv_bias);
        goes_on.then(|| {
            self.query_key_value
                .backward(&of_stacked, |row, at, column| {
                    row + row_of(&of_sum, at, column)
                })
        })
    }
}

impl Linear<'_> {
    #[target_feature(enable = "avx512bf16")]
    fn forward<const N: usize>(
        self,
        input: &Matrix,
        finish: impl Fn(Row, usize, usize) -> [Row; N] + Sync,
    ) -> [Matrix; N] {
        product(input, Factor::Transposed(self.weight), |row, at, column| {
            finish(row + Row::of(&self.bias[column]), at, column)
        })
    }

    #[target_feature(enable = "avx512bf16")]
    fn backward(
        self,
        of_output: &Matrix,
        finish: impl Fn(Row, usize, usize) -> Row + Sync,
    ) -> Matrix {
        let [of_input] = product(of_output, Factor::Plain(self.weight), |row, at, column| {
            [finish(row, at, column)]
        });
        of_input
    }
}

impl Exit<'_> {
    /// The states before the norm and after it.
    #[target_feature(enable = "avx512bf16")]
    fn forward(self, input: &Matrix, residual: &Matrix) -> (Matrix, Matrix) {
        let [sum] = self.linear.forward(input, |row, at, column| {
            let old = row_of(residual, at, column);
            [match self.mask {
                Some(mask) => row.mul_add(Row::of(&mask[at * residual.width + column]), old),
                None => row + old,
            }]
        });
        let output = self.norm.forward(&sum);
        (sum, output)
    }

    /// The gradients of the residual and, through `finish`, of the input.
    #[target_feature(enable = "avx512bf16")]
    fn backward(
        self,
        input: &Matrix,
        sum: &Matrix,
        of_output: &Matrix,
        [weight, bias, norm_weight, norm_bias]: [&mut [Line]; 4],
        finish: impl Fn(Row, usize, usize) -> Row + Sync,
    ) -> (Matrix, Matrix) {
        let of_sum = self.norm.backward(sum, of_output, norm_weight, norm_bias);
        let dropped = self.mask.map(|mask| masked(&of_sum, mask));
        let of_linear = dropped.as_ref().unwrap_or(&of_sum);
        weight_gradients(of_linear, input, weight, bias);
        let of_input = self.linear.backward(of_linear, finish);
        (of_sum, of_input)
    }
}

#[inline]
#[target_feature(enable = "avx512bf16")]
fn row_of(matrix: &Matrix, at: usize, column: usize) -> Row {
    Row::of(&matrix.band(at / SIDE)[column].0[at % SIDE])
}

#[target_feature(enable = "avx512bf16")]
fn masked(matrix: &Matrix, mask: &[Line]) -> Matrix {
    let mut result = Matrix::new(matrix.height, matrix.width);
    parallel::for_each(result.bands_mut().enumerate(), |(band, blocks)| {
        for at in band * SIDE..(band + 1) * SIDE {
            for (column, block) in blocks.iter_mut().enumerate() {
                let factors = Row::of(&mask[at * matrix.width + column]);
                block.0[at % SIDE] = (row_of(matrix, at, column) * factors).line();
            }
        }
    });
    result
}
