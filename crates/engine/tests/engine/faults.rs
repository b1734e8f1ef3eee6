//! What is refused before anything runs.

use dsner_engine::Pipeline;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::project::*;
use crate::toy;

crate::tests![
    a_fault_shows_its_line,
    faults_name_their_place_and_the_remedy,
    faults_in_several_stages_come_together,
    a_loop_of_extends_is_named,
    wrong_calls_exit_with_two,
    faults_in_overrides_point_at_them,
    other_encodings_are_refused,
    mangled_pipelines_never_panic,
];

fn a_fault_shows_its_line() {
    let project = Project::new();
    project.write("p.toml", PIPELINE.replace("epochs", "epoch"));
    project.write("q.toml", "extends = 'p.toml'");
    let expected = "\
error: unknown key `epoch`
  --> p.toml:13:1
   |
13 | epoch = 2
   | ^^^^^ in stage `fit`
   |
   = help: did you mean `epochs`?
";
    assert_eq!(
        String::from_utf8_lossy(&project.call("run q.toml").stderr),
        expected
    );
}

/// A line added on top of the sound pipeline, and what the error must say.
#[rustfmt::skip]
const CASES: &[(&str, &[&str])] = &[
    ("stages.fit.epochs = ", &["not valid TOML"]),
    ("stage.fit.epochs = 1", &["unknown key `stage`", "`stages`?"]),
    ("stages.fit.optimiser.rat = 0.1", &["unknown key `rat`", "`rate`?"]),
    ("stages.fit.input.text = 'read.train'", &["`inputs`?"]),
    ("kinds.train.pading = 1", &["`padding`?"]),
    ("kinds.trian.padding = 1", &["unknown kind", "`train`?"]),
    ("stages.fit.kind = 'trian'", &["`train`?"]),
    ("stages.fti.epochs = 1", &["has no `kind`"]),
    ("stages.scor = false", &["`score`?"]),
    ("stages.fit.epochs = 'two'", &["expected a whole number"]),
    ("stages.fit.epochs = -1", &["out of range"]),
    ("stages.fit.epochs = 0", &["`epochs`: must be at least 1, but is 0"]),
    ("stages.fit.optimiser.rate = 1", &["at least 0 and below 1"]),
    ("stages.fit.optimiser.decay = nan", &["finite"]),
    ("stages.fit.optimiser = 3", &["must be a table"]),
    ("stages.read.train.case = 'uper'", &["`upper`?"]),
    ("stages.read.train = 3", &["a file must be a path"]),
    ("stages.new.kind = 'read'", &["`train` is missing"]),
    ("stages.new.kind = 'score'", &["input `model` is missing", "`fit.model`"]),
    ("stages.fit.inputs.txet = 'read.train'", &["unknown input", "`text`?"]),
    ("stages.fit.inputs.text = 'read'", &["STAGE.OUTPUT"]),
    ("stages.fit.inputs.text = ['read.train']", &["not a list"]),
    ("stages.fit.inputs.text = 'read.gold?'", &["input `text` is missing"]),
    ("stages.score.inputs.test = 'raed.test?'", &["unknown stage", "`read`?"]),
    ("stages.score.inputs.test = 'read.tset?'", &["no output `tset`", "`test`?"]),
    ("stages.score.inputs.model = 'read.train'", &["takes type `model`", "has type `text`"]),
    ("stages.join.inputs.parts = 'score.size'", &["cycle: join -> fit -> score -> join"]),
    ("stages.fit.inputs.text = 'read.test'", &["holds test data"]),
    ("stages.fit.inputs.text = 'join.all'", &["derives from `read.test`"]),
    ("stages = { read.gold = 'test.txt', fit.inputs.text = 'read.gold' }", &["gold training labels"]),
    ("stages.'../up'.kind = 'read'", &["cannot name a stage"]),
    ("name = '../up'", &["cannot name a pipeline"]),
    ("name = '.store'", &["cannot name a pipeline"]),
    ("stages.read.train = 'trian.txt'", &["cannot find the file", "`train.txt`?"]),
    ("stages.read.train = '*.conll'", &["cannot find the file"]),
    ("stages.read.train = \"data\\train.txt\"", &["forward slashes"]),
    ("stages.read.train = \"C:\\Users\\me.txt\"", &["forward slashes"]),
    ("stages.read.train = 'http://127.0.0.1/a.txt'", &["sha256"]),
    ("stages.read.train = { url = 'http://127.0.0.1/a.txt' }", &["needs its `sha256`"]),
    ("stages.read.train = { url = 'http://127.0.0.1/a.txt', sha256 = 'abc' }", &["64 hexadecimal"]),
    ("stages.fit.resources.cpu = 2", &["`cpus`?"]),
    ("resources.memory = '1.5 GB'", &["such as \"16G\""]),
    ("kinds.train.resources.time = '4h'", &["4:00:00"]),
    ("stages.fit.encoder = './absent'", &["cannot find the folder"]),
];

