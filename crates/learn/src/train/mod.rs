//! The one training loop, over a list of teacher-student pairs. A [`Method`] says what the
//! students learn from; warm-up and self-training differ in nothing else.

mod checkpoint;
mod contest;
mod journal;
mod pair;
mod schedule;

use std::time::{Duration, Instant};

use anyhow::Result;

use self::journal::Pending;
pub use self::{
    contest::{Contest, Evaluation, Keep},
    journal::Entry,
    pair::{Pair, Role},
    schedule::Schedule,
};
use crate::{
    device::download,
    dropout::MaskPool,
    method::{Method, Pass, Step},
    model::Model,
    optimiser::Update,
    seed,
    text::Words,
};

/// How long steps may stay on the device before their log is copied back, which is the only time
/// that the host waits for it.
const REPORT_INTERVAL: Duration = Duration::from_secs(1);

/// Receives what a run produces, as it goes.
pub trait Observer {
    /// Some steps have finished.
    fn record(&mut self, entries: Vec<Entry>) -> Result<()>;
    /// An iteration has ended and been evaluated. Iteration 0 is the state before training.
    fn close_iteration(&mut self, iteration: usize, training: &Training) -> Result<()>;
    /// Everything so far has been recorded: a checkpoint taken now loses and repeats nothing.
    fn rest(&mut self, training: &Training) -> Result<()>;
}

/// How the students learn.
#[derive(Clone, Copy)]
pub struct Settings {
    pub dropout: f64,
    pub attention_dropout: bool,
    /// α of Eq. 6.
    pub momentum: f64,
}

pub struct Training {
    pub schedule: Schedule,
    pub pairs: Vec<Pair>,
    pub method: Box<dyn Method>,
    pub contest: Contest,
    settings: Settings,
    masks: MaskPool,
    next_step: usize,
}

impl Training {
    pub fn new(
        schedule: Schedule,
        settings: Settings,
        pairs: Vec<Pair>,
        method: Box<dyn Method>,
        contest: Contest,
    ) -> Self {
        let masks = MaskPool::new(settings.dropout, pairs[0].teacher.compute);
        Self {
            schedule,
            pairs,
            method,
            contest,
            settings,
            masks,
            next_step: 0,
        }
    }

    pub fn next_step(&self) -> usize {
        self.next_step
    }

    /// Trains from the next step to the end of the schedule.
    pub fn run(&mut self, observer: &mut impl Observer) -> Result<()> {
        if self.next_step == 0 {
            observer.close_iteration(0, self)?;
        }
        let mut pending = Vec::new();
        let mut reported = Instant::now();
        let schedule = self.schedule.clone();
        for (step, passages) in (self.next_step..).zip(schedule.batches(self.next_step)) {
            pending.extend(self.step(step, &passages));
            self.next_step = step + 1;

            let ends_iteration = schedule.ends_iteration(step);
            if ends_iteration || reported.elapsed() >= REPORT_INTERVAL {
                observer.record(journal::collect(std::mem::take(&mut pending))?)?;
                if ends_iteration {
                    self.contest.hold(schedule.iteration(step), &self.pairs);
                    observer.close_iteration(schedule.iteration(step), self)?;
                }
                observer.rest(self)?;
                reported = Instant::now();
            }
        }
        Ok(())
    }

    /// Lines 6 to 11 of Algorithm 1.
    pub(crate) fn step(&mut self, number: usize, passages: &[Words]) -> Vec<Pending> {
        let mut passes = Vec::new();
        for (network, Pair { student, train, .. }) in self.pairs.iter().enumerate() {
            let batch = student.pack(train, &student.windows(train, passages));
            let rng = seed::rng(
                "student",
                &[self.schedule.seed, network as u64, number as u64],
            );
            let mut dropout = self.masks.pass(rng, self.settings.attention_dropout);
            let trunk = student.network.trunk(&batch);
            let logits = student
                .network
                .finish(&trunk, &batch, &mut dropout)
                .squeeze_dim(0);
            passes.push(Pass {
                batch,
                trunk,
                log_probabilities: logits.log_softmax(-1, None),
            });
        }

        let lessons = {
            let _guard = tch::no_grad_guard();
            self.method.teach(&Step::new(
                number,
                &self.schedule,
                passages,
                &self.pairs,
                &passes,
            ))
        };

        let learning_rate = self.schedule.learning_rate(number);
        let update = Update {
            step: number,
            learning_rate,
            momentum: self.settings.momentum,
        };
        let mut pending = Vec::new();
        for (network, ((pair, pass), lesson)) in
            self.pairs.iter_mut().zip(passes).zip(lessons).enumerate()
        {
            let loss = lesson.loss(&pass.log_probabilities);
            let gradient_norm =
                pair.optimiser
                    .step(update, &loss, &mut pair.student.network, &mut pair.teacher);
            let (passages, loss, decisions) = (passages.to_vec(), loss.detach(), lesson.decisions);
            pending.push(Pending {
                step: number,
                network,
                passages,
                loss,
                gradient_norm,
                decisions,
            });
        }
        pending
    }

    /// One teacher's label and confidence for each word of the passages.
    pub fn teacher_labels(&self, network: usize, passages: &[Words]) -> Vec<(usize, f32)> {
        let pair = &self.pairs[network];
        let judged = pair
            .student
            .batches(&pair.train, passages)
            .flat_map(|batch| {
                let (labels, confidence) = self.method.judge(&pair.teacher.predict(&batch));
                download::<i64>(&labels)
                    .into_iter()
                    .map(|id| id as usize)
                    .zip(download(&confidence))
            });
        judged.collect()
    }

    /// The model that the contest chose.
    pub fn into_winner(self) -> Model {
        self.contest.winner(self.pairs)
    }
}
