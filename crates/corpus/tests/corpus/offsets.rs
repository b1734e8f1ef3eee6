//! Spans by character: how a file counts them, and how they fit its words.

use dsner_corpus::read::{self, Options, Unreachable};

use crate::{Scratch, assert_fails, labelled, load, show};

/// Reads records of a text and one span of the type X.
fn spanned(records: &[(&str, usize, usize)]) -> anyhow::Result<String> {
    let line = |(text, start, end): &(&str, usize, usize)| {
        serde_json::json!({ "text": text, "spans": [[start, end, "X"]] }).to_string() + "\n"
    };
    load(
        "a.jsonl",
        records.iter().map(line).collect::<String>(),
        &labelled(),
    )
}

#[test]
fn other_units_are_converted_where_the_whole_file_fits_them() {
    for (text, start, end, expected) in [
        ("🙂 Zorn", 2, 6, "🙂|[Zorn]X"),
        ("🙂 Zorn", 3, 7, "🙂|[Zorn]X"),
        ("🙂 Zorn wins", 3, 7, "🙂|[Zorn]X|wins"),
        ("é Zorn wins", 3, 7, "é|[Zorn]X|wins"),
        ("a\r\nb\r\nZorn wins", 4, 8, "a|b|[Zorn]X|wins"),
        ("a\nb\nZorn wins", 6, 10, "a|b|[Zorn]X|wins"),
    ] {
        let read = spanned(&[(text, start, end), ("Orm", 0, 3)]).unwrap();
        assert_eq!(read, format!("{expected} // [Orm]X"));
    }
}

#[test]
fn a_span_that_fits_other_units_by_chance_is_taken_as_it_is() {
    assert_eq!(
        spanned(&[("昨夜はFCvsORM", 3, 5)]).unwrap(),
        "昨|夜|は|[FC]X|vsORM"
    );
    assert_eq!(
        spanned(&[("昨夜はNEOvsORM", 3, 6)]).unwrap(),
        "昨|夜|は|[NEO]X|vsORM"
    );
    let sound = ("é Orm", 2, 5);
    assert_eq!(
        spanned(&[sound, ("é Zorn wins", 3, 7), sound]).unwrap(),
        "é|[Orm]X // é|Z|[orn]X|wins // é|[Orm]X"
    );
}

#[test]
fn offsets_that_fit_no_one_way_are_an_error() {
    let utf16 = ("🙂 Zorn wins", 3, 7);
    assert_fails(
        spanned(&[utf16, utf16, ("🙂 Orm left", 2, 5)]),
        &["a.jsonl:1", "UTF-16", "2 of the file's 3"],
    );
    assert_fails(spanned(&[("Zorn wins", 0, 3); 3]), &["inclusive end"]);
    assert_fails(spanned(&[("Zorn wins", 1, 5); 3]), &["from 1"]);
    assert_fails(spanned(&[("Zorn", 0, 5)]), &["0..5", "4 code points"]);
    let claimed = r#"{"text": "Zorn wins", "spans": [{"start": 0, "end": 3, "label": "LOC", "text": "Zorn"}]}"#;
    assert_fails(
        load("a.jsonl", claimed, &labelled()),
        &["covers `Zor`, not `Zorn`"],
    );
}

#[test]
fn tags_and_spans_must_agree() {
    let with = |spans: &str| {
        format!(
            r#"{{"text": "Ida left Orm", "tokens": ["Ida", "left", "Orm"], "tags": ["O", "O", "B-LOC"], "spans": {spans}}}"#
        )
    };
    let read = |spans, options: &Options| load("a.jsonl", with(spans), options);
    assert_eq!(
        read(r#"[[9, 12, "LOC"]]"#, &labelled()).unwrap(),
        "Ida|left|[Orm]LOC"
    );
    assert_fails(
        read("[]", &labelled()),
        &["a.jsonl:1", "only the tags have `Orm` (LOC)"],
    );
    let corrected = r#"[[0, 3, "PER"], [9, 12, "LOC"]]"#;
    assert_fails(
        read(corrected, &labelled()),
        &["only the spans have `Ida` (PER)"],
    );
    let by_spans = Options {
        label_column: Some("spans".into()),
        ..labelled()
    };
    assert_eq!(
        read(corrected, &by_spans).unwrap(),
        "[Ida]PER|left|[Orm]LOC"
    );
}

#[test]
fn a_test_set_is_split_as_tagging_would_split_it() {
    let scratch = Scratch::new();
    let columns = [scratch.file("a.conll", "Orm-born B-X\nIda O\n")];
    let read = |paths, running| read::load_evaluation(paths, &labelled(), running).unwrap();
    assert_eq!(show(&read(&columns, false)), "[Orm-born]X|Ida");
    assert_eq!(show(&read(&columns, true)), "[Orm|-|born]X|Ida");

    // The labels cut no word, and prevent no sentence's end.
    let text = format!("Zornwerke saw Yahoo! Japan and Orm{}", " win".repeat(40));
    let record =
        serde_json::json!({ "text": text, "spans": [[0, 4, "A"], [14, 26, "B"], [31, 34, "C"]] });
    let running_text = [scratch.file("a.jsonl", record.to_string())];
    for running in [false, true] {
        let split = read(&running_text, running);
        assert!(show(&split).starts_with("Zornwerke|saw|Yahoo|! // Japan|and|[Orm]C|win"));
        let missed = [(0, "A"), (2, "B")].map(|(word, label)| Unreachable {
            sentence: 0,
            word,
            label: label.into(),
        });
        assert_eq!(
            (split.unreachable, split.documents),
            (missed.into(), vec![0, 0])
        );
    }

    let plain = [scratch.file("b.conll", "Ida O\n")];
    assert_fails(
        read::load_evaluation(&plain, &labelled(), false),
        &["b.conll", "no entity"],
    );
}
