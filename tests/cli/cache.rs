//! What reruns after each kind of change.

use std::fs;

use crate::lab::{Lab, NAMES};

#[test]
fn only_what_changed_runs_again() {
    let mut lab = Lab::new();
    assert_eq!(
        lab.run(""),
        "audit corpus denoise evaluate export match self_train tokenize warm_up_a warm_up_b"
    );

    lab.write("names.tsv", NAMES);
    lab.edit(
        "tiny.toml",
        "[stages.match]",
        "# A comment.\n[stages.match]",
    );
    let moved = lab.root.with_file_name("moved");
    fs::rename(&lab.root, &moved).unwrap();
    lab.root = moved;
    assert_eq!(lab.run(""), "");

    let delta = "--set self_train.delta=0.9";
    let plan = lab.plan(delta);
    assert!(
        plan["self_train"].starts_with("run") && plan["self_train"].contains("delta"),
        "{plan:?}"
    );
    assert!(plan["warm_up_a"].starts_with("cached") && plan["audit"].starts_with("pending"));
    assert!(
        lab.run(delta)
            .replace("evaluate ", "")
            .replace("export ", "")
            == "audit self_train"
    );
    assert_eq!(
        lab.run(""),
        "",
        "an old setting is a hit when it comes back"
    );
    assert_eq!(lab.run("--set audit.suggestions=3"), "audit");

    lab.write("names.tsv", &format!("{NAMES}Never Seen\tLOC\n"));
    assert!(lab.plan("")["match"].contains("names.tsv"));
    assert_eq!(lab.run(""), "match");

    lab.edit("test.conll", "B-PER", "B-LOC");
    lab.edit("gold.conll", "B-PER", "B-LOC");
    assert_eq!(lab.run(""), "audit corpus evaluate");

    lab.write("names.tsv", &format!("{NAMES}Pell\tLOC\n"));
    assert_eq!(lab.run("--until warm_up_b"), "denoise match warm_up_b");
}

#[test]
fn a_tag_map_beside_the_data_is_part_of_the_key() {
    let lab = Lab::new();
    lab.write(
        "dev/dev.jsonl",
        r#"{"tokens": ["Orm", "Ines"], "tags": [1, 2]}"#,
    );
    lab.write("dev/tag_to_id.json", r#"{"O": 0, "B-LOC": 1, "B-PER": 2}"#);
    let options = "--until corpus --set corpus.dev=dev/dev.jsonl";
    lab.run(options);
    lab.write("dev/tag_to_id.json", r#"{"O": 0, "B-LOC": 2, "B-PER": 1}"#);
    assert_eq!(lab.run(options), "corpus");
    assert_eq!(
        lab.column::<String>("corpus/dev_labels.parquet", "tag"),
        ["B-PER", "B-LOC"]
    );
}

#[test]
fn runs_are_listed_and_gc_frees_only_forgotten_ones() {
    let lab = Lab::new();
    lab.run("--until match");
    lab.run("--until match --set match.case=ignore");
    assert!(lab.ok("runs tiny.toml").contains("match.case=ignore"));
    lab.ok("runs --forget 1");
    lab.ok("gc");
    assert_eq!(lab.run("--until match --set match.case=ignore"), "");
    assert_eq!(lab.run("--until match"), "match");
}

#[test]
fn every_pipeline_in_the_checkout_is_built_in_and_plans() {
    let lab = Lab::new();
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/pipelines");
    let mut files = dsner_files::list(root.as_ref()).unwrap().files;
    files.retain(|path| path.extension().unwrap() == "toml");
    files.retain(|path| !path.starts_with(format!("{root}/recipes")));
    let mut stems: Vec<_> = files
        .iter()
        .map(|path| path.file_stem().unwrap().to_str().unwrap())
        .collect();
    stems.sort();
    assert_eq!(stems, dsner_engine::builtin_names(dsner::BUILTINS));
    for name in stems {
        let plan = lab.json(&format!("plan {name} --json"));
        let is_evaluation =
            |row: &serde_json::Value| row["stage"].as_str().unwrap().starts_with("evaluate");
        assert!(plan.as_array().unwrap().iter().any(is_evaluation), "{name}");
    }
}
