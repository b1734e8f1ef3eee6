//! The training methods, and the list of those that `self_train` can run.

pub mod censor;
mod distillation;
pub mod gce;
mod legal_sequences;
pub mod mean_teacher;
pub(crate) mod rules;
mod setup;
pub mod small_loss;

use serde::{Deserialize, Serialize};

pub use self::setup::{Filters, MethodSettings};
use self::{
    censor::CensorSettings,
    small_loss::{Picking, SmallLossSettings},
};
use crate::settings::{Defaults, Settings};

/// Who chooses the words that a student trains on.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Selection {
    /// CENSOR, BOND, SCDL and ATSEN
    Teachers,
    /// Co-teaching+
    Disagreement,
    /// JoCoR
    JointLoss,
}

crate::settings! {
    pub struct SelfTraining {
        selection: Selection = Selection::Teachers,
    }
    includes {
        censor: CensorSettings,
        small_loss: SmallLossSettings,
    }
}

impl SelfTraining {
    pub fn method(&self) -> Box<dyn MethodSettings> {
        match self.selection {
            Selection::Teachers => Box::new(self.censor),
            Selection::Disagreement => Box::new((Picking::Disagreement, self.small_loss)),
            Selection::JointLoss => Box::new((Picking::JointLoss, self.small_loss)),
        }
    }

    pub fn with_defaults(defaults: Defaults) -> Self {
        Self {
            censor: CensorSettings::with_defaults(defaults),
            ..Self::default()
        }
    }

    /// The settings that the chosen method does not read.
    pub fn ignored(&self) -> Vec<&'static str> {
        let (mut keys, used) = (Self::keys(), self.method().used());
        keys.retain(|key| *key != "selection" && !used.contains(key));
        keys
    }
}
