//! JSON, CSV, Parquet and plain text.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryArray, ListArray, ListBuilder, RecordBatch, StringBuilder};
use arrow::datatypes::Int64Type;
use dsner_corpus::read::{self, Labels, Options};
use parquet::arrow::ArrowWriter;

use crate::{Scratch, assert_fails, labelled, load, records, resaved, show};

fn json(content: &str) -> anyhow::Result<String> {
    load("a.jsonl", content, &labelled())
}

fn texts(name: &str, content: impl AsRef<[u8]>) -> Vec<String> {
    records(name, content)
        .unwrap()
        .into_iter()
        .map(|record| record.text)
        .collect()
}

#[test]
fn json_has_many_shapes() {
    for content in [
        r#"{"tokens": ["Zorn", "Bay", "wins"], "tags": ["B-LOC", "I-LOC", "O"]}"#,
        r#"[{"str_words": ["Zorn", "Bay", "wins"], "words": [4, 0, 9], "ner_tags": ["B-LOC", "L-LOC", "O"]}]"#,
        "[\n {\n  \"text\": \"Zorn Bay wins\",\n  \"spans\": [\n   {\"start\": 0, \"end\": 8, \"label\": \"LOC\"}\n  ]\n }\n]\n",
        r#"{"text": "Zorn Bay wins", "label": [[0, 9, "LOC"]], "note": "}\"{\\"}"#,
        r#"{"text": "Zorn Bay wins", "tokens": [{"text": "Zorn"}, {"text": "Bay"}, {"text": "wins"}], "entities": [[0, 8, "LOC"]]}"#,
    ] {
        for content in resaved(content) {
            assert_eq!(
                load("a.json", &content, &labelled()).unwrap(),
                "[Zorn|Bay]LOC|wins"
            );
            assert_eq!(
                load("no-extension", &content, &labelled()).unwrap(),
                "[Zorn|Bay]LOC|wins"
            );
        }
    }
}

