//! A network with its tokenizer and tags, stored as a Hugging Face model folder.

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};
use dsner_corpus::TagSet;
use serde_json::{Map, Value};
use tch::Tensor;

use crate::{
    batch::Batch,
    device::{Compute, download},
    encoder::{Config, Network, Origin, TensorFile},
    hub::Source,
    pieces::{Pieces, Window},
    text::Words,
    tokenizer::Tokenizer,
};

/// The files that [`Model::save`] writes.
pub const FILES: [&str; 4] = [
    "config.json",
    "model.safetensors",
    "tokenizer.json",
    "tokenizer_config.json",
];

pub struct Model {
    pub network: Network,
    pub tokenizer: Tokenizer,
    pub tags: TagSet,
    /// All of `config.json`, so that keys which we do not read survive.
    config: Value,
}

impl Model {
    /// A pretrained encoder under a fresh classifier.
    pub fn pretrained(source: &Source, tags: TagSet, seed: u64, compute: Compute) -> Result<Self> {
        Self::shortened(source, 1.0, tags, seed, compute)
    }

    /// As [`Self::pretrained`], with only the lowest `depth` share of the layers.
    pub fn shortened(
        source: &Source,
        depth: f64,
        tags: TagSet,
        seed: u64,
        compute: Compute,
    ) -> Result<Self> {
        let mut config = read_config(source)?;
        config["num_hidden_layers"] = Config::from_json(&config)?.layers_within(depth).into();
        let tokenizer = Tokenizer::load(&source.file("tokenizer.json")?)?;
        let weights = TensorFile::open(&source.file("model.safetensors")?)?;
        Self::new(
            config,
            tokenizer,
            tags,
            Origin::Encoder(weights, seed),
            compute,
        )
    }

    /// A model that [`Self::save`] wrote.
    pub fn load(folder: &Path, compute: Compute) -> Result<Self> {
        let source = Source::Folder(folder.into());
        let config = read_config(&source)?;
        let tags = read_tags(&config)
            .with_context(|| format!("{} is not a tagger that dsner trained", folder.display()))?;
        let tokenizer = Tokenizer::load(&source.file("tokenizer.json")?)?;
        let weights = TensorFile::open(&source.file("model.safetensors")?)?;
        Self::new(config, tokenizer, tags, Origin::Tagger(weights), compute)
    }

    pub(crate) fn new(
        config: Value,
        tokenizer: Tokenizer,
        tags: TagSet,
        origin: Origin,
        compute: Compute,
    ) -> Result<Self> {
        let network = Network::new(Config::from_json(&config)?, tags.len(), origin, compute)?;
        ensure!(
            tokenizer.vocabulary_size() as i64 <= network.config.vocab_size,
            "tokenizer.json has more pieces than the encoder's vocab_size; they are of different models"
        );
        Ok(Self {
            network,
            tokenizer,
            tags,
            config,
        })
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        let mut config = self.config.as_object().cloned().unwrap_or_default();
        for stale in [
            "torch_dtype",
            "dtype",
            "num_labels",
            "_num_labels",
            "_name_or_path",
        ] {
            config.shift_remove(stale);
        }
        let names = self.tags.names().iter().enumerate();
        let by_id: Map<_, _> = names
            .clone()
            .map(|(id, name)| (id.to_string(), name.as_str().into()))
            .collect();
        let by_name: Map<_, _> = names.map(|(id, name)| (name.clone(), id.into())).collect();
        config.insert(
            "architectures".into(),
            [self.network.config.tagging_architecture()].into(),
        );
        config.insert("id2label".into(), by_id.into());
        config.insert("label2id".into(), by_name.into());

        fs::create_dir_all(folder)?;
        fs::write(
            folder.join("config.json"),
            format!("{:#}\n", Value::from(config)),
        )?;
        self.tokenizer
            .save(folder, self.network.config.max_length())?;
        TensorFile::write(
            &folder.join("model.safetensors"),
            &self.network.weights.named(),
            ("format", "pt"),
        )
    }

    pub fn windows(&self, pieces: &Pieces, passages: &[Words]) -> Vec<Window> {
        pieces.windows(passages, self.network.config.max_length() - 2)
    }

    pub fn pack(&self, pieces: &Pieces, windows: &[Window]) -> Batch {
        Batch::pack(
            pieces,
            windows,
            self.tokenizer.markers,
            self.network.compute,
        )
    }

    /// A row of logits for each word of the passages, from this model's network or its teacher.
    pub fn logits(&self, network: &Network, pieces: &Pieces, passages: &[Words]) -> Vec<f32> {
        self.logits_while(network, pieces, passages, || true)
    }

    /// As [`Self::logits`], but the rows end where `goes_on` first said no.
    pub(crate) fn logits_while(
        &self,
        network: &Network,
        pieces: &Pieces,
        passages: &[Words],
        goes_on: impl Fn() -> bool,
    ) -> Vec<f32> {
        // Several batches are queued before the first is read, so that a GPU is never idle.
        let mut batches = self.batches(pieces, passages).take_while(|_| goes_on());
        let mut logits = Vec::new();
        loop {
            let queued: Vec<Tensor> = batches
                .by_ref()
                .take(16)
                .map(|batch| network.predict(&batch))
                .collect();
            if queued.is_empty() {
                return logits;
            }
            logits.extend(download::<f32>(&Tensor::cat(&queued, 0)));
        }
    }

    /// The passages in batches of a size that keeps the device busy and its memory bounded.
    pub fn batches<'a>(
        &'a self,
        pieces: &'a Pieces,
        passages: &[Words],
    ) -> impl Iterator<Item = Batch> + use<'a> {
        let budget = if self.network.compute.device.is_cuda() {
            16_384
        } else {
            1_536
        };
        let mut windows = self.windows(pieces, passages).into_iter();
        std::iter::from_fn(move || {
            let (mut group, mut size) = (Vec::new(), 0);
            while size < budget
                && let Some(window) = windows.next()
            {
                size += pieces.ids(window.context.clone()).len() + 2;
                group.push(window);
            }
            (!group.is_empty()).then(|| self.pack(pieces, &group))
        })
    }
}

/// Reads `config.json` and refuses an unsupported architecture, before any large download.
pub fn read_config(source: &Source) -> Result<Value> {
    let path = source.file("config.json")?;
    let read = || -> Result<Value> {
        let json = serde_json::from_slice(&fs::read(&path)?)?;
        Config::from_json(&json)?;
        Ok(json)
    };
    read().with_context(|| format!("cannot use {}", path.display()))
}

fn read_tags(config: &Value) -> Result<TagSet> {
    let by_id = config["id2label"]
        .as_object()
        .context("its config.json has no id2label")?;
    let names: Vec<&str> = (0..by_id.len())
        .filter_map(|id| by_id.get(&id.to_string())?.as_str())
        .collect();
    let tags = TagSet::new(
        names
            .iter()
            .filter_map(|name| name.strip_prefix("B-"))
            .map(String::from),
    );
    ensure!(
        tags.names() == names,
        "its labels are not O, then B- and I- of each type in order"
    );
    Ok(tags)
}