fn faults_name_their_place_and_the_remedy() {
    let project = Project::new();
    for (line, parts) in CASES {
        project.write("q.toml", format!("extends = 'p.toml'\n{line}\n"));
        let output = project.call("run q.toml");
        failed(&output, 1, parts);
        failed(
            &output,
            1,
            &[if line.contains("score.size") {
                ".toml:"
            } else {
                "q.toml:2:"
            }],
        );
    }
    assert!(!project.path("artifacts").exists());
}

fn faults_in_several_stages_come_together() {
    let project = Project::new();
    project.remove("train.txt");
    project.fails(
        "plan p.toml --set fit.epochs=0",
        1,
        &["`train.txt`", "`epochs`"],
    );
}

fn a_loop_of_extends_is_named() {
    let project = Project::new();
    project.write("a.toml", "extends = 'b'");
    project.write("b.toml", "extends = './a.toml'");
    project.fails(
        "plan a.toml",
        1,
        &["a.toml -> b.toml -> a.toml", "b.toml:1"],
    );
    project.write("b.toml", "extends = 'recipes/bass'");
    project.fails("plan a.toml", 1, &["`recipes/base`?"]);
    project.fails("plan dmeo", 1, &["`demo`?"]);
}

fn wrong_calls_exit_with_two() {
    let project = Project::new();
    for (options, part) in [
        ("--until fitt", "`fit`?"),
        ("--force scor", "`score`?"),
        ("--force score --until fit", "leaves this stage out"),
        ("--set fit.epochs", "STAGE.KEY=VALUE"),
        ("--set epochs=3", "STAGE.KEY=VALUE"),
        ("--set fit..epochs=3", "STAGE.KEY=VALUE"),
        ("--set fitt.epochs=3", "`fit`?"),
        ("--jobs 0", "at least 1"),
    ] {
        project.fails(&format!("run p.toml {options}"), 2, &[part]);
    }
    assert!(!project.path("artifacts").exists());
}

fn faults_in_overrides_point_at_them() {
    let project = Project::new();
    project.fails(
        "run p.toml --set fit.epoch=3",
        1,
        &["--set:1:5", "fit.epoch=3", "`epochs`?"],
    );
    project.fails(
        "run p.toml --set join.inputs.parts.4=read.train",
        1,
        &["no item `4`"],
    );
}

fn other_encodings_are_refused() {
    let project = Project::new();
    project.write("q.toml", b"extends = 'p'\n# caf\xe9\n");
    project.fails("plan q.toml", 1, &["q.toml:2", "save the file as UTF-8"]);
}

fn mangled_pipelines_never_panic() {
    let project = Project::new();
    let registry = toy::registry();
    let noise = r#"[\[\]{}"'=.,?#\\\n\t é🙂a-c0-1]{0,4}"#;
    let setting =
        r"(fit|read|join)(\.(inputs|parts|train|file|url|0| é|)){1,3}=[\[\]{}'=, é1a]{0,5}";
    let config = Config {
        cases: 500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let cases = (
        0..PIPELINE.len(),
        0..6usize,
        noise,
        prop::collection::vec(setting, 0..2),
    );
    let result = TestRunner::new(config).run(&cases, |(at, cut, noise, settings)| {
        project.write(
            "q.toml",
            format!(
                "{}{noise}{}",
                &PIPELINE[..at],
                &PIPELINE[PIPELINE.len().min(at + cut)..]
            ),
        );
        if let Err(error) = Pipeline::load(
            "".as_ref(),
            project.path("q.toml"),
            &settings,
            &registry,
            toy::BUILTINS,
        ) {
            let text = error.to_string();
            prop_assert!(
                text.contains("q.toml") || text.contains("--set"),
                "no place in: {text}"
            );
        }
        Ok(())
    });
    result.unwrap();
}