#[test]
fn integer_tags_need_a_map() {
    let scratch = Scratch::new();
    let data = [scratch.file(
        "a.json",
        r#"[{"tokens": ["Zorn", "wins"], "tags": [1, 0]}]"#,
    )];
    assert_fails(
        read::load(&data, &labelled()),
        &["a.json:1 (record 1)", "tag_to_id.json"],
    );
    assert_eq!(
        show(&read::load(&data, &Options::new(None, Labels::Ignored)).unwrap()),
        "Zorn|wins"
    );

    let beside = scratch.file("tag_to_id.json", r#"{"O": 0, "B-LOC": 1}"#);
    assert_eq!(
        show(&read::load(&data, &labelled()).unwrap()),
        "[Zorn]LOC|wins"
    );
    assert_eq!(read::files_beside(&data), [beside].into());

    let named = |map| {
        read::load(
            &data,
            &Options {
                tag_map: Some(scratch.file("map.json", map)),
                ..labelled()
            },
        )
    };
    assert_eq!(show(&named(r#"["O", "B-PER"]"#).unwrap()), "[Zorn]PER|wins");
    assert_eq!(
        show(&named(r#"{"1": "B-ORG", "0": "O"}"#).unwrap()),
        "[Zorn]ORG|wins"
    );
    assert_fails(named(r#"["O"]"#), &["the tag 1 is not in the tag map"]);
}

#[test]
fn broken_json_is_located() {
    let good = "{\"text\": \"Zorn\", \"spans\": []}\n";
    for (bad, cause) in [
        ("{\"text\": \"Velm\", \"spans\": []\n", "not valid JSON"),
        ("{\"text\": \"Velm\n", "not valid JSON"),
        ("{'text': 'Velm'}\n", "not valid JSON"),
        ("Velm\n", "expected a JSON object"),
        ("{\"body\": \"Velm\"}\n", "[body]"),
        (
            "{\"tokens\": [\"Velm\"], \"tags\": []}\n",
            "0 tags for 1 words",
        ),
    ] {
        assert_fails(json(&[good, bad, good].concat()), &["a.jsonl:2", cause]);
    }
    assert_fails(json(&format!("[{good}")), &["cut short"]);
}

#[test]
fn empty_words_shift_no_tag() {
    let record = r#"{"tokens": ["", "Zorn", " ", "wins"], "tags": ["O", "B-LOC", "O", "O"]}"#;
    assert_eq!(json(record).unwrap(), "|[Zorn]LOC| |wins");
}

#[test]
fn the_text_is_the_text_unless_the_tokens_spell_it() {
    let text_alone = Options::new(None, Labels::Ignored);
    for (name, content, expected) in [
        (
            "a.jsonl",
            r#"{"text": "Orm-born Ida", "tokens": ["Orm-born", "Ida"]}"#,
            "Orm-born|Ida",
        ),
        (
            "a.jsonl",
            r#"{"text": "Ida left", "words": ["travel"]}"#,
            "Ida|left",
        ),
        (
            "a.jsonl",
            r#"{"text": "Ida left", "words": ["Ida"], "tags": ["news"]}"#,
            "Ida|left",
        ),
        (
            "a.jsonl",
            r#"{"text": "Ida left", "tokens": [101, 7, 102]}"#,
            "Ida|left",
        ),
        (
            "a.jsonl",
            r#"{"text": "Ida left", "tokens": [{"start": 0}]}"#,
            "Ida|left",
        ),
        (
            "a.jsonl",
            r#"{"text": "Ida left", "word": "left", "sentence": 7}"#,
            "Ida|left",
        ),
        (
            "a.jsonl",
            r#"{"sentence": "s1", "tokens": ["Ida", "left"]}"#,
            "Ida|left",
        ),
        (
            "a.csv",
            "text,tokens\nIda left,\"['ida', 'leave']\"\n",
            "Ida|left",
        ),
    ] {
        assert_eq!(
            load(name, content, &text_alone).unwrap(),
            expected,
            "{content}"
        );
    }
    let keywords =
        r#"{"text": "Ida left", "words": ["Ida"], "tags": ["news"], "spans": [[0, 3, "PER"]]}"#;
    assert_eq!(json(keywords).unwrap(), "[Ida]PER|left");
}

#[test]
fn a_record_without_labels_has_no_entities_only_among_lists_of_spans() {
    let bare = r#"{"text": "Velm"}"#;
    assert_eq!(
        json(&[bare, r#"{"text": "Orm", "spans": []}"#].concat()).unwrap(),
        "Velm // Orm"
    );
    assert_fails(json(bare), &["no labels"]);
    assert_fails(
        json(&[r#"{"tokens": ["Orm"], "tags": ["O"]}"#, bare].concat()),
        &["no labels"],
    );
}

#[test]
fn a_type_holds_no_control_character() {
    for labels in [
        r#""tags": ["B-A\tB"]"#,
        r#""spans": [[0, 3, "A\u001b[31m"]]"#,
    ] {
        let record = format!(r#"{{"text": "Orm", "tokens": ["Orm"], {labels}}}"#);
        assert_fails(json(&record), &["a.jsonl:1", "control characters"]);
    }
}

#[test]
fn a_span_inside_a_word_splits_running_text_only() {
    assert_eq!(
        json(r#"{"text": "Zornwerke", "spans": [[0, 4, "LOC"]]}"#).unwrap(),
        "[Zorn]LOC|werke"
    );
    let presplit = r#"{"text": "Zornwerke", "tokens": ["Zornwerke"], "spans": [[0, 4, "LOC"]]}"#;
    assert_fails(json(presplit), &["does not start and end with tokens"]);
}

#[test]
fn overlapping_spans_are_refused() {
    assert_fails(
        json(r#"{"text": "Zorn Bay", "spans": [[0, 8, "LOC"], [0, 4, "PER"]]}"#),
        &["overlap"],
    );
}

#[test]
fn only_line_endings_end_a_record() {
    assert_eq!(
        texts("a.txt", "Zorn\u{2028}wins\u{85}\u{c}\n\nVelm"),
        ["Zorn\u{2028}wins\u{85}\u{c}", "", "Velm"]
    );
    assert_eq!(
        texts("a.jsonl", "{\"text\": \"a\\nb\\tc\u{2028}d\"}"),
        ["a\nb\tc\u{2028}d"]
    );
}

#[test]
fn long_running_text_is_cut_into_sentences() {
    let sentences = [
        "Dr. Velm of the U.S. Navy met J. Zorn in St. Ives.",
        "\"Was it 3.5 km?\"",
        "It was, at 5 p.m. on the dot!",
        "(So they say.)",
        "Zorn Inc. Holdings agreed, as did everyone else there.",
        "北京很大。",
        "上海也是。",
    ];
    let record = &records("a.txt", sentences.join(" ")).unwrap()[0];
    let found: Vec<&str> = record
        .sentences()
        .into_iter()
        .map(|at| {
            record
                .byte_range(&dsner_corpus::Span::new(at, ""))
                .of(&record.text)
        })
        .collect();
    assert_eq!(found, sentences);
}

#[test]
fn no_cut_falls_inside_a_span_or_in_given_words() {
    let text = format!("Yahoo! Japan{}", " wins".repeat(2000));
    let spanned = json(&format!(
        r#"{{"text": "{text}", "spans": [[0, 12, "ORG"]]}}"#
    ))
    .unwrap();
    assert!(spanned.starts_with("[Yahoo|!|Japan]ORG|wins"));
    let presplit = load("a.conll", "Zorn O\nwins O\n. O\n".repeat(1000), &labelled()).unwrap();
    assert_eq!(presplit, ["Zorn|wins|."; 1000].join("|"));
}

#[test]
fn csv_as_spreadsheets_save_it() {
    for content in [
        "id,text\n1,\"Zorn, \"\"the bay\"\"\"\n2,NA\n",
        "sep=;\nText;id\n\"Zorn, \"\"the bay\"\"\";1\n;\nNA;2\n",
        "My texts\t\n\nid\t text \n1\tZorn, \"the bay\"\n2\tNA\n",
        "text\nZorn, \"the bay\"\nNA\n",
    ] {
        for content in resaved(content) {
            let texts = texts("a.csv", content);
            assert_eq!(
                texts.iter().map(|text| text.trim()).collect::<Vec<_>>(),
                ["Zorn, \"the bay\"", "NA"]
            );
        }
    }
}

#[test]
fn quotes_in_a_table_lose_no_text() {
    assert_eq!(
        texts("a.tsv", "text\tid\n\"Go,\" said Zorn\t1\n\"a\nb\"\t2\n"),
        ["\"Go,\" said Zorn", "a\nb"]
    );
    assert_fails(
        records("a.csv", "id,text\n1,\"Go\n2,Zorn\n"),
        &["a.csv:2", "never closes"],
    );
    assert_fails(
        records("a.csv", "id,text\n1,Zorn, the bay\n"),
        &["a.csv:2", "3 cells"],
    );
}

#[test]
fn tsv_may_quote_nothing() {
    assert_eq!(
        texts(
            "a.tsv",
            "id\ttext\n1\t\"Go, Zorn\n2\tOrm\n3\ta \"b\" c\n4\t\"Off\n"
        ),
        ["\"Go, Zorn", "Orm", "a \"b\" c", "\"Off"]
    );
    assert_eq!(texts("a.tsv", "id\ttext\tp\n1\t\"a\nb\"\t2\n"), ["a\nb"]);
}

#[test]
fn parquet_may_store_text_as_bytes() {
    let file = |bytes: &[u8]| {
        let column: ArrayRef = Arc::new(BinaryArray::from_vec(vec![bytes]));
        let batch = RecordBatch::try_from_iter([("text", column)]).unwrap();
        let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
        writer.write(&batch).unwrap();
        writer.into_inner().unwrap()
    };
    assert_eq!(texts("a.parquet", file("Zörn".as_bytes())), ["Zörn"]);
    assert_fails(
        records("a.parquet", file(b"Z\xf6rn")),
        &["no string `text`"],
    );
}

#[test]
fn the_text_column_can_be_named() {
    let content = "id,body\n1,Zorn wins\n";
    assert_fails(records("a.csv", content), &["a.csv", "`text`", "id,body"]);
    for header in ["sentence,body", "words,body"] {
        assert_fails(
            records("a.csv", format!("{header}\n2,Zorn wins\n")),
            &["name the text column", "body"],
        );
    }
    let named = Options {
        text_column: Some("body".into()),
        ..Options::default()
    };
    assert_eq!(load("a.csv", content, &named).unwrap(), "Zorn|wins");
}

#[test]
fn parquet_takes_tag_names_from_hugging_face_metadata() {
    let mut tokens = ListBuilder::new(StringBuilder::new());
    tokens.append_value([Some("Zorn"), Some("wins")]);
    let tags = ListArray::from_iter_primitive::<Int64Type, _, _>([Some([Some(1), Some(0)])]);
    let columns: [(&str, ArrayRef); 2] = [
        ("tokens", Arc::new(tokens.finish())),
        ("ner_tags", Arc::new(tags)),
    ];
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let features =
        r#"{"info": {"features": {"ner_tags": {"feature": {"names": ["O", "B-LOC"]}}}}}"#;
    let metadata = HashMap::from([("huggingface".to_owned(), features.to_owned())]);
    let schema = batch.schema().as_ref().clone().with_metadata(metadata);
    let mut writer = ArrowWriter::try_new(Vec::new(), Arc::new(schema), None).unwrap();
    writer.write(&batch).unwrap();
    assert_eq!(
        load("a.parquet", writer.into_inner().unwrap(), &labelled()).unwrap(),
        "[Zorn]LOC|wins"
    );
    assert_fails(records("a.parquet", "Zorn"), &["a.parquet", "as Parquet"]);
}
