//! CENSOR's self-training: uncertainty-aware teachers, and students that exchange labels.
//! With those two off and other parts on, it is also BOND's, SCDL's and ATSEN's.

use serde::{Deserialize, Serialize};
use tch::{Kind, Tensor};

use super::penalty::{Penalty, Term, shortest_gradient_mix};
use super::{Decisions, Labels, Lesson, Method, Step, positions, rules, sequence, upload_labels};
use crate::{
    batch::Batch,
    device::Compute,
    dropout::{Dropout, MaskPool},
    encoder::{Hidden, Network},
    seed,
    text::Words,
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

/// The dropout passes of Eq. 1.
#[derive(Clone, Copy, Debug)]
pub struct Uncertainty {
    /// σ_ua
    pub threshold: f64,
    /// K
    pub passes: usize,
    pub dropout: f64,
    /// How many top layers each pass runs again. With 0, dropout falls before the classifier alone.
    pub layers: usize,
    pub in_attention: bool,
}

/// Among which words δ is counted.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grouping {
    Sentence,
    /// The batch's words whose pseudo-labels are of one entity type, or O.
    Type,
}

#[derive(Clone, Copy, Debug)]
pub struct Exchange {
    /// δ
    pub share: f64,
    pub within: Grouping,
}

/// `None` switches a component off.
#[derive(Clone, Copy, Debug)]
pub struct CensorSettings {
    pub targets: Targets,
    /// Whether a teacher counts only the tag sequences in which every `I-` continues an entity.
    pub legal_sequences: bool,
    /// σ_co
    pub confidence: f64,
    pub uncertainty: Option<Uncertainty>,
    pub exchange: Option<Exchange>,
    pub agreement: bool,
    /// Steps between replacements of each pair's current labels by its peer teacher's.
    pub update_cycle: Option<usize>,
    /// The temperature at which, after the first cycle, each student also distils two teachers.
    pub distillation: Option<f64>,
}

pub struct Censor {
    settings: CensorSettings,
    /// For each pair, the current label of every word of the corpus.
    current: Vec<Tensor>,
    distant: Tensor,
    trusted: Tensor,
    masks: MaskPool,
}

/// A teacher's view of a batch.
struct Opinion {
    logits: Tensor,
    labels: Tensor,
    confidence: Tensor,
    /// NaN where uncertainty is switched off.
    uncertainty: Tensor,
    targets: Tensor,
}

impl Censor {
    pub fn new(settings: CensorSettings, labels: &Labels, pairs: usize, compute: Compute) -> Self {
        let distant = upload_labels(&labels.distant, compute);
        let current = (0..pairs).map(|_| distant.copy()).collect();
        let rate = settings
            .uncertainty
            .map_or(0.0, |uncertainty| uncertainty.dropout);
        Self {
            settings,
            current,
            distant,
            trusted: compute.upload(&labels.trusted),
            masks: MaskPool::new(rate, compute),
        }
    }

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
    fn evidence(&self, logits: &Tensor, batch: &Batch) -> Tensor {
        match self.settings.legal_sequences {
            true => sequence::evidence(logits, &batch.sentence_starts()),
            false => logits.zeros_like(),
        }
    }

    /// Eq. 1 and Eq. 2. The K passes run as one batch, from the last layer that they share.
    fn consult(&mut self, step: &Step, network: usize) -> Opinion {
        let (pair, pass) = (&step.pairs[network], &step.passes[network]);
        let (teacher, batch) = (&pair.teacher, &pass.batch);
        let resampled = self
            .settings
            .uncertainty
            .map_or(0, |uncertainty| uncertainty.layers);
        let fork_depth = teacher.depth().saturating_sub(resampled);
        let to_fork = |from: &Hidden| teacher.advance(from, fork_depth, batch, &mut Dropout::Off);
        let fork = match &pass.trunk {
            Some(trunk)
                if pair.student.network.has_frozen_trunk() && trunk.depth() <= fork_depth =>
            {
                to_fork(trunk)
            }
            _ => to_fork(&teacher.embed(batch)),
        };

        let clean = teacher
            .finish(&fork, batch, &mut Dropout::Off)
            .squeeze_dim(0);
        let evidence = self.evidence(&clean, batch);
        let clean = clean + &evidence;
        let distribution = self.distribution(&clean, &clean);
        let (labels, confidence) = rules::pseudo_label(&distribution);
        let uncertainty = match self.settings.uncertainty {
            Some(Uncertainty {
                passes,
                in_attention,
                ..
            }) => {
                let rng = seed::rng(
                    "teacher",
                    &[step.schedule.seed, network as u64, step.number as u64],
                );
                let logits = teacher.finish(
                    &fork.repeat(passes),
                    batch,
                    &mut self.masks.pass(rng, in_attention),
                );
                rules::uncertainty(&self.distribution(&(logits + evidence), &clean), &labels)
            }
            None => confidence.full_like(f64::NAN),
        };
        let targets = match self.settings.targets {
            Targets::Hard => rules::one_hot(&labels, clean.size()[1]),
            Targets::Squared | Targets::Sharpened => distribution,
        };
        Opinion {
            logits: clean,
            labels,
            confidence,
            uncertainty,
            targets,
        }
    }

