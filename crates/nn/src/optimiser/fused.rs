//! The optimiser's step as one CPU kernel.
//!
//! An optimiser step is bound by memory, so clipping, AdamW, the teacher's moving average and both
//! bf16 casts are one pass here, where tensor operations would make a dozen.

#![allow(unsafe_code)]

use dsner_kernels::parallel;
use tch::{Kind, Tensor};

use crate::{
    memory::{are_disjoint, elements, elements_mut},
    parameters::Buffers,
};

/// Elements per parallel task. Fixed, so that sums do not depend on the thread count.
const CHUNK: usize = 1 << 16;
/// Elements per inner block: small enough that the block's later passes hit the first-level cache.
const BLOCK: usize = 1 << 10;
/// Moments below this are flushed to zero, because subnormal arithmetic is very slow.
const TINY: f32 = 1e-30;

/// The scalars of one AdamW step, bias corrections included.
#[derive(Clone, Copy)]
pub struct AdamStep {
    pub beta1: f32,
    pub beta2: f32,
    pub epsilon: f32,
    /// The learning rate over the first moment's bias correction.
    pub step_size: f32,
    /// One over the root of the second moment's bias correction.
    pub second_scale: f32,
    /// The learning rate times the weight decay.
    pub decay: f32,
    pub clip: f32,
    /// The share of the student that enters the teacher: 1 − α.
    pub teacher_rate: f32,
}

/// Clips `gradients`, which lie end to end over the flat buffers, and updates those in place.
/// Returns the gradient's norm before clipping.
pub fn adamw(
    step: AdamStep,
    gradients: &[Tensor],
    [first, second]: &mut [Tensor; 2],
    student: &mut Buffers,
    teacher: &mut Buffers,
) -> f32 {
    let gradients: Vec<Tensor> = gradients.iter().map(Tensor::contiguous).collect();
    let mut written = vec![&*first, &*second, &student.master, &teacher.master];
    written.extend([&student.half, &teacher.half].into_iter().flatten());
    // Gradients are only read, so they may overlap each other.
    assert!(
        gradients
            .iter()
            .all(|read| are_disjoint(written.iter().copied().chain([read])))
    );
    // SAFETY: what is written overlaps nothing else, and no tensor operation runs before we return.
    let (chunks, mut first, mut second, mut student, mut teacher) = unsafe {
        let chunks = gradients.iter().flat_map(|tensor| Gradient::chunks(tensor));
        (
            chunks.collect::<Vec<_>>(),
            elements_mut(first),
            elements_mut(second),
            Slices::of(student),
            Slices::of(teacher),
        )
    };

    let mut squares = vec![0.0; chunks.len()];
    parallel::for_each(squares.iter_mut().zip(&chunks), |(square, chunk)| {
        *square = chunk.sum_of_squares()
    });
    let norm = squares.iter().sum::<f64>().sqrt() as f32;
    let scale = (step.clip / (norm + 1e-6)).min(1.0);

    let tasks: Vec<Task> = chunks
        .into_iter()
        .map(|gradient| Task {
            gradient,
            first: take(&mut first, gradient.len()),
            second: take(&mut second, gradient.len()),
            student: student.take(gradient.len()),
            teacher: teacher.take(gradient.len()),
        })
        .collect();
    assert!(first.is_empty(), "the gradients cover every trained weight");
    parallel::for_each(tasks, |task| task.run(step, scale));
    norm
}

fn take<'a, T>(rest: &mut &'a mut [T], count: usize) -> &'a mut [T] {
    rest.split_off_mut(..count)
        .expect("a buffer is as long as the gradients")
}

