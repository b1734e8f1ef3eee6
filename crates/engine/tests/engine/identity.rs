//! Which runs and results belong to a pipeline as its file now stands, and what gc must keep of them.

use std::fs;

use dsner_engine::{Pipeline, current_result};

use crate::project::*;
use crate::toy;

crate::tests![
    the_current_result_is_that_of_the_file_as_it_stands,
    another_releases_result_counts_while_the_users_part_is_unchanged,
    files_that_share_a_name_keep_their_own_runs,
    a_moved_file_keeps_its_runs,
    the_users_folder_comes_before_a_built_in_name,
    what_is_extended_does_not_depend_on_the_working_folder,
    gc_keeps_the_latest_model_and_the_files_own,
    an_edit_inside_a_result_is_rescued,
];

fn load(project: &Project, pipeline: &str, set: &[&str]) -> Pipeline {
    let set: Vec<_> = set.iter().map(|&text| text.to_owned()).collect();
    let folder = project.path("");
    Pipeline::load(&folder, pipeline, &set, &toy::registry(), toy::BUILTINS).unwrap()
}

/// The weights of the current `fit`, or the error.
fn weights(project: &Project, pipeline: &str, set: &[&str]) -> String {
    match current_result(&load(project, pipeline, set), &project.store(), "fit") {
        Ok(result) => fs::read_to_string(result.path.join("weights")).unwrap(),
        Err(error) => error.to_string(),
    }
}

fn run_ids(project: &Project, pipeline: &str) -> Vec<u64> {
    let runs = project
        .store()
        .runs_of(load(project, pipeline, &[]).identity());
    runs.unwrap().0.iter().map(|run| run.id).collect()
}

fn add_project(project: &Project, folder: &str, text: &str) {
    let file = format!("name = 'ner'\n{PIPELINE}");
    project.write(&format!("{folder}/pipeline.toml"), file);
    project.write(&format!("{folder}/train.txt"), text);
    project.write(&format!("{folder}/test.txt"), "");
}

fn the_current_result_is_that_of_the_file_as_it_stands() {
    let project = Project::new();
    project.run("p.toml --set fit.epochs=1");
    let now = || weights(&project, "p.toml", &[]);
    contains(&now(), &["fit: epochs changed: 1 -> 2", "--run 1"]);
    // Another precision is the machine's doing.
    project.run("p.toml --device new");
    project.run("p.toml --set fit.epochs=3");
    assert_eq!(now(), "abcabc");
    assert_eq!(weights(&project, "p.toml", &["fit.epochs=1"]), "abc");

    project.write("p.toml", format!("# A comment.\n{PIPELINE}"));
    assert_eq!(now(), "abcabc");
    project.write(
        "p.toml",
        PIPELINE.replace("[\"read.train\"]", "[\"read.train\", \"read.train\"]"),
    );
    contains(&now(), &["join: its inputs changed"]);
    project.write("p.toml", PIPELINE);
    project.write("train.txt", "new");
    contains(&now(), &["read: file train.txt changed"]);
}

fn another_releases_result_counts_while_the_users_part_is_unchanged() {
    let project = Project::new();
    project.run("p.toml");
    // The first release recorded neither the file nor itself, and had other defaults.
    let path = "artifacts/.store/runs/1.jsonl";
    let record = project.read(path).replace("\"padding\":0", "\"padding\":9");
    project.write(path, &record);
    let now = || weights(&project, "p.toml", &[]);
    contains(&now(), &["padding changed"]);
    project.write(
        path,
        record
            .replace("\"origin\"", "\"a\"")
            .replace("\"release\"", "\"b\""),
    );
    assert_eq!(now(), "abcabc");
    project.write("p.toml", PIPELINE.replace("epochs = 2", "epochs = 3"));
    contains(&now(), &["epochs changed"]);
    project.write("p.toml", PIPELINE);
    project.write("train.txt", "new");
    contains(&now(), &["train.txt changed"]);
}