    /// The update cycle. Only words that are visited before the next update are relabelled, as no
    /// other label would ever be read; for a cycle of one step, the teachers have just done so.
    fn update_current_labels(&mut self, step: &Step, opinions: &[Opinion]) {
        let Some(cycle) = self.settings.update_cycle else {
            return;
        };
        if step.number == 0 || !step.number.is_multiple_of(cycle) {
            return;
        }
        for network in 0..step.pairs.len() {
            let peer = peer(step, network);
            let (positions, labels) = if cycle == 1 {
                (
                    step.positions.shallow_clone(),
                    opinions[peer].labels.shallow_clone(),
                )
            } else {
                let mut due: Vec<Words> = step
                    .schedule
                    .batches(step.number)
                    .take(cycle)
                    .flatten()
                    .collect();
                due.sort_by_key(|words| words.start);
                due.dedup();
                let pair = &step.pairs[peer];
                let batches = pair.student.batches(&pair.train, &due);
                let labels: Vec<Tensor> = batches
                    .map(|batch| self.judge(&pair.teacher, &batch).0)
                    .collect();
                (
                    positions(&due, pair.teacher.compute),
                    Tensor::cat(&labels, 0),
                )
            };
            let _ = self.current[network].index_copy_(0, &positions, &labels.to_kind(Kind::Int16));
        }
    }

    /// Which of its pseudo-labels a student hands to its peer.
    fn offer(&self, step: &Step, network: usize, opinion: &Opinion) -> Tensor {
        let Some(Exchange { share, within }) = self.settings.exchange else {
            return opinion.labels.zeros_like().to_kind(Kind::Bool);
        };
        let losses =
            rules::cross_entropy(&opinion.targets, &step.passes[network].log_probabilities);
        let (groups, count) = match within {
            Grouping::Sentence => (
                step.passage_numbers.shallow_clone(),
                step.schedule.batch_size as i64,
            ),
            Grouping::Type => (
                (&opinion.labels + 1_i64).floor_divide_scalar(2),
                opinion.targets.size()[1] / 2 + 1,
            ),
        };
        rules::smallest_losses(&losses, &groups, count, share)
    }

    /// Eq. 3 with agreement. Then the peer's labels replace ours, and trusted labels replace both;
    /// either counts as selected.
    fn select(&self, step: &Step, network: usize, opinions: &[Opinion]) -> Lesson {
        let (current, distant) = (
            step.labels(&self.current[network]),
            step.labels(&self.distant),
        );
        let trusted = self.trusted.index_select(0, &step.positions);
        let (own, peer) = (&opinions[network], peer(step, network));
        let from_peer = self
            .offer(step, peer, &opinions[peer])
            .logical_and(&trusted.logical_not());

        let confident = rules::is_confident(&own.confidence, self.settings.confidence);
        let certain = match self.settings.uncertainty {
            Some(Uncertainty { threshold, .. }) => rules::is_certain(&own.uncertainty, threshold),
            None => confident.ones_like(),
        };
        let agrees = if self.settings.agreement {
            rules::agrees(&own.labels, &current)
        } else {
            confident.ones_like()
        };
        let passes = confident.logical_and(&certain).logical_and(&agrees);
        let weights = passes
            .logical_or(&from_peer)
            .logical_or(&trusted)
            .to_kind(Kind::Float);

        let labels = opinions[peer].labels.where_self(&from_peer, &own.labels);
        let labels = distant.where_self(&trusted, &labels);
        let targets = opinions[peer]
            .targets
            .where_self(&from_peer.unsqueeze(1), &own.targets);
        let targets =
            rules::one_hot(&distant, targets.size()[1]).where_self(&trusted.unsqueeze(1), &targets);
        let scalars = [
            &current,
            &own.labels,
            &own.confidence,
            &own.uncertainty,
            &confident,
            &certain,
            &agrees,
            &from_peer,
            &trusted,
            &labels,
            &weights,
        ];
        Lesson {
            decisions: Some(Decisions::table(scalars, &targets)),
            penalty: self.distil(step, network, [own, &opinions[peer]], &trusted),
            targets,
            weights,
        }
    }

    /// ATSEN's second loss, on every word that is not trusted.
    fn distil(
        &self,
        step: &Step,
        network: usize,
        teachers: [&Opinion; 2],
        trusted: &Tensor,
    ) -> Option<Penalty> {
        let temperature = self
            .settings
            .distillation
            .filter(|_| step.number >= self.settings.update_cycle.unwrap_or(0))?;
        let soften = |logits: &Tensor| (logits / temperature).softmax(-1, None);
        let [own, peer] = teachers.map(|teacher| soften(&teacher.logits));
        let targets = shortest_gradient_mix(
            &soften(&step.passes[network].log_probabilities),
            &own,
            &peer,
        );
        Some(Penalty {
            term: Term::Distillation {
                targets,
                temperature,
            },
            weights: trusted.logical_not().to_kind(Kind::Float),
        })
    }
}

fn peer(step: &Step, network: usize) -> usize {
    (network + 1) % step.pairs.len()
}

impl Method for Censor {
    fn teach(&mut self, step: &Step) -> Vec<Lesson> {
        let networks = 0..step.pairs.len();
        let opinions: Vec<Opinion> = networks
            .clone()
            .map(|network| self.consult(step, network))
            .collect();
        self.update_current_labels(step, &opinions);
        networks
            .map(|network| self.select(step, network, &opinions))
            .collect()
    }

    fn judge(&self, teacher: &Network, batch: &Batch) -> (Tensor, Tensor) {
        let logits = teacher.predict(batch);
        let logits = self.evidence(&logits, batch) + logits;
        rules::pseudo_label(&self.distribution(&logits, &logits))
    }

    fn state(&self) -> Vec<Tensor> {
        self.current.iter().map(Tensor::shallow_clone).collect()
    }
}
