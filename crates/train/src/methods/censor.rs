//! CENSOR's self-training: uncertainty-aware teachers, and students that exchange labels.
//! With those two off and other parts on, it is also BOND's, SCDL's and ATSEN's.

use anyhow::{Result, ensure};
use dsner_nn::{Batch, Dropout, MaskPool, Model, cross_entropy};
use serde::{Deserialize, Serialize};
use tch::{Kind, Tensor};

use super::{
    distillation::distillation_loss,
    legal_sequences::LegalSequences,
    rules,
    setup::{Filters, MethodSettings},
};
use crate::{
    decisions::{Decision, DeviceDecisions},
    method::{Loss, Method, Step},
    settings::{Defaults, Limit, Settings, keys_where, limit},
    tagging::{Tagging, word_positions},
    teacher::{Role, TeacherUpdate},
};

/// What the student is asked to match.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Targets {
    /// The pseudo-label alone, as in Eq. 5.
    Hard,
    /// The teacher's probabilities squared, which then also give label, confidence and uncertainty.
    Squared,
    /// The same, but divided by each tag's mean in the batch, as in BOND.
    Sharpened,
}

/// Among which words δ is counted.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grouping {
    Sentence,
    /// The batch's words whose pseudo-labels are of one entity type, or O.
    Type,
}

/// See [`TeacherUpdate`].
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Teacher {
    Average,
    Periodic,
    Partial,
}

crate::settings! {
    #[derive(Clone, Copy)]
    pub struct CensorSettings {
        targets: Targets = Targets::Hard,
        /// Whether a teacher counts only the tag sequences in which every `I-` continues an entity.
        legal_sequences: bool = false,
        /// σ_co
        sigma_confidence: f64 = 0.9,
        /// Monte Carlo dropout (Eq. 1).
        uncertainty: bool = true,
        /// σ_ua
        sigma_uncertainty: f64 = 0.01,
        /// K
        passes: usize = 8,
        pass_dropout: f64 = 0.5,
        /// How many top layers each pass runs again. With 0, dropout falls before the head alone.
        pass_layers: usize = 12,
        exchange: bool = true,
        /// δ
        delta: f64 = 0.3,
        delta_within: Grouping = Grouping::Sentence,
        agreement: bool = true,
        /// Steps between replacements of each pair's current labels by its peer teacher's.
        /// Unset, they stay the distant ones.
        update_cycle: Option<usize> = Some(1),
        teacher: Teacher = Teacher::Average,
        /// The EMA decay: α of Eq. 6.
        momentum: f64 = 0.98,
        teacher_period: usize = 450,
        /// The temperature at which, after the first cycle, each student also distils two teachers.
        distillation: Option<f64> = None,
    }
}

impl CensorSettings {
    pub fn with_defaults(defaults: Defaults) -> Self {
        let mut settings = Self::default();
        if defaults >= Defaults::Light {
            (settings.pass_layers, settings.pass_dropout) = (0, 0.1);
        }
        if defaults >= Defaults::Tuned {
            settings.targets = Targets::Squared;
            settings.legal_sequences = true;
            settings.sigma_confidence = 0.7;
            settings.delta_within = Grouping::Type;
        }
        settings
    }
}

impl MethodSettings for CensorSettings {
    fn build(&self, task: &Tagging, students: &[Model]) -> Result<Box<dyn Method<Tagging>>> {
        for (key, needs_peer) in [
            ("exchange", self.exchange),
            ("distillation", self.distillation.is_some()),
        ] {
            ensure!(
                students.len() > 1 || !needs_peer,
                "one model has no peer: set `{key} = false`"
            );
        }
        let (tags, compute) = (&students[0].tags, students[0].compute());
        Ok(Box::new(Censor {
            settings: *self,
            current: students
                .iter()
                .map(|_| task.labels.distant.copy())
                .collect(),
            masks: MaskPool::new(self.pass_dropout, compute),
            legal_sequences: self
                .legal_sequences
                .then(|| LegalSequences::new(tags, compute)),
            type_groups: rules::type_groups(tags, compute),
        }))
    }

