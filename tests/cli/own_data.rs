//! From a user's own files to tagged text.

use serde_json::{Value, json};

use crate::lab::{Lab, TINY};

fn lines(text: &str) -> Vec<Value> {
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[test]
fn init_run_and_tag_need_no_labelled_data() {
    let lab = Lab::new();
    lab.write("lists/people.txt", "Ana Velm\nInes\nTarek Osk\nBo Quill\n");
    lab.write(
        "lists/LOC.txt",
        "\u{feff}Zorn Bay\r\nOrm\r\nDunmar\r\nLake Hesk",
    );
    let init = "init mine --text train.txt --dict PER=lists/people.txt lists/LOC.txt";
    lab.ok(init);
    lab.fails(init, 1, &["exists"]);
    lab.write(
        "mine/pipeline.toml",
        &(lab.read("mine/pipeline.toml") + &TINY.replace("./", "../")),
    );
    assert!(lab.ok("run mine").contains("accuracy is unmeasured"));

    let input = "{\"id\": 7, \"text\": \"🙂 today Ines sailed to  Zorn Bay.\"}\n{\"text\": \"\"}\n";
    let tagged = lab
        .command("tag mine -")
        .write_stdin(input)
        .assert()
        .success();
    let records = lines(std::str::from_utf8(&tagged.get_output().stdout).unwrap());
    // The tiny model never saw the emoji, and may make anything of it.
    let spans = records[0]["spans"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|span| span["start"] != 0);
    let found: Vec<_> = spans
        .map(|span| json!([span["start"], span["end"], span["label"], span["text"]]))
        .collect();
    assert_eq!(
        found,
        [
            json!([8, 12, "PER", "Ines"]),
            json!([24, 32, "LOC", "Zorn Bay"])
        ]
    );
    assert!((0.5..=1.0).contains(&records[0]["spans"][0]["score"].as_f64().unwrap()));
    assert_eq!(
        (&records[0]["id"], &records[1]["spans"]),
        (&json!(7), &json!([]))
    );
}

#[test]
fn tag_agrees_with_evaluate_in_every_output_format_and_as_a_stage() {
    let lab = Lab::new();
    let stage =
        "[stages.more]\nkind = \"tag\"\ntext = \"test.conll\"\ninputs.model = \"export.model\"\n";
    lab.write(
        "tiny.toml",
        &(lab.read("tiny.toml").replace("precision = \"fp32\"\n", "") + stage),
    );
    lab.run("--set warm_up.steps=8");
    let expected = lab.column::<String>("evaluate/predictions.parquet", "predicted_label");
    let records = lines(&lab.ok("tag tiny.toml test.conll --set warm_up.steps=8"));
    assert!(
        records
            .iter()
            .flat_map(|record| record["tags"].as_array().unwrap())
            .eq(&expected)
    );

    let mut files = vec!["artifacts/tiny/more/tagged.parquet".to_owned()];
    for format in ["jsonl", "conll", "parquet"] {
        let tagged = lab
            .command(&format!(
                "tag artifacts/tiny/export test.conll --to {format}"
            ))
            .assert()
            .success();
        files.push(format!("tagged.{format}"));
        std::fs::write(
            lab.path(&files[files.len() - 1]),
            &tagged.get_output().stdout,
        )
        .unwrap();
    }
    for file in files {
        assert_eq!(
            lab.json(&format!("score test.conll {file} --json"))["types"],
            lab.metrics()["types"]
        );
    }

    // One record, longer than a window and than a chunk of the stream.
    let sentence = &lines(&lab.ok("tag tiny.toml train.txt --run 1"))[0];
    lab.write(
        "long.txt",
        &format!(
            "{}\nOrm\n",
            format!("{} ", sentence["text"].as_str().unwrap()).repeat(3_000)
        ),
    );
    let long = lines(&lab.ok("tag tiny.toml long.txt --run 1"));
    let tags = sentence["tags"].as_array().unwrap();
    assert!(
        long[0]["tags"]
            .as_array()
            .unwrap()
            .chunks(tags.len())
            .eq(std::iter::repeat_n(&tags[..], 3_000))
    );
    assert_eq!(long[1]["text"], "Orm");
}

#[test]
fn match_takes_the_case_rule_that_it_is_told() {
    let lab = Lab::new();
    lab.write("bays.txt", "zorn bay\n");
    lab.write("people.txt", "Ines\n");
    lab.write("text.txt", "İyi Zorn Bay\n");
    assert_eq!(
        lab.json("match --dict LOC=bays.txt --case sensitive text.txt")["spans"],
        json!([])
    );
    assert_eq!(
        lab.json("match --dict PER=people.txt LOC=bays.txt --ignore-case text.txt"),
        json!({
            "text": "İyi Zorn Bay",
            "tokens": ["İyi", "Zorn", "Bay"],
            "tags": ["O", "B-LOC", "I-LOC"],
            "spans": [{ "start": 4, "end": 12, "label": "LOC", "text": "Zorn Bay" }],
        })
    );
}

#[test]
fn text_without_spaces_is_matched_and_tagged_by_character() {
    let lab = Lab::new();
    let text = "我在北京工作\n他去上海了\n北京很大\n我们喜欢上海\n";
    lab.write("train.txt", &text.repeat(8));
    lab.write("names.tsv", "北京\tLOC\n上海\tLOC\n");
    let characters: Vec<String> = text.chars().map(String::from).collect();
    for name in ["encoder-a", "encoder-b"] {
        lab.encoder(name, 1, characters.iter().map(String::as_str));
    }
    lab.run(
        "--until export --set corpus.gold=false --set corpus.dev=false --set corpus.test=false",
    );
    let span = &lines(&lab.ok("tag tiny.toml train.txt --run 1"))[0]["spans"][0];
    assert_eq!(
        json!([span["start"], span["end"], span["text"]]),
        json!([2, 4, "北京"])
    );
}

#[test]
fn a_name_of_two_types_or_none_is_trained_as_unknown() {
    let lab = Lab::new();
    lab.edit("names.tsv", "Orm\tLOC\n", "Orm\tLOC\nOrm\tPER\n");
    lab.write("untyped.txt", "Pell\n");
    lab.run("--until match --set match.unknown=['untyped.txt']");
    let words = lab.column::<String>("corpus/train_text.parquet", "word");
    for (word, tag) in words
        .iter()
        .zip(lab.column::<Option<String>>("match/labels.parquet", "tag"))
    {
        assert_eq!(tag.is_none(), word == "Orm" || word == "Pell", "{word}");
    }
    assert_eq!(
        lab.column::<String>("match/conflicts.parquet", "entry"),
        ["Orm"]
    );
}

#[test]
fn completions_cover_the_commands() {
    assert!(Lab::new().ok("completions bash").contains("--ignore-case"));
}
