//! Nothing that the user wrote, or put in a folder, is dropped without a word.

use std::os::unix::fs::symlink;

use crate::project::*;

crate::tests![
    a_kinds_value_that_no_stage_takes_is_reported,
    an_ignored_setting_is_reported_and_stays_out_of_the_key,
    a_folder_is_read_through_its_links_and_names_what_it_leaves_out,
];

fn warnings(project: &Project, line: &str) -> String {
    let output = project.call(&format!("plan {line}"));
    succeeded(&output);
    String::from_utf8(output.stderr).unwrap()
}

fn a_kinds_value_that_no_stage_takes_is_reported() {
    let project = Project::new();
    let extend = |more: &str| project.write("q.toml", format!("extends = 'p'\n{more}"));
    extend("kinds.train.epochs = 5");
    let parts = ["`epochs` has no effect", "q.toml:2", "[stages.fit]"];
    contains(&warnings(&project, "q.toml"), &parts);
    extend("kinds.noise.suffix = 's'");
    contains(&warnings(&project, "q.toml"), &["no stage of kind `noise`"]);
    extend("kinds.train.optimiser = { rate = 0.1, decay = 0.1 }\nstages.fit.optimiser.rate = 0.2");
    let text = warnings(&project, "q.toml");
    assert!(
        text.contains("`optimiser.rate`") && !text.contains("`optimiser.decay`"),
        "{text}"
    );

    // An override or an axis replaces a value on purpose, and one case that takes it is enough.
    extend("kinds.train.padding = 1\n[matrix.case]\na.stages.fit.padding = 2\nb = {}");
    assert_eq!(warnings(&project, "q.toml --set train.padding=3"), "");
}

fn an_ignored_setting_is_reported_and_stays_out_of_the_key() {
    let project = Project::new();
    let frozen = "p.toml --set fit.encoder=hub/frozen";
    project.run(frozen);
    let with_rate = format!("{frozen} --set fit.optimiser.rate=0.5");
    contains(
        &warnings(&project, &with_rate),
        &["`optimiser.rate` has no effect"],
    );
    assert_eq!(project.run(&with_rate), NONE);
    assert_eq!(
        project.run(&format!("{frozen} --set fit.optimiser.decay=0.5")),
        ["fit"]
    );

    project.write("recipes/fast.toml", "stages.fit.optimiser.rate = 0.5");
    project.write("q.toml", "extends = ['p', 'recipes/fast']");
    assert_eq!(
        warnings(&project, "q.toml --set fit.encoder=hub/frozen"),
        ""
    );
}

fn a_folder_is_read_through_its_links_and_names_what_it_leaves_out() {
    let project = Project::new();
    for (name, text) in [("t/a.txt", "a"), ("t/.c.txt", "c"), ("other/b.txt", "b")] {
        project.write(name, text);
    }
    symlink("../other", project.path("t/more")).unwrap();
    symlink(".", project.path("t/self")).unwrap();
    let line = "p.toml --set read.train=t";
    contains(&warnings(&project, line), &["t/.c.txt", "t/self"]);
    project.run(line);
    assert_eq!(project.read("artifacts/p/read/train.txt"), "ab");
    contains(
        &warnings(&project, "p.toml --set read.train=."),
        &["artifacts: it holds the results"],
    );
    symlink("absent", project.path("t/d.txt")).unwrap();
    project.fails(&format!("run {line}"), 1, &["t/d.txt is a link to absent"]);
}
