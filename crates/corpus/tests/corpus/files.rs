//! Folders, compression, encodings and limits.

use std::io::Write;

use dsner_corpus::read::{self, Format, MAX_RECORD_BYTES, Options};
use flate2::write::GzEncoder;

use crate::{Scratch, assert_fails, load, records, show};

#[test]
fn folders_and_globs_are_read_in_sorted_order() {
    let scratch = Scratch::new();
    let mut gzip = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(br#"{"text": "two"}"#).unwrap();
    scratch.file("in/b.JSONL.gz", gzip.finish().unwrap());
    scratch.file("in/c/d.txt", "three");
    scratch.file("in/a.txt", "one");
    for incidental in ["in/.DS_Store", "in/._a.txt", "in/README.txt", "in/logo.png"] {
        scratch.file(incidental, [0xff, 0]);
    }
    let load = |path| read::load(&[scratch.path(path)], &Options::default());
    assert_eq!(show(&load("in").unwrap()), "one // two // three");
    assert_eq!(show(&load("in/**/*.txt").unwrap()), "one // three");
    assert_fails(load("in/*.csv"), &["no file matches"]);
    assert_fails(load("absent.txt"), &["cannot open", "absent.txt"]);
}

#[test]
fn a_folder_leaves_out_what_is_excluded_and_names_each_record_s_file() {
    let scratch = Scratch::new();
    let text = scratch.file("in/a.jsonl", "\n{\"text\": \"one\", \"source_line\": 9}");
    scratch.file("in/copy.txt", "two");
    scratch.file("in/output.jsonl", "");
    let options = Options {
        exclude: vec![scratch.file("test.txt", "two")],
        ..Options::default()
    };
    let mut read = read::records(scratch.path("in"), &options).unwrap();
    scratch.file("in/output.jsonl", "{\"text\": \"one\"}");
    let fields = read.next().unwrap().unwrap().fields;
    let fields: Vec<String> = fields
        .iter()
        .map(|(name, value)| format!("{name} {value}"))
        .collect();
    assert_eq!(
        fields,
        [
            "input_source_line 9",
            &format!("source_file {text:?}"),
            "source_line 2"
        ]
    );
    assert!(read.next().is_none());
}

#[test]
fn more_text_than_memory_is_refused_at_once() {
    let scratch = Scratch::new();
    let path = scratch.file("a.txt", "Zorn wins\n".repeat(4000));
    let file = std::fs::File::options().write(true).open(&path).unwrap();
    file.set_len(read::MAX_SPLIT_BYTES + 1).unwrap();
    assert_fails(read::load(&[path], &Options::default()), &["a.txt", "2 GB"]);
}

#[test]
fn other_encodings_are_refused_with_advice() {
    for name in ["a.txt", "a.conll", "a.csv"] {
        assert_fails(
            records(name, b"text\nZ\xf6rn\n"),
            &[&format!("{name}:2"), "save the file as UTF-8"],
        );
    }
    assert_fails(
        records("a.jsonl", b"{\"text\": \"Z\xf6rn\"}"),
        &["a.jsonl:1", "save the file as UTF-8"],
    );
    assert_fails(
        records("a.txt", b"Z\0o\0r\0n\0"),
        &["a.txt:1", "save the file as UTF-8"],
    );
    assert_fails(records("a.xlsx", b"PK"), &["a.xlsx", "CSV UTF-8"]);
}

#[test]
fn an_empty_corpus_is_an_error() {
    for (name, content) in [
        ("a.txt", " \n\n"),
        ("a.conll", "-DOCSTART- O\n"),
        ("a.json", "[]"),
        ("a.csv", ""),
    ] {
        assert_fails(load(name, content, &Options::default()), &["no text", name]);
    }
}

#[test]
fn a_huge_record_is_refused() {
    let huge = "a".repeat(MAX_RECORD_BYTES + 1);
    assert_fails(
        records("a.txt", format!("Zorn\n{huge}")),
        &["a.txt:2", "16 MB"],
    );
    assert_fails(
        records("a.json", format!("{{\"text\": \"{huge}\"}}")),
        &["a.json:1", "16 MB"],
    );
}

#[test]
fn records_arrive_before_a_later_fault_and_none_after() {
    let scratch = Scratch::new();
    let path = scratch.file(
        "a.json",
        r#"[{"text": "Zorn"}, {"text": }, {"text": "Velm"}]"#,
    );
    let results: Vec<bool> = read::records(path, &Options::default())
        .unwrap()
        .map(|it| it.is_ok())
        .collect();
    assert_eq!(results, [true, false]);
}

#[test]
fn formats_have_the_same_names_on_the_command_line_and_in_files() {
    for name in [
        "columns", "conll", "parallel", "json", "jsonl", "text", "txt", "csv", "tsv", "parquet",
        "conllu", "brat", "pubtator",
    ] {
        let format: Format = name.parse().unwrap();
        assert_eq!(
            serde_json::from_value::<Format>(name.into()).unwrap(),
            format
        );
        assert_eq!(serde_json::to_value(format).unwrap(), format.to_string());
    }
    assert_fails("xml".parse::<Format>(), &["`xml`", "jsonl"]);
}
