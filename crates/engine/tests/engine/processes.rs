//! Children that fail, drivers that die, and runs that meet.

use std::io::{BufRead, BufReader};
use std::time::Duration;

use dsner_engine::RunState;

use dsner_engine::Identity;

use crate::project::*;

crate::tests![
    failures_are_named_and_other_branches_finish,
    a_crash_is_a_clear_failure,
    only_a_resuming_kind_finds_its_last_attempt,
    a_killed_run_resumes_and_does_not_block,
    two_runs_compute_once,
    jobs_bounds_concurrency,
    a_machine_without_slurm_says_so_and_still_runs_locally,
    trainings_share_cores_and_take_turns_on_gpus,
    an_input_that_changes_meanwhile_is_not_cached,
    logs_and_progress_arrive_live,
];

const BRANCHES: &str = "extends = 'p'
stages.left = { kind = 'join', inputs.parts = 'read.train', suffix = 'l' }
stages.right = { kind = 'join', inputs.parts = 'read.train', suffix = 'r' }";

fn failures_are_named_and_other_branches_finish() {
    let project = Project::new();
    project.write("q.toml", BRANCHES);
    project.write("fit.fail", "");
    project.write("left.panic", "");
    let output = project.call("run q.toml");
    failed(
        &output,
        1,
        &[
            "stage `fit` failed: told to fail",
            "stage `left` failed: the stage panicked: told to panic",
        ],
    );
    contains(
        &String::from_utf8_lossy(&output.stdout),
        &["score  blocked"],
    );
    assert_eq!(project.list("artifacts/q"), ["join", "read", "right"]);
    assert_eq!(
        project.plan("q.toml", "fit"),
        "run: the last attempt did not finish"
    );
    project.remove("fit.fail");
    project.remove("left.panic");
    let mut ran = project.run("q.toml");
    ran.sort();
    assert_eq!(ran, ["fit", "left", "score"]);
}

fn a_crash_is_a_clear_failure() {
    let project = Project::new();
    project.write("score.lazy", "");
    project.fails("run p.toml", 1, &["did not write `size.txt`"]);
    project.write("score.abort", "");
    project.fails(
        "run p.toml",
        1,
        &[
            "stage `score` failed: the stage crashed",
            "SIGABRT",
            "stage.log",
        ],
    );
}

fn only_a_resuming_kind_finds_its_last_attempt() {
    let project = Project::new();
    for marker in ["join.fail", "fit.fail"] {
        project.write(marker, "");
        project.fails("run p.toml", 1, &["told to fail"]);
        project.remove(marker);
    }
    project.run("p.toml");
    assert_eq!(project.read("artifacts/p/join/attempts"), "x");
    assert_eq!(project.read("artifacts/p/join/stage.log"), "attempt 1\n");
    assert_eq!(project.read("artifacts/p/fit/attempts"), "xx");
    assert_eq!(
        project.read("artifacts/p/fit/stage.log"),
        "attempt 1\nerror: told to fail\nattempt 2\n"
    );
    assert_eq!(project.list("artifacts/.store/work"), NONE);
}

fn a_killed_run_resumes_and_does_not_block() {
    let project = Project::new();
    let mut driver = project.hold("fit", "p.toml");
    let state = || project.store().runs(None).unwrap().0[0].state;
    assert_eq!(state(), RunState::Running);
    assert_eq!(project.list("artifacts/p"), ["join", "read"]);
    driver.kill().unwrap();
    driver.wait().unwrap();
    assert_eq!(state(), RunState::Interrupted);
    let work = project
        .store()
        .work_folder(&Identity::named("p"), None, "train")
        .unwrap()
        .unwrap();
    assert!(work.path.join("log/part-0").exists() && work.inputs["text"][0].is_file());

    // The marker is still there, so this attempt can start only if the first child has died.
    let driver = project.hold("fit", "p.toml");
    project.remove("fit.hold");
    succeeded(&driver.wait_with_output().unwrap());
    assert_eq!(project.read("artifacts/p/fit/attempts"), "xx");
    assert!(
        project
            .store()
            .work_folder(&Identity::named("p"), None, "fit")
            .unwrap()
            .is_none()
    );
}

