//! The heads that a pipeline can name.

mod token;

use serde::{Deserialize, Serialize};

use self::token::TokenHead;
pub use self::token::cross_entropy;
use crate::{head::Head, layout::Layout};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HeadKind {
    #[default]
    Token,
}

impl HeadKind {
    /// Adds the head's tensors to the layout.
    pub(crate) fn build(self, hidden: i64, tags: usize, layout: &mut Layout) -> Box<dyn Head> {
        match self {
            Self::Token => Box::new(TokenHead::new(hidden, tags, layout)),
        }
    }
}
