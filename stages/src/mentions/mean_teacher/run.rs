//! Reads the mentions, trains, and writes what the teacher makes of them.

use std::{collections::BTreeSet, fs, path::PathBuf, rc::Rc};

use anyhow::{Result, ensure};
use dsner_corpus::{
    Record, Span,
    read::{self, Format, Labels, Options, UNTYPED},
    table::parts::Parts,
    vectors,
    write::Writer,
};
use dsner_device::{Compute, Precision, explain_out_of_memory};
use dsner_engine::{Job, Summary};
use dsner_nn::{
    Model, ModelPlan,
    mentions::{
        BiLstms, FrozenEncoder, Mention, MentionClassifier, MentionEncoder, Mentions, Vectors,
    },
    noise::Lexicon,
    seed,
};
use dsner_train::{Keep, ModelSelector, Role, Trainer, methods::mean_teacher, typing::Typing};

use super::settings::{MeanTeacher, MentionReader, SECOND_REVISION};
use crate::{
    hardware,
    mentions::select::{spans, table},
    synonyms,
    training::{self, TaskLog, iteration_parts},
};

const PREDICTED_AT_ONCE: usize = 2_048;

/// The teacher's type and its probability for every mention.
fn predict(trainer: &Trainer<Typing>) -> Vec<(usize, f32)> {
    let all: Vec<usize> = (0..trainer.task.mentions.all.len()).collect();
    let chunks = all.chunks(PREDICTED_AT_ONCE);
    chunks
        .flat_map(|chosen| trainer.teacher_labels(0, chosen))
        .collect()
}

/// Stores the teacher's predictions after every iteration.
struct PredictionLog<'a> {
    records: &'a [Record],
    types: &'a [&'a str],
    parts: Parts,
    latest: &'a mut Vec<(usize, f32)>,
}

impl TaskLog<Typing> for PredictionLog<'_> {
    fn on_iteration_end(&mut self, iteration: usize, trainer: &Trainer<Typing>) -> Result<()> {
        if iteration == 0 {
            return Ok(());
        }
        *self.latest = predict(trainer);
        let rows = table(self.records)
            .with("iteration", self.latest.iter().map(|_| iteration))
            .with(
                "teacher_type",
                self.latest.iter().map(|row| self.types[row.0]),
            )
            .with("confidence", self.latest.iter().map(|row| row.1));
        self.parts.append(trainer.next_step(), &rows)?;
        self.parts.close()
    }

    fn flush(&mut self) -> Result<Vec<PathBuf>> {
        self.parts.files()
    }
}

impl MeanTeacher {
    fn mention_encoder(
        &self,
        job: &Job,
        mentions: &Mentions,
        compute: Compute,
    ) -> Result<Rc<dyn MentionEncoder>> {
        let (first, load) = (
            || hardware::encoder(&self.encoder, job),
            |source| Model::pretrained(&source, ModelPlan::default(), compute),
        );
        if self.reader == MentionReader::Encoder {
            let progress = job.progress("encoding", mentions.all.len() as u64);
            return Ok(Rc::new(FrozenEncoder::new(
                load(first()?)?,
                self.skipped_layers,
                mentions,
                |done| progress.set(done as u64),
            )?));
        }
        let vectors = match &self.vectors {
            Some(file) => {
                let paths = job.fetch(file)?;
                ensure!(
                    paths.len() == 1,
                    "{file} names {} files, where one is needed",
                    paths.len()
                );
                let rows = vectors::read(&paths[0], &mentions.lexicon.words)?;
                tracing::info!(
                    "{} of {} words have a vector",
                    rows.iter().flatten().count(),
                    rows.len() - 1
                );
                Vectors::from_rows(&rows, compute)
            }
            None => {
                let second = self
                    .second_encoder
                    .iter()
                    .map(|encoder| hardware::encoder_at(SECOND_REVISION, encoder, job));
                let sources = [first()]
                    .into_iter()
                    .chain(second)
                    .map(|source| Vectors::from_encoder(&load(source?)?, &mentions.lexicon));
                Vectors::principal(
                    &sources.collect::<Result<Vec<_>>>()?,
                    mentions,
                    self.dimensions,
                )
            }
        };
        Ok(Rc::new(BiLstms::new(vectors, self.lstm_size, compute)))
    }

    /// Returns each mention's type and its probability. A given type stands, whatever the teacher predicts.
    fn train(
        &self,
        job: &Job,
        records: &[Record],
        types: &[&str],
        mentions: Mentions,
    ) -> Result<Vec<(usize, f32)>> {
        let compute = Compute::new(job.host().device.parse()?, Precision::Fp32)?;
        let encoder = self.mention_encoder(job, &mentions, compute)?;
        let rng = seed::rng("classifier", &[self.seed]);
        let student = MentionClassifier::new(encoder, self.hidden_size, types.len(), rng, compute);
        let method = Box::new(mean_teacher::MeanTeacher::new(self.method, &mentions));
        let task = Typing::new(mentions, self.labelled_batch, self.unlabelled_batch);
        let selector = ModelSelector::new(&[Role::Teacher], Keep::Last);
        let mut trainer = Trainer::new(task, method, vec![student], self.schedule(), selector);
        // No checkpoint follows the end of the last iteration, so every attempt that finishes fills this.
        let mut predicted = Vec::new();
        let latest = &mut predicted;
        training::train(job, &mut trainer, move |trainer| {
            let parts = iteration_parts(job.output("predictions")?, trainer)?;
            Ok(PredictionLog {
                records,
                types,
                parts,
                latest,
            })
        })?;
        let decide =
            |(mention, guess): (&Mention, _)| mention.label.map_or(guess, |label| (label, 1.0));
        Ok(trainer
            .task
            .mentions
            .all
            .iter()
            .zip(predicted)
            .map(decide)
            .collect())
    }

    pub(super) fn type_mentions(&self, job: &Job) -> Result<Summary> {
        let records = read::records(
            job.input("mentions")?,
            &Options::new(Some(Format::Json), Labels::Required),
        )?;
        let records: Vec<Record> = records.collect::<Result<_>>()?;
        let types: BTreeSet<&str> = spans(&records)
            .map(|(.., span)| span.label.as_str())
            .filter(|&label| label != UNTYPED)
            .collect();
        let types = Vec::from_iter(types);
        let mut lexicon = Lexicon::default();
        let sentences = records
            .iter()
            .map(|record| lexicon.add_sentence(&record.tokens()))
            .collect();
        synonyms::add(
            &mut lexicon,
            self.method.word_noise,
            self.wordnet.as_ref(),
            job,
        )?;
        let mention = |(sentence, _, span): (usize, _, &Span)| Mention {
            sentence,
            words: span.words(),
            label: types.binary_search(&span.label.as_str()).ok(),
        };
        let mentions = Mentions {
            lexicon,
            sentences,
            all: spans(&records).map(mention).collect(),
            types: types.len(),
        };

        let predicted = explain_out_of_memory("lower `unlabelled_batch`", || {
            self.train(job, &records, &types, mentions)
        })?;
        let mut decided = predicted.into_iter();
        let mut writer = Writer::new(fs::File::create(job.output("typed")?)?, Format::Json)?;
        for record in &records {
            let typed = record.spans.iter().flatten().zip(&mut decided);
            let (spans, scores): (Vec<_>, Vec<_>) = typed
                .map(|(span, (label, score))| (Span::new(span.words(), types[label]), score))
                .unzip();
            writer.write(record, &spans, Some(&scores))?;
        }
        writer.finish()?;
        Ok(Summary::new().note(format!("{} steps", self.steps)))
    }
}
