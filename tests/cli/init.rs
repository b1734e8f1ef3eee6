//! `init`'s own output, run with the defaults that users get.

use std::fs;

use serde_json::{Value, json};

use crate::lab::Lab;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const FILE: &str = "p/pipeline.toml";
const INIT: &str = "init p --text train.txt --dict names.tsv";
const DEFAULT_ENCODERS: &str = r#"
encoder = "FacebookAI/roberta-base@e2da8e2f811d1448a5b465c236feacd80ffbac7b"
encoder = "distilbert/distilroberta-base@fb53ab8802853c8e4fbdbcd0529f21fc6f459b2b"
"#;

/// Puts a tiny encoder in the lab's Hub cache under each name that `pipeline` mentions. It has been
/// trained on the lab's text, as a random one would learn nothing at the default rates.
fn stock_hub(lab: &Lab, pipeline: &str) {
    let encoders = pipeline.split("encoder = \"").skip(1);
    for encoder in encoders.filter_map(|rest| rest.split('"').next()) {
        let unpinned = "0".repeat(40);
        let (name, commit) = encoder.split_once('@').unwrap_or((encoder, &unpinned));
        let model = format!("hub/models--{}", name.replace('/', "--"));
        lab.write(&format!("{model}/refs/main"), commit);
        let snapshot = lab.path(format!("{model}/snapshots/{commit}"));
        fs::create_dir_all(&snapshot).unwrap();
        for file in ["config.json", "tokenizer.json", "model.safetensors"] {
            let stored = format!("{ROOT}/tests/stored/1/artifacts/stored/export/{file}");
            fs::write(snapshot.join(file), fs::read(stored).unwrap()).unwrap();
        }
    }
}

/// The setting that a line holds in a comment, if it does.
fn uncommented(line: &str) -> Option<&str> {
    let rest = line.strip_prefix("# ")?;
    let is_key = rest.split(' ').nth(1) == Some("=");
    (is_key || rest.starts_with('[')).then_some(rest)
}

/// `file` with the comments switched on in the lines whose numbers `chosen` takes.
fn switch_on(file: &str, chosen: impl Fn(usize) -> bool) -> String {
    let lines = file.lines().enumerate();
    let lines = lines.map(|(at, line)| uncommented(line).filter(|_| chosen(at)).unwrap_or(line));
    lines.flat_map(|line| [line, "\n"]).collect()
}

fn stderr(lab: &Lab, line: &str) -> String {
    let done = lab.command(line).assert().success();
    String::from_utf8(done.get_output().stderr.clone()).unwrap()
}

fn assert_tags(lab: &Lab) {
    lab.write("one.txt", "Ana Velm sailed to Zorn Bay .\n");
    let tags = json!(["B-PER", "I-PER", "O", "O", "B-LOC", "I-LOC", "O"]);
    assert_eq!(lab.json("tag p one.txt")["tags"], tags);
}

#[test]
fn the_file_trains_as_written_and_each_commented_line_takes_effect() {
    let lab = Lab::new();
    lab.ok(INIT);
    let file = lab.read(FILE);
    stock_hub(&lab, &format!("{DEFAULT_ENCODERS}{file}"));
    assert!(!stderr(&lab, "run p").contains("has no effect"));
    assert_tags(&lab);

    let labelled = lab.ok("match --dict names.tsv train.txt");
    lab.write("p/dev.jsonl", &labelled);
    lab.write("p/test.jsonl", &labelled);
    lab.write("p/review.jsonl", labelled.lines().next().unwrap());
    lab.write("p/never.tsv", "name\ttype\nDunmar\tLOC\n");
    lab.write("p/untyped.txt", "Pell\n");
    let lines: Vec<_> = file.lines().collect();
    let is_header = |at: usize| lines[at].starts_with("# [");
    let settings =
        (0..lines.len()).filter(|&at| uncommented(lines[at]).is_some() && !is_header(at));
    let settings: Vec<_> = settings.collect();
    assert!(settings.len() >= 7, "{file}");
    for at in settings {
        let with_header = |other| other == at || (other == at - 1 && is_header(other));
        lab.write(FILE, &switch_on(&file, with_header));
        let planned = lab.command("plan p --json").assert().success();
        let output = planned.get_output();
        let rows: Vec<Value> = serde_json::from_slice(&output.stdout).unwrap();
        let key = lines[at].split(' ').nth(1).unwrap();
        let has_effect =
            |row: &Value| row["status"] == "run" && row["reason"].to_string().contains(key);
        assert!(rows.iter().any(has_effect), "{}: {rows:?}", lines[at]);
        assert!(!String::from_utf8_lossy(&output.stderr).contains("warning"));
    }

    lab.write(FILE, &switch_on(&file, |_| true));
    assert!(lab.ok("run p").contains("test F1"));
    for stage in ["warm_up_a", "warm_up_b"] {
        assert!(
            lab.read(&format!("artifacts/p/{stage}/manifest.json"))
                .contains("xlm-roberta")
        );
    }
    assert_tags(&lab);
}

