//! A project's model and results, wherever the command is run and whatever its folder is called.

use std::{fs, os::unix::fs::symlink, path::Path};

use dsner::{ChildCommand, Device, Executor, Project, RunSettings, Settings, Tagger};
use dsner_engine::{PlanStatus, StageState};

use crate::lab::{Lab, TINY};

/// Standard output of a command that is run in another folder.
fn ok_in(lab: &Lab, folder: &str, line: &str) -> String {
    fs::create_dir_all(lab.path(folder)).unwrap();
    let mut command = lab.command(line);
    let done = command.current_dir(lab.path(folder)).assert().success();
    String::from_utf8(done.get_output().stdout.clone()).unwrap()
}

fn init(lab: &Lab, folder: &str) {
    lab.ok(&format!("init {folder} --text train.txt --dict names.tsv"));
    let file = format!("{folder}/pipeline.toml");
    let tiny = TINY.replace("./", &format!("{}/", lab.root.display()));
    lab.write(&file, &(lab.read(&file) + &tiny));
}

#[test]
fn tag_uses_the_model_of_the_file_as_it_stands_and_gc_keeps_it() {
    let lab = Lab::new();
    lab.write("one.txt", "Ines sailed to Orm .\n");
    init(&lab, "a/ner");
    init(&lab, "b/ner");
    lab.edit(
        "b/ner/pipeline.toml",
        "names.tsv\"",
        "names.tsv\", type = \"NAME\"",
    );
    lab.ok("run a/ner --until export");
    let tagged = lab.ok("tag a/ner one.txt");
    assert!(tagged.contains("\"PER\""), "{tagged}");
    lab.fails("tag b/ner one.txt", 1, &["no run of `ner`"]);

    // Another project of the same name, a failed trial, and a check of the matches.
    lab.ok("run b/ner --until match");
    lab.fails(
        "tag ner one.txt",
        1,
        &["a/ner/pipeline.toml", "b/ner/pipeline.toml"],
    );
    lab.write("broken.jsonl", "not { json");
    lab.fails(
        "run a/ner --set corpus.dev=broken.jsonl",
        1,
        &["broken.jsonl"],
    );
    let names = lab.read("names.tsv");
    lab.write("names.tsv", &format!("{names}Yuna\tPER\n"));
    lab.ok("run a/ner --until match");
    assert!(lab.ok("gc --keep 1").contains("run 1 stays"));
    lab.fails("tag a/ner one.txt", 1, &["names.tsv changed", "--run 1"]);
    assert_eq!(lab.ok("tag a/ner one.txt --run 1"), tagged);
    lab.write("names.tsv", &names);

    fs::rename(lab.path("a/ner"), lab.path("a/renamed")).unwrap();
    assert_eq!(ok_in(&lab, "a/renamed", "tag . ../../one.txt"), tagged);
    assert_eq!(
        ok_in(&lab, "elsewhere", "tag ../a/renamed ../one.txt"),
        tagged
    );

    // As `cp -r` leaves a link to a result.
    symlink("../.store/results/0/1", lab.path("copied")).unwrap();
    lab.fails("tag copied one.txt", 1, &["cp -rL"]);
}

#[test]
fn a_project_keeps_to_the_artifacts_folder_in_which_it_first_ran() {
    let lab = Lab::new();
    init(&lab, "demo");
    assert!(ok_in(&lab, "first", "run ../demo --until match").contains("ran"));
    assert!(lab.path("first/artifacts/demo/match").exists());
    for (folder, project) in [("", "demo"), ("demo", "."), ("second", "../demo")] {
        let table = ok_in(&lab, folder, &format!("run {project} --until match"));
        assert!(!table.contains(" ran "), "{table}");
        assert!(!lab.path(folder).join("artifacts").exists());
    }
    assert_eq!(
        ok_in(&lab, "demo", "runs").matches("until match").count(),
        4
    );
}

#[test]
fn a_project_is_named_after_its_folder_in_any_script() {
    let lab = Lab::new();
    for (folder, name) in [("医疗", "医疗"), ("हिन्दी", "हिन्दी"), ("v1.2", "v1-2")]
    {
        lab.ok(&format!("init {folder} --text train.txt --dict names.tsv"));
        let file = lab.read(&format!("{folder}/pipeline.toml"));
        assert!(file.contains(&format!("name = \"{name}\"")), "{file}");
    }
}

#[test]
fn the_library_runs_and_tags_in_a_folder_that_is_not_the_processs() {
    let lab = Lab::new();
    let settings = Settings {
        folder: lab.root.clone(),
        set: vec!["corpus.dev=test.conll".into()],
        ..Settings::default()
    };
    let project = Project::open("tiny.toml", &settings).unwrap();
    let worker = ChildCommand::new(
        "env",
        ["OMP_NUM_THREADS=1", env!("CARGO_BIN_EXE_dsner"), "stage"],
    );
    let run = || RunSettings {
        device: Device::Cpu,
        until: Some("export".into()),
        ..RunSettings::new(worker.clone())
    };
    let stopped = run();
    stopped.stop.request();
    assert_eq!(
        project.run(&stopped).unwrap().stages[0].state,
        StageState::Stopped
    );
    project.run(&run()).unwrap().check().unwrap();
    assert!(lab.path("artifacts/tiny/export").exists() && !Path::new("artifacts/tiny").exists());
    let plan = project.plan(Device::Cpu, Executor::Local).unwrap();
    assert_eq!(plan.rows[0].status, PlanStatus::Cached);

    let tagger = Tagger::load(project.model().unwrap(), Device::Cpu).unwrap();
    let found = tagger.tag(&["Ines sailed to  Zorn Bay .", ""]).unwrap();
    let spans: Vec<_> = found[0]
        .iter()
        .map(|span| (span.start, &*span.text, &*span.label))
        .collect();
    assert_eq!(spans, [(0, "Ines", "PER"), (16, "Zorn Bay", "LOC")]);
    assert_eq!(found[1], []);
}