fn two_runs_compute_once() {
    let project = Project::new();
    let first = project.hold("fit", "p.toml");
    let second = project.command("run p.toml").spawn().unwrap();
    wait_until(|| {
        project
            .store()
            .runs(None)
            .unwrap()
            .0
            .get(1)
            .is_some_and(|run| run.stage("fit").is_some())
    });
    project.remove("fit.hold");
    for driver in [first, second] {
        succeeded(&driver.wait_with_output().unwrap());
    }
    assert_eq!(project.started(), ALL);
}

fn jobs_bounds_concurrency() {
    let project = Project::new();
    project.write("q.toml", BRANCHES);
    let markers = ["join.hold", "left.hold", "right.hold"];
    markers.iter().for_each(|marker| project.write(marker, ""));
    let driver = project.command("run q.toml --jobs 2").spawn().unwrap();
    wait_until(|| project.started().len() >= 3);
    std::thread::sleep(Duration::from_millis(200));
    assert_eq!(project.started().len(), 3);
    markers.iter().for_each(|marker| project.remove(marker));
    succeeded(&driver.wait_with_output().unwrap());
}

fn trainings_share_cores_and_take_turns_on_gpus() {
    let project = Project::new();
    project.write("q.toml", "extends = 'p'\nmatrix.epochs = [1, 2, 3]");
    let fits = ["fit@epochs-1", "fit@epochs-2", "fit@epochs-3"];
    fits.iter()
        .for_each(|fit| project.write(&format!("{fit}.hold"), ""));
    let driver = project
        .command("run q.toml --jobs 4 --gpu one --gpu two")
        .spawn()
        .unwrap();
    wait_until(|| project.started().len() >= 4);
    std::thread::sleep(Duration::from_millis(200));
    let started = project.started();
    assert_eq!(started.len(), 4);
    fits.iter()
        .for_each(|fit| project.remove(&format!("{fit}.hold")));
    succeeded(&driver.wait_with_output().unwrap());
    let mut found =
        [2, 3].map(|at| project.read(&format!("artifacts/q/{}/surroundings", started[at])));
    found.sort();
    assert_eq!(found, ["device one, threads 2", "device two, threads 2"]);
}

fn an_input_that_changes_meanwhile_is_not_cached() {
    let project = Project::new();
    let driver = project.hold("read", "p.toml");
    project.write("train.txt", "edited");
    project.remove("read.hold");
    failed(
        &driver.wait_with_output().unwrap(),
        1,
        &["changed while the stage ran", "train.txt"],
    );
    project.write("train.txt", "abc");

    let driver = project.hold("read", "p.toml");
    project.write("train.txt", "edited");
    project.write("train.txt", "abc");
    project.remove("read.hold");
    failed(
        &driver.wait_with_output().unwrap(),
        1,
        &["train.txt was written to"],
    );

    let driver = project.hold("fit", "p.toml");
    project.write("artifacts/p/join/main.txt", "edited");
    project.remove("fit.hold");
    failed(
        &driver.wait_with_output().unwrap(),
        1,
        &["changed while the stage ran", "main.txt"],
    );
    assert_eq!(project.run("p.toml"), ["join", "fit", "score"]);
    assert_eq!(project.read("artifacts/p/fit/weights"), "abcabc");
}

fn logs_and_progress_arrive_live() {
    let project = Project::new();
    let mut driver = project.hold("read", "p.toml");
    let mut lines = BufReader::new(driver.stderr.take().unwrap())
        .lines()
        .map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), "[read] attempt 1");
    contains(
        &lines.next().unwrap(),
        &["[read] holding: ", "/100000, ", " left, patient"],
    );
    // From here on, standard error is a closed pipe.
    drop(lines);
    project.remove("read.hold");
    succeeded(&driver.wait_with_output().unwrap());
}

fn a_machine_without_slurm_says_so_and_still_runs_locally() {
    let project = Project::new();
    let call = |line| {
        project
            .command(line)
            .env("PATH", project.path(""))
            .output()
            .unwrap()
    };
    failed(
        &call("run p.toml --executor slurm"),
        1,
        &["cannot start `sbatch`"],
    );
    succeeded(&call("run p.toml"));
}
