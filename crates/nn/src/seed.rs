//! Randomness as a function of position, so that a resumed run needs no generator state.

use fastrand::Rng;

/// The generator for one purpose at one position, such as (seed, network, step).
pub fn rng(purpose: &str, position: &[u64]) -> Rng {
    let mut hasher = blake3::Hasher::new();
    hasher.update(purpose.as_bytes());
    for number in position {
        hasher.update(&number.to_le_bytes());
    }
    let mut seed = [0; 8];
    hasher.finalize_xof().fill(&mut seed);
    Rng::with_seed(u64::from_le_bytes(seed))
}

/// `count` draws from a normal distribution around zero.
pub fn normal(rng: &mut Rng, count: usize, deviation: f32) -> Vec<f32> {
    let mut draw = || {
        let radius = (-2.0 * (1.0 - rng.f32()).ln()).sqrt();
        deviation * radius * (std::f32::consts::TAU * rng.f32()).cos()
    };
    (0..count).map(|_| draw()).collect()
}
