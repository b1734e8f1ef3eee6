//! Against a real Slurm: `just test-slurm`. The project's folder has a name that a shell would trip over.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command};

use crate::project::*;

crate::tests![
    resources_reach_slurm_and_not_the_key,
    a_failure_shows_the_jobs_log,
    ctrl_c_cancels_the_job_at_a_checkpoint,
    a_new_driver_picks_up_the_job,
    an_edit_undone_while_no_driver_watched_is_noticed,
    a_timed_out_job_resumes,
    a_backslash_in_the_folder_is_kept,
    a_job_that_would_never_start_is_cancelled,
    a_job_on_another_cluster_is_followed_and_cancelled_there,
    an_error_that_the_file_system_shows_late_is_waited_for,
];

const RUN: &str = "p.toml --executor slurm";

fn slurm(line: &str) -> String {
    let mut words = line.split(' ');
    succeeded(
        &Command::new(words.next().unwrap())
            .args(words)
            .output()
            .unwrap(),
    )
}

/// The id of the one job that is running.
fn running() -> String {
    let list = || slurm("squeue --me --noheader --states=running --format=%i");
    wait_until(|| list().lines().count() == 1);
    list().trim().to_owned()
}

fn finish(project: &Project, stage: &str, driver: Child) -> String {
    project.remove(&format!("{stage}.hold"));
    let output = driver.wait_with_output().unwrap();
    succeeded(&output);
    String::from_utf8_lossy(&output.stderr).into_owned()
}

/// The driver, with shell scripts in front of some of Slurm's commands. In them, `real` is the command.
fn intercepted(project: &Project, line: &str, scripts: &[(&str, &str)]) -> Command {
    for (name, script) in scripts {
        let file = format!("bin/{name}");
        let real = format!("real() {{ PATH=$REAL_PATH {name} \"$@\"; }}");
        project.write(&file, format!("#!/bin/sh\n{real}\n{script}\n"));
        fs::set_permissions(project.path(&file), Permissions::from_mode(0o755)).unwrap();
    }
    let (mut driver, path) = (project.command(line), std::env::var("PATH").unwrap());
    driver.env("PATH", format!("{}:{path}", project.path("bin").display()));
    driver.env("REAL_PATH", path);
    driver
}

fn resources_reach_slurm_and_not_the_key() {
    let project = Project::new();
    let resources = "extends = 'p'\nresources = { memory = '100M', time = '5:00' }\nkinds.train.resources = { cpus = 2, partition = 'other' }";
    project.write("q.toml", resources);
    let driver = project.hold("fit", "q.toml --executor slurm");
    contains(
        &slurm(&format!("scontrol show job {}", running())),
        &[
            "NumCPUs=2",
            "MinMemoryNode=100M",
            "TimeLimit=00:05:00",
            "Partition=other",
        ],
    );
    contains(&finish(&project, "fit", driver), &["[fit] attempt 1"]);
    contains(
        &project.read("artifacts/q/fit/surroundings"),
        &["threads 2"],
    );
    assert_eq!(project.run("p.toml"), NONE);

    // This cluster has no GPU, so a request for one shows in the refusal.
    project.fails(
        "run q.toml --executor slurm --force fit --set fit.resources.gpus=1",
        1,
        &["`sbatch` failed", "gres"],
    );
    let typed =
        "--set fit.resources.gpus=2 --set resources.gpu_type=h100 --set resources.constraint=ib";
    let line = format!("run q.toml --executor slurm --force fit {typed}");
    let mut driver = intercepted(&project, &line, &[("sbatch", "echo \"$@\" >&2; exit 1")]);
    failed(
        &driver.output().unwrap(),
        1,
        &["--gres=gpu:h100:2 --constraint=ib"],
    );
}

fn a_failure_shows_the_jobs_log() {
    let project = Project::new();
    project.write("read.abort", "");
    project.fails(
        &format!("run {RUN}"),
        1,
        &["ended as FAILED", "stage.log\n  attempt 1"],
    );
    project.remove("read.abort");
    project.write("read.fail", "");
    project.fails(
        &format!("run {RUN}"),
        1,
        &["[read] attempt 1", "failed: told to fail", "stage.log"],
    );
}

fn ctrl_c_cancels_the_job_at_a_checkpoint() {
    let project = Project::new();
    let driver = project.hold("fit", RUN);
    let job = running();
    signal("INT", &format!("-{}", driver.id()));
    failed(
        &driver.wait_with_output().unwrap(),
        1,
        &["the same command resumes it"],
    );
    contains(
        &slurm(&format!("scontrol show job {job}")),
        &["JobState=CANCELLED"],
    );
    project.remove("fit.hold");
    assert_eq!(project.run(RUN), ["fit", "score"]);
    contains(
        &project.read("artifacts/p/fit/stage.log"),
        &["from a checkpoint"],
    );
}

