//! Faults in what the user asks for or brings.

use std::{net::TcpListener, process::Stdio};

use crate::lab::Lab;

#[test]
fn a_faulty_pipeline_is_refused_before_anything_runs() {
    let lab = Lab::new();
    lab.fails(
        "run tiny.toml --set self_train.detla=0.1",
        1,
        &["detla", "delta"],
    );
    lab.fails(
        "run tiny.toml --set self_train.delta=1.5",
        1,
        &["delta", "1.5"],
    );
    lab.fails(
        "run tiny.toml --set corpus.dev=absent.conll",
        1,
        &["absent.conll"],
    );
    lab.fails(
        "run tiny.toml --set warm_up_a.inputs.labels=corpus.gold_labels",
        1,
        &["gold"],
    );
    lab.fails(
        "run tiny.toml --set export.inputs.dev_labels=corpus.test_labels",
        1,
        &["test"],
    );
    lab.fails("run tiny.toml --device cuda", 1, &["cuda", "not available"]);
    lab.fails("run ontonotes5", 1, &["data/ontonotes5/"]);
    lab.edit("tiny.toml", "\"train.txt\"", "\"train.txt");
    lab.fails("run tiny.toml", 1, &["tiny.toml:3"]);
    assert!(!lab.path("artifacts/tiny").exists());
}

#[test]
fn a_wrong_call_exits_with_2() {
    let lab = Lab::new();
    lab.fails("run tiny.toml --until nowhere", 2, &["nowhere"]);
    lab.fails("run tiny.toml --device tpu", 2, &["tpu"]);
    lab.fails("match --dict names.tsv", 2, &["text"]);
}

#[test]
fn a_wrong_checksum_is_refused() {
    let lab = Lab::new();
    lab.write("mirror/some/train.txt", "Orm\n");
    let pin = format!(
        "{{ url = \"https://raw.githubusercontent.com/some/train.txt\", sha256 = \"{}\" }}",
        "0".repeat(64)
    );
    lab.edit("tiny.toml", "\"train.txt\"", &pin);
    let failed = lab
        .command("run tiny.toml")
        .env("DSNER_MIRROR", lab.path("mirror"))
        .assert()
        .code(1);
    assert!(String::from_utf8_lossy(&failed.get_output().stderr).contains(&"0".repeat(64)));
}

#[test]
fn an_unreachable_hub_keeps_the_finished_stages() {
    let lab = Lab::new();
    // A hub of our own that hangs up on everyone.
    let hub = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", hub.local_addr().unwrap());
    std::thread::spawn(move || hub.incoming().for_each(drop));
    let mut run = lab.command("run tiny.toml --set tokenize.encoder=some/model");
    let failed = run
        .env_remove("HF_HUB_OFFLINE")
        .env("HF_ENDPOINT", endpoint)
        .assert()
        .code(1);
    let message = String::from_utf8_lossy(&failed.get_output().stderr);
    assert!(
        message.contains("some/model") && message.contains("local folder"),
        "{message}"
    );
    assert!(lab.plan("")["match"].starts_with("cached"));
}

#[test]
fn unusable_encoders_are_refused_with_the_way_out() {
    let lab = Lab::new();
    std::fs::remove_file(lab.path("encoder-b/model.safetensors")).unwrap();
    lab.fails(
        "run tiny.toml --until warm_up_b",
        1,
        &["model.safetensors", "save_pretrained"],
    );
    lab.edit("encoder-a/config.json", "\"roberta\"", "\"deberta-v2\"");
    lab.fails(
        "run tiny.toml --until tokenize",
        1,
        &["deberta-v2", "not supported"],
    );
}

#[test]
fn labels_that_cannot_train_or_score_stop_the_run_early() {
    let lab = Lab::new();
    lab.write("none.tsv", "Nowhere Else\tLOC\n");
    lab.fails(
        "run tiny.toml --set match.dictionaries=['none.tsv']",
        1,
        &["match"],
    );
    lab.write("dev.conll", "Ines B-Person\nOrm B-LOC\n");
    lab.fails("run tiny.toml --until warm_up_a", 1, &["Person", "PER"]);
}

#[test]
fn a_diverging_or_idle_training_is_not_a_result() {
    let lab = Lab::new();
    let idle = "--set self_train.sigma_confidence=1 --set self_train.exchange=false";
    lab.fails(
        &format!("run tiny.toml {idle}"),
        1,
        &["no word was selected"],
    );

    let mut weights = std::fs::read(lab.path("encoder-b/model.safetensors")).unwrap();
    let length = weights.len();
    weights[length - 400..].fill(0xff);
    std::fs::write(lab.path("encoder-b/model.safetensors"), weights).unwrap();
    lab.fails("run tiny.toml", 1, &["diverged at step 0"]);
}

#[test]
fn a_closed_pipe_is_not_an_error() {
    let lab = Lab::new();
    let mut command = lab.process("match --dict names.tsv train.txt");
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{output:?}"
    );
}

#[test]
fn the_binary_loads_the_cuda_half_of_a_libtorch_that_has_one() {
    let output = std::process::Command::new("ldd")
        .arg(env!("CARGO_BIN_EXE_dsner"))
        .env_remove("LD_LIBRARY_PATH")
        .output();
    let libraries = String::from_utf8(output.unwrap().stdout).unwrap();
    let torch = libraries
        .lines()
        .find(|line| line.contains("libtorch.so"))
        .expect("libtorch is linked");
    let cuda = std::path::Path::new(torch.split_whitespace().nth(2).unwrap())
        .with_file_name("libtorch_cuda.so");
    assert_eq!(libraries.contains("libtorch_cuda.so"), cuda.exists());
}
