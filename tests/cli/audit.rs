//! Querying the log, and feeding what it shows back into the labels.

use serde_json::json;

use crate::lab::{Lab, NAMES};

#[test]
fn a_words_history_gives_its_entry_and_each_reason() {
    let lab = Lab::new();
    lab.write(
        "train.txt",
        &(lab.read("train.txt") + "</script><script>alert(1)</script> =1+1 Orm\n"),
    );
    lab.run("--until audit --set corpus.gold=false");

    let events = lab.json("audit tiny.toml --word orm --iteration 1 --json");
    let events = events.as_array().unwrap();
    assert!(events.iter().any(|event| {
        event["reason"]
            .as_str()
            .unwrap()
            .starts_with("trained as B-LOC")
    }));
    for event in events {
        assert_eq!(
            json!([event["word"], event["entry"], event["iteration"]]),
            json!(["Orm", "Orm", 1])
        );
    }
    let from_peer = lab
        .logged::<bool>("from_peer")
        .into_iter()
        .filter(|&sent| sent)
        .count();
    assert_eq!(
        lab.json("audit tiny.toml --outcome peer --json")
            .as_array()
            .unwrap()
            .len(),
        from_peer
    );
    let summary = lab.json("audit tiny.toml --json");
    let counted = summary["outcomes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row["peer"].as_u64().unwrap());
    assert_eq!(counted.sum::<u64>(), from_peer as u64);

    assert!(
        lab.ok("audit tiny.toml --sentence 0")
            .starts_with("Sentence 0: Ana Velm sailed to Zorn Bay .")
    );
    assert!(
        lab.ok("audit tiny.toml --sentence 60 --csv")
            .contains(",'=,")
    );
    lab.fails("audit tiny.toml --sentence 61", 1, &["0 to 60"]);
    lab.fails("audit tiny.toml --type ORG", 1, &["LOC, PER"]);
    assert_eq!(
        lab.read("artifacts/tiny/audit/report.html")
            .matches("</script>")
            .count(),
        2
    );
}

#[test]
fn the_distant_row_of_the_quality_table_is_the_score_of_the_matches() {
    let lab = Lab::new();
    lab.run("--until audit --set self_train.iteration_steps=8");
    lab.write("matched.jsonl", &lab.ok("match --dict names.tsv train.txt"));
    let expected = lab.json("score gold.conll matched.jsonl --json");
    let quality = &lab.json("audit tiny.toml --json")["quality"][0];
    assert_eq!(
        json!([quality["labels"], quality["f1"]]),
        json!(["distant", expected["f1"]])
    );
}

#[test]
fn suggestions_and_reviews_come_back_as_labels() {
    let lab = Lab::new();
    // Matches made elsewhere that miss most of one name's mentions, and mistake a few of a word's.
    let distant = lab
        .read("gold.conll")
        .replacen("Orm B-LOC", "Orm O", 3)
        .replacen("rain O", "rain B-PER", 2);
    lab.write("distant.conll", &distant);
    let base = "--set corpus.distant=distant.conll --set match.dictionaries=[]";
    lab.run(&format!("{base} --until audit"));
    for file in ["additions.tsv", "never.tsv", "review.jsonl"] {
        lab.write(file, &lab.read(&format!("artifacts/tiny/audit/{file}")));
    }
    assert_eq!(lab.read("additions.tsv"), "name\ttype\nOrm\tLOC\n");
    assert_eq!(lab.read("never.tsv"), "name\ttype\nrain\tPER\n");

    lab.run(&format!("{base} --until match --set match.dictionaries=['additions.tsv'] --set match.never=['never.tsv']"));
    assert_eq!(
        lab.column::<String>("match/labels.parquet", "tag"),
        lab.column::<String>("corpus/gold_labels.parquet", "tag")
    );

    // A correction that the models cannot believe.
    lab.edit(
        "review.jsonl",
        "\"tags\":[\"O\",\"O\"",
        "\"tags\":[\"O\",\"B-LOC\"",
    );
    lab.run(&format!(
        "{base} --until self_train --set match.trusted=['review.jsonl']"
    ));
    let [distant, teacher, pseudo] =
        ["distant_label", "teacher_label", "pseudo_label"].map(|name| lab.logged::<String>(name));
    let (weights, trusted) = (lab.logged::<f32>("weight"), lab.logged::<bool>("trusted"));
    let rows: Vec<usize> = (0..trusted.len()).filter(|&row| trusted[row]).collect();
    assert!(
        rows.iter()
            .all(|&row| pseudo[row] == distant[row] && weights[row] == 1.0)
    );
    assert!(rows.iter().any(|&row| teacher[row] != distant[row]) && rows.len() < trusted.len());

    lab.edit("review.jsonl", "\"rain\"", "\"snow\"");
    lab.fails(
        "run tiny.toml --set match.trusted=['review.jsonl']",
        1,
        &["snow", "not in the training text"],
    );
}

#[test]
fn a_second_round_keeps_the_first_and_an_unchecked_review_is_noticed() {
    let lab = Lab::new();
    lab.write("never.tsv", "name\ttype\nDunmar\tLOC\n");
    lab.write("additions.tsv", "name\ttype\nYuna\tPER\n");
    let corrected = r#"{"tokens":["rain","is","expected","near","Zorn","Bay","."],"tags":["B-PER","O","O","O","B-LOC","I-LOC","O"]}"#;
    lab.write("review.jsonl", corrected);
    let lists =
        "[\"names.tsv\", \"additions.tsv\"]\nnever = [\"never.tsv\"]\ntrusted = [\"review.jsonl\"]";
    lab.edit("tiny.toml", "[\"names.tsv\"]", lists);
    lab.run("--until audit --set warm_up.steps=4 --set self_train.sigma_confidence=0");
    let next = |file| lab.read(&format!("artifacts/tiny/audit/{file}"));
    assert!(next("never.tsv").contains("\nDunmar\t"));
    assert!(next("additions.tsv").starts_with("name\ttype\nYuna\tPER\n"));
    let review = next("review.jsonl");
    assert!(review.trim_end().ends_with(&corrected[1..]), "{review}");

    let warns = |review: &str| {
        lab.write("review.jsonl", review);
        let done = lab
            .command("run tiny.toml --until match")
            .assert()
            .success();
        String::from_utf8_lossy(&done.get_output().stderr).contains("exactly as the audit wrote it")
    };
    assert!(warns(&review));
    assert!(!warns(review.split_once('\n').unwrap().1));
}

#[test]
fn users_text_stays_text_in_the_terminal_and_in_csv() {
    let lab = Lab::new();
    let hostile = "Esc\u{1b}[31m\u{9b}0m\u{7}\u{202e}";
    let text = format!("{hostile} =1+1 @SUM sailed to Orm .\n");
    lab.write("train.txt", &(lab.read("train.txt") + &text));
    lab.write(
        "names.tsv",
        &format!("{NAMES}{hostile}\tPER\n{hostile}\tLOC\n"),
    );
    let description = format!("description = {}\n", json!(hostile));
    lab.write("tiny.toml", &(description + &lab.read("tiny.toml")));
    lab.write(&format!("folder/.{hostile}"), "");
    lab.write("folder/a.txt", &text);
    for (line, shows_it) in [
        ("run tiny.toml --until audit --set corpus.gold=false", true),
        ("plan tiny.toml --set corpus.train=folder", true),
        (&format!("plan tiny.toml --set match.{hostile}=1"), false),
        (
            &format!("run tiny.toml --set corpus.train={hostile}"),
            false,
        ),
        ("audit tiny.toml --sentence 60", false),
        ("audit tiny.toml --sentence 60 --json", false),
        ("audit tiny.toml --sentence 60 --csv", false),
    ] {
        let output = lab.command(line).output().unwrap();
        let shown = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        let is_obeyed = |c: char| (c.is_control() && c != '\n') || c == '\u{202e}';
        assert!(
            shown.contains("Esc") && !shown.contains(is_obeyed),
            "{line:?}: {shown:?}"
        );
        assert!(!shows_it || shown.contains("Esc\\u001b[31m"), "{shown}");
        assert!(!shown.contains(",=") && !shown.contains(",@"), "{shown}");
    }
}