fn a_new_driver_picks_up_the_job() {
    for line in [RUN, "p.toml"] {
        let project = Project::new();
        let mut first = project.hold("fit", RUN);
        first.kill().unwrap();
        first.wait().unwrap();
        project.store().gc(Some(1), &[], false).unwrap();
        let second = project.command(&format!("run {line}")).spawn().unwrap();
        wait_until(|| {
            project
                .store()
                .runs(None)
                .unwrap()
                .0
                .get(1)
                .is_some_and(|run| run.stage("fit").is_some())
        });
        finish(&project, "fit", second);
        assert_eq!(project.started(), ALL);
    }
}

fn an_edit_undone_while_no_driver_watched_is_noticed() {
    let project = Project::new();
    let mut driver = project.hold("read", RUN);
    driver.kill().unwrap();
    driver.wait().unwrap();
    project.write("train.txt", "edited");
    project.remove("read.hold");
    wait_until(|| slurm("squeue --me --noheader").is_empty());
    project.write("train.txt", "abc");
    project.fails(
        &format!("run {RUN}"),
        1,
        &["changed while the stage ran", "train.txt"],
    );
    project.run("p.toml");
    assert_eq!(project.read("artifacts/p/read/train.txt"), "abc");
}

fn a_timed_out_job_resumes() {
    let project = Project::new();
    let driver = project.hold("fit", &format!("{RUN} --set resources.time=10"));
    slurm(&format!("scontrol update job {} EndTime=now+1", running()));
    wait_until(|| {
        project
            .started()
            .iter()
            .filter(|name| *name == "fit")
            .count()
            == 2
    });
    contains(
        &finish(&project, "fit", driver),
        &["ended as TIMEOUT; submitting it again", "from a checkpoint"],
    );
}

fn a_backslash_in_the_folder_is_kept() {
    let project = Project::named("back\\slash %j");
    project.run(&format!("{RUN} --until read"));
    assert_eq!(project.read("artifacts/p/read/stage.log"), "attempt 1\n");
}

fn a_job_that_would_never_start_is_cancelled() {
    let project = Project::new();
    project.fails(
        &format!("run {RUN} --set resources.partition=other --set resources.time=11"),
        1,
        &["would never start (Partition", "fit `resources.time`"],
    );
    assert_eq!(slurm("squeue --me --noheader --states=pending"), "");
}

/// Naming a cluster takes Slurm's database, so here ours plays one that only its name reaches.
fn a_job_on_another_cluster_is_followed_and_cancelled_there() {
    let project = Project::new();
    let scripts = [
        ("sbatch", r#"unset SBATCH_CLUSTERS; real "$@""#),
        (
            "squeue",
            r#"[ "$1" = --clusters=dsner,far ] || exit 0; shift; echo >> listings; echo CLUSTER: dsner; real "$@""#,
        ),
        ("scancel", r#"[ "$1" = --clusters=dsner ] && real "$2""#),
    ];
    let driver = || intercepted(&project, &format!("run {RUN}"), &scripts);
    project.write("fit.hold", "");
    let mut first = driver()
        .env("SBATCH_CLUSTERS", "dsner,far")
        .spawn()
        .unwrap();
    wait_until(|| project.started().contains(&"fit".into()));
    let job = slurm("squeue --me --noheader --sort=-i --format=%i");
    first.kill().unwrap();
    first.wait().unwrap();

    // This driver lacks the variable.
    project.write("listings", "");
    let second = driver().spawn().unwrap();
    wait_until(|| project.read("listings").lines().count() >= 2);
    signal("INT", &format!("-{}", second.id()));
    failed(
        &second.wait_with_output().unwrap(),
        1,
        &["the same command resumes it"],
    );
    assert_eq!(project.started(), ["read", "join", "fit"]);
    let job = job.lines().next().unwrap();
    contains(
        &slurm(&format!("scontrol show job {job}")),
        &["JobState=CANCELLED"],
    );
}

/// `squeue` reports the failure at once, and the job's outcome turns up a second later.
fn an_error_that_the_file_system_shows_late_is_waited_for() {
    let project = Project::new();
    project.write("read.fail", "");
    let squeue = r#"real "$@" > listing
for file in artifacts/.store/work/*/outcome.json; do
  mv "$file" late 2> /dev/null || continue
  (sleep 1; mv late "$file") > /dev/null 2>&1 &
done
cat listing"#;
    let mut driver = intercepted(&project, &format!("run {RUN}"), &[("squeue", squeue)]);
    failed(&driver.output().unwrap(), 1, &["failed: told to fail"]);
}
