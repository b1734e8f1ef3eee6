//! Fills a flat buffer from a checkpoint, or with seeded random weights.

use anyhow::{Result, ensure};
use tch::{Kind, Tensor};

use crate::{
    layout::{Layout, Slot},
    memory::flat_buffer,
    seed,
    tensor_file::TensorFile,
};

/// Where a network's weights come from.
pub enum Origin {
    /// A trained tagger, head included.
    Tagger(TensorFile),
    /// A pretrained encoder. The head is drawn from the seed, even if the file has one.
    Encoder(TensorFile, u64),
    Random(u64),
}

/// The head's tensors begin at slot `head`.
pub fn import(layout: &Layout, head: usize, mut origin: Origin) -> Result<Tensor> {
    let flat = flat_buffer(layout.count() as usize, Kind::Float, tch::Device::Cpu);
    for (number, slot) in layout.slots.iter().enumerate() {
        let mut target = flat.narrow(0, slot.offset, slot.count());
        let is_pretrained = matches!(&origin, Origin::Encoder(file, _)
            if number < head && (!slot.is_optional || file.has(&slot.parts[0])));
        let file = match &mut origin {
            Origin::Tagger(file) => file,
            Origin::Encoder(file, _) if is_pretrained => file,
            Origin::Encoder(_, seed) | Origin::Random(seed) => {
                target.copy_(&fresh(slot, *seed, number));
                continue;
            }
        };
        for (name, mut part) in slot
            .parts
            .iter()
            .zip(target.chunk(slot.parts.len() as i64, 0))
        {
            let tensor = file.read(&stored_name(file, name, layout.prefix))?;
            let (found, expected) = (tensor.size(), slot.part_shape());
            ensure!(
                found == expected,
                "{name} has shape {found:?}, but config.json implies {expected:?}"
            );
            part.copy_(&tensor.view([-1]));
        }
    }
    Ok(flat)
}

/// A bare encoder is saved without the prefix, and BERT's own checkpoints use TensorFlow's words.
fn stored_name(file: &TensorFile, name: &str, prefix: &str) -> String {
    let old = name
        .replace("LayerNorm.weight", "LayerNorm.gamma")
        .replace("LayerNorm.bias", "LayerNorm.beta");
    let spellings = [name, &old].into_iter();
    let mut spellings = spellings.flat_map(|name| [name, name.trim_start_matches(prefix)]);
    spellings
        .find(|name| file.has(name))
        .unwrap_or(name)
        .to_owned()
}

/// BERT's initialisation. A vector that is not a bias is the gain of a norm.
fn fresh(slot: &Slot, seed: u64, number: usize) -> Tensor {
    let count = slot.count() as usize;
    let values = match &slot.parts[0] {
        name if name.ends_with("bias") => vec![0.0; count],
        _ if slot.shape.len() == 1 => vec![1.0; count],
        _ => seed::normal(
            &mut seed::rng("weights", &[seed, number as u64]),
            count,
            0.02,
        ),
    };
    Tensor::from_slice(&values)
}
