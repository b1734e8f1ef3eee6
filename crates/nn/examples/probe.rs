//! Writes what `checks/test_transformers.py` compares with Python: `probe ENCODER FOLDER`.
//!
//! FOLDER holds `sentences.json`, a list of lists of words. It receives the model, and the logits
//! and gradients for those sentences when word number n has the tag n mod 3.

use std::{env, fs, path::PathBuf};

use anyhow::{Result, bail};
use dsner_corpus::TagSet;
use dsner_device::Compute;
use dsner_hub::Source;
use dsner_nn::{
    dropout::Dropout,
    encoder::{TensorFile, Trained},
    method::{Lesson, rules},
    model::Model,
    text::Sentences,
};
use tch::{Device, Kind, Tensor};

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [encoder, folder] = arguments.as_slice() else {
        bail!("usage: probe ENCODER FOLDER")
    };
    let folder = PathBuf::from(folder);
    let sentences: Vec<Vec<String>> =
        serde_json::from_slice(&fs::read(folder.join("sentences.json"))?)?;
    let mut model = Model::pretrained(
        &Source::hub(encoder),
        TagSet::new(["LOC".into()]),
        1,
        Compute::CPU_FP32,
    )?;
    model.save(&folder)?;

    let pieces = model
        .tokenizer
        .encode(sentences.iter().flatten().map(String::as_str))?;
    let windows = model.windows(&pieces, &Sentences::of(&sentences).ranges());
    let alone: Vec<Tensor> = windows
        .chunks(1)
        .map(|one| model.network.predict(&model.pack(&pieces, one)))
        .collect();
    let batch = model.pack(&pieces, &windows);
    let mut tensors = vec![
        ("packed".into(), model.network.predict(&batch)),
        ("alone".into(), Tensor::cat(&alone, 0)),
    ];

    model.network.train(Trained::Everything);
    let network = &model.network;
    let (logits, trace) = network.study(&network.trunk(&batch), &batch, &mut Dropout::Off);
    let labels =
        Tensor::arange(pieces.word_count() as i64, (Kind::Int64, Device::Cpu)).remainder(3);
    let lesson = Lesson {
        targets: rules::one_hot(&labels, 3),
        weights: labels.ones_like(),
        decisions: None,
        penalty: None,
    };
    let gradients = network.gradients(trace, &lesson.loss(&logits.log_softmax(-1, None)));
    tensors.extend(network.weights.name_trained(&gradients));
    TensorFile::write(
        &folder.join("probe.safetensors"),
        &tensors,
        ("format", "pt"),
    )
}
