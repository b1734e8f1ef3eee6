//! Labels for an existing text, merging them, and reconciling their types.

use dsner_corpus::read::{self, Options};
use dsner_corpus::{WordLabel, labels, types};

use crate::{Scratch, assert_fails, words};

fn join(name: &str, content: &str) -> anyhow::Result<Vec<Vec<WordLabel>>> {
    let text = [words("Zorn Bay wins"), words("Velm")];
    read::load_labels(
        &[Scratch::new().file(name, content)],
        &Options::default(),
        &text,
    )
}

/// One sentence's labels, with `?` for unknown.
fn source(tags: &str) -> Vec<Vec<WordLabel>> {
    vec![
        words(tags)
            .into_iter()
            .map(|tag| (tag != "?").then_some(tag))
            .collect(),
    ]
}

#[test]
fn labels_join_a_text_by_position() {
    for (name, content) in [
        ("tags.txt", "I-LOC I-LOC O\nB-PER\n"),
        ("bare.txt", "LOC LOC O\nPER\n"),
        (
            "respelt.txt",
            "Zorn B-LOC\nbay I-LOC\nwins O\n\nVelm B-PER\n",
        ),
        (
            "other.conll",
            "Zorn B-LOC\nB I-LOC\nay I-LOC\n\nwins O\nVel B-PER\nm O\n",
        ),
        (
            "numbered.txt",
            "1 Zorn B-LOC\n2 Bay I-LOC\n3 wins O\n\n1 Velm B-PER\n",
        ),
        (
            "one.jsonl",
            r#"{"text": "Zorn Bay wins Velm", "spans": [[0, 8, "LOC"], [14, 18, "PER"]]}"#,
        ),
    ] {
        assert_eq!(
            join(name, content).unwrap(),
            [source("B-LOC I-LOC O"), source("B-PER")].concat(),
            "{name}"
        );
    }
}

#[test]
fn the_labels_of_a_rejected_record_are_unknown() {
    let content = r#"{"text": "Zorn Bay wins", "spans": []} {"text": "Velm", "spans": [], "answer": "reject"}"#;
    assert_eq!(
        join("a.jsonl", content).unwrap(),
        [source("O O O"), source("?")].concat()
    );
}

#[test]
fn labels_of_another_length_are_refused() {
    assert_fails(
        join("a.txt", "O O O\nO O\n"),
        &["a.txt:2", "2 tags for the 1 words of `Velm`"],
    );
    assert_fails(
        join("a.txt", "O O O\n"),
        &["a.txt", "1 sentences, but the text has 2"],
    );
    assert_fails(
        join("a.conll", "Zorn O\nwins O\n"),
        &["a.conll:1", "2 tags"],
    );
}

#[test]
fn earlier_sources_win_and_disputed_words_are_unknown() {
    let first = source("B-LOC I-LOC O O O ? O O");
    let later = source("O B-ORG I-ORG B-loc I-loc B-PER ? O");
    assert_eq!(
        labels::merge(vec![first, later]).unwrap(),
        source("B-LOC I-LOC ? B-LOC I-LOC ? ? O")
    );
    assert_fails(
        labels::merge(vec![source("O"), source("O O")]),
        &["same text"],
    );
}

#[test]
fn types_that_differ_in_case_are_one() {
    let renames =
        types::reconcile(&words("Person geo-loc"), &words("PERSON GEO_LOC DATE")).unwrap();
    let mut labels = source("B-PERSON I-PERSON ? B-GEO_LOC B-DATE O");
    renames.apply(&mut labels);
    assert_eq!(labels, source("B-Person I-Person ? B-geo-loc B-DATE O"));
    assert_eq!(renames.unmatched, ["DATE"]);
}

#[test]
fn types_that_would_score_zero_are_an_error_naming_both() {
    assert_fails(
        types::reconcile(&words("person MISC"), &words("PER MISC")),
        &["`person`", "`PER`"],
    );
    assert_fails(
        types::reconcile(&words("diseases X"), &words("Disease X")),
        &["`diseases`", "`Disease`"],
    );
    assert_fails(
        types::reconcile(&words("people"), &words("PER LOC")),
        &["[people]", "[PER, LOC]"],
    );
}
