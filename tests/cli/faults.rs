//! Runs that are stopped, killed or starved.

use std::{
    fs,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use crate::lab::Lab;

pub fn find(folder: &Path, name: &str) -> Option<PathBuf> {
    fs::read_dir(folder).ok()?.flatten().find_map(|entry| {
        if entry.file_name() == name {
            Some(entry.path())
        } else {
            find(&entry.path(), name)
        }
    })
}

pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(180), "timed out");
        thread::sleep(Duration::from_millis(10));
    }
}

/// A run in a process group of its own.
fn start(lab: &Lab, options: &str, checkpoint_seconds: &str) -> Child {
    let mut command = lab.process(&format!("run tiny.toml {options}"));
    command
        .env("DSNER_CHECKPOINT_SECONDS", checkpoint_seconds)
        .process_group(0)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap()
}

fn signal_group(name: &str, driver: &mut Child) -> std::process::ExitStatus {
    Command::new("sh")
        .args(["-c", "kill -s $0 -- -$1", name, &driver.id().to_string()])
        .output()
        .unwrap();
    driver.wait().unwrap()
}

/// The weights, and the rows of every table that a training writes as it goes.
pub fn trained(lab: &Lab, stage: &str) -> impl PartialEq + use<> {
    let (steps, log) = (format!("{stage}/steps"), format!("{stage}/pseudo_labels"));
    (
        fs::read(lab.artifact(stage).join("model/model.safetensors")).unwrap(),
        lab.column::<f32>(&format!("{stage}/followed"), "confidence"),
        lab.column::<f64>(&format!("{stage}/dev_scores.parquet"), "f1"),
        lab.column::<f32>(&steps, "loss"),
        lab.column::<Vec<f32>>(&log, "target"),
        lab.column::<String>(&log, "current_label"),
        lab.column::<usize>(&log, "step"),
    )
}

#[test]
fn ctrl_c_saves_a_checkpoint_that_resumes_to_the_same_weights_and_log() {
    let lab = Lab::new();
    let options = "--until self_train --set self_train.steps=240 --set self_train.update_cycle=20 --set self_train.word_noise.dropout=1 \
                   --set self_train.attention_dropout=true --set self_train.iteration_steps=6";
    lab.run(options);
    let unbroken = trained(&lab, "self_train");

    let again = format!("{options} --set self_train.followed_sentences=101");
    let mut driver = start(&lab, &again, "9999");
    wait_until(|| {
        find(
            &lab.path("artifacts/.store/work"),
            "step-0000000012.parquet",
        )
        .is_some()
    });
    assert_eq!(signal_group("INT", &mut driver).code(), Some(1));
    let so_far = lab.json("audit tiny.toml --json");
    assert!(
        (1..40).contains(
            &so_far["outcomes"].as_array().unwrap().last().unwrap()["iteration"]
                .as_u64()
                .unwrap()
        )
    );

    let resumed = lab
        .command(&format!("run tiny.toml {again}"))
        .assert()
        .success();
    assert!(String::from_utf8_lossy(&resumed.get_output().stderr).contains("resuming at step"));
    assert!(trained(&lab, "self_train") == unbroken);
}

#[test]
fn a_stopped_mean_teacher_resumes_to_the_same_predictions() {
    let lab = crate::mean_teacher::lab();
    let options =
        "--until mean_teacher --set mean_teacher.steps=300 --set mean_teacher.iterations=30";
    let predictions = || lab.column::<f32>("mean_teacher/predictions", "confidence");
    lab.run(options);
    let unbroken = predictions();
    let mut driver = start(&lab, &format!("{options} --force mean_teacher"), "9999");
    wait_until(|| {
        find(
            &lab.path("artifacts/.store/work"),
            "step-0000000010.parquet",
        )
        .is_some()
    });
    signal_group("TERM", &mut driver);
    assert!(
        !lab.json("audit tiny.toml --json")
            .as_array()
            .unwrap()
            .is_empty()
    );
    fs::remove_dir_all(lab.path("artifacts/.store/results")).unwrap();
    lab.run(options);
    assert!(
        lab.read("artifacts/tiny/mean_teacher/stage.log")
            .contains("resuming at step")
    );
    assert_eq!(predictions(), unbroken);
}

