//! What a pipeline file and `--set` can say.

use dsner_engine::Pipeline;
use serde_json::json;

use crate::project::*;
use crate::toy;

crate::tests![
    extends_merges_tables_and_keeps_paths_relative,
    a_shared_base_counts_once,
    stages_inputs_and_options_can_be_dropped,
    kinds_share_settings,
    a_struct_may_be_written_as_its_file,
    overrides_are_toml_or_text,
    built_in_pipelines_have_the_keys_of_the_checkout,
    a_file_with_a_hint_stops_a_run_but_not_a_plan,
    files_as_windows_saves_them_read_the_same,
    a_simulating_stage_may_read_gold,
    a_pipeline_at_the_stage_limit_loads,
];

fn extends_merges_tables_and_keeps_paths_relative() {
    let project = Project::new();
    project.write("p.toml", format!("name = 'base'\n{PIPELINE}"));
    project.write(
        "sub/a.toml",
        "stages.fit.optimiser = { rate = 0.5, decay = 1 }",
    );
    project.write("sub/b.toml", "extends = ['../p.toml', 'a']\nstages.fit.optimiser.rate = 0.25\nstages.read.test = 'own.txt'");
    project.write("sub/own.txt", "own");
    project.run("sub/b.toml");
    assert_eq!(
        project.parameters("b/fit")["optimiser"],
        json!({ "decay": 1.0, "rate": 0.25 })
    );
    assert_eq!(project.read("artifacts/b/join/all.txt"), "abcown");
    assert_eq!(
        Pipeline::identify("".as_ref(), project.path("p.toml"), toy::BUILTINS)
            .unwrap()
            .name,
        "base"
    );
    assert_eq!(
        Pipeline::identify("".as_ref(), "recorded", toy::BUILTINS)
            .unwrap()
            .name,
        "recorded"
    );
}

fn a_shared_base_counts_once() {
    let project = Project::new();
    project.write(
        "a.toml",
        "extends = 'p'\nstages.fit.epochs = 5\nstages.fit.padding = 1",
    );
    project.write("b.toml", "extends = 'p'\nstages.fit.padding = 2");
    project.write("c.toml", "extends = ['a', 'b']");
    project.run("c.toml");
    let parameters = project.parameters("c/fit");
    assert_eq!(
        (&parameters["epochs"], &parameters["padding"]),
        (&json!(5), &json!(2))
    );
}

fn stages_inputs_and_options_can_be_dropped() {
    let project = Project::new();
    project.run("p.toml");
    project.write(
        "q.toml",
        "name = 'p'\nextends = 'p'\nstages.score = false\nstages.read.test = false",
    );
    assert_eq!(project.run("q.toml"), ["read", "join"]);
    assert_eq!(project.list("artifacts/p"), ["fit", "join", "read"]);
    assert_eq!(project.run("p.toml --set join.inputs.aside=false"), NONE);
    assert_eq!(project.read("artifacts/p/join/all.txt"), "abc");
}

fn kinds_share_settings() {
    let project = Project::new();
    project.write("q.toml", "extends = 'p'\nkinds.train = { epochs = 7, padding = 1 }\nstages.twin = { kind = 'train', inputs.text = 'read.train' }");
    let epochs = || ["q/fit", "q/twin"].map(|stage| project.parameters(stage)["epochs"].clone());
    project.run("q.toml");
    assert_eq!(epochs(), [2, 7]);
    assert_eq!(project.parameters("q/fit")["padding"], 1);
    project.run("q.toml --set train.epochs=3 --set twin.epochs=4");
    assert_eq!(epochs(), [3, 4]);
}

