//! The one training loop. Warm-up, every kind of self-training and the Mean Teacher differ only in
//! their [`Task`] and their [`Method`].

use std::{
    path::Path,
    time::{Duration, Instant},
};

use anyhow::Result;
use dsner_device::download;
use dsner_nn::Module;
use tch::Tensor;

use crate::{
    checkpoint::{self, Position},
    log::{self, PendingLog, StepLog},
    method::{Method, Step, Task},
    methods::rules::pseudo_label,
    schedule::Schedule,
    selection::{Evaluation, ModelSelector},
    teacher::TeacherStudent,
};

/// How long steps may stay on the device before their log is copied back, which is the only time
/// that the host waits for it.
const LOG_INTERVAL: Duration = Duration::from_secs(1);

/// Receives what a run produces, as it goes.
pub trait Callback<T: Task> {
    fn on_steps(&mut self, logs: Vec<StepLog>) -> Result<()>;

    /// An iteration has ended and been evaluated. Iteration 0 is the state before training.
    fn on_iteration_end(&mut self, iteration: usize, trainer: &Trainer<T>) -> Result<()>;

    /// Everything so far has been reported, so a checkpoint taken now loses and repeats nothing.
    fn maybe_checkpoint(&mut self, trainer: &Trainer<T>) -> Result<()>;

    /// Asks for [`Self::maybe_checkpoint`] as soon as can be, which must then end the run with an error.
    fn should_stop(&self) -> bool;
}

pub struct Trainer<T: Task> {
    pub task: T,
    pub schedule: Schedule,
    pub pairs: Vec<TeacherStudent<T::Model>>,
    pub selector: ModelSelector,
    method: Box<dyn Method<T>>,
    position: Position,
}

impl<T: Task> Trainer<T> {
    pub fn new(
        task: T,
        method: Box<dyn Method<T>>,
        students: Vec<T::Model>,
        schedule: Schedule,
        selector: ModelSelector,
    ) -> Self {
        Self {
            task,
            schedule,
            pairs: students.into_iter().map(TeacherStudent::new).collect(),
            selector,
            method,
            position: Position::default(),
        }
    }

    pub fn next_step(&self) -> usize {
        self.position.next_step
    }

    /// The iteration whose steps are all done, but which is still to be evaluated and reported.
    pub fn unclosed_iteration(&self) -> Option<usize> {
        let ended = match self.next_step().checked_sub(1) {
            Some(last) if self.schedule.ends_iteration(last) => self.schedule.iteration(last),
            Some(_) => return None,
            None => 0,
        };
        (ended >= self.position.closed_iterations).then_some(ended)
    }

    /// Trains from the next step to the end of the schedule.
    pub fn run(&mut self, callback: &mut impl Callback<T>) -> Result<()> {
        self.close_iteration(callback)?;
        let (mut pending, mut logged) = (Vec::new(), Instant::now());
        for step in self.next_step()..self.schedule.steps {
            pending.extend(self.step(step));
            self.position.next_step = step + 1;
            if self.schedule.ends_iteration(step)
                || logged.elapsed() >= LOG_INTERVAL
                || callback.should_stop()
            {
                callback.on_steps(log::collect(std::mem::take(&mut pending))?)?;
                callback.maybe_checkpoint(self)?;
                self.close_iteration(callback)?;
                logged = Instant::now();
            }
        }
        Ok(())
    }

    fn close_iteration(&mut self, callback: &mut impl Callback<T>) -> Result<()> {
        let Some(iteration) = self.unclosed_iteration() else {
            return Ok(());
        };
        while let Some((network, role)) = self.selector.next_candidate(iteration, self.pairs.len())
        {
            let model = self.pairs[network].model(role);
            match self
                .task
                .evaluate(network, model, &|| callback.should_stop())
            {
                Some(tuned) => {
                    let evaluation = Evaluation {
                        iteration,
                        network,
                        role,
                        tuned,
                    };
                    self.selector.add(evaluation, model.parameters());
                }
                None if callback.should_stop() => {}
                None => break,
            }
            // Evaluations are slow, so a checkpoint may follow each.
            callback.maybe_checkpoint(self)?;
        }
        callback.on_iteration_end(iteration, self)?;
        self.position.closed_iterations = iteration + 1;
        Ok(())
    }

    /// Lines 6 to 11 of CENSOR's Algorithm 1. It never waits for the device.
    pub(crate) fn step(&mut self, step: usize) -> Vec<PendingLog> {
        let _range = dsner_device::range(c"step");
        let (batch, tapes) = self.task.batch(step, &self.schedule, &self.pairs);
        let losses = self.method.losses(&Step {
            number: step,
            schedule: &self.schedule,
            task: &self.task,
            pairs: &self.pairs,
            batch: &batch,
        });
        assert_eq!(losses.len(), self.pairs.len(), "each student has a loss");
        let rule = self.method.teacher_update();
        let mut logs = Vec::new();
        for (network, (tape, loss)) in tapes.into_iter().zip(losses).enumerate() {
            let pair = &mut self.pairs[network];
            let gradients = tape.gradients(pair.student.parameters(), &loss.value);
            logs.push(PendingLog {
                step,
                network,
                gradient_norm: pair.update(&gradients, rule, &self.schedule, network, step),
                loss: loss.value.detach(),
                decisions: loss.decisions,
            });
        }
        logs
    }

    /// One teacher's label and confidence for each example.
    pub fn teacher_labels(&self, network: usize, input: &T::Input) -> Vec<(usize, f32)> {
        let teacher = &self.pairs[network].teacher;
        let (labels, confidence) = pseudo_label(
            &self
                .method
                .teacher_probabilities(&self.task, teacher, input),
        );
        let labels = download::<i64>(&labels).into_iter().map(|id| id as usize);
        labels.zip(download(&confidence)).collect()
    }

    /// Views of every buffer that training changes.
    fn state(&self) -> Vec<Tensor> {
        let of_pairs = self.pairs.iter().flat_map(TeacherStudent::state);
        of_pairs.chain(self.method.state()).collect()
    }

    pub fn save_checkpoint(&self, path: &Path) -> Result<()> {
        checkpoint::save(path, self.position, self.state(), &self.selector)
    }

    pub fn load_checkpoint(&mut self, path: &Path) -> Result<()> {
        self.position = checkpoint::load(path, self.state(), &mut self.selector)?;
        for pair in &mut self.pairs {
            pair.student.parameters_mut().refresh();
            pair.teacher.parameters_mut().refresh();
        }
        Ok(())
    }

    /// The model that selection chose, with the number of its pair, and the task.
    pub fn into_best_model(mut self) -> (T::Model, usize, T) {
        let network = self.selector.best().map_or(0, |best| best.network);
        let pair = self.pairs.swap_remove(network);
        let last = pair
            .model(self.selector.candidates[0])
            .parameters()
            .trained();
        let weights = self.selector.best_weights.unwrap_or_else(|| last.copy());
        let mut model = pair.student;
        model.parameters_mut().restore(&weights);
        (model, network, self.task)
    }
}