    fn used(&self) -> Vec<&'static str> {
        let unused = keys_where(&[
            (
                !self.uncertainty,
                &["sigma_uncertainty", "passes", "pass_dropout", "pass_layers"],
            ),
            (!self.exchange, &["delta", "delta_within"]),
            (self.teacher != Teacher::Average, &["momentum"]),
            (self.teacher != Teacher::Periodic, &["teacher_period"]),
        ]);
        Self::keys()
            .into_iter()
            .filter(|key| !unused.contains(key))
            .collect()
    }

    fn limits(&self) -> Vec<Limit> {
        vec![
            limit("sigma_confidence", self.sigma_confidence, 0.0..=1.0),
            limit("sigma_uncertainty", self.sigma_uncertainty, 0.0..=1.0),
            limit("passes", self.passes as f64, 2.0..=256.0),
            limit("pass_dropout", self.pass_dropout, 0.0..1.0),
            limit("delta", self.delta, 0.0..=1.0),
            limit("update_cycle", self.update_cycle.unwrap_or(1) as f64, 1.0..),
            limit("momentum", self.momentum, 0.0..=1.0),
            limit("teacher_period", self.teacher_period as f64, 1.0..),
            limit(
                "distillation",
                self.distillation.unwrap_or(1.0),
                0.1..=100.0,
            ),
        ]
    }

    fn candidates(&self) -> &'static [Role] {
        &[Role::Teacher, Role::Student]
    }

    fn filters(&self) -> Option<Filters> {
        Some(Filters {
            confidence: self.sigma_confidence,
            uncertainty: self.uncertainty.then_some(self.sigma_uncertainty),
            agreement: self.agreement,
        })
    }

    fn teacher_layers(&self, layers: f64, trained_layers: f64) -> f64 {
        let passes = if self.uncertainty { self.passes } else { 0 };
        trained_layers + passes as f64 * layers.min(self.pass_layers as f64)
    }
}

struct Censor {
    settings: CensorSettings,
    /// For each pair, the current label of every word of the corpus.
    current: Vec<Tensor>,
    /// The dropout of the K passes.
    masks: MaskPool,
    legal_sequences: Option<LegalSequences>,
    type_groups: Tensor,
}

struct TeacherOutput {
    logits: Tensor,
    labels: Tensor,
    confidence: Tensor,
    /// NaN where uncertainty is switched off.
    uncertainty: Tensor,
    targets: Tensor,
}

impl Censor {
    /// The distribution that `logits` stand for, given the teacher's clean logits for the batch.
    fn distribution(&self, logits: &Tensor, clean: &Tensor) -> Tensor {
        match self.settings.targets {
            Targets::Hard => logits.softmax(-1, None),
            Targets::Squared => (logits * 2).softmax(-1, None),
            Targets::Sharpened => {
                rules::sharpen(&logits.softmax(-1, None), &clean.softmax(-1, None))
            }
        }
    }

    /// What is added to a teacher's logits, for the sake of each word's neighbours.
    fn evidence(&self, logits: &Tensor, input: &Batch) -> Tensor {
        match &self.legal_sequences {
            Some(legal) => legal.evidence(logits, &input.sentence_starts()),
            None => logits.zeros_like(),
        }
    }

