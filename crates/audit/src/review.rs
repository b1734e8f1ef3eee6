//! The sentences whose correction would teach the most.

use std::{cmp::Reverse, collections::BTreeSet, fs::File, io::BufReader, path::Path};

use dsner_corpus::{Span, tags::to_iob2};
use serde::{Deserialize, Serialize};

use crate::{AuditInput, latest::LabelledSentence};

/// A sentence on which the teachers differ, from each other or from the distant labels.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Review {
    pub sentence_id: usize,
    /// Entities that some teachers find and others do not.
    pub disputed: usize,
    /// Distant entities that no teacher finds.
    pub contradicted: usize,
    pub text: String,
}

/// Worst first and each text once, and the text of `review.jsonl`. That has these sentences with the
/// first teacher's labels, and then the user's earlier corrections, so that a new copy loses none.
pub(crate) fn rank(
    input: &AuditInput,
    labelled: &[LabelledSentence],
    limit: usize,
) -> (Vec<Review>, String) {
    let doubts = |sentence: &LabelledSentence| {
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
    let mut ranked: Vec<_> = labelled
        .iter()
        .map(|sentence| (doubts(sentence), sentence))
        .collect();
    ranked.retain(|&(doubts, _)| doubts != (0, 0));
    ranked.sort_by_key(|&((disputed, contradicted), _)| Reverse(disputed + contradicted));
    let mut seen = BTreeSet::new();
    ranked.retain(|(_, sentence)| seen.insert(&input.text[sentence.sentence]));

    ranked.retain(|(_, sentence)| !is_trusted(input, sentence.sentence));
    ranked.truncate(limit);

    let line = |sentence_id: usize, spans: &[Span]| ReviewLine {
        sentence_id,
        tokens: input.text[sentence_id].clone(),
        tags: to_iob2(spans, input.text[sentence_id].len()),
        draft: None,
    };
    let drafts = ranked
        .iter()
        .map(|(_, found)| line(found.sentence, &found.teachers[0]));
    let mut lines: Vec<_> = drafts.collect();
    let draft = checksum(&lines);
    lines
        .iter_mut()
        .for_each(|line| line.draft = Some(draft.clone()));
    let mut seen = BTreeSet::new();
    let corrected =
        (0..input.text.len()).filter(|&id| is_trusted(input, id) && seen.insert(&input.text[id]));
    lines.extend(corrected.map(|id| line(id, &input.distant_spans(id))));

    let reviews = ranked
        .iter()
        .map(|&((disputed, contradicted), found)| Review {
            sentence_id: found.sentence,
            disputed,
            contradicted,
            text: input.text[found.sentence].join(" "),
        });
    let lines = lines
        .iter()
        .map(|line| format!("{}\n", serde_json::json!(line)));
    (reviews.collect(), lines.collect())
}

fn is_trusted(input: &AuditInput, sentence: usize) -> bool {
    input.trusted[input.words(sentence).start]
}

/// A line of `review.jsonl`.
#[derive(Serialize, Deserialize)]
struct ReviewLine {
    sentence_id: usize,
    tokens: Vec<String>,
    tags: Vec<String>,
    /// The checksum of all the lines that were up for review. An earlier correction has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    draft: Option<String>,
}

fn checksum(lines: &[ReviewLine]) -> String {
    let content: Vec<_> = lines
        .iter()
        .map(|line| (line.sentence_id, &line.tags))
        .collect();
    let hash = blake3::hash(serde_json::json!(content).to_string().as_bytes());
    hash.to_hex()[..8].to_owned()
}

/// Whether `path` is a `review.jsonl` in which no tag was corrected and no line deleted.
pub fn is_unedited(path: &Path) -> bool {
    let Ok(file) = File::open(path) else {
        return false;
    };
    let lines = serde_json::Deserializer::from_reader(BufReader::new(file)).into_iter();
    let lines = lines.map_while(Result::<ReviewLine, _>::ok);
    let drafts: Vec<_> = lines.filter(|line| line.draft.is_some()).collect();
    let written = drafts.first().and_then(|line| line.draft.as_ref());
    written == Some(&checksum(&drafts))
}
