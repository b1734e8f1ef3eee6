//! Signals, kills and full disks.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Instant;

use dsner_engine::RunState;

use crate::project::*;

crate::tests![
    a_signal_stops_the_run_at_a_checkpoint,
    a_damaged_checkpoint_is_not_resumed,
    a_hundred_kills_leave_a_true_cache,
    a_full_disk_leaves_a_true_cache,
];

fn a_signal_stops_the_run_at_a_checkpoint() {
    // Ctrl-C goes to the whole group, and a supervisor's SIGTERM often to the driver alone.
    for (name, group) in [("INT", "-"), ("TERM", "")] {
        let project = Project::new();
        let driver = project.hold("fit", "p.toml");
        signal(name, &format!("{group}{}", driver.id()));
        let output = driver.wait_with_output().unwrap();
        failed(&output, 1, &["the same command resumes it"]);
        contains(
            &String::from_utf8_lossy(&output.stdout),
            &["fit    stopped", "score  blocked"],
        );
        assert_eq!(
            project.store().runs(None).unwrap().0[0].state,
            RunState::Interrupted
        );
        project.remove("fit.hold");
        assert_eq!(project.run("p.toml"), ["fit", "score"]);
        contains(
            &project.read("artifacts/p/fit/stage.log"),
            &["from a checkpoint"],
        );
    }
}

fn a_damaged_checkpoint_is_not_resumed() {
    for file in ["scratch/checkpoint-1", "out/log/part-0", "checkpoint.json"] {
        let project = Project::new();
        let driver = project.hold("fit", "p.toml");
        signal("TERM", &driver.id().to_string());
        driver.wait_with_output().unwrap();
        let key = project.list("artifacts/.store/work").pop().unwrap();
        assert!(
            project
                .path(&format!("artifacts/.store/work/{key}/{file}"))
                .exists()
        );
        project.write(&format!("artifacts/.store/work/{key}/{file}"), "r");
        project.remove("fit.hold");
        project.run("p.toml");
        assert!(
            !project
                .read("artifacts/p/fit/stage.log")
                .contains("from a checkpoint")
        );
    }
}

#[track_caller]
fn assert_whole(project: &Project, weights: &str) {
    assert_eq!(project.read("artifacts/p/fit/weights"), weights);
    assert_eq!(
        project.read("artifacts/p/score/size.txt"),
        weights.len().to_string()
    );
}

/// The toy stages take no time, so these kills land in the engine's own bookkeeping.
fn a_hundred_kills_leave_a_true_cache() {
    let (project, mut rng) = (Project::new(), fastrand::Rng::with_seed(1));
    let started = Instant::now();
    project.run("p.toml");
    let (whole, mut cut_short) = (started.elapsed(), 0);
    for round in 0..100 {
        let line = format!("p.toml --set join.suffix={round}");
        let mut driver = project.command(&format!("run {line}")).spawn().unwrap();
        std::thread::sleep(whole.mul_f64(rng.f64()));
        signal(
            "KILL",
            &format!("{}{}", if rng.bool() { "-" } else { "" }, driver.id()),
        );
        cut_short += usize::from(!driver.wait().unwrap().success());
        project.run(&line);
        assert_whole(&project, &format!("abc{round}").repeat(2));
        project.store().gc(Some(1), &[], false).unwrap();
    }
    assert!(cut_short > 10, "only {cut_short} kills were in time");
}

/// A limit on the size of files fails a write part of the way, as a full disk does.
fn a_full_disk_leaves_a_true_cache() {
    let project = Project::new();
    for blocks in 0..12 {
        let _ = fs::remove_dir_all(project.path("artifacts"));
        let plain = project.command("run p.toml --set fit.padding=9000");
        let mut limited = Command::new("sh");
        limited.args([
            "-c",
            "trap '' XFSZ; ulimit -f $0; exec \"$@\"",
            &blocks.to_string(),
        ]);
        limited
            .arg(plain.get_program())
            .args(plain.get_args())
            .current_dir(project.path(""))
            .process_group(0);
        failed(&limited.output().unwrap(), 1, &["File too large"]);
        project.run("p.toml --set fit.padding=9000");
        assert_whole(&project, &("abcabc".to_owned() + &" ".repeat(9000)));
    }
}
