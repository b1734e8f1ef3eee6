use std::io;

use dsner_corpus::read::{self, Format, Labels, Options};
use dsner_corpus::write::Writer;
use dsner_corpus::{Link, Record, Span};
use serde_json::Value;

use crate::{Scratch, assert_fails, labelled, load, records};

pub fn written(records: &[Record], format: Format) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut writer = Writer::new(&mut bytes, format).unwrap();
    for record in records {
        writer
            .write(record, record.spans.as_deref().unwrap_or_default(), None)
            .unwrap();
    }
    writer.finish().unwrap();
    bytes
}

#[test]
fn a_json_line_has_offsets_scores_and_the_other_fields() {
    let input = "{\"id\": 12345678901234567890123, \"text\": \"🙂\\n\u{2028}Zorn\", \"meta\": {\n\"a\": 1.10}, \"tags\": [\"news\"]}";
    let mut bytes = Vec::new();
    let mut writer = Writer::new(&mut bytes, Format::Json).unwrap();
    writer
        .write(
            &records("a.json", input).unwrap()[0],
            &[Span::new(1..2, "LOC")],
            Some(&[0.9]),
        )
        .unwrap();
    writer.finish().unwrap();
    let expected = concat!(
        r#"{"text":"🙂\n\u2028Zorn","tokens":["🙂","Zorn"],"tags":["O","B-LOC"],"#,
        r#""spans":[{"start":3,"end":7,"label":"LOC","text":"Zorn","score":0.9}],"#,
        r#""id":12345678901234567890123,"meta":{"a": 1.10},"input_tags":["news"]}"#,
        "\n"
    );
    assert_eq!(String::from_utf8(bytes).unwrap(), expected);
}

#[test]
fn parquet_keeps_fields_of_any_shape() {
    let input = r#"{"text": "<script>", "id": 1, "ok": true, "p": 0.5, "meta": {"a": [1]}}
        {"text": "=1+1", "id": "two", "ok": null}
        {"text": ""}"#;
    let original = records("a.jsonl", input).unwrap();
    let again = records("a.parquet", written(&original, Format::Parquet)).unwrap();
    let values = |records: &[Record]| -> Vec<Value> {
        let lines = written(records, Format::Json);
        serde_json::Deserializer::from_slice(&lines)
            .into_iter()
            .map(Result::unwrap)
            .collect()
    };
    assert_eq!(values(&again), values(&original));
}

#[test]
fn parquet_may_be_empty_or_span_row_groups() {
    assert_eq!(
        records("a.parquet", written(&[], Format::Parquet))
            .unwrap()
            .len(),
        0
    );
    let mut many = vec![Record::from_words(&["a".repeat(1 << 20)]); 4];
    many.extend(records("a.jsonl", r#"{"text": "Zorn", "late": 1}"#).unwrap());
    let again = records("a.parquet", written(&many, Format::Parquet)).unwrap();
    assert_eq!(
        (
            again.len(),
            again[4].text.as_str(),
            again[4].fields[0].0.as_str()
        ),
        (5, "Zorn", "late")
    );
}

#[test]
fn a_closed_pipe_can_be_told_from_other_failures() {
    for format in [Format::Json, Format::Columns, Format::Parquet] {
        let (reader, pipe) = io::pipe().unwrap();
        drop(reader);
        let mut writer = Writer::new(pipe, format).unwrap();
        let error = writer
            .write(&Record::from_text("Zorn"), &[], None)
            .and_then(|()| writer.finish())
            .unwrap_err();
        let kind = error
            .chain()
            .find_map(|cause| cause.downcast_ref())
            .map(io::Error::kind);
        assert_eq!(kind, Some(io::ErrorKind::BrokenPipe), "{format}: {error:?}");
    }
}

#[test]
fn spans_must_fit_the_record() {
    let mut writer = Writer::new(io::sink(), Format::Json).unwrap();
    assert_fails(
        writer.write(&Record::from_text("Zorn"), &[Span::new(0..2, "X")], None),
        &["exceed"],
    );
}

#[test]
fn the_labels_that_pass_through_are_not_read_as_ours() {
    let input = r#"{"tokens": ["Orm"], "ner_tags": ["B-LOC"], "tags": 1, "input_tags": 2}"#;
    let scratch = Scratch::new();
    let text_alone = Options::new(None, Labels::Ignored);
    let read = read::records(scratch.file("a.jsonl", input), &text_alone).unwrap();
    let output = written(&read.map(Result::unwrap).collect::<Vec<_>>(), Format::Json);
    let fields: Value = serde_json::from_slice(&output).unwrap();
    assert_eq!([&fields["input_tags"], &fields["input_input_tags"]], [1, 2]);
    assert_eq!(
        records("a.jsonl", output).unwrap()[0].spans,
        Some(Vec::new())
    );
}

#[test]
fn a_span_inside_a_given_word_keeps_the_word_and_its_own_offsets_and_id() {
    let record = Record::from_words(&["Orm-born", "Ida"]).into_running_text();
    let link = Link {
        id: "Q7".into(),
        score: 0.5,
    };
    let write = |format| {
        let mut bytes = Vec::new();
        let mut writer = Writer::new(&mut bytes, format).unwrap();
        writer
            .write_linked(
                &record,
                &[Span::new(0..1, "LOC")],
                None,
                &[Some(link.clone())],
            )
            .unwrap();
        writer.finish().unwrap();
        bytes
    };
    assert_eq!(write(Format::Columns), b"Orm-born\tB-LOC\nIda\tO\n\n");
    let expected = concat!(
        r#"{"text":"Orm-born Ida","tokens":["Orm-born","Ida"],"tags":["B-LOC","O"],"#,
        r#""spans":[{"start":0,"end":3,"label":"LOC","text":"Orm","id":"Q7","id_score":0.5}]}"#,
        "\n"
    );
    assert_eq!(String::from_utf8(write(Format::Json)).unwrap(), expected);
    for (name, format) in [("a.jsonl", Format::Json), ("a.parquet", Format::Parquet)] {
        assert_eq!(
            load(name, write(format), &labelled()).unwrap(),
            "[Orm]LOC|-born|Ida"
        );
    }
}

#[test]
fn no_control_character_is_written() {
    let record = [Record::from_words(&["a\u{1b}[0m\u{9b}\u{7f}\tb"])];
    assert_eq!(written(&record, Format::Columns), b"a [0m   b\tO\n\n");
    let line = String::from_utf8(written(&record, Format::Json)).unwrap();
    assert!(!line.trim_end().contains(char::is_control), "{line:?}");
    assert_eq!(records("a.jsonl", line).unwrap()[0].text, record[0].text);
}