/// Each kill falls at a seeded time after a stage has started. With a checkpoint at every chance, most land
/// in training or while one is being written. A kill takes two seconds; `KILLS=100` makes a longer search.
#[test]
fn seeded_kills_change_no_result() {
    let wanted = std::env::var("KILLS").map_or(20, |count| count.parse().unwrap());
    let lab = Lab::new();
    let options = "--set self_train.steps=60 --set self_train.iteration_steps=5 --set self_train.update_cycle=7";
    let results = || {
        (
            trained(&lab, "self_train"),
            lab.metrics(),
            fs::read(lab.artifact("export/model.safetensors")).unwrap(),
            lab.read("artifacts/tiny/audit/report.html"),
        )
    };
    let started = Instant::now();
    lab.run(options);
    let (unbroken, stage) = (results(), started.elapsed() / 9);
    let (mut kills, mut rng) = (0, dsner_nn::seed::rng("kills", &[]));
    while kills < wanted {
        fs::remove_dir_all(lab.path("artifacts")).unwrap();
        loop {
            let mut driver = start(&lab, options, "0");
            let deadline = Instant::now() + stage.mul_f64(0.5 + 2.5 * rng.f64());
            wait_until(|| {
                driver.try_wait().unwrap().is_some()
                    || (kills < wanted && Instant::now() >= deadline)
            });
            match signal_group("KILL", &mut driver).code() {
                Some(code) => break assert_eq!(code, 0),
                None => kills += 1,
            }
        }
        assert!(results() == unbroken, "after {kills} kills");
    }
}

#[test]
fn a_loss_that_turns_nan_keeps_the_last_good_checkpoint() {
    let lab = Lab::new();
    // The weights end with the table of pieces, whose last row is that of the word that sorts last.
    lab.write("train.txt", &(lab.read("train.txt") + "zzz\n"));
    lab.encoder("encoder-b", 1, lab.read("train.txt").split_whitespace());
    let mut weights = fs::read(lab.path("encoder-b/model.safetensors")).unwrap();
    let length = usize::from_le_bytes(weights[..8].try_into().unwrap());
    let header: serde_json::Value = serde_json::from_slice(&weights[8..8 + length]).unwrap();
    let end = 8
        + length
        + header["roberta.embeddings.word_embeddings.weight"]["data_offsets"][1]
            .as_u64()
            .unwrap() as usize;
    weights[end - 4..end].fill(0xff);
    fs::write(lab.path("encoder-b/model.safetensors"), weights).unwrap();

    let line = "run tiny.toml --until warm_up_b --set corpus.gold=false --set warm_up.batch_size=1 --set warm_up.steps=61 --set warm_up.iteration_steps=1";
    let step_after = |words: &str| {
        let failed = lab
            .command(line)
            .env("DSNER_CHECKPOINT_SECONDS", "0")
            .assert()
            .code(1);
        let log = String::from_utf8_lossy(&failed.get_output().stderr).into_owned();
        log.split_once(words)
            .expect(&log)
            .1
            .split([':', '\n'])
            .next()
            .unwrap()
            .parse::<usize>()
            .unwrap()
    };
    assert_eq!(
        step_after("diverged at step "),
        step_after("resuming at step ")
    );
}

#[test]
fn input_past_a_limit_is_refused_quickly_under_a_memory_cap() {
    let lab = Lab::new();
    lab.write("long.tsv", &format!("{}\tPER\n", "word ".repeat(101)));
    lab.write(
        "types.tsv",
        &(0..501)
            .map(|number| format!("Orm\tT{number}\n"))
            .collect::<String>(),
    );
    lab.write(
        "stages.toml",
        &(0..10_001)
            .map(|number| format!("stages.s{number}.kind = 'audit'\n"))
            .collect::<String>(),
    );
    // Records that never end.
    let endless = |start: &str, format: &str| {
        format!(
            "(printf '{start}'; yes | tr -d '\\n') | \"$0\" match --dict names.tsv --format {format} -"
        )
    };
    for (script, message) in [
        (endless("", "text"), "16 MB"),
        (endless("", "conll"), "16 MB"),
        (endless("[{\"text\":\"", "jsonl"), "16 MB"),
        (endless("text\\n\"", "csv"), "16 MB"),
        (
            "yes 'word O' | \"$0\" match --dict names.tsv --format conll -".into(),
            "16 MB",
        ),
        ("\"$0\" match --dict long.tsv train.txt".into(), "100"),
        ("\"$0\" match --dict types.tsv train.txt".into(), "500"),
        ("\"$0\" plan stages.toml".into(), "10,000"),
    ] {
        let mut capped = assert_cmd::Command::new("sh");
        capped
            .args([
                "-c",
                &format!("ulimit -d 1500000; {script}"),
                env!("CARGO_BIN_EXE_dsner"),
            ])
            .current_dir(&lab.root)
            .env_remove("LD_LIBRARY_PATH");
        let refused = capped.timeout(Duration::from_secs(30)).assert().code(1);
        let error = String::from_utf8_lossy(&refused.get_output().stderr);
        assert!(error.contains(message), "{script}: {error}");
    }
}