#[derive(Clone, Copy)]
enum Gradient<'a> {
    Full(&'a [f32]),
    Half(&'a [u16]),
}

impl<'a> Gradient<'a> {
    /// # Safety
    /// As for [`elements`].
    unsafe fn chunks(tensor: &'a Tensor) -> Vec<Self> {
        // SAFETY: the caller's promise.
        unsafe {
            match tensor.kind() {
                Kind::Float => elements(tensor).chunks(CHUNK).map(Self::Full).collect(),
                _ => elements(tensor).chunks(CHUNK).map(Self::Half).collect(),
            }
        }
    }

    fn len(self) -> usize {
        match self {
            Self::Full(values) => values.len(),
            Self::Half(values) => values.len(),
        }
    }

    /// The block that begins at `start`, as fp32.
    #[inline(always)]
    fn block<'b>(self, start: usize, scratch: &'b mut [f32; BLOCK]) -> &'b [f32]
    where
        'a: 'b,
    {
        let end = self.len().min(start + BLOCK);
        match self {
            Self::Full(values) => &values[start..end],
            Self::Half(values) => {
                for (wide, &half) in scratch.iter_mut().zip(&values[start..end]) {
                    *wide = f32::from_bits(u32::from(half) << 16);
                }
                &scratch[..end - start]
            }
        }
    }

    fn sum_of_squares(self) -> f64 {
        let mut scratch = [0.0; BLOCK];
        let mut lanes = [0.0f32; 32];
        for start in (0..self.len()).step_by(BLOCK) {
            let (whole, rest) = self.block(start, &mut scratch).as_chunks::<32>();
            for values in whole {
                for (lane, value) in lanes.iter_mut().zip(values) {
                    *lane += value * value;
                }
            }
            lanes[0] += rest.iter().map(|value| value * value).sum::<f32>();
        }
        lanes.iter().map(|&lane| f64::from(lane)).sum()
    }
}

struct Slices<'a> {
    master: &'a mut [f32],
    half: Option<&'a mut [u16]>,
}

impl<'a> Slices<'a> {
    /// # Safety
    /// As for [`elements_mut`].
    unsafe fn of(buffers: &'a mut Buffers) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            Self {
                master: elements_mut(&mut buffers.master),
                half: buffers.half.as_mut().map(|half| elements_mut(half)),
            }
        }
    }

    #[inline(always)]
    fn take(&mut self, count: usize) -> Self {
        Self {
            master: take(&mut self.master, count),
            half: self.half.as_mut().map(|half| take(half, count)),
        }
    }

    /// Rounds the master weights to the nearest bf16, ties to even, as libtorch does.
    #[inline(always)]
    fn cast(&mut self) {
        let Some(half) = &mut self.half else { return };
        for (half, weight) in half.iter_mut().zip(&*self.master) {
            let bits = weight.to_bits();
            *half = (bits.wrapping_add(0x7fff + ((bits >> 16) & 1)) >> 16) as u16;
        }
    }
}

struct Task<'a> {
    gradient: Gradient<'a>,
    first: &'a mut [f32],
    second: &'a mut [f32],
    student: Slices<'a>,
    teacher: Slices<'a>,
}

impl Task<'_> {
    fn run(self, step: AdamStep, scale: f32) {
        #[cfg(target_arch = "x86_64")]
        if std::arch::is_x86_feature_detected!("avx2") {
            // SAFETY: the processor has just reported AVX2.
            return unsafe { self.update_with_avx2(step, scale) };
        }
        self.update(step, scale);
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2")]
    fn update_with_avx2(self, step: AdamStep, scale: f32) {
        self.update(step, scale);
    }

    #[inline(always)]
    fn update(mut self, step: AdamStep, scale: f32) {
        let flush = |value: f32| if value.abs() < TINY { 0.0 } else { value };
        let mut scratch = [0.0; BLOCK];
        for start in (0..self.gradient.len()).step_by(BLOCK) {
            let gradient = self.gradient.block(start, &mut scratch);
            let count = gradient.len();
            let mut student = self.student.take(count);
            let moments = take(&mut self.first, count)
                .iter_mut()
                .zip(take(&mut self.second, count));
            for ((weight, g), (m, v)) in student.master.iter_mut().zip(gradient).zip(moments) {
                let g = g * scale;
                *m = flush(step.beta1 * *m + (1.0 - step.beta1) * g);
                *v = flush(step.beta2 * *v + (1.0 - step.beta2) * g * g);
                let direction = *m / (v.sqrt() * step.second_scale + step.epsilon);
                *weight -= step.step_size * direction + step.decay * *weight;
            }
            student.cast();
            let mut teacher = self.teacher.take(count);
            for (average, weight) in teacher.master.iter_mut().zip(&*student.master) {
                *average += step.teacher_rate * (weight - *average);
            }
            teacher.cast();
        }
    }
}
