//! Dictionaries and published vocabularies.

use serde_json::Value;

use crate::lab::{Lab, NAMES};

/// Each span of JSON Lines as `text/TYPE`, with `=ID` where it has one.
fn spans(output: &str) -> Vec<String> {
    let mut shown = Vec::new();
    for line in output.lines() {
        let record: Value = serde_json::from_str(line).unwrap();
        for span in record["spans"].as_array().unwrap() {
            let field = |name: &str| span[name].as_str();
            let id = field("id").map(|id| format!("={id}")).unwrap_or_default();
            shown.push(format!(
                "{}/{}{id}",
                field("text").unwrap(),
                field("label").unwrap()
            ));
        }
    }
    shown
}

#[test]
fn match_gives_what_the_pipeline_matches() {
    let lab = Lab::new();
    // Only the text shows that these capitalised names are common nouns, and only at its end.
    let lines = |line: fn(usize) -> String| (0..12).map(line).collect::<String>();
    lab.write("Drug.txt", &lines(|n| format!("Ormol{n}\n")));
    lab.write("text.txt", &lines(|n| format!("she took ormol{n} daily\n")));
    lab.write("never.txt", "ormol3\n");
    lab.write("new.txt", "no ormol2 or ormol3\n");
    let preview = spans(&lab.ok("match --dict Drug.txt text.txt"));
    assert_eq!(preview.len(), 12);
    assert!(spans(&lab.ok("match --dict Drug.txt --case sensitive text.txt")).is_empty());

    lab.ok("init p --text text.txt --dict Drug.txt");
    assert_eq!(spans(&lab.ok("match --pipeline p text.txt")), preview);
    assert_eq!(
        spans(&lab.ok("match --pipeline p new.txt")),
        ["ormol2/Drug", "ormol3/Drug"]
    );
    let banned = lab.ok("match --pipeline p --set match.never=['never.txt'] new.txt");
    assert_eq!(spans(&banned), ["ormol2/Drug"]);
    lab.fails("match --pipeline p --dict Drug.txt new.txt", 2, &["--dict"]);
}

#[test]
fn a_vocabulary_is_read_once_and_its_ids_reach_the_tagger() {
    let lab = Lab::new();
    let term = |(id, line): (usize, &str)| {
        let (name, label) = line.split_once('\t').unwrap();
        format!("[Term]\nid: X:{id}\nname: {name}\nis_a: X:{label}\n")
    };
    lab.write(
        "names.obo",
        &NAMES.lines().enumerate().map(term).collect::<String>(),
    );
    lab.edit(
        "tiny.toml",
        "dictionaries = [\"names.tsv\"]",
        r#"inputs.vocabularies = ["vocabulary.names"]
        [stages.vocabulary]
        kind = "vocabulary"
        dictionaries = [{ file = "names.obo", types = { PER = ["X:PER"], LOC = ["X:LOC"] } }]"#,
    );
    lab.write("new.txt", "Ana Velm sailed to Orm .\n");
    lab.run("");
    assert!(lab.metrics()["dictionary"].is_object());
    assert_eq!(
        spans(&lab.ok("tag tiny.toml new.txt")),
        ["Ana Velm/PER=X:0", "Orm/LOC=X:5"]
    );
    assert_eq!(
        lab.column::<Option<String>>("match/entries.parquet", "id")[0].as_deref(),
        Some("X:0")
    );

    lab.edit("names.obo", "id: X:0", "id: X:ana");
    let rerun = lab.run("");
    assert!(
        rerun.contains("export") && !rerun.contains("warm_up") && !rerun.contains("self_train"),
        "{rerun}"
    );
    assert_eq!(
        spans(&lab.ok("tag tiny.toml new.txt"))[0],
        "Ana Velm/PER=X:ana"
    );

    lab.write("never.txt", "Orm\n");
    assert_eq!(
        lab.run("--until match --set match.never=['never.txt']"),
        "match"
    );
}

#[test]
fn a_trusted_sentence_may_be_split_into_other_words() {
    let lab = Lab::new();
    lab.write("train.txt", "Yuna runs www.orm.example in Orm\n");
    lab.write(
        "fixed.conll",
        "Yuna B-PER\nruns O\nwww O\n. O\norm O\n. O\nexample O\nin O\nOrm O\n",
    );
    lab.run("--until match --set corpus.gold=false --set match.trusted=['fixed.conll']");
    assert_eq!(
        lab.column::<String>("match/labels.parquet", "tag"),
        ["B-PER", "O", "O", "O", "O"]
    );
}
