//! Times the real training step and tagging on given sentences, for `benches/bench.py`.

use std::{collections::BTreeMap, path::PathBuf, time::Instant};

use anyhow::Result;
use dsner_device::{Compute, Device, Precision};
use dsner_nn::{MaskPool, Model};
use dsner_tagging::{Pieces, Sentences, Words};
use serde::Deserialize;
use tch::{Cuda, Tensor};

use crate::{
    methods::{MethodSettings, censor::CensorSettings, gce::GceSettings},
    schedule::Schedule,
    selection::{Keep, ModelSelector},
    tagging::{BatchSampler, DeviceLabels, Labels, Order, Tagging},
    trainer::Trainer,
};

/// A sentence as the piece ids of each word.
type Sentence = Vec<Vec<u32>>;

#[derive(Deserialize)]
pub struct Request {
    /// Model folders. Warm-up and tagging use the first.
    models: Vec<PathBuf>,
    precision: Precision,
    rows: BTreeMap<String, Case>,
    /// Each is timed once; for tagging, they are the sets of sentences to tag.
    batches: BTreeMap<String, Vec<Vec<Sentence>>>,
}

#[derive(Deserialize)]
struct Case {
    /// `step`, `warm_up` or `tag`: the work, and the name of its batches.
    work: String,
    frozen: Option<f64>,
    /// The layers that the dropout passes run again; none switches uncertainty off.
    pass_layers: Option<usize>,
    attention_dropout: bool,
    #[serde(default)]
    legal_sequences: bool,
}

/// For each case, the seconds that each of its batches took.
pub fn measure(request: &Request, device: Device) -> Result<BTreeMap<&str, Vec<f64>>> {
    let compute = Compute::new(device, request.precision)?;
    let mut times = BTreeMap::new();
    for (name, case) in &request.rows {
        let batches = &request.batches[&case.work];
        let sentences = batches.concat();
        let pieces: Pieces = sentences.iter().flatten().collect();
        let mut ranges = Sentences::of(&sentences).ranges().into_iter();
        let batches: Vec<Vec<_>> = batches
            .iter()
            .map(|batch| ranges.by_ref().take(batch.len()).collect())
            .collect();
        let seconds = if case.work == "tag" {
            let model = Model::load(&request.models[0], compute)?;
            batches
                .iter()
                .map(|batch| timed(compute, || model.scores(&pieces, batch)))
                .collect()
        } else {
            let mut trainer = trainer(request, case, &pieces, &batches, compute)?;
            (0..batches.len())
                .map(|step| timed(compute, || trainer.step(step)))
                .collect()
        };
        times.insert(name.as_str(), seconds);
    }
    Ok(times)
}

/// The paper's settings for CoNLL03, but for what the case changes.
fn trainer(
    request: &Request,
    case: &Case,
    pieces: &Pieces,
    batches: &[Vec<Words>],
    compute: Compute,
) -> Result<Trainer<Tagging>> {
    let (words, momentum) = (pieces.word_count(), 0.995);
    let (folders, method): (_, Box<dyn MethodSettings>) = if case.work == "warm_up" {
        (
            &request.models[..1],
            Box::new(GceSettings { q: 0.0, momentum }),
        )
    } else {
        let settings = CensorSettings {
            legal_sequences: case.legal_sequences,
            uncertainty: case.pass_layers.is_some(),
            pass_layers: case.pass_layers.unwrap_or(0),
            update_cycle: None,
            momentum,
            ..CensorSettings::default()
        };
        (&request.models[..], Box::new(settings))
    };
    let mut students = Vec::new();
    for folder in folders {
        let mut student = Model::load(folder, compute)?;
        student.network.train(case.frozen);
        students.push(student);
    }
    let labels = Labels {
        distant: vec![Some(0); words],
        trusted: vec![false; words],
        weights: Some(vec![1.0; words]),
    };
    let task = Tagging {
        sampler: BatchSampler::new(batches.concat(), batches[0].len(), Order::AsGiven),
        pieces: vec![pieces.clone(); students.len()],
        labels: DeviceLabels::new(&labels, compute),
        dev: None,
        noisy_text: None,
        masks: MaskPool::new(0.1, compute),
        attention_dropout: case.attention_dropout,
    };
    let schedule = Schedule {
        seed: 1,
        steps: 1_000,
        iteration_steps: 1_000,
        learning_rate: 1e-5,
        ramp_steps: 0,
        decay: true,
    };
    let selector = ModelSelector::new(method.candidates(), Keep::Last);
    let method = method.build(&task, &students)?;
    Ok(Trainer::new(task, method, students, schedule, selector))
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
