//! The sentences whose correction would teach the most.

use std::{cmp::Reverse, collections::BTreeSet};

use dsner_corpus::{Span, tags::to_iob2};

use crate::{Subject, latest::Judged, record::record};

record!(
    /// A sentence on which the teachers differ, from each other or from the distant labels.
    Review {
        sentence_id: usize,
        /// Entities that some teachers find and others do not.
        disputed: usize,
        /// Distant entities that no teacher finds.
        contradicted: usize,
        text: String,
    }
);

/// Worst first, each text once, and the JSON line of each with the first teacher's labels.
pub(crate) fn rank(subject: &Subject, judged: &[Judged], limit: usize) -> (Vec<Review>, String) {
    let doubts = |sentence: &Judged| {
        let found: BTreeSet<&Span> = sentence.teachers.iter().flatten().collect();
        let disputed = found
            .iter()
            .filter(|span| sentence.votes(span) < sentence.teachers.len())
            .count();
        (
            disputed,
            sentence
                .distant
                .iter()
                .filter(|span| sentence.votes(span) == 0)
                .count(),
        )
    };
    let mut ranked: Vec<_> = judged
        .iter()
        .map(|sentence| (doubts(sentence), sentence))
        .collect();
    ranked.retain(|&(doubts, _)| doubts != (0, 0));
    ranked.sort_by_key(|&((disputed, contradicted), _)| Reverse(disputed + contradicted));
    let mut seen = BTreeSet::new();
    ranked.retain(|(_, sentence)| seen.insert(&subject.text[sentence.sentence]));

    let (mut reviews, mut lines) = (Vec::new(), String::new());
    for ((disputed, contradicted), sentence) in ranked.into_iter().take(limit) {
        let (sentence_id, words) = (sentence.sentence, &subject.text[sentence.sentence]);
        let tags = to_iob2(&sentence.teachers[0], words.len());
        lines += &format!(
            "{}\n",
            serde_json::json!({ "sentence_id": sentence_id, "tokens": words, "tags": tags })
        );
        reviews.push(Review {
            sentence_id,
            disputed,
            contradicted,
            text: words.join(" "),
        });
    }
    (reviews, lines)
}
