use dsner_corpus::matcher::Case;
use dsner_corpus::read::Format;
use dsner_corpus::{Record, Span, tags};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::matching::matcher;
use crate::records;
use crate::writing::written;

/// Text dense in the characters that splitting, offsets and escaping get wrong.
fn text() -> impl Strategy<Value = String> {
    let pieces =
        "Zorn|a|İ|s|1|.|,|'|’|\"|#|\\|{|-|_| | |\t|\n|\r|\u{a0}|\u{301}|\u{2028}|\u{200d}|🙂|北|。";
    vec(select(pieces.split('|').collect::<Vec<_>>()), 0..90).prop_map(|pieces| pieces.concat())
}

fn tag_sequence(length: usize) -> impl Strategy<Value = Vec<&'static str>> {
    vec(
        select(vec!["O", "O", "B-A", "I-A", "B-b-c", "I-b-c"]),
        length,
    )
}

fn labelled_record() -> impl Strategy<Value = Record> {
    text().prop_map(Record::from_text).prop_flat_map(|record| {
        tag_sequence(record.words.len()).prop_map(move |tags| Record {
            spans: Some(tags::to_spans(&tags)),
            ..record.clone()
        })
    })
}

fn phrase(length: usize) -> impl Strategy<Value = Vec<&'static str>> {
    vec(select(vec!["red", "Red", "RED", "fox"]), 1..length)
}

fn entries() -> impl Strategy<Value = Vec<String>> {
    let entry = (phrase(4), select(vec!["A", "a", "B", "?", "!"]));
    vec(
        entry.prop_map(|(words, label)| format!("{}/{label}", words.join(" "))),
        0..12,
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// An entity by definition: a run of one type with no `B-` inside, which cannot be extended.
    #[test]
    fn spans_are_the_maximal_runs(tags in tag_sequence(12)) {
        let continues = |at: usize| {
            (1..tags.len()).contains(&at) && tags[at].starts_with("I-") && tags[at - 1].get(2..) == tags[at].get(2..)
        };
        let ranges = (0..tags.len()).flat_map(|start| (start + 1..=tags.len()).map(move |end| start..end));
        let expected: Vec<Span> = ranges
            .filter(|at| tags[at.start] != "O" && !continues(at.start) && (at.start + 1..at.end).all(continues) && !continues(at.end))
            .map(|at| Span::new(at.clone(), &tags[at.start][2..]))
            .collect();
        prop_assert_eq!(&tags::to_spans(&tags), &expected);
        prop_assert_eq!(tags::to_spans(&tags::to_iob2(&expected, tags.len())), expected);
    }

    #[test]
    fn sentences_cover_the_words(record in labelled_record()) {
        let sentences = record.sentences();
        prop_assert!(sentences.iter().cloned().flatten().eq(0..record.words.len()));
        for span in record.spans.iter().flatten() {
            prop_assert!(sentences.iter().any(|at| at.start <= span.start && span.end <= at.end));
        }
    }

    #[test]
    fn a_text_matches_itself_as_an_entry(text in text()) {
        let record = Record::from_text(&text);
        prop_assume!(!record.words.is_empty());
        let spans = matcher(&[format!("{text}/X")], Case::Sensitive).spans(&record.tokens());
        prop_assert_eq!(spans, [Span::new(0..record.words.len(), "X")]);
    }

    #[test]
    fn what_is_written_reads_back_the_same(original in vec(labelled_record(), 1..3)) {
        let labelled_words = |records: &[Record]| -> Vec<(String, String)> {
            let pairs = records.iter().flat_map(|record| {
                let tags = tags::to_iob2(record.spans.as_ref().unwrap(), record.words.len());
                record.tokens().into_iter().map(str::to_owned).zip(tags)
            });
            pairs.collect()
        };
        for (name, format) in [("a.jsonl", Format::Json), ("a.parquet", Format::Parquet), ("a.conll", Format::Columns)] {
            let again = records(name, written(&original, format)).unwrap();
            prop_assert_eq!(labelled_words(&again), labelled_words(&original));
            if format != Format::Columns {
                prop_assert_eq!(written(&again, Format::Json), written(&original, Format::Json));
            }
        }
    }

    #[test]
    fn the_order_of_entries_does_not_matter(mut entries in entries(), words in phrase(12)) {
        let text = [words.into_iter().map(String::from).collect()];
        for case in [Case::Sensitive, Case::Ignore, Case::Auto] {
            let before = matcher(&entries, case).label(&text);
            entries.reverse();
            prop_assert_eq!(matcher(&entries, case).label(&text), before);
        }
    }

    #[test]
    fn matching_agrees_with_trying_every_range(names in vec(phrase(4), 0..8), words in phrase(12)) {
        let mut expected: Vec<Span> = Vec::new();
        for length in (1..=words.len()).rev() {
            for (start, window) in words.windows(length).enumerate() {
                let free = expected.iter().all(|span| span.end <= start || start + length <= span.start);
                if free && names.iter().any(|name| name == window) {
                    expected.push(Span::new(start..start + length, "X"));
                }
            }
        }
        expected.sort();
        let entries: Vec<String> = names.iter().map(|name| name.join(" ") + "/X").collect();
        prop_assert_eq!(matcher(&entries, Case::Sensitive).spans(&words), expected);
    }
}
