//! Typing mentions from a few labels.

use serde_json::{Value, json};

use crate::lab::Lab;

pub const SMALL: &str = "stages.mean_teacher = { encoder = './encoder-a', second_encoder = './encoder-b', steps = 60, lstm_size = 16, hidden_size = 16, learning_rate = 0.02, word_noise.dropout = 1 }";

pub fn lab() -> Lab {
    let lab = Lab::new();
    crate::sweeps::lay(
        &lab,
        &["few-labels"],
        &format!("stages.mentions.labelled = 16\n{SMALL}"),
    );
    lab.edit("base.toml", "[stages.evaluate]\nprecision = \"fp32\"", "");
    lab
}

#[test]
fn a_few_labels_type_the_rest_and_every_iteration_is_audited() {
    let lab = lab();
    lab.run("");
    let given = lab.column::<Option<String>>("mentions/mentions.parquet", "type");
    let count = |name: Option<&str>| {
        given
            .iter()
            .filter(|given| given.as_deref() == name)
            .count()
    };
    assert_eq!([Some("LOC"), Some("PER"), None].map(count), [8, 8, 74]);

    let rows = lab.json("audit tiny.toml --iteration 3 --json");
    let untyped: Vec<&Value> = rows
        .as_array()
        .unwrap()
        .iter()
        .filter(|row| row["given_type"].is_null())
        .collect();
    let right = untyped
        .iter()
        .filter(|row| row["teacher_type"] == row["true_type"])
        .count();
    assert_eq!(lab.metrics()["accuracy"], 100.0 * right as f64 / 74.0);
    assert!(right > 55, "{right}, where guessing gets 37");
    assert!(lab.ok("audit tiny.toml").contains("flips"));
    let history = lab.json("audit tiny.toml --word velm --sentence 0 --json");
    assert_eq!(
        history
            .as_array()
            .unwrap()
            .iter()
            .map(|row| (
                row["mention"].as_str().unwrap(),
                row["iteration"].as_u64().unwrap()
            ))
            .collect::<Vec<_>>(),
        [("Ana Velm", 1), ("Ana Velm", 2), ("Ana Velm", 3)]
    );

    lab.run("--until mentions --set mentions.max_mention_words=1 --set mentions.max_context_words=6 --set mentions.labelled=2");
    let words = lab.column::<usize>("mentions/mentions.parquet", "words");
    assert!((3..45).contains(&words.len()) && words.iter().all(|&count| count == 1));
    lab.fails(
        "run tiny.toml --set mentions.labelled=500",
        1,
        &["fewer than its 250"],
    );
    lab.fails("run tiny.toml --set mentions.inputs.labels=corpus.gold_labels --set mean_teacher.inputs.mentions=mentions.truth", 1, &["has type `types`"]);
}

#[test]
fn each_kind_of_noise_and_each_source_of_vectors_changes_the_run() {
    let lab = lab();
    for part in ["noun", "verb", "adj", "adv"] {
        lab.write(
            &format!("wordnet/data.{part}"),
            "00000001 19 n 03 rain 0 mayor 0 . 0 000 | made up\n",
        );
        lab.write(&format!("wordnet/{part}.exc"), "");
    }
    lab.write("vectors.txt", "ines 1 0 0\norm 0 1 0\nto 0 0 1\n");
    let cases = [
        "word_noise.dropout = 1",
        "word_noise.dropout_idf = 1",
        "word_noise.synonym = 1",
        "word_noise.synonym_idf = 1",
        "gaussian.deviation = 0.5",
        "gaussian = { deviation = 0.5, words = 1 }",
        "dropout = 0.2",
        "consistency = 0",
        "mention_dropout = 0.5",
        "namesakes = 1",
        "second_encoder = false",
        "sharpened = true",
        "vectors = 'vectors.txt'",
        "reader = 'encoder'",
        "reader = 'encoder', word_noise.dropout = 1",
        "",
    ];
    let matrix: String = cases
        .iter()
        .enumerate()
        .map(|(at, case)| format!("\nmatrix.case.{at}.stages.mean_teacher = {{ {case} }}"))
        .collect();
    lab.write("sweep.toml", &format!("extends = ['tiny.toml', 'recipes/mean-teacher-plain']\nname = 'tiny'\nstages.mean_teacher = {{ steps = 3, wordnet = 'wordnet', skipped_layers = 1 }}{matrix}"));
    lab.ok("run sweep.toml --until mean_teacher --jobs 2");
    let outcome = |at| {
        format!(
            "{:?}",
            lab.column::<f32>(&format!("mean_teacher@case-{at}/predictions"), "confidence")
        )
    };
    assert_eq!(
        (0..cases.len())
            .map(outcome)
            .collect::<std::collections::BTreeSet<_>>()
            .len(),
        cases.len()
    );
    lab.fails("run tiny.toml --set mean_teacher.word_noise.synonym=1 --set mean_teacher.wordnet=encoder-b", 1, &["wordnet-base"]);
}

#[test]
fn own_spans_come_back_typed_with_their_fields() {
    let lab = Lab::new();
    let records = [
        json!({ "id": 7, "text": "🙂 Ines sailed to Orm.", "spans": [{ "start": 2, "end": 6, "label": "PER" }, { "start": 17, "end": 20, "label": "LOC" }] }),
        json!({ "id": 8, "text": "", "spans": [] }),
        json!({ "id": 9, "text": "Ines  sailed to Orm.", "spans": [{ "start": 0, "end": 4 }, { "start": 16, "end": 19, "label": null }] }),
    ];
    lab.write(
        "spans.jsonl",
        &records.map(|record| record.to_string()).join("\n"),
    );
    lab.write(
        "tiny.toml",
        &format!(
            "extends = 'recipes/mean-teacher'\nstages.mentions.spans = 'spans.jsonl'\n{SMALL}"
        ),
    );
    lab.run("");
    let typed: Vec<Value> = lab
        .read("artifacts/tiny/mean_teacher/typed.jsonl")
        .lines()
        .map(|line| line.parse().unwrap())
        .collect();
    assert_eq!(
        typed
            .iter()
            .map(|record| record["id"].clone())
            .collect::<Vec<_>>(),
        [7, 8, 9]
    );
    assert_eq!(
        typed[0]["spans"][0],
        json!({ "start": 2, "end": 6, "label": "PER", "text": "Ines", "score": 1.0 })
    );
    let found = &typed[2]["spans"];
    assert_eq!(
        json!([found[0]["label"], found[1]["label"], found[1]["start"]]),
        json!(["PER", "LOC", 16])
    );
    assert!((0.5..=1.0).contains(&found[1]["score"].as_f64().unwrap()));
    assert_eq!(lab.metrics(), json!({}));

    // Two spellings of one type leave too few types to tell apart.
    lab.edit("spans.jsonl", "LOC", "Per");
    lab.fails("run tiny.toml", 1, &["have 1 types"]);
}
