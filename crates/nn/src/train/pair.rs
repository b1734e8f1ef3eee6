//! A student, the teacher that follows it, and the text as their tokenizer splits it.

use serde::{Deserialize, Serialize};

use crate::{
    encoder::{Network, Trained},
    model::Model,
    optimiser::AdamW,
    pieces::Pieces,
};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Teacher,
    Student,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::Teacher => "teacher",
            Self::Student => "student",
        }
    }
}

pub struct Pair {
    pub student: Model,
    pub teacher: Network,
    pub train: Pieces,
    /// Empty when there is no dev set.
    pub dev: Pieces,
    pub(super) optimiser: AdamW,
}

impl Pair {
    pub fn new(mut student: Model, trained: Trained, train: Pieces, dev: Pieces) -> Self {
        student.network.train(trained);
        let (teacher, optimiser) = (
            student.network.duplicate(),
            AdamW::new(&student.network.weights.trained()),
        );
        Self {
            student,
            teacher,
            train,
            dev,
            optimiser,
        }
    }

    pub fn network(&self, role: Role) -> &Network {
        match role {
            Role::Teacher => &self.teacher,
            Role::Student => &self.student.network,
        }
    }
}
