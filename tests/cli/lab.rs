//! A scratch project that trains in seconds.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use assert_cmd::Command;
use dsner_corpus::{
    TagSet,
    table::{FromColumn, Table, parts},
};
use dsner_device::Compute;
use dsner_nn::synthetic::{self, Shape};
use serde_json::Value;
use tempfile::TempDir;

const PEOPLE: [&str; 5] = ["Ana Velm", "Bo Quill", "Ines", "Tarek Osk", "Yuna"];
const PLACES: [&str; 5] = ["Zorn Bay", "Orm", "Lake Hesk", "Dunmar", "Pell"];
const FRAMES: [&str; 4] = [
    "PER sailed to LOC .",
    "the mayor of LOC thanked PER today .",
    "rain is expected near LOC .",
    "nobody has heard from PER .",
];

/// It lacks one person and one place.
pub const NAMES: &str = "Ana Velm\tPER\nBo Quill\tPER\nInes\tPER\nTarek Osk\tPER\n\
                         Zorn Bay\tLOC\nOrm\tLOC\nLake Hesk\tLOC\nDunmar\tLOC\n";

/// Settings that make any pipeline of the default recipe tiny, for a file in the lab's root.
pub const TINY: &str = r#"
[stages.tokenize]
encoder = "./encoder-a"
[stages.warm_up_a]
encoder = "./encoder-a"
[stages.warm_up_b]
encoder = "./encoder-b"
[kinds.warm_up]
steps = 40
learning_rate = 5e-3
momentum = 0.5
frozen = false
precision = "fp32"
[stages.self_train]
steps = 9
batch_size = 8
learning_rate = 1e-3
momentum = 0.5
precision = "fp32"
[stages.export]
precision = "fp32"
[stages.evaluate]
precision = "fp32"
"#;

const PIPELINE: &str = r#"extends = "recipes/censor"
[stages.corpus]
train = "train.txt"
gold = "gold.conll"
dev = "dev.conll"
test = "test.conll"
[stages.match]
dictionaries = ["names.tsv"]
"#;

/// Sentences as lines of running text, and as columns.
fn corpus(count: usize, shift: usize) -> (String, String) {
    let (mut text, mut columns) = (String::new(), String::new());
    for number in shift..shift + count {
        let (person, place) = (PEOPLE[number % 5], PLACES[number / 3 % 5]);
        let frame = FRAMES[number % 4];
        text += &format!("{}\n", frame.replace("PER", person).replace("LOC", place));
        for word in frame.split(' ') {
            let name = match word {
                "PER" => person,
                "LOC" => place,
                _ => {
                    columns += &format!("{word} O\n");
                    continue;
                }
            };
            for (at, part) in name.split(' ').enumerate() {
                columns += &format!("{part} {}-{word}\n", if at == 0 { "B" } else { "I" });
            }
        }
        columns += "\n";
    }
    (text, columns)
}

pub struct Lab {
    _keep: TempDir,
    pub root: PathBuf,
}

impl Lab {
    /// Holds the data, two encoders and the pipeline `tiny.toml`.
    pub fn new() -> Self {
        let keep = TempDir::new().unwrap();
        let lab = Self {
            root: keep.path().join("project"),
            _keep: keep,
        };
        let (text, gold) = corpus(60, 0);
        lab.write("train.txt", &text);
        lab.write("gold.conll", &gold);
        lab.write("dev.conll", &corpus(20, 7).1);
        lab.write("test.conll", &corpus(20, 31).1);
        lab.write("names.tsv", NAMES);
        lab.write("tiny.toml", &format!("{PIPELINE}{TINY}"));
        lab.encoder("encoder-a", 2, text.split_whitespace());
        lab.encoder("encoder-b", 1, text.split_whitespace());
        lab
    }

    pub fn encoder<'a>(&self, name: &str, layers: usize, words: impl IntoIterator<Item = &'a str>) {
        let shape = Shape {
            layers,
            ..Shape::TINY
        };
        let model = synthetic::model(
            shape,
            words,
            TagSet::new([]),
            layers as u64,
            Compute::CPU_FP32,
        );
        model.unwrap().save(&self.path(name)).unwrap();
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn edit(&self, name: &str, old: &str, new: &str) {
        let text = self.read(name);
        assert!(text.contains(old), "{name} lacks {old}");
        self.write(name, &text.replacen(old, new, 1));
    }

    /// `line` is split at spaces.
    pub fn process(&self, line: &str) -> std::process::Command {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_dsner"));
        command
            .args(line.split_whitespace())
            .current_dir(&self.root);
        command
            .env_remove("DSNER_MIRROR")
            .env_remove("LD_LIBRARY_PATH");
        command
            .env("OMP_NUM_THREADS", "1")
            .env("CUDA_VISIBLE_DEVICES", "");
        command
            .env("HF_HUB_CACHE", self.path("hub"))
            .env("HF_HUB_OFFLINE", "1");
        command
    }

    pub fn command(&self, line: &str) -> Command {
        Command::from_std(self.process(line))
    }

    /// Standard output of a command that must succeed.
    pub fn ok(&self, line: &str) -> String {
        String::from_utf8(
            self.command(line)
                .assert()
                .success()
                .get_output()
                .stdout
                .clone(),
        )
        .unwrap()
    }

    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(line)).unwrap()
    }

    /// Requires an exit code, and that standard error has each of `words`.
    pub fn fails(&self, line: &str, code: i32, words: &[&str]) {
        let failed = self.command(line).assert().code(code);
        let message = String::from_utf8_lossy(&failed.get_output().stderr);
        assert!(
            words.iter().all(|word| message.contains(word)),
            "expected {words:?} in:\n{message}"
        );
    }

    /// Runs `tiny.toml`, and returns the stages that were not cached, sorted and joined by spaces.
    pub fn run(&self, options: &str) -> String {
        let table = self.ok(&format!("run tiny.toml {options}"));
        let rows = table
            .lines()
            .map(|line| line.split_whitespace().collect::<Vec<_>>());
        let mut ran: Vec<&str> = rows
            .filter(|cells| cells.get(1) == Some(&"ran"))
            .map(|cells| cells[0])
            .collect();
        ran.sort();
        ran.join(" ")
    }

    /// The status and reason of each stage.
    pub fn plan(&self, options: &str) -> BTreeMap<String, String> {
        let plan = self.json(&format!("plan tiny.toml --json {options}"));
        let text = |row: &Value, key: &str| row[key].as_str().unwrap().to_owned();
        let rows = plan.as_array().unwrap().iter();
        rows.map(|row| {
            (
                text(row, "stage"),
                format!("{}: {}", text(row, "status"), text(row, "reason")),
            )
        })
        .collect()
    }

    pub fn artifact(&self, name: &str) -> PathBuf {
        self.path("artifacts/tiny").join(name)
    }

    /// A column of a table, or of a folder of parts, in `artifacts/tiny`.
    pub fn column<T: for<'a> FromColumn<'a>>(&self, table: &str, name: &str) -> Vec<T> {
        let path = self.artifact(table);
        let files = if path.is_dir() {
            parts::files(&path).unwrap()
        } else {
            vec![path]
        };
        files
            .iter()
            .flat_map(|file| Table::read(file).unwrap().column::<T>(name).unwrap())
            .collect()
    }

    pub fn logged<T: for<'a> FromColumn<'a>>(&self, name: &str) -> Vec<T> {
        self.column("self_train/pseudo_labels", name)
    }

    pub fn metrics(&self) -> Value {
        serde_json::from_str(&self.read("artifacts/tiny/evaluate/metrics.json")).unwrap()
    }
}
