//! Recorded runs, the folder that shows one of them, and gc.

use std::fs;

use dsner_engine::Identity;

use crate::project::*;

crate::tests![
    runs_are_listed_and_found,
    until_shows_no_stale_stage,
    a_failed_trial_hides_nothing,
    force_keeps_what_an_earlier_run_shows,
    a_folder_of_the_user_is_left_alone,
    gc_frees_only_what_no_run_uses,
    gc_spares_live_and_resumable_work,
    a_damaged_record_stops_gc_but_not_runs,
];

fn runs_are_listed_and_found() {
    let project = Project::new();
    project.run("p.toml");
    project.run("p.toml --set fit.epochs=1");
    project.run("demo");
    let store = project.store();
    contains(
        &store.runs(Some("p")).unwrap().to_string(),
        &["fit.epochs=1", "fit: f1 2.00", "finished"],
    );
    let weights = |run| {
        fs::read_to_string(
            store
                .stage_folder(&Identity::named("p"), run, "train")
                .unwrap()
                .path
                .join("weights"),
        )
        .unwrap()
    };
    assert_eq!([weights(None), weights(Some("1"))], ["abc", "abcabc"]);
    contains(
        &store
            .stage_folder(&Identity::named("p"), Some("3"), "fit")
            .unwrap_err()
            .to_string(),
        &["no run `3`"],
    );
    contains(
        &store
            .stage_folder(&Identity::named("q"), None, "fit")
            .unwrap_err()
            .to_string(),
        &["no run of `q`", "`demo`"],
    );

    store.forget("2").unwrap();
    assert_eq!(project.read("artifacts/p/fit/weights"), "abcabc");
    store.forget("3").unwrap();
    assert!(store.forget("3").is_err() && !project.path("artifacts/demo").exists());
    project.run("p.toml");
    assert_eq!(
        store
            .runs(None)
            .unwrap()
            .0
            .iter()
            .map(|run| run.id)
            .collect::<Vec<_>>(),
        [1, 4]
    );
}

fn until_shows_no_stale_stage() {
    let project = Project::new();
    assert_eq!(project.run("p.toml --until join"), ["read", "join"]);
    assert_eq!(project.run("p.toml"), ["fit", "score"]);
    project.run("p.toml --until read");
    project.store().gc(Some(1), &[], false).unwrap();
    assert_eq!(project.read("artifacts/p/score/size.txt"), "6");
    project.run("p.toml --until join --set join.suffix=s");
    assert_eq!(project.list("artifacts/p"), ["join", "read"]);
    assert_eq!(
        project
            .store()
            .stage_folder(&Identity::named("p"), None, "fit")
            .unwrap()
            .run,
        3
    );
}

fn a_failed_trial_hides_nothing() {
    let project = Project::new();
    project.run("p.toml");
    project.write("score.fail", "");
    let output = project.call("run p.toml --set fit.epochs=1");
    contains(
        &String::from_utf8_lossy(&output.stdout),
        &["still shows run 1"],
    );
    assert_eq!(project.read("artifacts/p/fit/weights"), "abcabc");
    assert!(
        project
            .store()
            .stage_folder(&Identity::named("p"), Some("2"), "fit")
            .is_ok()
    );
}

fn force_keeps_what_an_earlier_run_shows() {
    let project = Project::new();
    project.run("p.toml");
    assert_eq!(project.run("p.toml --force fit"), ["fit"]);
    let folder = |run| {
        project
            .store()
            .stage_folder(&Identity::named("p"), Some(run), "fit")
            .unwrap()
            .path
    };
    assert_ne!(folder("1"), folder("2"));
    assert_eq!(project.run("p.toml"), NONE);
    assert_eq!(folder("3"), folder("2"));
}

fn a_folder_of_the_user_is_left_alone() {
    let project = Project::new();
    project.write("artifacts/p/fit/notes.md", "mine");
    project.run("p.toml");
    project.store().gc(Some(0), &[], false).unwrap();
    assert_eq!(project.list("artifacts/p"), ["fit"]);
    assert_eq!(project.read("artifacts/p/fit/notes.md"), "mine");
}

fn gc_frees_only_what_no_run_uses() {
    let project = Project::new();
    assert!(
        project
            .store()
            .gc(None, &[], false)
            .unwrap()
            .folders
            .is_empty()
            && !project.path("artifacts").exists()
    );
    project.run("demo");
    project.run("p.toml");
    project.run("p.toml --set fit.epochs=1");
    let store = project.store();
    assert!(store.gc(None, &[], false).unwrap().folders.is_empty());

    let dry = store.gc(Some(1), &[], true).unwrap();
    assert_eq!((&dry.forgotten[..], dry.folders.len()), (&[2][..], 2));
    assert!(
        dry.folders.iter().all(|folder| folder.exists()) && store.runs(None).unwrap().0.len() == 3
    );
    let real = store.gc(Some(1), &[], false).unwrap();
    assert_eq!((&real.folders, real.bytes), (&dry.folders, dry.bytes));
    assert_eq!(project.list("artifacts/.store/results").len(), 5);
    assert_eq!(project.list("artifacts/.store/trash"), NONE);
    assert_eq!(project.run("p.toml --set fit.epochs=1"), NONE);
    assert_eq!(project.run("p.toml"), ["fit", "score"]);
}

fn gc_spares_live_and_resumable_work() {
    let project = Project::new();
    let driver = project.hold("fit", "p.toml");
    let store = project.store();
    assert!(store.gc(Some(0), &[], false).unwrap().folders.is_empty());
    contains(
        &store.forget("1").unwrap_err().to_string(),
        &["still running"],
    );
    project.write("fit.fail", "");
    project.remove("fit.hold");
    failed(&driver.wait_with_output().unwrap(), 1, &["told to fail"]);
    assert!(store.gc(None, &[], false).unwrap().folders.is_empty());
    store.forget("1").unwrap();
    assert_eq!(store.gc(None, &[], false).unwrap().folders.len(), 3);
    assert_eq!(project.list("artifacts/.store/work"), NONE);
}

fn a_damaged_record_stops_gc_but_not_runs() {
    let project = Project::new();
    project.run("p.toml");
    project.write("artifacts/.store/runs/1.jsonl", "");
    assert_eq!(project.run("p.toml"), NONE);
    contains(
        &project
            .store()
            .gc(None, &[], false)
            .unwrap_err()
            .to_string(),
        &["--forget 1"],
    );
    project.store().forget("1").unwrap();
    assert!(
        project
            .store()
            .gc(None, &[], false)
            .unwrap()
            .folders
            .is_empty()
    );
}
