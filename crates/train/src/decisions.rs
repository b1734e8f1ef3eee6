//! The record of why each word was, or was not, trained on. The loss is built from these very
//! tensors, so the record cannot drift from what training did.

use dsner_tagging::Words;
use tch::{Kind, Tensor};

/// One student's outcome. `T` is a `[words]` tensor on the device, and one word's number on the host.
/// Labels are tag ids, and flags are 0 or 1.
#[derive(Clone, Copy, Debug)]
pub struct Decision<T> {
    /// Negative where it is unknown.
    pub current_label: T,
    pub teacher_label: T,
    pub confidence: T,
    /// NaN where it is not measured.
    pub uncertainty: T,
    pub confident: T,
    pub certain: T,
    pub agrees: T,
    pub from_peer: T,
    pub trusted: T,
    /// The teacher's label, unless the peer sent one or the distant one is trusted.
    pub pseudo_label: T,
    pub weight: T,
}

const COLUMNS: usize = 11;

/// Both conversions, from one list of the fields.
macro_rules! columns {
    ($($field:ident)*) => {
        impl<T> Decision<T> {
            fn into_columns(self) -> [T; COLUMNS] {
                [$(self.$field),*]
            }

            fn from_columns([$($field),*]: [T; COLUMNS]) -> Self {
                Self { $($field),* }
            }
        }
    };
}

columns!(current_label teacher_label confidence uncertainty confident certain agrees from_peer trusted pseudo_label weight);

/// The decisions of one batch, as one table for one copy to the host.
pub struct DeviceDecisions {
    passages: Vec<Words>,
    pub(crate) table: Tensor,
}

impl DeviceDecisions {
    /// `targets` is `[words, tags]`.
    pub fn new(passages: &[Words], decision: Decision<&Tensor>, targets: &Tensor) -> Self {
        let columns = decision
            .into_columns()
            .map(|column| column.to_kind(Kind::Float));
        Self {
            passages: passages.to_vec(),
            table: Tensor::cat(&[&Tensor::stack(&columns, 1), targets], 1),
        }
    }

    pub(crate) fn with_values(self, values: &[f32]) -> Decisions {
        Decisions {
            passages: self.passages,
            values: values.to_vec(),
            width: self.table.size()[1] as usize,
        }
    }
}

/// The same, on the host.
pub struct Decisions {
    passages: Vec<Words>,
    values: Vec<f32>,
    width: usize,
}

impl Decisions {
    /// Each word's position in the corpus, its outcome and its target distribution.
    pub fn iter(&self) -> impl Iterator<Item = (usize, Decision<f32>, &[f32])> {
        let words = self.passages.iter().cloned().flatten();
        words
            .zip(self.values.chunks(self.width))
            .map(|(word, row)| {
                let (columns, target) = row.split_first_chunk().expect("a row has every column");
                (word, Decision::from_columns(*columns), target)
            })
    }
}
