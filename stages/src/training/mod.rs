//! What the training stages share: their parameters, their inputs, and the run itself.

mod data;
mod log;
mod parameters;
mod recorder;

use anyhow::{Result, ensure};
use dsner_audit::log::DEV_SCORES;
use dsner_device::explain_out_of_memory;
use dsner_engine::{Input, Job, Output, Summary};
use dsner_nn::{
    method::Method,
    model::Model,
    train::{Contest, Following, Pair, Role, Training},
};

pub(crate) use self::parameters::training_parameters;
use self::recorder::Recorder;
pub use self::{
    data::{Data, dev_pieces, read_dev, read_labelled},
    parameters::{Length, Shared},
};
use crate::{
    data::{LABELS, MODEL, PIECES, TABLE},
    tokenize::read_pieces,
};

pub fn inputs() -> Vec<Input> {
    vec![
        Input::one("train", PIECES),
        Input::one("labels", LABELS),
        Input::optional("dev", PIECES),
        Input::optional("dev_labels", LABELS),
    ]
}

pub fn outputs() -> Vec<Output> {
    vec![
        Output::new("model", MODEL, "model"),
        Output::new("steps", TABLE, "steps"),
        Output::new("dev_scores", TABLE, DEV_SCORES),
    ]
}

/// What a kind of training stage adds to its [`Shared`] parameters.
pub struct Plan {
    pub students: Vec<Model>,
    pub method: Box<dyn Method>,
    pub following: Following,
    pub length: Length,
    /// The networks of each pair that may become the stage's model.
    pub candidates: &'static [Role],
    /// How many sentences the teachers relabel after each iteration; `None` if there is no log.
    pub followed: Option<usize>,
}

/// Trains, from a checkpoint if an earlier attempt left one, and stores the winning model.
pub fn run(job: &Job, shared: &Shared, data: &Data, plan: Plan) -> Result<Summary> {
    explain_out_of_memory("lower `batch_size`, or raise `frozen`", || {
        let schedule = shared.schedule(data.sentences.passages(), plan.length);
        let gold = read_dev(job, &data.tags, shared.dev_sentences)?;
        let contest = Contest::new(gold, plan.candidates, shared.decoding, shared.keep);
        let mut pairs = Vec::new();
        for student in plan.students {
            let train = read_pieces(job.input("train")?, &student.tokenizer)?;
            let dev = dev_pieces(job, &student)?;
            pairs.push(Pair::new(student, shared.trained(), train, dev));
        }
        let noisy_text = data.noisy_text(job, shared, &pairs)?;
        let mut training = Training::new(
            schedule,
            shared.settings(plan.following),
            pairs,
            plan.method,
            contest,
        );
        training.noisy_text = noisy_text;

        let checkpoints = job.checkpoints()?;
        if let Some(checkpoint) = checkpoints.last() {
            training.load_checkpoint(&checkpoint)?;
            tracing::info!("resuming at step {}", training.next_step());
        }
        let mut recorder = Recorder::new(job, data, &training, checkpoints, plan.followed)?;
        training.run(&mut recorder)?;
        ensure!(
            recorder.trained_on_anything()?,
            "no word was selected in any step, so nothing was learnt. Warm up for longer, lower `sigma_confidence` or raise `sigma_uncertainty`"
        );

        let steps = training.schedule.steps;
        let note = match training.contest.leader() {
            Some(best) => format!(
                "{steps} steps; kept {} of iteration {}, dev F1 {:.2}",
                recorder::contestant(&training, best),
                best.iteration,
                best.fit.f1
            ),
            None => format!("{steps} steps"),
        };
        training.into_winner().save(&job.output("model")?)?;
        Ok(Summary::new().note(note))
    })
}
