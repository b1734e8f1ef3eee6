//! The training step: cross-entropy on the typed mentions, and consistency with the teacher on all.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use tch::{Kind, Tensor};

use super::{Mentions, Noise, Reader, classifier::Classifier};
use crate::{
    device::{Compute, download},
    encoder::TensorFile,
    method::rules,
    optimiser::{AdamW, Update},
    seed,
};

const STEP_NOTE: &str = "next_step";
const PREDICTED_AT_ONCE: usize = 2_048;

#[derive(Clone, Copy)]
pub struct Settings {
    pub seed: u64,
    pub steps: usize,
    /// The typed and the untyped mentions of a step, at most.
    pub labelled_batch: usize,
    pub unlabelled_batch: usize,
    pub learning_rate: f64,
    pub momentum: f64,
    /// λ, once it has risen.
    pub consistency: f64,
    /// The share of the steps over which it rises.
    pub ramp: f64,
    pub hidden: usize,
    pub noise: Noise,
    pub noisy_teacher: bool,
    pub sharpened: bool,
    /// The chance that the student reads, for an untyped mention, any mention of the same name.
    pub namesakes: f64,
}

impl Settings {
    /// The sigmoid ramp of Tarvainen and Valpola.
    fn consistency_weight(&self, step: usize) -> f64 {
        let risen = (step as f64 / (self.ramp * self.steps as f64)).min(1.0);
        self.consistency * (-5.0 * (1.0 - risen).powi(2)).exp()
    }

    /// Until `momentum` is reached, the teacher is the plain mean of the students so far.
    fn teacher_momentum(&self, step: usize) -> f64 {
        self.momentum.min(1.0 - 1.0 / (step + 1) as f64)
    }
}

/// The squared distance between two sets of distributions, averaged over the mentions. Sharpening the
/// teacher's makes the student commit to a type, while keeping the types alike in size.
fn consistency_cost(student: &Tensor, teacher: &Tensor, sharpened: bool) -> Tensor {
    let mut targets = teacher.softmax(-1, None);
    if sharpened {
        let squared = (teacher * 2.0).softmax(-1, None);
        targets = rules::sharpen(&targets, &squared);
    }
    (student.softmax(-1, None) - targets)
        .square()
        .sum_dim_intlist(-1, false, Kind::Float)
        .mean(Kind::Float)
}

pub struct MeanTeacher<'a> {
    mentions: &'a Mentions,
    reader: Box<dyn Reader>,
    settings: Settings,
    compute: Compute,
    /// The numbers of the typed mentions, and of the others.
    pools: [Vec<usize>; 2],
    namesakes: (Vec<Vec<usize>>, Vec<usize>),
    student: Classifier,
    teacher: Classifier,
    optimiser: AdamW,
    next_step: usize,
}

impl<'a> MeanTeacher<'a> {
    pub fn new(
        mentions: &'a Mentions,
        reader: Box<dyn Reader>,
        settings: Settings,
        compute: Compute,
    ) -> Self {
        let [student, teacher] = [true, false].map(|is_student| {
            Classifier::new(
                &*reader,
                settings.hidden,
                mentions.types,
                is_student,
                seed::rng("classifier", &[settings.seed]),
                compute,
            )
        });
        let pools = (0..mentions.all.len())
            .partition(|&number| mentions.all[number].label.is_some())
            .into();
        Self {
            optimiser: AdamW::new(&student.buffers),
            mentions,
            reader,
            settings,
            compute,
            pools,
            namesakes: mentions.namesakes(),
            student,
            teacher,
            next_step: 0,
        }
    }

    pub fn next_step(&self) -> usize {
        self.next_step
    }

