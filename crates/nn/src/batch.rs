//! Packs windows side by side into rows, so that almost no position is padding.

use std::{cmp::Reverse, ops::Range};

use dsner_device::Compute;
use dsner_tagging::{Pieces, SpecialTokens, Window};
use tch::Tensor;

/// Attention costs the square of a row's width, so rows stay near this where sentences allow.
const ROW_PIECES: usize = 128;

/// The encoder's input, on the device.
pub struct Batch {
    /// `[rows, width]`
    pub(crate) ids: Tensor,
    /// `[rows, width]`, restarting at 0 in each window.
    pub(crate) positions: Tensor,
    /// `[rows, 1, width, width]`: 0 within a window, −∞ between windows.
    mask: Tensor,
    /// `[words]`: where each word's first piece is in the flattened rows, in the windows' order.
    pub(crate) first_pieces: Tensor,
    /// For each place in the flattened rows, those of its window. Padding stands alone.
    pub(crate) sequences: Vec<Range<usize>>,
}

impl Batch {
    pub fn pack(
        pieces: &Pieces,
        windows: &[Window],
        special: SpecialTokens,
        compute: Compute,
    ) -> Self {
        let lengths: Vec<usize> = windows
            .iter()
            .map(|window| pieces.ids(window.context.clone()).len() + 2)
            .collect();
        let Placement {
            rows,
            width,
            starts,
        } = place(&lengths);

        let mut ids = vec![i64::from(special.padding); rows * width];
        let mut positions = vec![0; rows * width];
        let mut owners = vec![-1; rows * width];
        let mut first_pieces = Vec::new();
        let mut sequences: Vec<_> = (0..rows * width).map(|at| at..at + 1).collect();
        for (owner, (window, start)) in windows.iter().zip(starts).enumerate() {
            let framed = [
                &[special.start],
                pieces.ids(window.context.clone()),
                &[special.end],
            ];
            for (position, &id) in framed.into_iter().flatten().enumerate() {
                ids[start + position] = i64::from(id);
                positions[start + position] = position as i64;
                owners[start + position] = owner as i64;
                sequences[start + position] = start..start + lengths[owner];
            }
            let before = |word| pieces.ids(window.context.start..word).len();
            first_pieces.extend(
                window
                    .own
                    .clone()
                    .map(|word| (start + 1 + before(word)) as i64),
            );
        }

        let grid = |values: &[i64]| compute.upload(values).view([rows as i64, width as i64]);
        let owners = grid(&owners);
        let apart = owners
            .unsqueeze(1)
            .ne_tensor(&owners.unsqueeze(2))
            .unsqueeze(1);
        let open = Tensor::zeros(apart.size(), (compute.kind, compute.device));
        Self {
            ids: grid(&ids),
            positions: grid(&positions),
            mask: open.masked_fill(&apart, f64::NEG_INFINITY),
            first_pieces: compute.upload(&first_pieces),
            sequences,
        }
    }

    /// How many copies of the batch are stacked in `[copies · rows, width, hidden]`.
    pub(crate) fn copies_in(&self, states: &Tensor) -> i64 {
        states.size()[0] / self.ids.size()[0]
    }

    /// The attention mask for `states`.
    pub(crate) fn mask_for(&self, states: &Tensor) -> Tensor {
        match self.copies_in(states) {
            1 => self.mask.shallow_clone(),
            copies => self.mask.repeat([copies, 1, 1, 1]),
        }
    }

    /// Keeps each word's first piece, which carries its label: `[copies, words, hidden]`.
    pub(crate) fn word_states(&self, states: &Tensor) -> Tensor {
        let shape = [self.copies_in(states), -1, states.size()[2]];
        states.view(shape).index_select(1, &self.first_pieces)
    }

    /// `[words]`: whether each word is the first of its passage.
    pub fn sentence_starts(&self) -> Tensor {
        let positions = self.positions.view([-1]);
        positions.index_select(0, &self.first_pieces).eq(1)
    }
}

struct Placement {
    rows: usize,
    width: usize,
    /// Where each sequence begins in the flattened rows.
    starts: Vec<usize>,
}

/// Longest first, each into the emptiest row: the short sequences that come last level the rows.
fn place(lengths: &[usize]) -> Placement {
    let longest = lengths.iter().copied().fold(ROW_PIECES, usize::max);
    let rows = (lengths.iter().sum::<usize>() / longest).max(1);
    let mut order: Vec<usize> = (0..lengths.len()).collect();
    order.sort_by_key(|&index| Reverse(lengths[index]));
    let mut filled = vec![0; rows];
    let mut slots = vec![(0, 0); lengths.len()];
    for index in order {
        let row = (0..rows)
            .min_by_key(|&row| filled[row])
            .expect("there is a row");
        slots[index] = (row, filled[row]);
        filled[row] += lengths[index];
    }
    let width = filled.into_iter().max().expect("there is a row");
    Placement {
        rows,
        width,
        starts: slots.iter().map(|(row, at)| row * width + at).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sequences_never_overlap_and_padding_is_small() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut used, mut total) = (0, 0);
        for _ in 0..100 {
            let lengths: Vec<usize> = (0..32).map(|_| rng.usize(3..45)).collect();
            let Placement {
                rows,
                width,
                starts,
            } = place(&lengths);
            let mut taken = vec![false; rows * width];
            for (start, length) in starts.into_iter().zip(&lengths) {
                assert_eq!(start / width, (start + length - 1) / width);
                for slot in &mut taken[start..start + length] {
                    assert!(!std::mem::replace(slot, true));
                }
            }
            used += lengths.iter().sum::<usize>();
            total += rows * width;
        }
        assert!(used * 100 > total * 97, "{used} of {total} positions used");
    }
}
