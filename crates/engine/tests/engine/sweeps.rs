//! Matrices and shards: one stage as written, several as run.

use dsner_engine::Identity;

use crate::project::*;

crate::tests![
    combinations_share_the_stages_that_they_agree_on,
    cases_may_extend_files_and_drop_stages,
    the_command_line_reaches_every_combination,
    faulty_matrices_are_refused,
    shards_are_cached_one_by_one,
];

const SWEEP: &str = "extends = 'p'
stages.all = { kind = 'gather', inputs.text = 'score.size' }
[matrix]
join.suffix = ['', 'de']
epochs = [1, 2]
";

fn sorted(mut names: Vec<String>) -> Vec<String> {
    names.sort();
    names
}

fn combinations_share_the_stages_that_they_agree_on() {
    let project = Project::new();
    project.write("q.toml", SWEEP);
    let ran = project.run("q.toml");
    let count = |name: &str| ran.iter().filter(|stage| stage.starts_with(name)).count();
    assert_eq!(
        ["read", "join", "fit", "score", "all"].map(count),
        [1, 2, 4, 4, 1]
    );
    assert_eq!(
        project.read("artifacts/q/join@join.suffix-de/main.txt"),
        "abcde"
    );
    assert_eq!(
        project.read("artifacts/q/fit@join.suffix-de@epochs-2/weights"),
        "abcdeabcde"
    );
    assert_eq!(
        project.read("artifacts/q/all/all.txt"),
        ",1: 3\n,2: 6\nde,1: 5\nde,2: 10\n"
    );
    assert_eq!(project.run("p.toml"), NONE);

    let folder = |stage| {
        project
            .store()
            .stage_folder(&Identity::named("q"), None, stage)
            .map(|folder| folder.stage)
    };
    assert_eq!(
        folder("join@join.suffix-de@epochs-2").unwrap(),
        "join@join.suffix-de"
    );
    contains(
        &folder("fit").unwrap_err().to_string(),
        &["is a sweep", "fit@join.suffix-de@epochs-1"],
    );
}

fn cases_may_extend_files_and_drop_stages() {
    let project = Project::new();
    project.write(
        "recipes/direct.toml",
        "extends = '../p'\nstages.join = false\nstages.fit.inputs.text = 'read.train'",
    );
    project.write("q.toml", "extends = 'p'\nstages.fit.epochs = 3\n[matrix.way]\nusual = {}\ndirect.extends = 'recipes/direct'");
    // The override fits one case only, and reaching p.toml again does not undo `epochs`.
    project.run("q.toml --set join.suffix=!");
    assert_eq!(
        project.read("artifacts/q/fit@way-usual/weights"),
        "abc!abc!abc!"
    );
    assert_eq!(
        project.read("artifacts/q/fit@way-direct/weights"),
        "abcabcabc"
    );
    assert!(project.path("artifacts/q/join").exists());
}

fn the_command_line_reaches_every_combination() {
    let project = Project::new();
    project.write("q.toml", SWEEP);
    let line = "q.toml --set matrix.epochs=[5] --until fit";
    assert_eq!(project.run(line).len(), 5);
    assert_eq!(
        sorted(project.run(&format!("{line} --force fit"))),
        ["fit@join.suffix-", "fit@join.suffix-de"]
    );
    assert_eq!(
        project.run("q.toml --set matrix.epochs=false --set matrix.join.suffix=x"),
        ["join", "fit", "score", "all"]
    );
    project.fails(
        "run q.toml --set fit.epochs=9",
        1,
        &["the matrix sets this parameter too"],
    );
    project.fails("run q.toml --set fitt.padding=9", 2, &["`fit`?"]);
}

fn faulty_matrices_are_refused() {
    let project = Project::new();
    let hundred = format!("{:?}", Vec::from_iter(1..=100));
    for (line, parts) in [
        (
            "epoch = [1]",
            &["no stage has a parameter `epoch`", "`epochs`?"][..],
        ),
        ("fit.epoch = [1]", &["unknown key `epoch`"]),
        ("fitt.epochs = [1]", &["start its key with a stage or kind"]),
        ("'fit.epochs' = [1]", &["without quotes"]),
        ("epochs = [1, 0]", &["must be at least 1"]),
        ("epochs = [1, 1]", &["two values"]),
        ("epochs = []", &["no values"]),
        ("way.short.stage.fit.epochs = 1", &["`stages`?"]),
        ("way.short.extends = 'absent'", &["cannot find `absent`"]),
        (
            "fit.inputs.text = ['read.train', 'read.test']",
            &["holds test data"],
        ),
        (
            &format!("epochs = {hundred}\npadding = {hundred}\nfit.optimiser.decay = [1, 2]"),
            &["20000 combinations"],
        ),
        (
            &format!("epochs = {hundred}\npadding = {hundred}"),
            &["10,000 stages"],
        ),
    ] {
        let place = if line.contains("padding") {
            ".toml:"
        } else {
            "q.toml:3:"
        };
        project.write("q.toml", format!("extends = 'p'\n[matrix]\n{line}"));
        project.fails("run q.toml", 1, &[parts, &[place]].concat());
    }
    assert!(!project.path("artifacts").exists());
}

fn shards_are_cached_one_by_one() {
    let project = Project::new();
    project.write(
        "q.toml",
        "extends = 'p'\nstages.big = { kind = 'spell', inputs.text = 'read.train' }",
    );
    project.write("big@shard-1.fail", "");
    project.fails("run q.toml", 1, &["stage `big@shard-1` failed"]);
    project.remove("big@shard-1.fail");
    assert_eq!(project.run("q.toml"), ["big@shard-1", "big"]);
    assert_eq!(project.read("artifacts/q/big/letters.txt"), "a b c");
}
