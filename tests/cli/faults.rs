//! Runs that are killed.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Stdio,
    thread,
    time::{Duration, Instant},
};

use crate::lab::Lab;

fn find(folder: &Path, name: &str) -> Option<PathBuf> {
    fs::read_dir(folder).ok()?.flatten().find_map(|entry| {
        if entry.file_name() == name {
            Some(entry.path())
        } else {
            find(&entry.path(), name)
        }
    })
}

#[test]
fn a_killed_training_resumes_to_the_same_weights_and_log() {
    let lab = Lab::new();
    let options = "--until self_train --set self_train.steps=240 --set self_train.update_cycle=20 \
                   --set self_train.attention_dropout=true --set self_train.iteration_steps=6";
    let result = || {
        let weights = fs::read(lab.artifact("self_train/model/model.safetensors")).unwrap();
        let followed = lab.column::<f32>("self_train/followed", "confidence");
        let losses = lab.column::<f32>("self_train/steps", "loss");
        (
            weights,
            followed,
            losses,
            lab.logged::<Vec<f32>>("target"),
            lab.logged::<String>("current_label"),
        )
    };
    lab.run(options);
    let unbroken = result();

    let again = format!("run tiny.toml {options} --set self_train.followed_sentences=101");
    let mut command = lab.process(&again);
    let mut driver = command
        .env("DSNER_CHECKPOINT_SECONDS", "0")
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let started = Instant::now();
    while find(&lab.path("artifacts"), "checkpoint.safetensors").is_none() {
        assert!(
            started.elapsed() < Duration::from_secs(120),
            "no checkpoint appeared"
        );
        thread::sleep(Duration::from_millis(20));
    }
    driver.kill().unwrap();
    driver.wait().unwrap();

    let so_far = lab.json("audit tiny.toml --json");
    assert!(
        (1..40).contains(
            &so_far["outcomes"].as_array().unwrap().last().unwrap()["iteration"]
                .as_u64()
                .unwrap()
        )
    );
    let resumed = lab.command(&again).assert().success();
    assert!(String::from_utf8_lossy(&resumed.get_output().stderr).contains("resuming at step"));
    assert!(result() == unbroken);
}
