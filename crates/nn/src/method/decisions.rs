//! The record of why each word was, or was not, trained on. The loss is built from these very
//! tensors, so the record cannot drift from what training did.

use tch::{Kind, Tensor};

/// One word's outcome for one student. Labels are tag ids.
#[derive(Clone, Copy, Debug)]
pub struct Decision<'a> {
    pub current_label: Option<usize>,
    pub teacher_label: usize,
    pub confidence: f32,
    /// `None` where uncertainty is switched off.
    pub uncertainty: Option<f32>,
    pub confident: bool,
    pub certain: bool,
    pub agrees: bool,
    pub from_peer: bool,
    pub trusted: bool,
    /// The teacher's label, unless the peer sent one or the distant one is trusted.
    pub pseudo_label: usize,
    pub weight: f32,
    pub target: &'a [f32],
}

/// The scalar fields of [`Decision`], in its order.
const SCALARS: usize = 11;

/// The decisions of one batch, on the host.
pub struct Decisions {
    values: Vec<f32>,
    columns: usize,
}

impl Decisions {
    /// Joins one `[words]` tensor per scalar field, and the targets, for one copy to the host.
    pub(super) fn table(scalars: [&Tensor; SCALARS], targets: &Tensor) -> Tensor {
        let scalars = Tensor::stack(&scalars.map(|column| column.to_kind(Kind::Float)), 1);
        Tensor::cat(&[&scalars, targets], 1)
    }

    pub(crate) fn new(values: Vec<f32>, columns: usize) -> Self {
        Self { values, columns }
    }

    pub fn iter(&self) -> impl Iterator<Item = Decision<'_>> {
        self.values.chunks(self.columns).map(|row| Decision {
            current_label: (row[0] >= 0.0).then_some(row[0] as usize),
            teacher_label: row[1] as usize,
            confidence: row[2],
            uncertainty: Some(row[3]).filter(|value| !value.is_nan()),
            confident: row[4] != 0.0,
            certain: row[5] != 0.0,
            agrees: row[6] != 0.0,
            from_peer: row[7] != 0.0,
            trusted: row[8] != 0.0,
            pseudo_label: row[9] as usize,
            weight: row[10],
            target: &row[SCALARS..],
        })
    }
}
