//! Where each tensor lies in a network's one flat buffer: embeddings, layers upwards, classifier.
//! So the trained tensors are always a suffix, whatever is frozen.

use super::Config;

/// A tensor of the forward pass.
#[derive(Clone)]
pub struct Slot {
    /// The checkpoint tensors stacked in it: one, or query, key and value.
    pub parts: Vec<String>,
    pub shape: Vec<i64>,
    pub offset: i64,
}

impl Slot {
    pub fn count(&self) -> i64 {
        self.shape.iter().product()
    }

    pub fn part_shape(&self) -> Vec<i64> {
        let mut shape = self.shape.clone();
        shape[0] /= self.parts.len() as i64;
        shape
    }
}

/// A weight and its bias, by slot number.
#[derive(Clone, Copy)]
pub struct Affine {
    pub weight: usize,
    pub bias: usize,
}

#[derive(Clone)]
pub struct Embeddings {
    pub pieces: usize,
    pub positions: usize,
    pub segments: usize,
    pub norm: Affine,
}

#[derive(Clone)]
pub struct Layer {
    pub query_key_value: Affine,
    pub attention_output: Affine,
    pub attention_norm: Affine,
    pub intermediate: Affine,
    pub output: Affine,
    pub output_norm: Affine,
}

#[derive(Clone)]
pub struct Layout {
    pub slots: Vec<Slot>,
    pub embeddings: Embeddings,
    pub layers: Vec<Layer>,
    pub classifier: Affine,
}

impl Layout {
    pub fn new(config: &Config, tags: usize) -> Self {
        let (hidden, inner) = (config.hidden_size, config.intermediate_size);
        let mut slots = Slots {
            slots: Vec::new(),
            prefix: format!("{}embeddings.", config.prefix()),
        };
        let embeddings = Embeddings {
            pieces: slots.table("word_embeddings", &[config.vocab_size, hidden]),
            positions: slots.table(
                "position_embeddings",
                &[config.max_position_embeddings, hidden],
            ),
            segments: slots.table("token_type_embeddings", &[config.type_vocab_size, hidden]),
            norm: slots.affine(&["LayerNorm"], &[hidden]),
        };
        let layer = |number| {
            slots.prefix = format!("{}encoder.layer.{number}.", config.prefix());
            let stacked = [
                "attention.self.query",
                "attention.self.key",
                "attention.self.value",
            ];
            Layer {
                query_key_value: slots.affine(&stacked, &[3 * hidden, hidden]),
                attention_output: slots.affine(&["attention.output.dense"], &[hidden, hidden]),
                attention_norm: slots.affine(&["attention.output.LayerNorm"], &[hidden]),
                intermediate: slots.affine(&["intermediate.dense"], &[inner, hidden]),
                output: slots.affine(&["output.dense"], &[hidden, inner]),
                output_norm: slots.affine(&["output.LayerNorm"], &[hidden]),
            }
        };
        let layers = (0..config.num_hidden_layers).map(layer).collect();
        slots.prefix.clear();
        let classifier = slots.affine(&["classifier"], &[tags as i64, hidden]);
        Self {
            slots: slots.slots,
            embeddings,
            layers,
            classifier,
        }
    }

    pub fn count(&self) -> i64 {
        self.slots.iter().map(Slot::count).sum()
    }
}

struct Slots {
    slots: Vec<Slot>,
    prefix: String,
}

impl Slots {
    fn push(&mut self, modules: &[&str], tensor: &str, shape: &[i64]) -> usize {
        self.slots.push(Slot {
            parts: modules
                .iter()
                .map(|module| format!("{}{module}.{tensor}", self.prefix))
                .collect(),
            shape: shape.to_vec(),
            offset: self
                .slots
                .last()
                .map_or(0, |last| last.offset + last.count()),
        });
        self.slots.len() - 1
    }

    fn table(&mut self, module: &str, shape: &[i64]) -> usize {
        self.push(&[module], "weight", shape)
    }

    fn affine(&mut self, modules: &[&str], shape: &[i64]) -> Affine {
        Affine {
            weight: self.push(modules, "weight", shape),
            bias: self.push(modules, "bias", &shape[..1]),
        }
    }
}
