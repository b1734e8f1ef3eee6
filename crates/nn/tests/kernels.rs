//! The bf16 CPU kernels against libtorch's operations in fp32. Skipped on a processor that cannot run them.

use dsner_corpus::TagSet;
use dsner_device::{Compute, Device, Precision};
use dsner_nn::{
    Batch, MaskPool, Model, Network, kernels_apply, seed,
    synthetic::{self, Shape},
};
use dsner_tagging::{Pieces, Sentences};
use fastrand::Rng;
use libtest_mimic::{Arguments, Trial};
use tch::{Kind, Tensor};

fn main() {
    let tests: [(&str, fn()); 2] = [
        (
            "kernels_give_the_logits_and_gradients_of_fp32",
            logits_and_gradients,
        ),
        (
            "attention_dropout_has_the_gradient_of_its_forward_pass",
            attention_dropout,
        ),
    ];
    let trials = tests.map(|(name, test)| {
        let run = move || {
            test();
            Ok(())
        };
        Trial::test(name, run).with_ignored_flag(!kernels_apply())
    });
    libtest_mimic::run(&Arguments::from_args(), trials.into()).exit();
}

const NARROW: Shape = Shape {
    layers: 2,
    hidden: 96,
    heads: 3,
    max_length: 128,
};
/// Its feed-forward products are too deep for one pass.
const WIDE: Shape = Shape {
    layers: 2,
    hidden: 256,
    heads: 4,
    max_length: 128,
};

/// A model whose weights are all exact in bf16, and large enough for attention to matter.
fn model(shape: Shape, precision: Precision, frozen: Option<f64>) -> Model {
    let compute = Compute::new(Device::Cpu, precision).unwrap();
    let words = ["a", "b", "c", "d", "e", "f"];
    let mut model = synthetic::model(shape, words, TagSet::new(["X".into()]), 1, compute).unwrap();
    let weights = &mut model.network.parameters;
    let start = weights.trained();
    let noise = Tensor::from_slice(&seed::normal(&mut Rng::with_seed(2), start.numel(), 0.06));
    weights.restore(&(start + noise).to_kind(Kind::BFloat16));
    model.network.train(frozen);
    model
}

fn batch(model: &Model, lengths: &[usize]) -> Batch {
    let mut rng = Rng::with_seed(3);
    let sentences = Sentences::of_lengths(lengths.iter().copied());
    let word = |_| {
        (0..rng.usize(1..3))
            .map(|_| rng.u32(4..10))
            .collect::<Vec<_>>()
    };
    let pieces: Pieces = (0..sentences.word_count()).map(word).collect();
    model.batch(&pieces, &sentences.ranges())
}

fn loss(logits: &Tensor) -> Tensor {
    let signs = Tensor::from_slice(&seed::normal(&mut Rng::with_seed(4), logits.numel(), 1.0));
    (logits.view([-1]) * signs).sum(Kind::Float)
}

fn assert_close(name: &str, ours: &Tensor, reference: &Tensor, tolerance: f64) {
    let error =
        ((ours.to_kind(Kind::Float) - reference).norm() / reference.norm()).double_value(&[]);
    assert!(error < tolerance, "{name} is off by {error}");
}

fn logits_and_gradients() {
    let cases = [
        (NARROW, None, &[1][..]),
        (NARROW, Some(0.5), &[3, 40, 1, 22, 150, 7]),
        (WIDE, None, &[60, 9, 31, 2, 44, 70, 18, 25, 50, 13, 36]),
    ];
    for (shape, frozen, lengths) in cases {
        let [ours, reference] = [Precision::Bf16, Precision::Fp32].map(|precision| {
            let model = model(shape, precision, frozen);
            let (network, batch) = (&model.network, batch(&model, lengths));
            let mut masks = MaskPool::new(0.5, network.parameters.compute);
            let frozen_states = network.forward_frozen(&batch);
            let passes = network.forward_from(
                &frozen_states.repeat(3),
                &batch,
                &mut masks.pass(Rng::with_seed(5), false),
            );
            let (logits, tape) = network.forward_train(
                &frozen_states,
                &batch,
                &mut masks.pass(Rng::with_seed(6), false),
            );
            let mut tensors = network
                .parameters
                .name_trained(&tape.gradients(&network.parameters, &loss(&logits)));
            // Softmax ignores a bias on the keys, so its gradient is nothing but rounding.
            tensors.retain(|(name, _)| !name.ends_with("key.bias"));
            tensors.push(("logits".into(), network.predict(&batch)));
            tensors.push(("logits under dropout".into(), logits.detach()));
            tensors.push(("repeated passes".into(), passes));
            tensors
        });
        for ((name, ours), (_, reference)) in ours.iter().zip(&reference) {
            assert_close(name, ours, reference, 0.04);
        }
    }
}

/// The two ways draw different masks for attention, so each is checked against its own slope.
fn attention_dropout() {
    let mut model = model(NARROW, Precision::Bf16, None);
    let batch = batch(&model, &[5, 30, 2, 12]);
    let network = &mut model.network;
    let mut masks = MaskPool::new(0.5, network.parameters.compute);
    let mut forward = |network: &Network, in_attention| {
        network.forward_train(
            &network.forward_frozen(&batch),
            &batch,
            &mut masks.pass(Rng::with_seed(5), in_attention),
        )
    };
    let (logits, tape) = forward(network, true);
    assert!(!logits.allclose(&forward(network, false).0, 0.1, 0.1, false));
    let gradients = network
        .parameters
        .name_trained(&tape.gradients(&network.parameters, &loss(&logits)));
    for part in ["query", "key", "value"] {
        let name = format!("layer.0.attention.self.{part}.weight");
        let find = |all: &[(String, Tensor)]| {
            all.iter()
                .find(|named| named.0.ends_with(&name))
                .unwrap()
                .1
                .to_kind(Kind::Float)
        };
        let (gradient, mut weight) = (find(&gradients), find(&network.parameters.named()));
        let (slope, step) = (gradient.norm().double_value(&[]), 0.1);
        let [above, below, _] = [step, -2.0 * step, step].map(|distance| {
            weight += &gradient * (distance / slope);
            network.parameters.refresh();
            loss(&forward(network, true).0).double_value(&[])
        });
        let ratio = (above - below) / (2.0 * step * slope);
        assert!((0.85..1.15).contains(&ratio), "{part}: {ratio}");
    }
}
