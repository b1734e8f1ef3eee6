use std::fs::File;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch};
use dsner_corpus::read::Split;
use dsner_corpus::store;
use dsner_corpus::table::parts::{self, Parts};
use dsner_corpus::table::{FORMAT_VERSION, Table, TableWriter};
use parquet::arrow::ArrowWriter;
use parquet::file::metadata::KeyValue;
use serde::{Deserialize, Serialize};

use crate::{Scratch, assert_fails, words};

#[test]
fn every_type_of_column_reads_back_from_the_same_bytes() {
    let scratch = Scratch::new();
    let (path, again) = (scratch.path("a.parquet"), scratch.path("b.parquet"));
    let table = Table::new()
        .with("id", [0, u32::MAX])
        .with("step", [Some(-1_i64), None])
        .with("p", [0.25_f32, 1.0])
        .with("loss", [0.1_f64, f64::INFINITY])
        .with("kept", [Some(true), None])
        .with("word", ["", "NA"])
        .with("pieces", [vec![1_u32, 2], vec![]])
        .with("target", [None, Some(vec![0.5_f32])]);
    table.write(&path).unwrap();
    let read = Table::read(&path).unwrap();
    assert_eq!(read.column::<u32>("id").unwrap(), [0, u32::MAX]);
    assert_eq!(
        read.column::<Option<i64>>("step").unwrap(),
        [Some(-1), None]
    );
    assert_eq!(read.column::<f32>("p").unwrap(), [0.25, 1.0]);
    assert_eq!(read.column::<f64>("loss").unwrap(), [0.1, f64::INFINITY]);
    assert_eq!(
        read.column::<Option<bool>>("kept").unwrap(),
        [Some(true), None]
    );
    assert_eq!(read.column::<&str>("word").unwrap(), ["", "NA"]);
    assert_eq!(
        read.column::<Vec<u32>>("pieces").unwrap(),
        [vec![1, 2], vec![]]
    );
    assert_eq!(
        read.column::<Option<Vec<f32>>>("target").unwrap(),
        [None, Some(vec![0.5])]
    );

    table.write(&again).unwrap();
    assert_eq!(std::fs::read(&path).unwrap(), std::fs::read(again).unwrap());

    let some = Table::read_columns(&path, &["word", "id"]).unwrap();
    assert_eq!(
        (some.names().collect(), some.rows()),
        (vec!["id", "word"], 2)
    );
    assert_fails(read.column::<i64>("step"), &["`step`", "a.parquet", "null"]);
    assert_fails(read.column::<f32>("word"), &["`word`", "f32"]);
    assert_fails(
        read.column::<u32>("absent"),
        &["no column `absent`", "pieces"],
    );
}

#[test]
fn a_log_is_written_piece_by_piece() {
    let scratch = Scratch::new();
    let path = scratch.path("log.parquet");
    let mut writer = TableWriter::create(&path).unwrap();
    for steps in [0..0_u32, 0..70_000, 70_000..70_003] {
        writer.append(&Table::new().with("step", steps)).unwrap();
    }
    assert_fails(
        writer.append(&Table::new().with("other", [1_u32])),
        &["log.parquet", "columns differ"],
    );
    writer.finish().unwrap();
    assert!(
        Table::read(&path)
            .unwrap()
            .column::<u32>("step")
            .unwrap()
            .into_iter()
            .eq(0..70_003)
    );
}

#[test]
fn an_empty_table_keeps_its_columns_and_a_ragged_one_is_refused() {
    let scratch = Scratch::new();
    let path = scratch.path("a.parquet");
    let empty = Table::new().with("word", Vec::<String>::new());
    let empty = empty.with_metadata("origin", "a test".into());
    empty.write(&path).unwrap();
    assert_eq!(Table::metadata(&path, "origin").unwrap().unwrap(), "a test");
    assert_eq!(Table::metadata(&path, "absent").unwrap(), None);
    assert_eq!(
        Table::read(&path).unwrap().column::<&str>("word").unwrap(),
        [""; 0]
    );
    assert_fails(empty.with("id", [1_u32]).write(&path), &["`id` has 1 rows"]);
}

