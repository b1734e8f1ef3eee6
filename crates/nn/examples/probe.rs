//! Writes what `checks/test_transformers.py` compares with Python: `probe ENCODER FOLDER`.
//!
//! FOLDER holds `sentences.json`, a list of lists of words. It receives the model, and the logits
//! and gradients for those sentences when word number n has the tag n mod 3.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use anyhow::{Result, bail};
use dsner_corpus::TagSet;
use dsner_device::Compute;
use dsner_hub::Source;
use dsner_nn::{Dropout, Model, ModelPlan, TensorFile};
use dsner_tagging::Sentences;
use tch::{Device, Kind, Tensor};

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [encoder, folder] = arguments.as_slice() else {
        bail!("usage: probe ENCODER FOLDER")
    };
    let folder = PathBuf::from(folder);
    let sentences: Vec<Vec<String>> =
        serde_json::from_slice(&fs::read(folder.join("sentences.json"))?)?;
    let source = match Path::new(encoder).is_dir() {
        true => Source::Folder(encoder.into()),
        false => Source::hub(encoder),
    };
    let plan = ModelPlan {
        tags: TagSet::new(["LOC".into()]),
        ..ModelPlan::default()
    };
    let mut model = Model::pretrained(&source, plan, Compute::CPU_FP32)?;
    model.save(&folder)?;

    let pieces = model
        .tokenizer
        .encode(sentences.iter().flatten().map(String::as_str))?;
    let passages = Sentences::of(&sentences).ranges();
    let alone: Vec<Tensor> = passages
        .chunks(1)
        .map(|one| model.network.predict(&model.batch(&pieces, one)))
        .collect();
    let batch = model.batch(&pieces, &passages);
    let mut tensors = vec![
        ("packed".into(), model.network.predict(&batch)),
        ("alone".into(), Tensor::cat(&alone, 0)),
    ];

    model.network.train(None);
    let network = &model.network;
    let (logits, tape) =
        network.forward_train(&network.forward_frozen(&batch), &batch, &mut Dropout::Off);
    let labels =
        Tensor::arange(pieces.word_count() as i64, (Kind::Int64, Device::Cpu)).remainder(3);
    let losses = network.losses(
        &network.normalise(&logits),
        &labels.one_hot(3),
        &labels.ones_like(),
        &batch,
    );
    let gradients = tape.gradients(&network.parameters, &losses.mean(Kind::Float));
    tensors.extend(network.parameters.name_trained(&gradients));
    TensorFile::write(
        &folder.join("probe.safetensors"),
        &tensors,
        ("format", "pt"),
    )
}
