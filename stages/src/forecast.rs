//! Estimates a run's training time before it starts, from its arithmetic and the machine's speed.

use anyhow::{Context, Result, ensure};
use dsner_corpus::store::read_sentences;
use dsner_device::{Compute, Device};
use dsner_engine::{Host, Kind, Upcoming};
use dsner_nn::Config;
use dsner_tagging::Sentences;
use dsner_train::bench::product_rate;
use serde::Deserialize;

use crate::{hardware, self_train::SelfTrain, training::Plan, warm_up::WarmUp};

/// The share of the matrix-product rate that training reaches on a CPU.
const EFFICIENCY: f64 = 0.8;

pub fn forecast(stages: &[Upcoming], host: &Host) -> Result<String> {
    let encoder = |name: &str| -> Result<Config> {
        let stage = stages
            .iter()
            .find(|stage| stage.name == name && stage.kind == WarmUp::NAME);
        let stage = WarmUp::deserialize(
            stage
                .context("a model does not come from a warm-up")?
                .parameters,
        )?;
        let mut config = Config::read(&hardware::named(&stage.encoder))?;
        config.shorten(stage.depth())?;
        Ok(config)
    };
    let (mut total, mut precision) = (0.0, None);
    for stage in stages.iter().filter(|stage| !stage.settled) {
        let (plan, models) = match stage.kind {
            WarmUp::NAME => (
                WarmUp::deserialize(stage.parameters)?.plan(),
                vec![stage.name],
            ),
            SelfTrain::NAME => {
                let models = stage.inputs["models"].iter().map(|&(name, _)| name);
                (
                    SelfTrain::deserialize(stage.parameters)?.plan(),
                    models.collect(),
                )
            }
            _ => continue,
        };
        let encoders: Vec<Config> = models.into_iter().map(encoder).collect::<Result<_>>()?;
        total += operations(&plan, stage, &encoders)?;
        precision = Some(plan.settings.precision);
    }
    let precision = precision.context("nothing is left to train")?;
    ensure!(total > 1e12, "it is over before an estimate is made");
    // Timing a GPU would leave a CUDA context in the driver, and an exclusive GPU allows only one.
    if host.device != "cpu" {
        return Ok(format!(
            "training will take {:.0} TFLOP of matrix products",
            total / 1e12
        ));
    }
    let compute = Compute::new(Device::Cpu, precision)?;
    let time = match total / (EFFICIENCY * product_rate(compute)) / 60.0 {
        ..1.5 => "a minute".to_owned(),
        minutes @ ..120.0 => format!("{minutes:.0} minutes"),
        minutes @ ..2880.0 => format!("{:.0} hours", minutes / 60.0),
        minutes => format!("{:.0} days", minutes / 1440.0),
    };
    Ok(format!("training will take about {time} on this machine"))
}

/// The floating-point operations of one stage's matrix products.
fn operations(plan: &Plan, stage: &Upcoming, encoders: &[Config]) -> Result<f64> {
    let read = |input: &str| -> Result<Vec<Vec<Vec<u32>>>> {
        let path = stage
            .inputs
            .get(input)
            .and_then(|sources| sources[0].1.as_ref());
        path.map_or(Ok(Vec::new()), |path| read_sentences(path, "piece_ids"))
    };
    let pieces = |text: &[Vec<Vec<u32>>]| {
        (text.iter().flatten().map(Vec::len).sum::<usize>() + 2 * text.len()) as f64
    };
    let (train, dev) = (read("train")?, read("dev")?);
    ensure!(!train.is_empty(), "the text is not tokenized yet");
    let settings = &plan.settings;
    let epoch = settings
        .sampler(Sentences::of(&train).passages())
        .epoch_steps();
    let schedule = settings.schedule(epoch, plan.length);
    let trained_pieces = pieces(&train) * schedule.steps as f64 / epoch as f64;
    let dev_share = settings
        .dev_sentences
        .map_or(1.0, |limit| (limit as f64 / dev.len() as f64).min(1.0));
    let evaluated_pieces = pieces(&dev) * dev_share * schedule.iterations() as f64;
    let of_encoder = |config: &Config| {
        let layers = config.dimensions()?.layers as f64;
        let trained = layers * (1.0 - settings.frozen.unwrap_or(0.0));
        let extra = plan.method.teacher_layers(layers, trained);
        let evaluated = plan.method.candidates().len() as f64;
        // Backward costs twice as much as forward.
        Ok(config.layer_operations()?
            * (trained_pieces * (layers + 2.0 * trained + extra)
                + evaluated_pieces * evaluated * layers))
    };
    encoders.iter().map(of_encoder).sum()
}