    /// Fails if the loss is not finite.
    pub fn step(&mut self) -> Result<()> {
        let (settings, step) = (self.settings, self.next_step);
        let rng = |purpose| seed::rng(purpose, &[settings.seed, step as u64]);
        let draw = |pool: &[usize], count: usize, mut rng: fastrand::Rng| -> Vec<usize> {
            if pool.len() <= count {
                pool.to_vec()
            } else {
                (0..count).map(|_| pool[rng.usize(..pool.len())]).collect()
            }
        };
        let mut chosen = draw(&self.pools[0], settings.labelled_batch, rng("typed"));
        let labels: Vec<i64> = chosen
            .iter()
            .filter_map(|&number| Some(self.mentions.all[number].label? as i64))
            .collect();
        if settings.consistency > 0.0 {
            chosen.extend(draw(
                &self.pools[1],
                settings.unlabelled_batch,
                rng("untyped"),
            ));
        }

        let (mut swapped, mut swaps, (groups, group_of)) =
            (chosen.clone(), rng("namesakes"), &self.namesakes);
        for number in &mut swapped[labels.len()..] {
            if swaps.f64() < settings.namesakes {
                let group = &groups[group_of[*number]];
                *number = group[swaps.usize(..group.len())];
            }
        }

        let logits = |network: &Classifier, chosen: &[usize], noise, purpose| {
            network.logits(&*self.reader, self.mentions, chosen, noise, rng(purpose))
        };
        let student = logits(&self.student, &swapped, settings.noise, "student noise");
        let mut loss = student
            .narrow(0, 0, labels.len() as i64)
            .cross_entropy_for_logits(&self.compute.upload(&labels));
        if settings.consistency > 0.0 {
            let teacher = {
                let _guard = tch::no_grad_guard();
                logits(
                    &self.teacher,
                    &chosen,
                    if settings.noisy_teacher {
                        settings.noise
                    } else {
                        Noise::default()
                    },
                    "teacher noise",
                )
            };
            loss += consistency_cost(&student, &teacher, settings.sharpened)
                * settings.consistency_weight(step);
        }
        let gradients = Tensor::run_backward(&[&loss], &self.student.weights, false, false);
        let update = Update {
            step,
            learning_rate: settings.learning_rate,
            momentum: settings.teacher_momentum(step),
        };
        let norm = self.optimiser.step(
            update,
            &gradients,
            &mut self.student.buffers,
            &mut self.teacher.buffers,
        );
        ensure!(
            (loss.detach() + norm).double_value(&[]).is_finite(),
            "training diverged at step {step}. Lower `learning_rate`"
        );
        self.next_step += 1;
        Ok(())
    }

    /// The teacher's type and its probability for every mention, without noise.
    pub fn predict(&self) -> Vec<(usize, f32)> {
        let _guard = tch::no_grad_guard();
        let all: Vec<usize> = (0..self.mentions.all.len()).collect();
        let of_chunk = |chosen| {
            let logits = self.teacher.logits(
                &*self.reader,
                self.mentions,
                chosen,
                Noise::default(),
                seed::rng("none", &[]),
            );
            let (types, confidence) = rules::pseudo_label(&logits.softmax(-1, None));
            download::<i64>(&types)
                .into_iter()
                .map(|id| id as usize)
                .zip(download(&confidence))
        };
        all.chunks(PREDICTED_AT_ONCE).flat_map(of_chunk).collect()
    }

    fn state(&self) -> Vec<(String, Tensor)> {
        let buffers = [&self.student.buffers.master, &self.teacher.buffers.master]
            .into_iter()
            .chain(&self.optimiser.moments);
        buffers
            .enumerate()
            .map(|(at, buffer)| (at.to_string(), buffer.shallow_clone()))
            .collect()
    }

    pub fn save_checkpoint(&self, path: &Path) -> Result<()> {
        TensorFile::write(
            path,
            &self.state(),
            (STEP_NOTE, &self.next_step.to_string()),
        )
    }

    pub fn load_checkpoint(&mut self, path: &Path) -> Result<()> {
        let mut file = TensorFile::open(path)?;
        self.next_step = file
            .note(STEP_NOTE)
            .context("the checkpoint has no step")?
            .parse()?;
        self.state()
            .into_iter()
            .try_for_each(|(name, mut buffer)| Ok(buffer.f_copy_(&file.read(&name)?)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_consistency_cost_is_the_squared_distance_of_the_distributions() {
        let [student, teacher] = [[[0.9f32, 0.1], [0.5, 0.5]], [[0.6, 0.4], [0.5, 0.5]]]
            .map(|rows| Tensor::from_slice2(&rows).log());
        assert!(
            (consistency_cost(&student, &teacher, false).double_value(&[]) - 0.09).abs() < 1e-6
        );
    }

    #[test]
    fn sharpening_pushes_a_student_that_matches_its_teacher() {
        // Squared, the rows are 0.9 : 0.1 and 0.1 : 0.9, and the types are already alike in size.
        let both = Tensor::from_slice2(&[[0.75f32, 0.25], [0.25, 0.75]]).log();
        assert!((consistency_cost(&both, &both, true).double_value(&[]) - 0.045).abs() < 1e-6);
    }

    #[test]
    fn the_weight_and_the_teachers_memory_both_rise() {
        let settings = Settings {
            seed: 1,
            steps: 200,
            labelled_batch: 1,
            unlabelled_batch: 1,
            learning_rate: 0.1,
            momentum: 0.9,
            consistency: 2.0,
            ramp: 0.5,
            hidden: 1,
            noise: Noise::default(),
            noisy_teacher: true,
            sharpened: false,
            namesakes: 0.0,
        };
        assert_eq!(
            [0, 50, 100, 199].map(|step| settings.consistency_weight(step)),
            [2.0 * (-5f64).exp(), 2.0 * (-1.25f64).exp(), 2.0, 2.0]
        );
        assert_eq!(
            [0, 1, 99].map(|step| settings.teacher_momentum(step)),
            [0.0, 0.5, 0.9]
        );
    }
}
