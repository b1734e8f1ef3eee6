//! What a stage needs to know of a tagging method before it trains.

use anyhow::Result;
use dsner_nn::Model;

use crate::{method::Method, settings::Limit, tagging::Tagging, teacher::Role};

/// Implemented by each method's settings.
pub trait MethodSettings {
    /// Fails if the method cannot train these students.
    fn build(&self, task: &Tagging, students: &[Model]) -> Result<Box<dyn Method<Tagging>>>;

    /// The keys that affect it, as it is set. All others stay out of the cache key.
    fn used(&self) -> Vec<&'static str>;

    fn limits(&self) -> Vec<Limit>;

    /// The models of each pair that may be kept.
    fn candidates(&self) -> &'static [Role];

    /// What the flags in its log are measured against, if teachers select its labels.
    fn filters(&self) -> Option<Filters> {
        None
    }

    /// For the forecast: through how many layers a step sends each piece, besides the student's own.
    fn teacher_layers(&self, _layers: f64, _trained_layers: f64) -> f64 {
        0.0
    }
}

#[derive(Clone, Copy, Default)]
pub struct Filters {
    pub confidence: f64,
    pub uncertainty: Option<f64>,
    pub agreement: bool,
}
