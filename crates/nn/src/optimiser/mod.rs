//! AdamW with gradient clipping, and the teacher's exponential moving average (EMA, Eq. 6), over flat buffers.

mod fused;

use tch::{Kind, Tensor};

use self::fused::AdamStep;
use crate::{
    memory::flat_buffer,
    parameters::{Buffers, Parameters},
};

const BETAS: (f64, f64) = (0.9, 0.98);
const EPSILON: f32 = 1e-8;
const WEIGHT_DECAY: f64 = 1e-4;
const GRAD_CLIP: f32 = 1.0;

/// What changes from one step to the next.
#[derive(Clone, Copy)]
pub struct Update {
    /// Counted from 0.
    pub step: usize,
    pub learning_rate: f64,
    /// α of Eq. 6: the share of itself that the teacher keeps.
    pub ema_decay: f64,
}

impl Update {
    fn scalars(self) -> AdamStep {
        let count = self.step as f64 + 1.0;
        AdamStep {
            beta1: BETAS.0 as f32,
            beta2: BETAS.1 as f32,
            epsilon: EPSILON,
            step_size: (self.learning_rate / (1.0 - BETAS.0.powf(count))) as f32,
            second_scale: (1.0 - BETAS.1.powf(count)).powf(-0.5) as f32,
            decay: (self.learning_rate * WEIGHT_DECAY) as f32,
            clip: GRAD_CLIP,
            teacher_rate: (1.0 - self.ema_decay) as f32,
        }
    }
}

pub struct AdamW {
    pub moments: [Tensor; 2],
}

impl AdamW {
    pub fn new(student: &Parameters) -> Self {
        let trained = student.trained();
        let (count, device) = (trained.numel(), trained.device());
        Self {
            moments: [(); 2].map(|()| flat_buffer(count, Kind::Float, device).zero_()),
        }
    }

    /// Steps the student down `gradients`, which lie end to end over its buffers, and moves the
    /// teacher after it. Returns the gradient's norm, still on the device.
    pub fn step(
        &mut self,
        update: Update,
        gradients: &[Tensor],
        student: &mut Parameters,
        teacher: &mut Parameters,
    ) -> Tensor {
        let (student, teacher) = (
            &mut student.trained_buffers(),
            &mut teacher.trained_buffers(),
        );
        let (step, moments) = (update.scalars(), &mut self.moments);
        if student.master.device().is_cuda() {
            adamw_with_tensors(step, gradients, moments, student, teacher)
        } else {
            Tensor::from(fused::adamw(step, gradients, moments, student, teacher))
        }
    }
}

/// The step of [`fused::adamw`] as a fixed, small number of launches over the whole model,
/// with no wait for the host.
fn adamw_with_tensors(
    step: AdamStep,
    gradients: &[Tensor],
    [first, second]: &mut [Tensor; 2],
    student: &mut Buffers,
    teacher: &mut Buffers,
) -> Tensor {
    let _guard = tch::no_grad_guard();
    let flat: Vec<Tensor> = gradients
        .iter()
        .map(|gradient| gradient.reshape([-1]))
        .collect();
    let mut gradient = Tensor::cat(&flat, 0).to_kind(Kind::Float);
    let norm = gradient.norm();
    gradient *= ((&norm + 1e-6).reciprocal() * f64::from(step.clip)).clamp_max(1.0);
    let _ = first.lerp_(&gradient, f64::from(1.0 - step.beta1));
    let _ = second.lerp_(&gradient.square_(), f64::from(1.0 - step.beta2));
    // The scalars are folded into the divisor: w += m / −((√v · scale + ε) / step size).
    let mut divisor = second.sqrt();
    divisor += f64::from(step.epsilon / step.second_scale);
    divisor *= -f64::from(step.second_scale) / f64::from(step.step_size);
    student.master *= 1.0 - f64::from(step.decay);
    let _ = student.master.addcdiv_(first, &divisor);
    cast(student);
    let _ = teacher
        .master
        .lerp_(&student.master, f64::from(step.teacher_rate));
    cast(teacher);
    norm
}

fn cast(buffers: &mut Buffers) {
    if let Some(half) = &mut buffers.half {
        half.copy_(&buffers.master);
    }
}

#[cfg(test)]
mod tests {
    use tch::nn::{self, OptimizerConfig};

    use super::*;
    use crate::seed;

    /// Longer than a kernel chunk, and no multiple of a block.
    const SIZES: [usize; 3] = [70_001, 5, 1_500];

    fn random(position: u64, count: usize) -> Tensor {
        Tensor::from_slice(&seed::normal(
            &mut seed::rng("test", &[position]),
            count,
            0.1,
        ))
    }

    type Implementation = fn(AdamStep, &[Tensor], &mut [Tensor; 2], &mut Buffers, &mut Buffers);

    const KERNEL: Implementation = |step, gradients, moments, student, teacher| {
        fused::adamw(step, gradients, moments, student, teacher);
    };
    const TENSORS: Implementation = |step, gradients, moments, student, teacher| {
        let _ = adamw_with_tensors(step, gradients, moments, student, teacher);
    };

    fn gradients(step: usize, kind: Kind) -> Vec<Tensor> {
        SIZES
            .iter()
            .map(|&size| random((step + size) as u64, size).to_kind(kind))
            .collect()
    }

    fn three_steps(implementation: Implementation, kind: Kind) -> [Buffers; 2] {
        let start = random(0, SIZES.iter().sum());
        let half = || (kind == Kind::BFloat16).then(|| start.to_kind(kind));
        let [mut student, mut teacher] = [(); 2].map(|()| Buffers {
            master: start.copy(),
            half: half(),
        });
        let mut moments = [start.zeros_like(), start.zeros_like()];
        for step in 0..3 {
            let scalars = Update {
                step,
                learning_rate: 0.01,
                ema_decay: 0.75,
            }
            .scalars();
            implementation(
                scalars,
                &gradients(step, kind),
                &mut moments,
                &mut student,
                &mut teacher,
            );
        }
        [student, teacher]
    }

    #[test]
    fn the_kernel_equals_the_tensor_version() {
        for kind in [Kind::Float, Kind::BFloat16] {
            for (ours, plain) in three_steps(KERNEL, kind)
                .iter()
                .zip(three_steps(TENSORS, kind))
            {
                assert!(ours.master.allclose(&plain.master, 1e-5, 1e-6, false));
                for buffers in [ours, &plain] {
                    assert!(
                        buffers
                            .half
                            .iter()
                            .all(|half| half.equal(&buffers.master.to_kind(kind)))
                    );
                }
            }
        }
    }

    #[test]
    fn the_kernel_equals_the_adamw_of_libtorch_followed_by_equation_6() {
        let store = nn::VarStore::new(tch::Device::Cpu);
        let weights = store
            .root()
            .var_copy("weights", &random(0, SIZES.iter().sum()));
        let mut average = weights.detach().copy();
        let mut reference = nn::adamw(BETAS.0, BETAS.1, WEIGHT_DECAY)
            .build(&store, 0.01)
            .unwrap();
        for step in 0..3 {
            let loss = (&weights * Tensor::cat(&gradients(step, Kind::Float), 0)).sum(Kind::Float);
            reference.backward_step_clip_norm(&loss, f64::from(GRAD_CLIP));
            average = average * 0.75 + weights.detach() * 0.25;
        }
        let [student, teacher] = three_steps(KERNEL, Kind::Float);
        assert!(student.master.allclose(&weights, 1e-5, 1e-6, false));
        assert!(teacher.master.allclose(&average, 1e-5, 1e-6, false));
    }
}
