//! What reruns a stage, and what does not.

use std::fs;
use std::process::Command;
use std::time::SystemTime;

use dsner_engine::Identity;

use crate::project::*;

crate::tests![
    a_second_run_computes_nothing,
    a_parameter_reruns_its_stage_and_what_follows,
    equal_bytes_stop_the_cascade,
    each_output_is_hashed_on_its_own,
    form_and_names_are_not_in_the_key,
    facts_are_in_the_key_but_the_device_is_not,
    a_moved_or_copied_checkout_reruns_nothing,
    files_count_by_name_and_content_at_any_depth,
    a_folder_counts_by_content_alone,
    damage_is_noticed_and_repaired,
    an_edit_that_keeps_size_and_time_is_noticed,
    a_large_file_is_not_read_while_its_stamp_holds,
    newer_formats_are_refused,
];

fn a_second_run_computes_nothing() {
    let project = Project::new();
    assert_eq!(project.plan("p.toml", "read"), "run: not run before");
    assert_eq!(
        project.plan("p.toml", "score"),
        "pending: waits on read, fit"
    );
    assert!(!project.path("artifacts").exists());
    assert_eq!(project.run("p.toml"), ALL);
    assert_eq!(project.read("artifacts/p/fit/weights"), "abcabc");
    assert_eq!(project.run("p.toml"), NONE);
    assert_eq!(project.plan("p.toml", "score"), "cached: up to date");
    contains(
        &succeeded(&project.call("run p.toml")),
        &["cached", "f1 2.00; fp32", "artifacts/p"],
    );
}

fn a_parameter_reruns_its_stage_and_what_follows() {
    let project = Project::new();
    project.run("p.toml");
    let changed = "p.toml --set fit.epochs=3 --set fit.optimiser.rate=0.1";
    assert_eq!(
        project.plan(changed, "fit"),
        "run: epochs changed: 2 -> 3; optimiser.rate changed: 0.0 -> 0.1"
    );
    assert_eq!(
        project.plan("p.toml --set fit.epochs=3 --set join.suffix=s", "fit"),
        "pending: waits on join; epochs changed: 2 -> 3"
    );
    assert_eq!(project.run(changed), ["fit", "score"]);
    assert_eq!(project.run("p.toml"), NONE);
    assert_eq!(project.read("artifacts/p/fit/weights"), "abcabc");
}

fn equal_bytes_stop_the_cascade() {
    let project = Project::new();
    project.run("p.toml");
    project.write("train.txt", "# a remark\nabc");
    assert_eq!(
        project.plan("p.toml", "read"),
        "run: file train.txt changed (train.file)"
    );
    assert_eq!(project.run("p.toml"), ["read"]);
}

fn each_output_is_hashed_on_its_own() {
    let project = Project::new();
    project.run("p.toml");
    project.write("test.txt", "other");
    assert_eq!(project.run("p.toml --until read"), ["read"]);
    assert_eq!(
        project.plan("p.toml", "join"),
        "run: input aside changed (read.test)"
    );
    assert_eq!(project.run("p.toml"), ["join", "score"]);
}

fn form_and_names_are_not_in_the_key() {
    let project = Project::new();
    project.run("p.toml");
    let reworded = PIPELINE
        .replace(
            "epochs = 2",
            "optimiser.decay = 0 # the default\nepochs = 0x2",
        )
        .replace("fit", "learn");
    project.write("other.toml", format!("description = 'new'\n{reworded}"));
    project.write("train.txt", "abc");
    assert_eq!(project.run("other.toml"), NONE);
    assert_eq!(project.read("artifacts/other/learn/weights"), "abcabc");
}

