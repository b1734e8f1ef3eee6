//! Reading and writing through the commands: folders, pipes, faults, and which words are scored.

use std::{
    fs::File,
    io::{BufRead, BufReader, Write},
    process::Stdio,
    sync::mpsc,
    thread,
    time::Duration,
};

use serde_json::Value;

use crate::lab::Lab;

/// Trained on running text, with a test set whose own words hold hyphens.
#[test]
fn the_reported_score_is_the_one_that_tag_gives() {
    let lab = Lab::new();
    let columns = lab.read("test.conll");
    let columns = columns.replacen(" B-LOC\n. O", "-born B-LOC\n. O", 4);
    let sentences = columns.split_terminator("\n\n").map(|sentence| {
        let words: Vec<&str> = sentence
            .lines()
            .filter_map(|line| line.split(' ').next())
            .collect();
        words.join(" ") + "\n"
    });
    lab.write("running.txt", &sentences.collect::<String>());
    lab.write("test.conll", &columns);
    lab.run("");
    let words: Vec<String> = lab.column("corpus/test_text.parquet", "word");
    assert!(columns.contains("-born") && words.contains(&"born".to_owned()));

    let reported = lab.metrics();
    assert!(reported["correct"].as_u64() > Some(0), "{reported}");
    for input in ["running.txt", "test.conll"] {
        lab.write("tagged.jsonl", &lab.ok(&format!("tag tiny.toml {input}")));
        let scored = lab.json("score test.conll tagged.jsonl --json");
        assert_eq!(scored["types"], reported["types"], "{input}");
    }
    assert!(
        lab.read("tagged.jsonl").contains("-born\","),
        "given words are kept"
    );

    // So it is in a stage, whose shards are merged without the model.
    lab.write("more/a/b.conll", &columns);
    lab.write("more/c.txt", "Orm-born Ines");
    let stage = "[stages.more]\nkind = \"tag\"\ntext = \"more\"\nshards = 2\ninputs.model = \"export.model\"\n";
    lab.write("tiny.toml", &(lab.read("tiny.toml") + stage));
    lab.run("");
    let by_stage = lab.artifact("more/tagged.parquet");
    lab.write("tagged.jsonl", &lab.ok("tag tiny.toml more"));
    let agreement = lab.json(&format!("score tagged.jsonl {} --json", by_stage.display()));
    assert_eq!(agreement["f1"], 100.0);
    assert_eq!(
        lab.column::<String>("more/tagged.parquet", "source_file")[0],
        "a/b.conll"
    );

    // An entity that ends inside a word counts as missed.
    let test =
        r#"{"text": "Ines sailed to Ormwards .", "spans": [[0, 4, "PER"], [15, 18, "LOC"]]}"#;
    lab.write("test.jsonl", test);
    let set = "--set corpus.test=test.jsonl";
    lab.run(set);
    lab.write(
        "tagged.jsonl",
        &lab.ok(&format!("tag tiny.toml test.jsonl {set}")),
    );
    let reported = lab.metrics();
    assert_eq!(reported["types"]["LOC"]["gold"], 1);
    assert_eq!(
        lab.json("score test.jsonl tagged.jsonl --json")["types"],
        reported["types"]
    );
}

#[test]
fn given_words_can_be_split_again_with_their_labels() {
    let lab = Lab::new();
    lab.write("given.conll", "Orm-born B-LOC\nInes B-PER\n");
    let set = "--until corpus --set corpus.train=given.conll --set corpus.gold=given.conll";
    for (resplit, words, tags) in [
        (false, "Orm-born Ines", "B-LOC B-PER"),
        (true, "Orm - born Ines", "B-LOC I-LOC I-LOC B-PER"),
    ] {
        lab.run(&format!("{set} --set corpus.resplit={resplit}"));
        assert_eq!(
            lab.column::<String>("corpus/train_text.parquet", "word")
                .join(" "),
            words
        );
        assert_eq!(
            lab.column::<String>("corpus/gold_labels.parquet", "tag")
                .join(" "),
            tags
        );
    }
}

#[test]
fn dev_and_test_files_are_never_training_text() {
    let lab = Lab::new();
    lab.write("data/a.txt", "Ines sailed");
    lab.write("data/copy.conll", &lab.read("test.conll"));
    lab.write("data/names.txt", "Orm");
    let set = "--until corpus --set corpus.gold=false";
    lab.run(&format!(
        "{set} --set corpus.train.file=data --set corpus.train.exclude=[\"data/names.txt\"]"
    ));
    assert_eq!(
        lab.column::<String>("corpus/train_text.parquet", "word"),
        ["Ines", "sailed"]
    );
    lab.fails(
        &format!("run tiny.toml {set} --set corpus.train=dev.conll"),
        1,
        &["dev.conll", "dev or test"],
    );
}