#[test]
fn other_languages_are_noticed_and_get_multilingual_encoders() {
    let lab = Lab::new();
    let texts = [
        (
            "english",
            "Ines wrote to a café in Orm about its crème brûlée, which was never served.",
            false,
        ),
        (
            "titles",
            "Orm Steel Kettle 1.7L Black\nInes Wool Scarf XL",
            false,
        ),
        (
            "german",
            "Gestern fuhr Ines mit dem Zug nach Orm, weil sie dort ihre alte Schwester besuchen wollte.",
            true,
        ),
        (
            "swahili",
            "Jana Ines alisafiri kwa basi hadi Orm ili kumtembelea dada yake mkubwa sokoni.",
            true,
        ),
        ("russian", "Вчера Ines поехала в Orm на поезде.", true),
    ];
    for (name, text, is_foreign) in texts {
        lab.write("text.txt", text);
        let log = stderr(
            &lab,
            &format!("init {name} --text text.txt --dict names.tsv"),
        );
        assert_eq!(log.contains("--multilingual"), is_foreign, "{name}: {log}");
    }
    let log = stderr(
        &lab,
        "init p --text text.txt --dict names.tsv --multilingual",
    );
    assert!(!log.contains("warning"), "{log}");
    // The Hub cache has no English encoder, so a stage that still wanted one would fail.
    stock_hub(&lab, &lab.read(FILE));
    lab.ok("run p --set corpus.train=train.txt --until self_train");

    // Both stages now have an encoder of their own.
    lab.write(
        FILE,
        &(lab.read(FILE) + "[kinds.warm_up]\nencoder = \"other\"\n"),
    );
    assert!(stderr(&lab, "plan p").contains("`encoder` has no effect"));
}

#[test]
fn reading_options_serve_the_text_and_the_labelled_files_alike() {
    let lab = Lab::new();
    lab.write("text.dat", "id,body\n1,Ines sailed to Orm .\n");
    lab.write(
        "dev.conll",
        "1 Ines B-PER NNP\n2 saw O VBD\n3 Orm B-LOC NNP\n",
    );
    lab.write(
        "test.dat",
        r#"{"text": "no", "body": "Orm", "spans": [[0, 3, "LOC"]]}"#,
    );
    lab.ok(
        "init p --text text.dat --format csv --text-column body --dict names.tsv \
         --dev dev.conll --tag-column 3 --test test.dat --test-format jsonl",
    );
    lab.edit(FILE, "name = \"p\"", "name = \"tiny\"");
    lab.ok("run p --until corpus");
    let column = |table: &str, name| {
        lab.column::<String>(&format!("corpus/{table}.parquet"), name)
            .join(" ")
    };
    assert_eq!(column("train_text", "word"), "Ines sailed to Orm .");
    assert_eq!(column("dev_text", "word"), "Ines saw Orm");
    assert_eq!(column("dev_labels", "tag"), "B-PER O B-LOC");
    assert_eq!(column("test_text", "word"), "Orm");

    lab.ok("init q --text dev.conll --word-column 2 --dict names.tsv --dev test.conll");
    let file = lab.read("q/pipeline.toml");
    assert!(
        file.contains("train.word_column = 2") && !file.contains("dev.word"),
        "{file}"
    );
    lab.edit("q/pipeline.toml", "# resplit", "resplit");
    lab.ok("run q --until corpus");
}

#[test]
fn a_dev_set_without_entities_is_refused() {
    let lab = Lab::new();
    lab.write("empty.conll", "Ines O\nsaw O\nOrm O\n");
    lab.fails(
        &format!("{INIT} --dev empty.conll"),
        1,
        &["empty.conll", "no entit"],
    );
    assert!(!lab.path("p").exists());
}

#[test]
fn lists_and_labelled_files_in_the_texts_folder_are_not_text() {
    let lab = Lab::new();
    for name in ["train.txt", "names.tsv", "test.conll"] {
        lab.write(&format!("data/{name}"), &lab.read(name));
    }
    let log = stderr(
        &lab,
        "init p --text data --dict data/names.tsv --test data/test.conll",
    );
    assert!(log.contains("60 sentences"), "{log}");
    assert!(
        lab.ok("run p --until corpus")
            .contains("60 training sentences")
    );
    lab.fails(
        "init q --text test.conll --dict names.tsv --test test.conll",
        1,
        &["test.conll"],
    );
}

#[test]
fn a_dictionarys_settings_and_a_vocabulary_reach_the_pipeline() {
    let lab = Lab::new();
    lab.write("people.csv", "born,who\nOrm,Ines\n");
    let terms = "[Term]\nid: G:1\nname: place\n\n[Term]\nid: G:2\nname: Dunmar\nis_a: G:1\n";
    lab.write("places.obo", &format!("format-version: 1.2\n\n{terms}"));
    let log = stderr(
        &lab,
        "init p --text train.txt --dict PER=people.csv,name_column=who places.obo,types.LOC=G:1",
    );
    assert!(log.contains("9 LOC, 9 PER"), "{log}");
    let table = lab.ok("run p --until match");
    assert!(
        table.contains("\nvocabulary") && table.contains("18 entities of 2 types"),
        "{table}"
    );
}
