//! A student's or a teacher's weights: its reader's, a ReLU layer and the output layer, in one flat buffer.

use fastrand::Rng;
use tch::Tensor;

use super::{Mentions, Noise, Reader};
use crate::{device::Compute, kernel::Buffers};

pub(super) struct Classifier {
    pub buffers: Buffers,
    /// Views of the buffer.
    pub weights: Vec<Tensor>,
}

impl Classifier {
    /// Equal generators give equal weights.
    pub fn new(
        reader: &dyn Reader,
        hidden: usize,
        types: usize,
        is_student: bool,
        mut rng: Rng,
        compute: Compute,
    ) -> Self {
        let mut shapes = reader.weights();
        for (inputs, outputs) in [
            (reader.width(), hidden as i64),
            (hidden as i64, types as i64),
        ] {
            let bound = (inputs as f32).powf(-0.5);
            shapes.extend([(vec![outputs, inputs], bound), (vec![outputs], bound)]);
        }
        let sizes: Vec<i64> = shapes
            .iter()
            .map(|(shape, _)| shape.iter().product())
            .collect();
        let bounds = shapes
            .iter()
            .zip(&sizes)
            .flat_map(|((_, bound), &size)| std::iter::repeat_n(bound, size as usize));
        let master = compute.upload(
            &bounds
                .map(|bound| bound * (2.0 * rng.f32() - 1.0))
                .collect::<Vec<_>>(),
        );
        let views = master.split_with_sizes(&sizes, 0).into_iter().zip(&shapes);
        let weights = views.map(|(part, (shape, _))| {
            part.view(shape.as_slice())
                .detach()
                .set_requires_grad(is_student)
        });
        Self {
            weights: weights.collect(),
            buffers: Buffers { master, half: None },
        }
    }

    /// `[chosen, types]`
    pub fn logits(
        &self,
        reader: &dyn Reader,
        mentions: &Mentions,
        chosen: &[usize],
        noise: Noise,
        mut rng: Rng,
    ) -> Tensor {
        tch::manual_seed(rng.i64(0..));
        let (of_reader, [hidden, hidden_bias, output, output_bias]) = self
            .weights
            .split_last_chunk()
            .expect("there are two layers");
        reader
            .read(of_reader, mentions, chosen, noise, &mut rng)
            .linear(hidden, Some(hidden_bias))
            .relu()
            .dropout(noise.dropout, true)
            .linear(output, Some(output_bias))
    }
}
