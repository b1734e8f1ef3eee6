use std::path::Path;

use dsner_corpus::read::Options;
use dsner_corpus::score::{self, Counts, Scores};
use dsner_corpus::{Span, tags};

use crate::{Scratch, assert_fails, words};

const GOLD: &str = "Zorn B-LOC\n's O\nbay O\n\nVelm B-PER\nMills I-PER\n";

fn against_gold(name: &str, predicted: &str) -> anyhow::Result<Scores> {
    let scratch = Scratch::new();
    scores(
        &scratch.file("gold.txt", GOLD),
        &scratch.file(name, predicted),
    )
}

fn scores(gold: &Path, predicted: &Path) -> anyhow::Result<Scores> {
    let options = Options::default();
    score::files((gold, &options), (predicted, &options))
}

fn counts(correct: usize, predicted: usize, gold: usize) -> Counts {
    Counts {
        correct,
        predicted,
        gold,
    }
}

#[test]
fn both_ends_and_the_type_must_agree() {
    let gold = tags::to_spans(&words("B-A I-A O B-A B-B B-C"));
    let predicted = tags::to_spans(&words("B-A O O B-A B-A O"));
    let scores = score::strict(&[gold], &[predicted]);
    assert_eq!(scores.total, counts(1, 3, 4));
    assert_eq!(scores.types["C"], counts(0, 0, 1));
    assert_eq!(
        scores.to_string().lines().last().unwrap(),
        "all       33.33   25.00   28.57        4          3"
    );
    let json = serde_json::to_value(&scores).unwrap();
    assert_eq!(
        (&json["recall"], &json["types"]["A"]["f1"]),
        (&25.0.into(), &40.0.into())
    );
    assert_eq!(json["types"]["C"]["precision"], 0.0);
}

#[test]
fn the_papers_scorer_drops_and_merges() {
    let tags = words("I-A I-A O B-A B-A I-B B-B O I-B");
    assert_eq!(
        score::papers_spans(&tags),
        [Span::new(3..5, "A"), Span::new(6..7, "B")]
    );
    assert_eq!(
        score::papers(&[words("B-A B-A O")], &[words("B-A I-A I-B")]).total,
        counts(1, 1, 1)
    );
}

#[test]
fn files_are_compared_by_word_or_by_character() {
    let same_words = "Zorn B-loc\n's O\nbay O\n\nVelm B-PER\nMills O\n";
    let other_words = "Zorn B-LOC\n' O\ns O\nbay O\n\nVelm B-PER\nMills O\n";
    let one_record =
        r#"{"text": "Zorn's  bay\nVelm Mills", "spans": [[0, 4, "LOC"], [12, 16, "PER"]]}"#;
    for (name, predicted) in [
        ("a.txt", same_words),
        ("a.conll", other_words),
        ("a.jsonl", one_record),
    ] {
        assert_eq!(
            against_gold(name, predicted).unwrap().total,
            counts(1, 2, 2),
            "{name}"
        );
    }
}

#[test]
fn files_that_do_not_line_up_are_refused() {
    assert_fails(
        against_gold("a.txt", "Velm O\nMills O\n"),
        &["gold.txt:1", "a.txt:1", "different text"],
    );
    assert_fails(
        against_gold("a.txt", "Zorn O\n's O\nbay O\n"),
        &["gold.txt:5", "gold has 2 records, predicted 1"],
    );
    assert_fails(
        against_gold("a.txt", &GOLD.replace("Velm", "Ann")),
        &["gold.txt:5", "a.txt:5", "different text"],
    );
    assert_fails(against_gold("a.txt", ""), &["no labelled text", "a.txt"]);
}

#[test]
fn the_odd_respelt_word_is_compared_by_position() {
    let scratch = Scratch::new();
    let gold = "Zorn B-LOC\n\n".repeat(20);
    let predicted = scratch.file("b.conll", gold.replacen("Zorn", "Zörn", 1));
    let scores = scores(&scratch.file("a.conll", gold), &predicted).unwrap();
    assert_eq!(scores.total, counts(20, 20, 20));
}

#[test]
fn a_rejected_record_is_scored_on_neither_side() {
    let scratch = Scratch::new();
    let record = |text: &str, answer: &str| {
        format!("{{\"text\": \"{text}\", \"spans\": [[0, 3, \"X\"]], \"answer\": \"{answer}\"}}\n")
    };
    let [bad, good, last] = [("Bay", "reject"), ("Orm", "accept"), ("Ida", "ignore")]
        .map(|(text, answer)| record(text, answer));
    let gold = scratch.file("gold.jsonl", [bad, good.clone(), last].concat());
    let all = ["Bay", "Orm", "Ida"].map(|text| record(text, "")).concat();
    for predicted in [all, good] {
        let scores = scores(&gold, &scratch.file("predicted.jsonl", predicted)).unwrap();
        assert_eq!(scores.total, counts(1, 1, 1));
    }
}
