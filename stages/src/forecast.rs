//! Estimates a run's training time before it starts, from its arithmetic and the machine's speed.

use anyhow::{Context, Result, ensure};
use dsner_corpus::store::read_sentences;
use dsner_device::Compute;
use dsner_engine::{Host, Kind, Upcoming};
use dsner_nn::{bench::product_rate, encoder::Config, model::read_config, text::Sentences};
use serde::Deserialize;

use crate::{
    hardware,
    self_train::SelfTrain,
    training::{Length, Shared},
    warm_up::WarmUp,
};

/// The share of the matrix-product rate that training reaches on a CPU.
const EFFICIENCY: f64 = 0.8;

/// A kind of training stage, as far as its cost goes.
pub trait Costed {
    fn plan(&self) -> (Shared, Length);

    /// How many layers each piece passes through in a step besides the student's own work, and
    /// how many networks of a pair are evaluated.
    fn extra_work(&self, layers: f64, trained: f64) -> (f64, f64);

    fn compute(&self, host: &Host) -> Result<Compute>;
}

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
        let mut config = Config::from_json(&read_config(&hardware::named(&stage.encoder))?)?;
        config.num_hidden_layers = config.layers_within(stage.depth());
        Ok(config)
    };
    let (mut total, mut compute) = (0.0, None);
    for stage in stages.iter().filter(|stage| !stage.settled) {
        let (kind, models): (Box<dyn Costed>, Vec<&str>) = match stage.kind {
            WarmUp::NAME => (
                Box::new(WarmUp::deserialize(stage.parameters)?),
                vec![stage.name],
            ),
            SelfTrain::NAME => {
                let models = stage.inputs["models"].iter().map(|&(name, _)| name);
                (
                    Box::new(SelfTrain::deserialize(stage.parameters)?),
                    models.collect(),
                )
            }
            _ => continue,
        };
        let encoders: Vec<Config> = models.into_iter().map(encoder).collect::<Result<_>>()?;
        total += operations(&*kind, stage, &encoders)?;
        compute = Some(kind.compute(host)?);
    }
    let compute = compute.context("nothing is left to train")?;
    ensure!(total > 1e12, "it is over before an estimate is made");
    let time = match total / (EFFICIENCY * product_rate(compute)) / 60.0 {
        ..1.5 => "a minute".to_owned(),
        minutes @ ..120.0 => format!("{minutes:.0} minutes"),
        minutes @ ..2880.0 => format!("{:.0} hours", minutes / 60.0),
        minutes => format!("{:.0} days", minutes / 1440.0),
    };
    // A GPU waits on launches rather than on arithmetic when batches are small.
    let about = if host.device == "cpu" {
        "about"
    } else {
        "at least"
    };
    Ok(format!("training will take {about} {time} on this machine"))
}

/// The floating-point operations of one stage's matrix products.
fn operations(kind: &dyn Costed, stage: &Upcoming, encoders: &[Config]) -> Result<f64> {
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
    let (shared, length) = kind.plan();
    let schedule = shared.schedule(Sentences::of(&train).passages(), length);
    let trained_pieces = pieces(&train) * schedule.steps as f64 / schedule.epoch_steps() as f64;
    let dev_share = shared
        .dev_sentences
        .map_or(1.0, |limit| (limit as f64 / dev.len() as f64).min(1.0));
    let evaluated_pieces = pieces(&dev) * dev_share * schedule.iteration(schedule.steps - 1) as f64;
    let of_encoder = |config: &Config| {
        let layers = config.num_hidden_layers as f64;
        let trained = layers * (1.0 - shared.frozen.unwrap_or(0.0));
        let (extra, evaluated) = kind.extra_work(layers, trained);
        // Backward costs twice as much as forward.
        config.layer_operations()
            * (trained_pieces * (layers + 2.0 * trained + extra)
                + evaluated_pieces * evaluated * layers)
    };
    Ok(encoders.iter().map(of_encoder).sum())
}