#[test]
fn a_newer_format_is_refused() {
    let scratch = Scratch::new();
    let path = scratch.path("a.parquet");
    let batch =
        RecordBatch::try_from_iter([("id", Arc::new(Int64Array::from(vec![1])) as ArrayRef)])
            .unwrap();
    let mut writer =
        ArrowWriter::try_new(File::create(&path).unwrap(), batch.schema(), None).unwrap();
    writer.append_key_value_metadata(KeyValue::new(
        "dsner.format_version".into(),
        (FORMAT_VERSION + 1).to_string(),
    ));
    writer.close().unwrap();
    assert_fails(Table::read(&path), &["a.parquet", "upgrade"]);
}

#[test]
fn text_and_labels_read_back_as_sentences() {
    let scratch = Scratch::new();
    let path = scratch.path("a.parquet");
    let text = [words("Zorn  wins"), words("null")];
    let mut split = Split {
        sentences: text.to_vec(),
        documents: vec![0, 1],
        ..Split::default()
    };
    for (documents, running) in [([0, 1], false), ([0, 0], true)] {
        (split.documents, split.running) = (documents.into(), running);
        store::write_split_text(&path, &split).unwrap();
        assert_eq!(store::read_documents(&path).unwrap(), documents);
        assert_eq!(store::is_running_text(&path).unwrap(), running);
    }
    assert_eq!(store::read_text(&path).unwrap(), text);
    assert_eq!(
        Table::read(&path)
            .unwrap()
            .column::<u32>("word_index")
            .unwrap(),
        [0, 1, 2, 0]
    );

    let labels = [vec![Some("B-LOC".to_owned()), None], vec![None]];
    store::write_labels(&path, &labels).unwrap();
    assert_eq!(store::read_labels(&path).unwrap(), labels);
    assert_fails(
        store::write_labels(&path, &[vec![]]),
        &["sentence 0 has no words"],
    );
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Role {
    Teacher,
    Student,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Logged<'a> {
    step: usize,
    role: Role,
    label: Option<&'a str>,
    loss: f64,
    kept: Option<bool>,
    target: Option<Vec<f32>>,
    pieces: Vec<u32>,
}

#[test]
fn rows_give_the_bytes_that_columns_give_and_read_back() {
    let scratch = Scratch::new();
    let logged = |step, role, label, target| Logged {
        step,
        role,
        label,
        loss: 0.5,
        kept: None,
        target,
        pieces: vec![7; step],
    };
    let rows = [
        logged(0, Role::Teacher, Some("O"), None),
        logged(2, Role::Student, None, Some(vec![0.25])),
    ];
    let (path, by_columns) = (scratch.path("a.parquet"), scratch.path("b.parquet"));
    Table::write_rows(&path, &rows).unwrap();
    let columns = Table::new()
        .with("step", [0_usize, 2])
        .with("role", ["teacher", "student"])
        .with("label", [Some("O"), None])
        .with("loss", [0.5_f64, 0.5])
        .with("kept", [None::<bool>, None])
        .with("target", [None, Some(vec![0.25_f32])])
        .with("pieces", [vec![], vec![7_u32, 7]]);
    columns.write(&by_columns).unwrap();
    assert_eq!(
        std::fs::read(&path).unwrap(),
        std::fs::read(by_columns).unwrap()
    );
    let table = Table::read(&path).unwrap();
    assert_eq!(table.to_rows::<Logged>().unwrap(), rows);

    #[derive(Debug, PartialEq, Deserialize)]
    struct Newer {
        step: u32,
        #[serde(default)]
        trusted: bool,
    }
    let mut log = Parts::resume(scratch.path("log"), 0).unwrap();
    log.append_rows::<Logged>(0, &[]).unwrap();
    log.append_rows(0, &rows).unwrap();
    log.close().unwrap();
    let read: Vec<Newer> = parts::read_rows(&scratch.path("log")).unwrap();
    let trusted = false;
    assert_eq!(read, [0, 2].map(|step| Newer { step, trusted }));

    #[derive(Debug, Deserialize)]
    struct NeverNull {
        #[expect(dead_code)]
        label: String,
    }
    assert_fails(
        Table::read_rows::<NeverNull>(&path),
        &["a.parquet", "label"],
    );
}
