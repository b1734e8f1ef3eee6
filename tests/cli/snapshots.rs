//! Fails when a kind of stage writes something new under its old version, which would let users'
//! caches serve stale results. After raising the version, run with `UPDATE_SNAPSHOTS=1`.
//! A later stage that differs only through its inputs keeps its version: delete its stored line.

use std::{
    collections::{BTreeMap, BTreeSet},
    env, fs,
    path::Path,
};

use dsner_corpus::table::Table;
use dsner_nn::TensorFile;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::lab::Lab;

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/snapshots.json");
/// Processors round differently, and training magnifies it.
const TOLERANCE: f64 = 0.01;
/// The engine's own files, which hold times.
const BOOKKEEPING: [&str; 3] = ["manifest.json", "stage.log", ".seal.json"];

#[derive(Debug, Serialize, Deserialize)]
struct Snapshot {
    version: u64,
    /// For each file, a few numbers: for a table, one for each column.
    tables: BTreeMap<String, Vec<f64>>,
}

/// Sums of each column, weighted by position so that order counts.
fn summarise(table: &Table) -> Vec<f64> {
    fn numbers<T>(
        column: anyhow::Result<Vec<Option<T>>>,
        number: impl Fn(T) -> f64,
    ) -> Option<Vec<f64>> {
        Some(
            column
                .ok()?
                .into_iter()
                .map(|value| value.map_or(-1.0, &number))
                .collect(),
        )
    }
    let column = |name| {
        let values = numbers::<i64>(table.column(name), |value| value as f64)
            .or_else(|| numbers::<f32>(table.column(name), f64::from))
            .or_else(|| numbers::<f64>(table.column(name), |value| value))
            .or_else(|| numbers::<bool>(table.column(name), f64::from))
            .or_else(|| {
                numbers::<&str>(table.column(name), |text| text.bytes().map(f64::from).sum())
            })
            .or_else(|| {
                numbers::<Vec<i64>>(table.column(name), |list| list.iter().sum::<i64>() as f64)
            })
            .or_else(|| {
                numbers::<Vec<f32>>(table.column(name), |list| f64::from(list[list.len() - 1]))
            })
            .unwrap_or_default();
        let sum: f64 = values
            .iter()
            .enumerate()
            .map(|(row, value)| value * (1 + row % 7) as f64)
            .sum();
        (sum * 1e3).round() / 1e3
    };
    table.names().map(column).collect()
}

/// The size of the file, and that of the head's weights.
fn summarise_weights(path: &Path) -> Vec<f64> {
    let head = TensorFile::open(path)
        .unwrap()
        .read("classifier.weight")
        .unwrap();
    let norm = head.norm().double_value(&[]);
    vec![
        path.metadata().unwrap().len() as f64,
        (norm * 1e3).round() / 1e3,
    ]
}

/// A checksum of the different words, in digits that the tolerance cannot blur, and the number of lines.
/// Numbers are left out, since they are in the tables too, and processors round them differently.
fn summarise_text(text: &str) -> Vec<f64> {
    let words: BTreeSet<&str> = text
        .split(|c: char| !c.is_alphabetic())
        .filter(|word| word.len() > 1)
        .collect();
    let bytes = words.iter().flat_map(|word| word.bytes());
    let checksum = bytes.fold(0, |sum, byte| (sum * 31 + u32::from(byte)) % 99_991);
    let digits = (0..5).map(|place| f64::from(checksum / 10u32.pow(place) % 10));
    digits.chain([text.lines().count() as f64]).collect()
}

