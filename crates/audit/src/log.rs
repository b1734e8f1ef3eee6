//! The schema of the log: what training writes, and the audit reads. Fields are stored columns.

use serde::{Deserialize, Serialize};

/// The files and folders of the log.
pub const DECISIONS: &str = "pseudo_labels";
pub const FOLLOWED: &str = "followed";
pub const DEV_SCORES: &str = "dev_scores.parquet";
pub const STEPS: &str = "steps";
pub const SETTINGS: &str = "selection.json";

/// The version of [`SETTINGS`]. The tables carry their own.
pub const FORMAT: u32 = 1;

/// What the log's flags were measured against.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Settings {
    #[serde(default)]
    pub format: u32,
    pub networks: usize,
    /// False where the students pick distant labels by their losses, and no filter applies.
    #[serde(default = "yes")]
    pub has_teachers: bool,
    pub sigma_confidence: f64,
    pub sigma_uncertainty: Option<f64>,
    pub agreement: bool,
}

fn yes() -> bool {
    true
}

/// Pairs are `a`, `b` and so on, in the order of the stage's `models`.
pub fn network_name(network: usize) -> &'static str {
    &NETWORKS[network..=network]
}

pub const NETWORKS: &str = "abcdefgh";

/// A row of [`DECISIONS`]: one word, as one student met it in one step. Labels are IOB2 tags.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PseudoLabelRow<'a> {
    pub iteration: usize,
    pub network: &'a str,
    pub step: usize,
    pub sentence_id: usize,
    pub word_index: usize,
    pub distant_label: Option<&'a str>,
    pub current_label: Option<&'a str>,
    pub teacher_label: &'a str,
    pub confidence: f32,
    pub uncertainty: Option<f32>,
    pub confident: bool,
    pub certain: bool,
    pub agrees: bool,
    pub from_peer: bool,
    pub trusted: bool,
    pub pseudo_label: &'a str,
    pub weight: f32,
    pub target: Vec<f32>,
}

/// A row of [`FOLLOWED`]: a teacher's label for a word of the fixed sample.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FollowedRow<'a> {
    pub iteration: usize,
    pub network: &'a str,
    pub sentence_id: usize,
    pub word_index: usize,
    pub teacher_label: &'a str,
    pub confidence: f32,
}

/// A row of [`DEV_SCORES`]: one teacher or student on the dev set, after one iteration.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DevScoreRow {
    pub iteration: usize,
    pub network: String,
    pub role: String,
    pub precision: f64,
    pub recall: f64,
    pub f1: f64,
    /// The decoding bias of each type.
    pub biases: Vec<f32>,
}

/// A row of [`STEPS`]: one optimiser step of one student.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StepRow<'a> {
    pub step: usize,
    pub network: &'a str,
    pub learning_rate: f64,
    pub loss: f32,
    pub gradient_norm: f32,
}