fn a_struct_may_be_written_as_its_file() {
    let project = Project::new();
    project.run("p.toml --set read.train.case=upper");
    assert_eq!(project.read("artifacts/p/read/train.txt"), "ABC");
    for form in [
        "{ case = 'upper' }",
        "{ file = 'train.txt', case = 'upper' }",
        "{ path = 'train.txt', case = 'upper' }",
    ] {
        project.write(
            "q.toml",
            format!("extends = 'p'\nstages.read.train = {form}"),
        );
        assert_eq!(project.run("q.toml"), NONE, "{form}");
    }
    project.run("q.toml --set read.train=test.txt");
    assert_eq!(project.read("artifacts/q/read/train.txt"), "xyz");
}

fn overrides_are_toml_or_text() {
    let project = Project::new();
    for (value, text) in [("1.50", "1.50"), ("'7'", "7"), ("a=b", "a=b"), ("", "")] {
        project.run(&format!("p.toml --until join --set join.suffix={value}"));
        assert_eq!(
            project.read("artifacts/p/join/main.txt"),
            format!("abc{text}")
        );
    }
    project.write("sub/q.toml", "extends = '../p'");
    project.run("sub/q.toml --until join --set read.gold=train.txt --set join.inputs.parts=['read.gold','read.train'] --set join.inputs.parts.1=read.test --set fit.inputs.text=read.train");
    assert_eq!(project.read("artifacts/q/join/main.txt"), "abcxyz");
}

fn built_in_pipelines_have_the_keys_of_the_checkout() {
    let project = Project::new();
    assert_eq!(project.run("demo"), ["read"]);
    assert_eq!(project.read("artifacts/demo/read/train.txt"), "built in");
    project.write("demo.toml", "extends = 'demo'");
    assert_eq!(project.run("demo.toml"), NONE);
    toy::BUILTINS.0[0].1.extract(project.path("")).unwrap();
    assert_eq!(project.run("demo"), NONE);
    project.write("data/demo/b.txt", "here");
    assert_eq!(project.run("demo"), ["read"]);
}

fn a_file_with_a_hint_stops_a_run_but_not_a_plan() {
    let project = Project::new();
    assert_eq!(
        project.plan("own", "read"),
        "run: cannot find the file `../../data/own.txt`: ask the publisher"
    );
    project.fails(
        "run own",
        1,
        &["pipelines/benchmarks/own.toml:2", "ask the publisher"],
    );
    assert!(!project.path("artifacts").exists());
    project.write("data/own.txt", "bought");
    project.run("own");
    assert_eq!(project.read("artifacts/own/read/train.txt"), "bought");
}

fn files_as_windows_saves_them_read_the_same() {
    let project = Project::new();
    project.run("p.toml");
    let text = format!("\u{feff}{}", PIPELINE.replace('\n', "\r\n"));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    for bytes in [
        text.clone().into_bytes(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ] {
        project.write("p.toml", bytes);
        assert_eq!(project.run("p.toml"), NONE);
    }
}

fn a_simulating_stage_may_read_gold() {
    let project = Project::new();
    let line =
        "p.toml --set read.gold=test.txt --set join.kind=noise --set join.inputs.parts=read.gold";
    project.fails(&format!("run {line}"), 1, &["must not read `read.test`"]);
    assert_eq!(
        project.run(&format!("{line} --set join.inputs.aside=false")),
        ALL
    );
}

fn a_pipeline_at_the_stage_limit_loads() {
    let project = Project::new();
    let chain = |count: usize| {
        let link = |at| {
            format!(
                "[stages.s{at}]\nkind = 'join'\ninputs.parts = 's{}.main'\n",
                at - 1
            )
        };
        let rest: String = (1..count - 4).map(link).collect();
        project.write(
            "long.toml",
            format!(
                "extends = 'p'\n[stages.s0]\nkind = 'join'\ninputs.parts = 'read.train'\n{rest}"
            ),
        );
    };
    chain(10_000);
    assert_eq!(
        project.plan("long.toml", "s9995"),
        "pending: waits on s9994"
    );
    chain(10_001);
    project.fails("plan long.toml", 1, &["10001 stages", "10,000"]);
}