fn facts_are_in_the_key_but_the_device_is_not() {
    let project = Project::new();
    project.run("p.toml --device old");
    contains(
        &project.read("artifacts/p/fit/manifest.json"),
        &[r#""device": "old""#],
    );
    assert_eq!(project.run("p.toml --device older"), NONE);
    assert_eq!(
        project.plan("p.toml --device new", "fit"),
        "run: precision changed: fp32 -> bf16"
    );
    assert_eq!(project.run("p.toml --device new"), ["fit"]);
    project.fails(
        "run p.toml --device offline",
        1,
        &["stage `fit` failed: the hub is unreachable"],
    );
}

fn a_moved_or_copied_checkout_reruns_nothing() {
    let project = Project::new();
    project.run("p.toml --set fit.padding=300000");
    // The second way turns links into real folders.
    for how in ["-RP", "-RL"] {
        let copy = Project::new();
        assert!(
            Command::new("cp")
                .arg(how)
                .arg(project.path("."))
                .arg(copy.path(""))
                .status()
                .unwrap()
                .success()
        );
        assert_eq!(copy.run("p.toml --set fit.padding=300000"), NONE);
        assert_eq!(copy.run("p.toml"), ["fit", "score"]);
        assert_eq!(copy.read("artifacts/p/fit/weights"), "abcabc");
    }
    let moved = Project::new();
    fs::rename(project.path("artifacts"), moved.path("artifacts")).unwrap();
    assert_eq!(moved.read("artifacts/p/read/train.txt"), "abc");
}

fn files_count_by_name_and_content_at_any_depth() {
    let project = Project::new();
    for name in ["one/a.txt", "two/a.txt", "two/.hidden"] {
        project.write(name, "same");
    }
    let with = |files: &str| format!("p.toml --set read.extra.words=['{files}']");
    project.run(&with("one/a.txt"));
    assert_eq!(project.run(&with("two")), NONE);
    assert_eq!(project.run(&with("t*/*.txt")), NONE);
    fs::rename(project.path("two/a.txt"), project.path("two/b.txt")).unwrap();
    assert_eq!(
        project.plan(&with("two"), "read"),
        "run: file b.txt was added (extra.words.0); file a.txt was removed (extra.words.0)"
    );
}

fn a_folder_counts_by_content_alone() {
    let project = Project::new();
    project.write("one/config.json", "{}");
    project.write("two/config.json", "{}");
    project.write("two/deeper/ignored", "");
    project.run("p.toml --set fit.encoder=one");
    assert_eq!(project.run("p.toml --set fit.encoder=./two"), NONE);
    project.write("two/config.json", "{ }");
    assert_eq!(
        project.plan("p.toml --set fit.encoder=two", "fit"),
        "run: file config.json changed (encoder)"
    );
    assert_eq!(
        project.plan("p.toml --set fit.encoder=org/big", "fit"),
        r#"run: encoder changed: config.json -> "org/big""#
    );
}

fn damage_is_noticed_and_repaired() {
    let project = Project::new();
    project.run("p.toml");
    let manifest = project
        .read("artifacts/p/fit/manifest.json")
        .replace("fp32", "fp64");
    for (file, content, reason) in [
        (
            "manifest.json",
            Some(manifest.as_str()),
            "manifest.json was changed",
        ),
        ("manifest.json", Some("{"), "manifest.json is damaged"),
        ("weights", Some("abc"), "weights was changed"),
        ("weights", None, "weights is missing"),
        ("log/part-1", Some(""), "log/part-1 was added"),
    ] {
        let path = format!("artifacts/p/fit/{file}");
        content.map_or_else(
            || project.remove(&path),
            |content| project.write(&path, content),
        );
        contains(
            &project.plan("p.toml", "fit"),
            &["run: the cached result is damaged", reason],
        );
        contains(
            &project
                .store()
                .stage_folder(&Identity::named("p"), None, "fit")
                .unwrap_err()
                .to_string(),
            &[reason],
        );
        assert_eq!(project.run("p.toml"), ["fit"]);
        assert_eq!(project.read("artifacts/p/fit/weights"), "abcabc");
    }
    project.write("artifacts/p/fit/notes.md", "mine");
    project.remove("artifacts/p/fit/stage.log");
    assert_eq!(project.run("p.toml"), NONE);
}

fn an_edit_that_keeps_size_and_time_is_noticed() {
    let project = Project::new();
    let line = "p.toml --set fit.padding=300000";
    project.run(line);
    let path = project.path("artifacts/p/fit/weights");
    let set_time = |time| {
        fs::File::options()
            .write(true)
            .open(&path)
            .unwrap()
            .set_modified(time)
            .unwrap()
    };
    set_time(SystemTime::UNIX_EPOCH);
    assert_eq!(project.run(line), NONE);
    std::thread::sleep(std::time::Duration::from_millis(20));
    fs::write(
        &path,
        project.read("artifacts/p/fit/weights").to_uppercase(),
    )
    .unwrap();
    set_time(SystemTime::UNIX_EPOCH);
    assert_eq!(project.run(line), ["fit"]);
}

fn a_large_file_is_not_read_while_its_stamp_holds() {
    let project = Project::new();
    let line = "p.toml --set fit.padding=300000";
    project.run(line);
    // Only reading the file could show that this hash is wrong.
    let mut seal: serde_json::Value =
        serde_json::from_str(&project.read("artifacts/p/fit/.seal.json")).unwrap();
    seal["files"]["weights"]["hash"] = "wrong".into();
    project.write("artifacts/p/fit/.seal.json", seal.to_string());
    assert_eq!(project.run(line), NONE);
}

fn newer_formats_are_refused() {
    let project = Project::new();
    project.run("p.toml");
    for file in [
        "p/fit/manifest.json",
        "p/fit/.seal.json",
        ".store/layout.json",
        ".store/runs/1.jsonl",
    ] {
        let path = format!("artifacts/{file}");
        let original = project.read(&path);
        project.write(&path, r#"{"format": 99}"#);
        project.fails("run p.toml", 1, &["format 99", "upgrade"]);
        project.write(&path, original);
    }
    assert_eq!(project.run("p.toml"), NONE);
}
