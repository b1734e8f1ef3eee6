//! Dropout whose masks are slices of a pool drawn beforehand.
//!
//! On a CPU, drawing a fresh mask costs more than the matrix product before it. A slice at a
//! random offset costs nothing, and gives the same masks on every device.

use dsner_device::Compute;
use fastrand::Rng;
use tch::Tensor;

use crate::seed;

/// How many different masks of one shape the pool can give.
const OFFSETS: i64 = 1 << 20;

pub struct MaskPool {
    rate: f64,
    compute: Compute,
    /// 0 or 1 / (1 − rate). It only ever grows at its end, so a mask depends on its offset alone.
    values: Tensor,
}

impl MaskPool {
    pub fn new(rate: f64, compute: Compute) -> Self {
        Self {
            rate,
            compute,
            values: Tensor::zeros([0], (compute.kind, compute.device)),
        }
    }

    /// The dropout of one pass. With `in_attention` it also drops attention weights. libtorch's
    /// attention draws those masks itself, from a generator that this call seeds.
    pub fn pass(&mut self, mut rng: Rng, in_attention: bool) -> Dropout<'_> {
        if self.rate == 0.0 {
            return Dropout::Off;
        }
        if in_attention {
            tch::manual_seed(rng.i64(0..));
        }
        Dropout::On {
            pool: self,
            rng,
            in_attention,
        }
    }

    fn mask(&mut self, offset: i64, size: &[i64]) -> Tensor {
        let count: i64 = size.iter().product();
        if (self.values.numel() as i64) < OFFSETS + count {
            let mut rng = seed::rng("mask pool", &[]);
            let kept = (1.0 / (1.0 - self.rate)) as f32;
            let draw = |_| if rng.f64() < self.rate { 0.0 } else { kept };
            let values: Vec<f32> = (0..OFFSETS + 2 * count).map(draw).collect();
            self.values = self.compute.upload(&values).to_kind(self.compute.kind);
        }
        self.values.narrow(0, offset, count).view(size)
    }
}

pub enum Dropout<'a> {
    Off,
    On {
        pool: &'a mut MaskPool,
        rng: Rng,
        in_attention: bool,
    },
}

impl Dropout<'_> {
    pub(crate) fn mask(&mut self, size: &[i64]) -> Option<Tensor> {
        let Self::On { pool, rng, .. } = self else {
            return None;
        };
        Some(pool.mask(rng.i64(0..OFFSETS), size))
    }

    pub(crate) fn apply(&mut self, values: &Tensor) -> Tensor {
        self.mask(&values.size())
            .map_or_else(|| values.shallow_clone(), |mask| values * mask)
    }

    /// `residual + dropout(values)`, in one pass over memory.
    pub(crate) fn add(&mut self, residual: &Tensor, values: Tensor) -> Tensor {
        match self.mask(&values.size()) {
            Some(mask) => residual.addcmul(&values, &mask),
            None => values + residual,
        }
    }

    pub(crate) fn attention_rate(&self) -> f64 {
        match self {
            Self::On {
                pool,
                in_attention: true,
                ..
            } => pool.rate,
            _ => 0.0,
        }
    }
}

#[cfg(test)]
mod tests {
    use tch::Kind;

    use super::*;

    fn dropped(pool: &mut MaskPool, seed: u64, count: i64) -> Tensor {
        let ones = Tensor::ones([count], (Kind::Float, tch::Device::Cpu));
        pool.pass(Rng::with_seed(seed), false).apply(&ones)
    }

    #[test]
    fn drops_the_rate_and_keeps_the_mean() {
        let values = dropped(&mut MaskPool::new(0.25, Compute::CPU_FP32), 1, 100_000);
        assert!((values.eq(0.0).mean(Kind::Float).double_value(&[]) - 0.25).abs() < 0.01);
        assert!((values.mean(Kind::Float).double_value(&[]) - 1.0).abs() < 0.01);
    }

    #[test]
    fn a_mask_depends_on_its_seed_and_not_on_earlier_passes() {
        let mut pool = MaskPool::new(0.5, Compute::CPU_FP32);
        let first = dropped(&mut pool, 1, 100);
        assert!(!first.equal(&dropped(&mut pool, 2, 100)));
        let _ = dropped(&mut pool, 3, 50_000);
        assert!(first.equal(&dropped(&mut pool, 1, 100)));
    }
}