fn collect(folder: &Path, prefix: &str, tables: &mut BTreeMap<String, Vec<f64>>) {
    for entry in fs::read_dir(folder).unwrap().flatten() {
        let name = format!("{prefix}{}", entry.file_name().display());
        if entry.path().is_dir() {
            collect(&entry.path(), &format!("{name}/"), tables);
        } else if name == "tagged.parquet" {
            // Nested, and written for users rather than for later stages.
            let records = dsner_corpus::read::records(entry.path(), &Default::default()).unwrap();
            let ends = records
                .flat_map(|record| record.unwrap().spans.unwrap())
                .map(|span| span.end as f64);
            tables.insert(name, vec![ends.sum()]);
        } else if name.ends_with(".parquet") {
            tables.insert(name, summarise(&Table::read(entry.path()).unwrap()));
        } else if name.ends_with(".safetensors") {
            tables.insert(name, summarise_weights(&entry.path()));
        } else if !BOOKKEEPING.contains(&name.as_str()) {
            tables.insert(
                name,
                summarise_text(&fs::read_to_string(entry.path()).unwrap()),
            );
        }
    }
}

#[test]
fn outputs_change_only_with_their_version() {
    let lab = Lab::new();
    let stage = "[stages.tag]\nkind = \"tag\"\ntext = \"train.txt\"\nprecision = \"fp32\"\ninputs.model = \"export.model\"\n";
    let others = r#"
[stages]
noise = { kind = "noise", inputs.labels = "corpus.gold_labels" }
compare = { kind = "compare", inputs.scores = "evaluate.scores" }
mentions = { kind = "mentions", labelled = 8, inputs = { text = "corpus.train_text", labels = "corpus.gold_labels" } }
mean_teacher = { kind = "mean_teacher", vectors = "vectors.txt", steps = 30, inputs.mentions = "mentions.mentions" }
evaluate_types = { kind = "evaluate_types", inputs = { predictions = "mean_teacher.predictions", truth = "mentions.truth" } }
"#;
    lab.write(
        "vectors.txt",
        "to 1 0 0\nof 0 1 0\nnear 1 1 0\nsailed 0 0 1\nthanked 0 1 1\nfrom 1 0 1\n",
    );
    lab.write("tiny.toml", &(lab.read("tiny.toml") + stage + others));
    let mut stored: BTreeMap<String, Snapshot> =
        serde_json::from_str(&fs::read_to_string(FILE).unwrap()).unwrap();
    let update = env::var_os("UPDATE_SNAPSHOTS").is_some();
    // With δ = 1 no decision hangs on the order of two nearly equal losses.
    for stage in lab.run("--set self_train.delta=1").split(' ') {
        let manifest: Value =
            serde_json::from_str(&lab.read(&format!("artifacts/tiny/{stage}/manifest.json")))
                .unwrap();
        let version = manifest["version"].as_u64().unwrap();
        let mut now = Snapshot {
            version,
            tables: BTreeMap::new(),
        };
        collect(&lab.artifact(stage), "", &mut now.tables);
        let Some(old) = stored.get(stage).filter(|old| old.version == version) else {
            assert!(
                update,
                "{stage} has a new version: run with UPDATE_SNAPSHOTS=1"
            );
            stored.insert(stage.into(), now);
            continue;
        };
        let tolerance = if [
            "corpus", "match", "denoise", "tokenize", "noise", "mentions",
        ]
        .contains(&stage)
        {
            0.0
        } else {
            TOLERANCE
        };
        let close = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance * a.abs().max(1.0);
        assert!(
            old.tables.keys().eq(now.tables.keys()),
            "{stage} writes other files: raise its VERSION"
        );
        for (name, old) in &old.tables {
            let new = &now.tables[name];
            assert!(
                old.len() == new.len() && old.iter().zip(new).all(close),
                "{stage}/{name} changed from {old:?} to {new:?}: raise its VERSION"
            );
        }
    }
    if update {
        let lines: Vec<String> = stored
            .iter()
            .map(|(stage, snapshot)| format!("{stage:?}: {}", serde_json::json!(snapshot)))
            .collect();
        fs::write(FILE, format!("{{\n{}\n}}\n", lines.join(",\n"))).unwrap();
    }
}