    /// Eq. 1 and Eq. 2. The K passes run as one batch, from the last layer that they share.
    fn teacher_forward(&mut self, step: &Step<Tagging>, network: usize) -> TeacherOutput {
        let (settings, student) = (self.settings, &step.batch.students[network]);
        let (teacher, input) = (&step.pairs[network].teacher.network, &student.input);
        let resampled = if settings.uncertainty {
            settings.pass_layers
        } else {
            0
        };
        let depth = teacher.dimensions.layers.saturating_sub(resampled);
        let shared = match &student.frozen_states {
            Some(states) if teacher.has_frozen_embeddings() && states.depth <= depth => {
                teacher.forward_layers(states, depth, input)
            }
            _ => teacher.forward_layers(&teacher.embed(input), depth, input),
        };

        let clean = teacher
            .forward_from(&shared, input, &mut Dropout::Off)
            .squeeze_dim(0);
        let evidence = self.evidence(&clean, input);
        let clean = clean + &evidence;
        let distribution = self.distribution(&clean, &clean);
        let (labels, confidence) = rules::pseudo_label(&distribution);
        let uncertainty = if settings.uncertainty {
            let rng = step.schedule.rng("teacher", network, step.number);
            let mut dropout = self.masks.pass(rng, step.task.attention_dropout);
            let logits = teacher.forward_from(&shared.repeat(settings.passes), input, &mut dropout);
            rules::uncertainty(&self.distribution(&(logits + evidence), &clean), &labels)
        } else {
            confidence.full_like(f64::NAN)
        };
        let targets = match settings.targets {
            Targets::Hard => rules::one_hot(&labels, step.tag_count()),
            Targets::Squared | Targets::Sharpened => distribution,
        };
        TeacherOutput {
            logits: clean,
            labels,
            confidence,
            uncertainty,
            targets,
        }
    }

    /// The update cycle. Only words that are visited before the next update are relabelled, as no
    /// other label would ever be read; for a cycle of one step, the teachers have just done so.
    fn update_current_labels(&mut self, step: &Step<Tagging>, teachers: &[TeacherOutput]) {
        let is_due = |&cycle: &usize| step.number > 0 && step.number.is_multiple_of(cycle);
        let Some(cycle) = self.settings.update_cycle.filter(is_due) else {
            return;
        };
        for network in 0..step.pairs.len() {
            let peer = peer(step, network);
            let (positions, labels) = if cycle == 1 {
                (
                    step.batch.positions.shallow_clone(),
                    teachers[peer].labels.shallow_clone(),
                )
            } else {
                let end = step.schedule.steps.min(step.number.saturating_add(cycle));
                let (due, teacher) = (
                    step.task.sampler.visited(step.number..end),
                    &step.pairs[peer].teacher,
                );
                let labels: Vec<Tensor> = teacher
                    .batches(&step.task.pieces[peer], &due)
                    .map(|input| self.teacher_probabilities(step.task, teacher, &input))
                    .map(|probabilities| rules::pseudo_label(&probabilities).0)
                    .collect();
                (
                    word_positions(&due, teacher.compute()),
                    Tensor::cat(&labels, 0),
                )
            };
            let _ = self.current[network].index_copy_(0, &positions, &labels.to_kind(Kind::Int16));
        }
    }

    /// Which of its pseudo-labels a student hands to its peer: those on which its loss is smallest.
    fn exchanged(&self, step: &Step<Tagging>, network: usize, teacher: &TeacherOutput) -> Tensor {
        if !self.settings.exchange {
            return teacher.labels.zeros_like().to_kind(Kind::Bool);
        }
        let student = &step.batch.students[network];
        let losses = cross_entropy(&teacher.targets, &student.log_probabilities.detach());
        let (groups, count) = match self.settings.delta_within {
            Grouping::Sentence => {
                let passages = step.batch.passages.iter().zip(0_i64..);
                let numbers =
                    passages.flat_map(|(words, number)| words.clone().map(move |_| number));
                let compute = step.pairs[network].student.compute();
                (
                    compute.upload(&numbers.collect::<Vec<_>>()),
                    step.batch.passages.len(),
                )
            }
            Grouping::Type => (
                self.type_groups.index_select(0, &teacher.labels),
                step.pairs[network].student.tags.types().len() + 1,
            ),
        };
        rules::smallest_losses(&losses, &groups, count as i64, self.settings.delta)
    }