#[test]
fn a_tag_map_beside_a_file_is_in_the_key_of_the_stage_that_reads_it() {
    let lab = Lab::new();
    let train = lab.read("train.txt");
    let words: Vec<&str> = train.lines().next().unwrap().split(' ').collect();
    let record = serde_json::json!({ "tokens": words, "tags": vec![0; words.len()] });
    lab.write("fixed/a.jsonl", &record.to_string());
    for (tag, ran) in [("O", "corpus match"), ("B-LOC", "match")] {
        lab.write("fixed/tag_to_id.json", &format!("[\"{tag}\"]"));
        assert_eq!(
            lab.run("--until match --set match.trusted=[\"fixed/a.jsonl\"]"),
            ran
        );
        assert_eq!(
            lab.column::<Option<String>>("match/labels.parquet", "tag")[0].as_deref(),
            Some(tag)
        );
    }
}

const MODEL: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/tests/stored/1/artifacts/stored/export"
);

fn labellers() -> [String; 2] {
    [
        "match --dict names.tsv --to jsonl".to_owned(),
        format!("tag {MODEL} --to jsonl"),
    ]
}

#[test]
fn each_line_of_a_pipe_is_answered_before_the_next_is_sent() {
    let lab = Lab::new();
    for (command, line) in labellers()
        .iter()
        .zip(["{\"text\": \"Ines left\"}", "Ines left"])
    {
        let mut process = lab.process(&format!("{command} -"));
        let mut child = process
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (mut input, output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
        let (sender, answers) = mpsc::channel();
        thread::spawn(move || {
            BufReader::new(output)
                .lines()
                .try_for_each(|it| sender.send(it))
        });
        for _ in 0..2 {
            writeln!(input, "{line}").unwrap();
            // The limit only keeps a failure from hanging.
            let answer = answers
                .recv_timeout(Duration::from_secs(120))
                .unwrap()
                .unwrap();
            assert!(answer.starts_with("{\"text\":\"Ines left\""), "{answer}");
        }
        drop(input);
        assert!(child.wait().unwrap().success());
    }
}

#[test]
fn the_lines_before_a_bad_byte_are_written() {
    let lab = Lab::new();
    std::fs::write(lab.path("bad.txt"), b"Ines left\nOrm\ncaf\xe9\nlater\n").unwrap();
    for (command, to) in labellers().iter().zip(["parquet", "jsonl"]) {
        let path = lab.path(format!("out.{to}"));
        let mut process = lab.process(&format!("{} bad.txt", command.replace("jsonl", to)));
        let output = process
            .stdout(File::create(&path).unwrap())
            .output()
            .unwrap();
        assert!(!output.status.success());
        assert!(String::from_utf8_lossy(&output.stderr).contains("bad.txt:3"));
        let records = dsner_corpus::read::records(path, &Default::default()).unwrap();
        let texts: Vec<String> = records.map(|record| record.unwrap().text).collect();
        assert_eq!(texts, ["Ines left", "Orm"]);
    }
}

#[test]
fn output_into_the_folder_is_not_read_and_names_its_source() {
    let lab = Lab::new();
    lab.write("texts/a.txt", "Ines left\n");
    lab.write("texts/out.jsonl", "{\"text\": \"earlier\"}\n");
    let out = File::options()
        .append(true)
        .open(lab.path("texts/out.jsonl"))
        .unwrap();
    let mut process = lab.process("match --dict names.tsv --to jsonl texts");
    assert!(process.stdout(out).output().unwrap().status.success());
    let written = lab.read("texts/out.jsonl");
    let added: Value = serde_json::from_str(written.split_once('\n').unwrap().1).unwrap();
    assert_eq!(added["source_file"], "texts/a.txt");
}

#[test]
fn each_side_of_score_takes_reading_options() {
    let lab = Lab::new();
    lab.write("map.json", r#"["O", "B-PER"]"#);
    lab.write("both.txt", "x Ines B-PER O\nx left O B-LOC\n");
    lab.write(
        "named.jsonl",
        r#"{"body": ["Ines", "left"], "truth": [1, 0]}"#,
    );
    lab.write(
        "out.jsonl",
        r#"{"text": "Ines left", "spans": [[0, 4, "PER"]]}"#,
    );
    for (arguments, f1) in [
        (
            "both.txt out.jsonl --format conll --word-column 2 --tag-column 3",
            100.0,
        ),
        (
            "named.jsonl out.jsonl --text-column body --label-column truth --tag-map map.json",
            100.0,
        ),
        (
            "out.jsonl named.jsonl --text-column body --label-column truth --tag-map map.json",
            100.0,
        ),
        (
            "both.txt both.txt --word-column 2 --tag-column 3 --predicted-word-column 2 --predicted-tag-column 4",
            0.0,
        ),
    ] {
        assert_eq!(
            lab.json(&format!("score {arguments} --json"))["f1"],
            f1,
            "{arguments}"
        );
    }
}
