//! Reads the mentions, trains, and writes what the teacher makes of them.

use std::{collections::BTreeSet, fs};

use anyhow::{Result, ensure};
use dsner_corpus::{
    Record, Span, TagSet,
    read::{self, Format, Labels, Options, UNTYPED},
    table::parts::Parts,
    vectors,
    write::Writer,
};
use dsner_device::{Compute, Precision, explain_out_of_memory};
use dsner_engine::{Job, Summary};
use dsner_nn::{
    mention::{self, BiLstms, Encoded, Mention, Mentions, Noise, Settings, Vectors},
    model::Model,
    noise::Lexicon,
};

use super::{MeanTeacher, Reader, SECOND_REVISION};
use crate::{
    hardware,
    mentions::select::{spans, table},
    synonyms,
};

impl MeanTeacher {
    fn settings(&self) -> Settings {
        Settings {
            seed: self.seed,
            steps: self.steps,
            labelled_batch: self.labelled_batch,
            unlabelled_batch: self.unlabelled_batch,
            learning_rate: self.learning_rate,
            momentum: self.momentum,
            consistency: self.consistency,
            ramp: self.ramp,
            hidden: self.hidden_size,
            noise: Noise {
                words: self.word_noise,
                gaussian: self.gaussian,
                dropout: self.dropout,
                mention_dropout: self.mention_dropout,
            },
            noisy_teacher: self.noisy_teacher,
            sharpened: self.sharpened,
            namesakes: self.namesakes,
        }
    }

    fn reader(
        &self,
        job: &Job,
        mentions: &Mentions,
        compute: Compute,
    ) -> Result<Box<dyn mention::Reader>> {
        let (first, load) = (
            || hardware::encoder(&self.encoder, job),
            |source| Model::pretrained(&source, TagSet::new([]), 0, compute),
        );
        if self.reader == Reader::Encoder {
            let progress = job.progress("encoding", mentions.all.len() as u64);
            return Ok(Box::new(Encoded::new(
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
        Ok(Box::new(BiLstms::new(vectors, self.lstm_size, compute)))
    }

    /// Returns the teacher's last predictions, and stores those of every iteration.
    fn train(
        &self,
        job: &Job,
        records: &[Record],
        types: &[&str],
        mentions: &Mentions,
    ) -> Result<Vec<(usize, f32)>> {
        let compute = Compute::new(job.host().device.parse()?, Precision::Fp32)?;
        let mut training = mention::MeanTeacher::new(
            mentions,
            self.reader(job, mentions, compute)?,
            self.settings(),
            compute,
        );
        let mut checkpoints = job.checkpoints()?;
        if let Some(checkpoint) = checkpoints.last() {
            training.load_checkpoint(&checkpoint)?;
            tracing::info!("resuming at step {}", training.next_step());
        }
        let mut parts = Parts::resume(job.output("predictions")?, training.next_step())?;
        let (progress, iteration_steps) = (
            job.progress("training", self.steps as u64),
            self.steps.div_ceil(self.iterations),
        );
        loop {
            let step = training.next_step();
            progress.set(step as u64);
            if checkpoints.is_due() {
                checkpoints.save(&parts.files()?, |path| training.save_checkpoint(path))?;
            }
            training.step()?;
            let is_last = step + 1 == self.steps;
            if is_last || (step + 1).is_multiple_of(iteration_steps) {
                let predicted = training.predict();
                let rows = table(records)
                    .with(
                        "iteration",
                        predicted.iter().map(|_| step / iteration_steps + 1),
                    )
                    .with("teacher_type", predicted.iter().map(|row| types[row.0]))
                    .with("confidence", predicted.iter().map(|row| row.1));
                parts.append(step, &rows)?;
                parts.close()?;
                if is_last {
                    return Ok(predicted);
                }
            }
        }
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
        synonyms::add(&mut lexicon, self.word_noise, self.wordnet.as_ref(), job)?;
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
            self.train(job, &records, &types, &mentions)
        })?;
        // A given type stands, whatever the teacher makes of it.
        let mut decided = mentions
            .all
            .iter()
            .zip(predicted)
            .map(|(mention, guess)| mention.label.map_or(guess, |label| (label, 1.0)));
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
