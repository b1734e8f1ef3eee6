//! The one training loop, over a list of teacher-student pairs. A [`Method`] says what the
//! students learn from; warm-up and self-training differ in nothing else.

mod checkpoint;
mod contest;
mod following;
mod journal;
mod noisy_text;
mod pair;
mod schedule;

use std::time::{Duration, Instant};

use anyhow::Result;

use self::journal::Pending;
pub use self::{
    contest::{Contest, Evaluation, Keep},
    following::Following,
    journal::Entry,
    noisy_text::NoisyText,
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
    /// Asks for a rest as soon as can be. That rest must then end the run with an error.
    fn is_stopping(&self) -> bool;
}

/// How the students learn.
#[derive(Clone, Copy)]
pub struct Settings {
    pub dropout: f64,
    pub attention_dropout: bool,
    pub following: Following,
}

pub struct Training {
    pub schedule: Schedule,
    pub pairs: Vec<Pair>,
    pub method: Box<dyn Method>,
    pub contest: Contest,
    pub noisy_text: Option<NoisyText>,
    settings: Settings,
    masks: MaskPool,
    next_step: usize,
    /// Counts iteration 0 too.
    closed_iterations: usize,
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
            closed_iterations: 0,
            noisy_text: None,
        }
    }

    pub fn next_step(&self) -> usize {
        self.next_step
    }

    /// The iteration whose steps are all done, but which is still to be evaluated and closed.
    pub fn unclosed_iteration(&self) -> Option<usize> {
        let ended = match self.next_step.checked_sub(1) {
            Some(last) => self
                .schedule
                .ends_iteration(last)
                .then(|| self.schedule.iteration(last))?,
            None => 0,
        };
        (ended >= self.closed_iterations).then_some(ended)
    }

    /// Trains from the next step to the end of the schedule.
    pub fn run(&mut self, observer: &mut impl Observer) -> Result<()> {
        self.close_iteration(observer)?;
        let mut pending = Vec::new();
        let mut reported = Instant::now();
        let schedule = self.schedule.clone();
        for (step, passages) in (self.next_step..).zip(schedule.batches(self.next_step)) {
            pending.extend(self.step(step, &passages));
            self.next_step = step + 1;
            if schedule.ends_iteration(step)
                || reported.elapsed() >= REPORT_INTERVAL
                || observer.is_stopping()
            {
                observer.record(journal::collect(std::mem::take(&mut pending))?)?;
                observer.rest(self)?;
                self.close_iteration(observer)?;
                reported = Instant::now();
            }
        }
        Ok(())
    }

    /// Evaluations are long, so there is a rest after each.
    fn close_iteration(&mut self, observer: &mut impl Observer) -> Result<()> {
        let Some(iteration) = self.unclosed_iteration() else {
            return Ok(());
        };
        while let Some(entrant) = self.contest.awaited(iteration, self.pairs.len()) {
            self.contest
                .score(iteration, entrant, &self.pairs, || observer.is_stopping());
            observer.rest(self)?;
        }
        observer.close_iteration(iteration, self)?;
        self.closed_iterations = iteration + 1;
        Ok(())
    }

    /// Lines 6 to 11 of Algorithm 1.
    pub(crate) fn step(&mut self, number: usize, passages: &[Words]) -> Vec<Pending> {
        let seed = self.schedule.seed;
        let rng =
            |purpose, network: usize| seed::rng(purpose, &[seed, network as u64, number as u64]);
        let (mut passes, mut traces) = (Vec::new(), Vec::new());
        for (network, Pair { student, train, .. }) in self.pairs.iter().enumerate() {
            let batch = student.pack(train, &student.windows(train, passages));
            let noisy = self
                .noisy_text
                .as_ref()
                .map(|text| text.batch(network, student, passages, rng("word noise", network)));
            let read = noisy.as_ref().unwrap_or(&batch);
            let mut dropout = self
                .masks
                .pass(rng("student", network), self.settings.attention_dropout);
            let trunk = student.network.trunk(read);
            let (logits, trace) = student.network.study(&trunk, read, &mut dropout);
            traces.push(trace);
            passes.push(Pass {
                batch,
                trunk: noisy.is_none().then_some(trunk),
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
            momentum: self.settings.following.momentum(number),
        };
        let mut pending = Vec::new();
        let passes = passes.into_iter().zip(traces);
        for (network, ((pair, (pass, trace)), lesson)) in
            self.pairs.iter_mut().zip(passes).zip(lessons).enumerate()
        {
            let loss = lesson.loss(&pass.log_probabilities);
            let student = &pair.student.network;
            let gradient_norm = pair.optimiser.step(
                update,
                &student.gradients(trace, &loss),
                &mut student.weights.trained(),
                &mut pair.teacher.weights.trained(),
            );
            let progress = number as f64 / self.schedule.steps as f64;
            self.settings
                .following
                .move_tensors(pair, progress, rng("following", network));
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
                let (labels, confidence) = self.method.judge(&pair.teacher, &batch);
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
