//! Times the real training step and tagging on given sentences, for `benches/bench.py`.

use std::{collections::BTreeMap, path::PathBuf, time::Instant};

use anyhow::Result;
use serde::Deserialize;
use tch::{Cuda, Tensor};

use crate::{
    calibrate::Decoding,
    device::{Compute, Device, Precision},
    encoder::Trained,
    method::{
        Censor, CensorSettings, Distant, Exchange, Grouping, Labels, Method, Targets, Uncertainty,
    },
    model::Model,
    pieces::Pieces,
    text::Sentences,
    train::{Contest, Following, Keep, Pair, Role, Schedule, Settings, Training},
};

/// A sentence as the piece ids of each word.
type Sentence = Vec<Vec<u32>>;

#[derive(Deserialize)]
pub struct Request {
    /// Model folders. Warm-up and tagging use the first.
    models: Vec<PathBuf>,
    precision: Precision,
    rows: BTreeMap<String, Row>,
    /// Each is timed once; for tagging, they are the sets of sentences to tag.
    batches: BTreeMap<String, Vec<Vec<Sentence>>>,
}

#[derive(Deserialize)]
struct Row {
    /// `step`, `warm_up` or `tag`: the work, and the name of its batches.
    work: String,
    frozen: Option<f64>,
    /// The layers that the dropout passes run again; none switches uncertainty off.
    pass_layers: Option<usize>,
    attention_dropout: bool,
    #[serde(default)]
    legal_sequences: bool,
}

/// For each row, the seconds that each of its batches took.
pub fn measure(request: &Request, device: Device) -> Result<BTreeMap<&str, Vec<f64>>> {
    let compute = Compute::new(device, request.precision)?;
    let mut times = BTreeMap::new();
    for (name, row) in &request.rows {
        let batches = &request.batches[&row.work];
        let sentences = batches.concat();
        let pieces: Pieces = sentences.iter().flatten().collect();
        let mut ranges = Sentences::of(&sentences).ranges().into_iter();
        let batches: Vec<Vec<_>> = batches
            .iter()
            .map(|batch| ranges.by_ref().take(batch.len()).collect())
            .collect();
        let seconds = if row.work == "tag" {
            let model = Model::load(&request.models[0], compute)?;
            batches
                .iter()
                .map(|batch| timed(compute, || model.logits(&model.network, &pieces, batch)))
                .collect()
        } else {
            let mut training = training(request, row, &pieces, batches[0].len(), compute)?;
            batches
                .iter()
                .enumerate()
                .map(|(step, batch)| timed(compute, || training.step(step, batch)))
                .collect()
        };
        times.insert(name.as_str(), seconds);
    }
    Ok(times)
}

/// The paper's settings for CoNLL03, but for what the row changes.
fn training(
    request: &Request,
    row: &Row,
    pieces: &Pieces,
    batch_size: usize,
    compute: Compute,
) -> Result<Training> {
    let words = pieces.word_count();
    let labels = Labels {
        distant: vec![Some(0); words],
        trusted: vec![false; words],
    };
    let trained = row.frozen.map_or(Trained::Everything, Trained::Above);
    let pair = |folder: &PathBuf| -> Result<Pair> {
        Ok(Pair::new(
            Model::load(folder, compute)?,
            trained,
            pieces.clone(),
            pieces.clone(),
        ))
    };
    let in_attention = row.attention_dropout;
    let (pairs, method): (_, Box<dyn Method>) = if row.work == "warm_up" {
        let pair = pair(&request.models[0])?;
        let tags = pair.student.tags.len();
        (
            vec![pair],
            Box::new(Distant::new(&labels, &vec![1.0; words], 0.0, tags, compute)),
        )
    } else {
        let settings = CensorSettings {
            targets: Targets::Hard,
            legal_sequences: row.legal_sequences,
            confidence: 0.9,
            uncertainty: row.pass_layers.map(|layers| Uncertainty {
                threshold: 0.01,
                passes: 8,
                dropout: 0.5,
                layers,
                in_attention,
            }),
            exchange: Some(Exchange {
                share: 0.3,
                within: Grouping::Sentence,
            }),
            agreement: true,
            update_cycle: None,
            distillation: None,
        };
        (
            request.models.iter().map(pair).collect::<Result<_>>()?,
            Box::new(Censor::new(
                settings,
                &labels,
                request.models.len(),
                compute,
            )),
        )
    };
    let steps = 1_000;
    Ok(Training::new(
        Schedule {
            passages: Vec::new(),
            seed: 1,
            batch_size,
            steps,
            iteration_steps: steps,
            learning_rate: 1e-5,
            ramp_steps: 0,
            decay: true,
            backwards: false,
        },
        Settings {
            dropout: 0.1,
            attention_dropout: in_attention,
            following: Following::Average(0.995),
        },
        pairs,
        method,
        Contest::new(None, &[Role::Teacher], Decoding::Argmax, Keep::Last),
    ))
}

fn timed<T>(compute: Compute, work: impl FnOnce() -> T) -> f64 {
    let started = Instant::now();
    drop(work());
    if let tch::Device::Cuda(index) = compute.device {
        Cuda::synchronize(index as i64);
    }
    started.elapsed().as_secs_f64()
}

/// Floating-point operations a second in a matrix product of an encoder's shape: the best of a few.
pub fn product_rate(compute: Compute) -> f64 {
    let (rows, hidden, inner) = (700, 768, 3072);
    let matrix = |rows| Tensor::ones([rows, hidden], (compute.kind, compute.device));
    let (input, weight) = (matrix(rows), matrix(inner));
    let times = (0..6).map(|_| timed(compute, || input.linear::<Tensor>(&weight, None)));
    (2 * rows * hidden * inner) as f64 / times.fold(f64::INFINITY, f64::min)
}