fn files_that_share_a_name_keep_their_own_runs() {
    let project = Project::new();
    add_project(&project, "a/ner", "a");
    add_project(&project, "b/ner", "b");
    project.run("a/ner");
    contains(&weights(&project, "b/ner", &[]), &["no run of `ner`"]);
    project.run("b/ner");
    project.store().gc(Some(1), &[], false).unwrap();
    assert_eq!(
        ["a/ner", "b/ner"].map(|name| weights(&project, name, &[])),
        ["aa", "bb"]
    );
    assert_eq!(
        ["a/ner", "b/ner"].map(|name| run_ids(&project, name)),
        [[1], [2]]
    );
}

fn a_moved_file_keeps_its_runs() {
    let project = Project::new();
    add_project(&project, "old", "a");
    project.run("old");
    fs::rename(project.path("old"), project.path("new")).unwrap();
    assert_eq!(weights(&project, "new", &[]), "aa");
    assert_eq!(project.run("new"), NONE);
    project.write(
        "new/pipeline.toml",
        project.read("new/pipeline.toml") + "# Edited.\n",
    );
    assert_eq!(run_ids(&project, "new"), [1, 2]);
}

fn the_users_folder_comes_before_a_built_in_name() {
    let project = Project::new();
    add_project(&project, "demo", "mine");
    assert_eq!(project.run("demo"), ALL);
    add_project(&project, "twice", "mine");
    project.write("pipelines/twice.toml", "extends = 'demo'");
    project.fails(
        "run twice",
        1,
        &["twice/pipeline.toml", "pipelines/twice.toml"],
    );
}

fn what_is_extended_does_not_depend_on_the_working_folder() {
    let (project, elsewhere) = (Project::new(), Project::named("elsewhere"));
    let base = "stages.read = { kind = 'read' }\nstages.extra = { kind = 'join', inputs.parts = ['read.train'] }";
    project.write("pipelines/recipes/base.toml", base);
    elsewhere.write(
        "mine.toml",
        "extends = 'recipes/base'\nstages.read.train = 'train.txt'",
    );
    assert_eq!(
        project.run(elsewhere.path("mine.toml").to_str().unwrap()),
        ["read"]
    );
    elsewhere.write("pipelines/recipes/base.toml", base.replace("extra", "own"));
    assert_eq!(
        project.run(elsewhere.path("mine.toml").to_str().unwrap()),
        ["own"]
    );
}

fn gc_keeps_the_latest_model_and_the_files_own() {
    let project = Project::new();
    project.run("p.toml");
    project.run("p.toml --set fit.epochs=3");
    project.run("p.toml --set fit.epochs=1");
    project.write("join.fail", "");
    project.fails("run p.toml --set join.suffix=s", 1, &["told to fail"]);
    project.run("p.toml --until read --set read.train=test.txt");
    let freed = project.store().gc(Some(1), &["train"], false).unwrap();
    assert_eq!((freed.spared, freed.forgotten), (vec![1, 3], vec![2, 4]));
    assert_eq!(weights(&project, "p.toml", &[]), "abcabc");
    project.store().gc(Some(0), &["train"], false).unwrap();
    assert_eq!(project.list("artifacts/.store/results"), NONE);
}

fn an_edit_inside_a_result_is_rescued() {
    let project = Project::new();
    let rescued = || {
        let files = dsner_files::list(&project.path("artifacts/edited"))
            .unwrap()
            .files;
        let mut texts: Vec<_> = files.iter().flat_map(fs::read_to_string).collect();
        texts.sort();
        texts
    };
    project.run("p.toml");
    project.write("artifacts/p/score/size.txt", "corrected");
    assert_eq!(project.run("p.toml"), ["score"]);
    assert_eq!(rescued(), ["corrected"]);
    project.write("artifacts/p/join/mine.txt", "saved beside it");
    project.store().gc(Some(0), &[], false).unwrap();
    assert_eq!(rescued(), ["corrected", "saved beside it"]);
}