    /// Eq. 5 on the words that pass Eq. 3 and agreement, averaged over all words.
    /// The peer's labels replace ours, and trusted
    /// labels replace both; either counts as selected.
    fn loss(&self, step: &Step<Tagging>, network: usize, teachers: &[TeacherOutput]) -> Loss {
        let settings = self.settings;
        let (distant, trusted) = (&step.batch.labels.distant, &step.batch.labels.trusted);
        let current = self.current[network]
            .index_select(0, &step.batch.positions)
            .to_kind(Kind::Int64);
        let (own, other) = (&teachers[network], &teachers[peer(step, network)]);
        let untrusted = trusted.logical_not();
        let from_peer = self
            .exchanged(step, peer(step, network), other)
            .logical_and(&untrusted);

        let confident = rules::is_confident(&own.confidence, settings.sigma_confidence);
        let certain = match settings.uncertainty {
            true => rules::is_certain(&own.uncertainty, settings.sigma_uncertainty),
            false => confident.ones_like(),
        };
        let agrees = match settings.agreement {
            true => rules::agrees(&own.labels, &current),
            false => confident.ones_like(),
        };
        let passes = confident.logical_and(&certain).logical_and(&agrees);
        let weights = passes
            .logical_or(&from_peer)
            .logical_or(trusted)
            .to_kind(Kind::Float);
        let labels = distant.where_self(trusted, &other.labels.where_self(&from_peer, &own.labels));
        let targets = other
            .targets
            .where_self(&from_peer.unsqueeze(1), &own.targets);
        let targets =
            rules::one_hot(distant, step.tag_count()).where_self(&trusted.unsqueeze(1), &targets);

        let mut losses = step.supervised_losses(network, &targets, &weights);
        if let Some(temperature) = settings.distillation
            && step.number >= settings.update_cycle.unwrap_or(0)
        {
            let student = &step.batch.students[network].log_probabilities;
            let distilled = distillation_loss(student, [&own.logits, &other.logits], temperature);
            losses += distilled * untrusted;
        }
        let decision = Decision {
            current_label: &current,
            teacher_label: &own.labels,
            confidence: &own.confidence,
            uncertainty: &own.uncertainty,
            confident: &confident,
            certain: &certain,
            agrees: &agrees,
            from_peer: &from_peer,
            trusted,
            pseudo_label: &labels,
            weight: &weights,
        };
        let decisions = Some(DeviceDecisions::new(
            &step.batch.passages,
            decision,
            &targets,
        ));
        Loss {
            value: losses.mean(Kind::Float),
            decisions,
        }
    }
}

fn peer(step: &Step<Tagging>, network: usize) -> usize {
    (network + 1) % step.pairs.len()
}

impl Method<Tagging> for Censor {
    fn losses(&mut self, step: &Step<Tagging>) -> Vec<Loss> {
        let networks = 0..step.pairs.len();
        let teachers: Vec<_> = networks
            .clone()
            .map(|network| self.teacher_forward(step, network))
            .collect();
        self.update_current_labels(step, &teachers);
        networks
            .map(|network| self.loss(step, network, &teachers))
            .collect()
    }

    fn teacher_update(&self) -> TeacherUpdate {
        match self.settings.teacher {
            Teacher::Average => TeacherUpdate::Ema(self.settings.momentum),
            Teacher::Periodic => TeacherUpdate::Periodic(self.settings.teacher_period),
            Teacher::Partial => TeacherUpdate::Partial,
        }
    }

    fn teacher_probabilities(&self, _: &Tagging, teacher: &Model, input: &Batch) -> Tensor {
        let logits = teacher.network.predict(input);
        let logits = self.evidence(&logits, input) + logits;
        self.distribution(&logits, &logits)
    }

    fn state(&self) -> Vec<Tensor> {
        self.current.iter().map(Tensor::shallow_clone).collect()
    }
}
