//! Trains a tagger: joins a stage's inputs, its settings and its method to the trainer.

use anyhow::Result;
use dsner_audit::log::{DEV_SCORES, STEPS};
use dsner_corpus::store::is_running_text;
use dsner_device::explain_out_of_memory;
use dsner_engine::{Input, Job, Output, Summary};
use dsner_nn::{MaskPool, Model};
use dsner_train::{
    ModelSelector, Trainer,
    methods::MethodSettings,
    tagging::{DevData, DeviceLabels, Tagging},
};

use super::{
    data::{Data, dev_pieces, read_dev},
    log::{TaggingLog, candidate_name},
    recorder::train,
    settings::{Length, TrainingSettings},
    training_record::TrainingRecord,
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
        Output::new(STEPS, TABLE, STEPS),
        Output::new("dev_scores", TABLE, DEV_SCORES),
    ]
}

/// How a stage trains.
pub struct Plan {
    pub settings: TrainingSettings,
    pub method: Box<dyn MethodSettings>,
    pub length: Length,
    /// How many sentences the teachers relabel after each iteration; `None` if there is no log.
    pub followed: Option<usize>,
}

/// Trains the students, and stores the best model. See [`TrainingRecord`] for `is_trial`.
pub fn run(
    job: &Job,
    plan: &Plan,
    data: &Data,
    mut students: Vec<Model>,
    is_trial: bool,
) -> Result<Summary> {
    explain_out_of_memory("lower `batch_size`, or raise `frozen`", || {
        let settings = &plan.settings;
        for student in &mut students {
            student.network.train(settings.frozen);
        }
        let task = task(job, settings, data, &students)?;
        let epoch = task.sampler.epoch_steps();
        let schedule = settings.schedule(epoch, plan.length);
        tracing::info!(
            "{} steps, which is {:.2} epochs, in {} iterations",
            schedule.steps,
            schedule.steps as f64 / epoch as f64,
            schedule.iterations()
        );
        let method = plan.method.build(&task, &students)?;
        let selector = ModelSelector::new(plan.method.candidates(), settings.keep);
        let mut trainer = Trainer::new(task, method, students, schedule, selector);
        let has_learnt = train(job, &mut trainer, |trainer| {
            TaggingLog::resume(job, data, trainer, plan.followed)
        })?;
        anyhow::ensure!(
            has_learnt,
            "no word was selected in any step, so nothing was learnt. Warm up for longer, lower `sigma_confidence` or raise `sigma_uncertainty`"
        );

        let best = trainer.selector.best().cloned();
        let kept = best.as_ref().map_or(String::new(), |best| {
            let (name, f1) = (candidate_name(&trainer, best), best.tuned.f1);
            format!(
                "; kept {name} of iteration {}, dev F1 {f1:.2}",
                best.iteration
            )
        });
        let (mut model, network, task) = trainer.into_best_model();
        if let Some(best) = best {
            model.network.add_biases(&best.tuned.biases);
        }
        let folder = job.output("model")?;
        model.save(&folder)?;
        TrainingRecord {
            is_trial,
            running_text: is_running_text(job.input("train")?)?,
            ..TrainingRecord::measure(&model, &task.pieces[network], data)
        }
        .write(&folder)?;
        Ok(Summary::new().note(format!("{} steps{kept}", schedule.steps)))
    })
}

fn task(
    job: &Job,
    settings: &TrainingSettings,
    data: &Data,
    students: &[Model],
) -> Result<Tagging> {
    let compute = students[0].compute();
    let train_pieces = |student: &Model| read_pieces(job.input("train")?, &student.tokenizer);
    let dev = read_dev(job, &data.tags, settings.dev_sentences)?.map(|set| -> Result<_> {
        let pieces = students.iter().map(|student| dev_pieces(job, student));
        Ok(DevData {
            set,
            pieces: pieces.collect::<Result<_>>()?,
            decoding: settings.decoding,
        })
    });
    Ok(Tagging {
        sampler: settings.sampler(data.sentences.passages()),
        pieces: students.iter().map(train_pieces).collect::<Result<_>>()?,
        labels: DeviceLabels::new(&data.labels, compute),
        dev: dev.transpose()?,
        noisy_text: data.noisy_text(job, settings, students)?,
        masks: MaskPool::new(settings.dropout, compute),
        attention_dropout: settings.attention_dropout,
    })
}
