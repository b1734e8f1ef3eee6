//! A model's `config.json`, and the encoder that it describes.

use std::fs;

use anyhow::{Context, Result, ensure};
use dsner_corpus::TagSet;
use dsner_hub::Source;
use dsner_tagging::MAX_WORD_PIECES;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{
    encoder::{Architecture, Dimensions, Encoder},
    encoders::ARCHITECTURES,
    heads::HeadKind,
    layout::Layout,
};

/// Names any head but the default one, which is that of transformers.
const HEAD_KEY: &str = "dsner_head";

#[derive(Clone)]
pub struct Config {
    /// All of the file, so that keys which we do not read survive.
    json: Value,
    architecture: &'static Architecture,
}

impl Config {
    /// Refuses an encoder that is not supported, before any large download.
    pub fn read(source: &Source) -> Result<Self> {
        let path = source.file("config.json")?;
        let read = || Self::from_json(serde_json::from_slice(&fs::read(&path)?)?);
        read().with_context(|| format!("cannot use {}", path.display()))
    }

    pub(crate) fn from_json(json: Value) -> Result<Self> {
        let model_type = &json["model_type"];
        let architecture = ARCHITECTURES
            .iter()
            .find(|known| model_type == known.model_type)
            .with_context(|| {
                let known: Vec<&str> = ARCHITECTURES.iter().map(|it| it.model_type).collect();
                format!(
                    "the architecture {model_type} is not supported; use one of {}",
                    known.join(", ")
                )
            })?;
        let config = Self { json, architecture };
        let dimensions = config.dimensions()?;
        ensure!(dimensions.layers > 0, "the encoder has no layers");
        ensure!(
            dimensions.max_length >= 2 * MAX_WORD_PIECES,
            "max_position_embeddings is too small to hold a few words"
        );
        Ok(config)
    }

    /// The encoder, and the layout of its tensors. No weight is allocated.
    pub(crate) fn encoder(&self) -> Result<(Box<dyn Encoder>, Layout)> {
        let mut layout = Layout::new(self.architecture.prefix);
        let encoder = (self.architecture.build)(&self.json, &mut layout)?;
        layout.leave_encoder();
        Ok((encoder, layout))
    }

    pub fn dimensions(&self) -> Result<Dimensions> {
        Ok(self.encoder()?.0.dimensions())
    }

    /// The floating-point operations of one piece's matrix products in one layer, forward.
    pub fn layer_operations(&self) -> Result<f64> {
        Ok(self.encoder()?.1.layer_operations())
    }

    /// Keeps a share of the layers, from the bottom, rounded up.
    pub fn shorten(&mut self, share: f64) -> Result<()> {
        let layers = (share * self.dimensions()?.layers as f64).ceil() as usize;
        self.json[self.architecture.layers_key] = layers.into();
        if let Some(Value::Array(types)) = self.json.get_mut("layer_types") {
            types.truncate(layers);
        }
        Ok(())
    }

    /// Sets `pad_token_id` where the file leaves it out.
    pub(crate) fn assume_padding(&mut self, id: u32) {
        if self.json["pad_token_id"].is_null() {
            self.json["pad_token_id"] = id.into();
        }
    }

    pub(crate) fn head(&self) -> Result<HeadKind> {
        let named = Option::deserialize(&self.json[HEAD_KEY])
            .context("its head is unknown; upgrade dsner")?;
        Ok(named.unwrap_or_default())
    }

    pub(crate) fn tags(&self) -> Result<TagSet> {
        let by_id = self.json["id2label"]
            .as_object()
            .context("its config.json has no id2label")?;
        let names: Vec<&str> = (0..by_id.len())
            .filter_map(|id| by_id.get(&id.to_string())?.as_str())
            .collect();
        let tags = TagSet::from_tags(names.iter().copied());
        ensure!(
            tags.names() == names,
            "its labels are not O, then B- and I- of each type in order"
        );
        Ok(tags)
    }

    /// The file for a trained model.
    pub(crate) fn to_json(&self, head: HeadKind, tags: &TagSet) -> Result<Value> {
        let mut json = self.json.as_object().cloned().unwrap_or_default();
        for stale in [
            "torch_dtype",
            "dtype",
            "num_labels",
            "_num_labels",
            "_name_or_path",
            HEAD_KEY,
        ] {
            json.shift_remove(stale);
        }
        let names = tags.names().iter().enumerate();
        let by_id: Map<_, _> = names
            .clone()
            .map(|(id, name)| (id.to_string(), name.as_str().into()))
            .collect();
        let by_name: Map<_, _> = names.map(|(id, name)| (name.clone(), id.into())).collect();
        json.insert(
            "architectures".into(),
            [self.architecture.token_classifier].into(),
        );
        json.insert("id2label".into(), by_id.into());
        json.insert("label2id".into(), by_name.into());
        if head != HeadKind::default() {
            json.insert(HEAD_KEY.into(), serde_json::to_value(head)?);
        }
        Ok(json.into())
    }
}
