//! A network with its tokenizer and tags, stored as a Hugging Face model folder.

use std::{fs, path::Path, rc::Rc};

use anyhow::{Context, Result, ensure};
use dsner_corpus::TagSet;
use dsner_device::{Compute, download};
use dsner_hub::Source;
use dsner_tagging::{Pieces, Tokenizer, Window, Words};
use tch::Tensor;

use crate::{
    batch::Batch,
    config::Config,
    heads::HeadKind,
    import::Origin,
    network::Network,
    parameters::{Module, Parameters},
    tensor_file::TensorFile,
};

/// The files that [`Model::save`] writes.
pub const MODEL_FILES: [&str; 4] = [
    "config.json",
    "model.safetensors",
    "tokenizer.json",
    "tokenizer_config.json",
];

pub struct Model {
    pub network: Network,
    pub tokenizer: Rc<Tokenizer>,
    pub tags: TagSet,
    config: Config,
    head: HeadKind,
}

/// What to make of a pretrained encoder.
pub struct ModelPlan {
    /// The share of its layers that is kept, from the bottom.
    pub depth: f64,
    pub head: HeadKind,
    pub tags: TagSet,
    /// For the head's first weights.
    pub seed: u64,
}

impl Default for ModelPlan {
    fn default() -> Self {
        Self {
            depth: 1.0,
            head: HeadKind::default(),
            tags: TagSet::new([]),
            seed: 1,
        }
    }
}

impl Model {
    /// A pretrained encoder under a new head.
    pub fn pretrained(source: &Source, plan: ModelPlan, compute: Compute) -> Result<Self> {
        let mut config = Config::read(source)?;
        config.shorten(plan.depth)?;
        let tokenizer = Tokenizer::pretrained(&source.file("tokenizer.json")?)?;
        config.assume_padding(tokenizer.special.padding);
        let weights = TensorFile::open(&source.file("model.safetensors")?)?;
        let origin = Origin::Encoder(weights, plan.seed);
        Self::new(config, tokenizer, plan.head, plan.tags, origin, compute)
    }

    /// A model that [`Self::save`] wrote.
    pub fn load(folder: &Path, compute: Compute) -> Result<Self> {
        let source = Source::Folder(folder.into());
        let mut config = Config::read(&source)?;
        // A stored model that does not state its padding id was trained with 0.
        config.assume_padding(0);
        let tags = config
            .tags()
            .with_context(|| format!("{} is not a tagger that dsner trained", folder.display()))?;
        let head = config
            .head()
            .with_context(|| format!("cannot use {}", folder.display()))?;
        let tokenizer = Tokenizer::load(&source.file("tokenizer.json")?)?;
        let weights = TensorFile::open(&source.file("model.safetensors")?)?;
        Self::new(
            config,
            tokenizer,
            head,
            tags,
            Origin::Tagger(weights),
            compute,
        )
    }

    pub(crate) fn new(
        config: Config,
        tokenizer: Tokenizer,
        head: HeadKind,
        tags: TagSet,
        origin: Origin,
        compute: Compute,
    ) -> Result<Self> {
        let network = Network::new(&config, head, tags.len(), origin, compute)?;
        ensure!(
            tokenizer.vocabulary_size() as i64 <= network.dimensions.vocabulary,
            "tokenizer.json has more pieces than the encoder's vocab_size; they are of different models"
        );
        Ok(Self {
            network,
            tokenizer: Rc::new(tokenizer),
            tags,
            config,
            head,
        })
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        fs::create_dir_all(folder)?;
        let config = self.config.to_json(self.head, &self.tags)?;
        fs::write(folder.join("config.json"), format!("{config:#}\n"))?;
        self.tokenizer
            .save(folder, self.network.dimensions.max_length)?;
        let tensors = self.parameters().named();
        TensorFile::write(
            &folder.join("model.safetensors"),
            &tensors,
            ("format", "pt"),
        )
    }

    pub fn compute(&self) -> Compute {
        self.parameters().compute
    }

    /// All the passages as one batch.
    pub fn batch(&self, pieces: &Pieces, passages: &[Words]) -> Batch {
        self.pack(pieces, &self.windows(pieces, passages))
    }

    /// The passages in batches of a size that keeps the device busy and its memory bounded.
    pub fn batches<'a>(
        &'a self,
        pieces: &'a Pieces,
        passages: &[Words],
    ) -> impl Iterator<Item = Batch> + use<'a> {
        let budget = if self.compute().device.is_cuda() {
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

    fn windows(&self, pieces: &Pieces, passages: &[Words]) -> Vec<Window> {
        pieces.windows(passages, self.network.dimensions.max_length - 2)
    }

    fn pack(&self, pieces: &Pieces, windows: &[Window]) -> Batch {
        Batch::pack(pieces, windows, self.tokenizer.special, self.compute())
    }

    /// A row of scores for each word of the passages.
    pub fn scores(&self, pieces: &Pieces, passages: &[Words]) -> Vec<f32> {
        self.scores_until(pieces, passages, &|| false)
    }

    /// As [`Self::scores`], but the rows end where `should_stop` first said yes.
    pub fn scores_until(
        &self,
        pieces: &Pieces,
        passages: &[Words],
        should_stop: &dyn Fn() -> bool,
    ) -> Vec<f32> {
        // Several batches are queued before the first is read, so that a GPU is never idle.
        let mut batches = self
            .batches(pieces, passages)
            .take_while(|_| !should_stop());
        let mut scores = Vec::new();
        loop {
            let queued = batches.by_ref().take(16);
            let queued: Vec<Tensor> = queued.map(|batch| self.network.predict(&batch)).collect();
            if queued.is_empty() {
                return scores;
            }
            scores.extend(download::<f32>(&Tensor::cat(&queued, 0)));
        }
    }
}

impl Module for Model {
    fn parameters(&self) -> &Parameters {
        &self.network.parameters
    }

    fn parameters_mut(&mut self) -> &mut Parameters {
        &mut self.network.parameters
    }

    fn duplicate(&self) -> Self {
        Self {
            network: self.network.duplicate(),
            tokenizer: self.tokenizer.clone(),
            tags: self.tags.clone(),
            config: self.config.clone(),
            head: self.head,
        }
    }
}
