//! The third seam: a training method, and the task that it is trained on.

use dsner_nn::{Module, Tape};
use dsner_tagging::TunedDecoding;
use tch::Tensor;

use crate::{
    decisions::DeviceDecisions,
    schedule::Schedule,
    teacher::{TeacherStudent, TeacherUpdate},
};

/// A way to train. It owns its loss and its settings.
pub trait Method<T: Task> {
    /// One loss for each student, with gradients. It must not wait for the device.
    fn losses(&mut self, step: &Step<T>) -> Vec<Loss>;

    fn teacher_update(&self) -> TeacherUpdate;

    /// What a teacher makes of some examples, for the log: a distribution for each.
    fn teacher_probabilities(&self, task: &T, teacher: &T::Model, input: &T::Input) -> Tensor {
        task.logits(teacher, input).softmax(-1, None)
    }

    /// Views of whatever the method changes as it goes, for checkpoints.
    fn state(&self) -> Vec<Tensor> {
        Vec::new()
    }
}

/// What is learnt, and from which data: tagging words, or typing given mentions.
pub trait Task: Sized {
    type Model: Module;
    /// The examples of one step, with what all the task's methods need to know of them.
    type Batch;
    /// Examples to label.
    type Input: ?Sized;

    /// The batch of a step, and for each student the tape that its loss will go back through.
    fn batch(
        &mut self,
        step: usize,
        schedule: &Schedule,
        pairs: &[TeacherStudent<Self::Model>],
    ) -> (Self::Batch, Vec<Tape>);

    /// Without noise or gradients.
    fn logits(&self, model: &Self::Model, input: &Self::Input) -> Tensor;

    /// The dev score of one of the models of pair `network`. `None` if there is no dev set, or if
    /// `should_stop` cut it short.
    fn evaluate(
        &self,
        _network: usize,
        _model: &Self::Model,
        _should_stop: &dyn Fn() -> bool,
    ) -> Option<TunedDecoding> {
        None
    }
}

/// What a method may look at.
pub struct Step<'a, T: Task> {
    /// Counted from 0.
    pub number: usize,
    pub schedule: &'a Schedule,
    pub task: &'a T,
    pub pairs: &'a [TeacherStudent<T::Model>],
    pub batch: &'a T::Batch,
}

impl<T: Task> Step<'_, T> {
    /// Rises from 0 to 1 over this share of the steps, and then stays.
    pub fn ramp(&self, share: f64) -> f64 {
        (self.number as f64 / (share * self.schedule.steps as f64)).min(1.0)
    }
}

pub struct Loss {
    /// A scalar.
    pub value: Tensor,
    /// Why each word was trained on or not, where the method selects labels.
    pub decisions: Option<DeviceDecisions>,
}

impl From<Tensor> for Loss {
    fn from(value: Tensor) -> Self {
        Self {
            value,
            decisions: None,
        }
    }
}
