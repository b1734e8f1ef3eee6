//! Each teacher's most recent label for each word.

use dsner_corpus::Span;

use crate::{AuditInput, decisions::Decision};

pub(crate) struct Latest {
    /// By network, then position. `None` where training has not been yet.
    labels: Vec<Vec<Option<u16>>>,
    confidences: Vec<Vec<f32>>,
}

/// A sentence that every teacher has labelled.
pub(crate) struct LabelledSentence {
    pub sentence: usize,
    pub distant: Vec<Span>,
    /// Each teacher's entities.
    pub teachers: Vec<Vec<Span>>,
    /// For each word, that of the least sure teacher.
    pub confidences: Vec<f32>,
}

impl Latest {
    pub fn new(input: &AuditInput) -> Self {
        Self {
            labels: vec![vec![None; input.distant.len()]; input.settings.networks],
            confidences: vec![vec![0.0; input.distant.len()]; input.settings.networks],
        }
    }

    pub fn get(&self, network: usize, position: usize) -> Option<usize> {
        self.labels[network][position].map(usize::from)
    }

    pub fn update(&mut self, rows: &[Decision]) {
        for row in rows {
            // A trusted label is the last word on the matter.
            let (label, confidence) = if row.trusted {
                (row.pseudo, 1.0)
            } else {
                (row.teacher, row.confidence)
            };
            self.labels[row.network][row.position] = Some(label as u16);
            self.confidences[row.network][row.position] = confidence;
        }
    }

    pub fn labelled(&self, input: &AuditInput) -> Vec<LabelledSentence> {
        let judge = |sentence| {
            let of_teacher = |network| {
                let ids: Option<Vec<usize>> = input
                    .words(sentence)
                    .map(|word| self.get(network, word))
                    .collect();
                Some(input.tags.spans(&ids?))
            };
            let teachers = (0..self.labels.len())
                .map(of_teacher)
                .collect::<Option<_>>()?;
            let lowest = |word: usize| {
                self.confidences
                    .iter()
                    .map(|all| all[word])
                    .fold(1.0, f32::min)
            };
            Some(LabelledSentence {
                sentence,
                distant: input.distant_spans(sentence),
                teachers,
                confidences: input.words(sentence).map(lowest).collect(),
            })
        };
        (0..input.text.len()).filter_map(judge).collect()
    }
}

impl LabelledSentence {
    /// The entities that every teacher finds.
    pub fn unanimous(&self) -> impl Iterator<Item = &Span> {
        self.teachers[0]
            .iter()
            .filter(|span| self.votes(span) == self.teachers.len())
    }

    pub fn votes(&self, span: &Span) -> usize {
        self.teachers
            .iter()
            .filter(|spans| spans.binary_search(span).is_ok())
            .count()
    }
}
