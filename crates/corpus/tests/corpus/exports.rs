//! What annotation tools and other corpora export.

use dsner_corpus::read::{self, Labels, Options};

use crate::{Scratch, assert_fails, labelled, load, resaved, show};

/// What each export below holds.
const SENTENCES: &str = "[Ida|Velm]PER|left|[Orm]LOC // It|snowed";

#[track_caller]
fn assert_reads(name: &str, content: &str) {
    for content in resaved(content) {
        assert_eq!(load(name, &content, &labelled()).unwrap(), SENTENCES);
        let text = load(name, &content, &Options::new(None, Labels::Ignored)).unwrap();
        assert_eq!(text, "Ida|Velm|left|Orm // It|snowed");
    }
}

const LABEL_STUDIO_SPANS: &str = r#"
    {"type": "labels", "value": {"start": 0, "end": 8, "text": "Ida Velm", "labels": ["PER"]}},
    {"type": "choices", "value": {"choices": ["travel"]}},
    {"type": "labels", "value": {"start": 14, "end": 17, "text": "Orm", "labels": ["LOC"]}}"#;

#[test]
fn label_studio() {
    let wrong = r#"{"type": "labels", "value": {"start": 0, "end": 2, "labels": ["PER"]}}"#;
    let tasks = format!(
        r#"[{{"id": 1, "data": {{"body": "Ida Velm left Orm"}}, "annotations": [
            {{"ground_truth": true, "result": [{LABEL_STUDIO_SPANS}]}}, {{"result": []}}]}},
        {{"id": 2, "data": {{"body": "It snowed"}}, "predictions": [{{"result": [{wrong}]}}],
            "annotations": [{{"result": []}}, {{"was_cancelled": true, "result": [{wrong}]}}]}}]"#
    );
    assert_reads("a.json", &tasks);
    let undone = r#"{"data": {"text": "Bo left"}, "annotations": []}"#;
    assert_eq!(
        load("a.json", tasks + undone, &labelled()).unwrap(),
        SENTENCES
    );

    let two = r#"{"data": {"title": "Ida", "body": "Orm"}, "annotations": [{"result": []}]}"#;
    assert_fails(load("a.json", two, &labelled()), &["data.title, data.body"]);
    let named = Options {
        text_column: Some("data.body".into()),
        ..labelled()
    };
    assert_eq!(load("a.json", two, &named).unwrap(), "Orm");
}

#[test]
fn label_studio_json_min_and_csv() {
    let spans = r#"[{"start": 0, "end": 8, "labels": ["PER"]}, {"start": 14, "end": 17, "labels": ["LOC"]}]"#;
    for field in ["label", "names"] {
        let records = format!(
            r#"[{{"text": "Ida Velm left Orm", "{field}": {spans}}}, {{"text": "It snowed"}}]"#
        );
        assert_reads("a.json", &records);
    }
    let cell = spans.replace('"', "\"\"");
    assert_reads(
        "a.csv",
        &format!("id,text,label\n1,Ida Velm left Orm,\"{cell}\"\n2,It snowed,\n"),
    );
}

#[test]
fn doccano() {
    for (text, field, spans) in [
        ("data", "label", r#"[[0, 8, "PER"], [14, 17, "LOC"]]"#),
        (
            "text",
            "entities",
            r#"[{"id": 5, "label": "PER", "start_offset": 0, "end_offset": 8}, {"id": 6, "label": "LOC", "start_offset": 14, "end_offset": 17}]"#,
        ),
    ] {
        assert_reads(
            "a.jsonl",
            &format!(
                "{{\"{text}\": \"Ida Velm left Orm\", \"{field}\": {spans}}}\n{{\"{text}\": \"It snowed\", \"{field}\": []}}\n"
            ),
        );
    }
}

#[test]
fn prodigy_gives_only_what_was_accepted() {
    let content = r#"{"text": "Bo left", "spans": [{"start": 3, "end": 7, "label": "LOC"}], "answer": "reject"}
        {"text": "Ida Velm left Orm", "tokens": [{"text": "Ida"}, {"text": "Velm"}, {"text": "left"}, {"text": "Orm"}], "answer": "accept", "spans": [{"start": 0, "end": 8, "label": "PER"}, {"start": 9, "end": 13, "label": "LOC", "answer": "reject"}, {"start": 14, "end": 17, "label": "LOC"}]}
        {"text": "Bo left", "answer": "ignore"}
        {"text": "It snowed", "answer": "accept"}"#;
    assert_eq!(load("a.jsonl", content, &labelled()).unwrap(), SENTENCES);
}

#[test]
fn spacy_pairs() {
    let first = r#"["Ida Velm left Orm", {"entities": [[0, 8, "PER"], [14, 17, "LOC"]]}]"#;
    let second = r#"["It snowed", {"entities": []}]"#;
    assert_reads("a.json", &format!("[\n{first},\n{second}\n]"));
    assert_reads("no-extension", &format!("{first}\n{second}\n"));
    assert_reads(
        "a.json",
        &format!(r#"{{"classes": ["PER"], "annotations": [{first}, null, {second}]}}"#),
    );
}

#[test]
fn gliner_counts_words_to_an_inclusive_end() {
    let content = r#"[{"tokenized_text": ["Ida", "Velm", "left", "Orm"], "ner": [[0, 1, "PER"], [3, 3, "LOC"]]},
        {"tokenized_text": ["It", "snowed"], "ner": []}]"#;
    assert_reads("a.json", content);
    assert_fails(
        load("a.json", content.replace("3, 3", "3, 4"), &labelled()),
        &["record 1", "4 words"],
    );
}

#[test]
fn wrench_has_tags_or_spans_and_weak_labels() {
    let with = |first: &str, second: &str| {
        format!(
            r#"{{
            "0": {{"label": {first}, "data": {{"text": ["Ida", "Velm", "left", "Orm"]}}, "weak_labels": [[], [[3, 4, "LOC"]]]}},
            "1": {{"label": {second}, "data": {{"text": ["It", "snowed"]}}, "weak_labels": [[], []]}}
            }}"#
        )
    };
    assert_reads(
        "a.json",
        &with(r#"["B-PER", "I-PER", "O", "B-LOC"]"#, r#"["O", "O"]"#),
    );
    let spans = with(r#"[[0, 2, "PER"], [3, 4, "LOC"]]"#, "[]");
    assert_reads("a.json", &spans);
    let second_rule = Options {
        label_column: Some("weak_labels.1".into()),
        ..labelled()
    };
    assert_eq!(
        load("a.json", spans, &second_rule).unwrap(),
        "Ida|Velm|left|[Orm]LOC // It|snowed"
    );
}

#[test]
fn brat() {
    let scratch = Scratch::new();
    scratch.file("in/a.txt", "Ida\nVelm left Orm\n");
    let notes = "T1\tPER 0 3;4 8\tIda Velm\nT2\tLOC 14 17\tOrm\nR1\tLeft Arg1:T1 Arg2:T2\n#1\tAnnotatorNotes T1\tsure\n";
    let annotations = scratch.file("in/a.ann", notes);
    scratch.file("in/b.txt", "It snowed");
    scratch.file("in/b.ann", "");
    let load = |path| read::load(&[scratch.path(path)], &labelled());
    for path in ["in", "in/*.txt", "in/*.ann"] {
        assert_eq!(show(&load(path).unwrap()), SENTENCES, "{path}");
    }
    assert_eq!(
        read::files_beside(&[scratch.path("in/a.txt")]),
        [annotations].into()
    );
    scratch.file("in/a.ann", "T1\tPER 0 3;14 17\tIda Orm\n");
    assert_fails(load("in"), &["a.ann:1", "discontinuous"]);
}

#[test]
fn pubtator() {
    let content = "7|t|Ida Velm\n7|a|left Orm\n7\t0\t8\tIda Velm\tPER\tP1\n7\t14\t17\tOrm\tLOC\n7\tCID\tP1\tL2\n\n8|t|It snowed\n8|a|\n";
    for content in [content.to_owned(), content.replace('\n', "\r\n")] {
        assert_eq!(load("a.txt", &content, &labelled()).unwrap(), SENTENCES);
        let record = &crate::records("a.txt", content).unwrap()[0];
        assert_eq!(
            (record.text.as_str(), record.fields[0].1.get()),
            ("Ida Velm left Orm", "\"7\"")
        );
    }
}

#[test]
fn conll_u_and_its_relatives() {
    let rows = [
        ("1", "Ida", "B-PER"),
        ("2", "Velm", "I-PER"),
        ("3", "left", "O"),
        ("4", "Orm", "B-LOC"),
        ("1", "It", "O"),
        ("2", "snowed", "O"),
    ];
    let file = |comment: &str, line: &dyn Fn(&str, &str, &str) -> String| {
        let lines: Vec<String> = rows
            .iter()
            .map(|(id, word, tag)| line(id, word, tag) + "\n")
            .collect();
        format!(
            "{comment}{}\n{comment}{}",
            lines[..4].concat(),
            lines[4..].concat()
        )
    };
    let comment = "# sent_id = 1\n# text = Ida takes vitamin O\n";
    let conllu = file(comment, &|id, word, tag| {
        let misc = if tag == "O" {
            "_".to_owned()
        } else {
            format!("Gloss=x|NER={tag}")
        };
        format!("{id}\t{word}\t_\t_\t_\t_\t0\t_\t_\t{misc}")
    });
    assert_reads("a.conllu", &conllu);
    assert_reads("a.txt", &conllu);
    assert_reads(
        "a.conllup",
        &file("# global.columns = ID NAMES:NE FORM\n", &|id, word, tag| {
            format!("{id}\t{tag}\t{word}")
        }),
    );
    // Universal NER, GermEval, MultiCoNER, and numbers before part of speech and phrase.
    assert_reads(
        "a.iob2",
        &file(comment, &|id, word, tag| {
            format!("{id}\t{word}\t{tag}\t-\t-")
        }),
    );
    assert_reads(
        "a.tsv",
        &file("#\tnews\t[2020]\n", &|id, word, tag| {
            format!("{id}\t{word}\t{tag}\tO")
        }),
    );
    assert_reads(
        "a.conll",
        &file("# id 7\tdomain=en\n", &|_, word, tag| {
            format!("{word} _ _ {tag}")
        }),
    );
    assert_reads(
        "a.conll",
        &file("", &|id, word, tag| format!("{id} {word} NN B-NP {tag}")),
    );
}

#[test]
fn conll_u_gives_the_text_as_it_was_written() {
    let lines = [
        ("1-2", "Ida's", "_"),
        ("1", "Ida", "name=B-PER"),
        ("2", "'s", "_"),
        ("2.1", "is", "_"),
        ("3-4", "im", "_"),
        ("3", "in", "_"),
        ("4", "dem", "_"),
        ("5", "Orm", "SpaceAfter=No|name=B-LOC"),
        ("6", ".", "_"),
    ];
    let content = lines
        .map(|(id, word, misc)| format!("{id}\t{word}\t_\t_\t_\t_\t_\t_\t_\t{misc}\n"))
        .concat();
    assert_eq!(
        crate::records("a.conllu", &content).unwrap()[0].text,
        "Ida's im Orm."
    );
    assert_eq!(
        load("a.conllu", content, &labelled()).unwrap(),
        "[Ida]PER|'s|im|[Orm]LOC|."
    );
}

#[test]
fn tables_with_a_word_on_each_row() {
    let rows = [
        "Ida,B-PER",
        "Velm,I-PER",
        "left,O",
        "Orm,B-LOC",
        "It,O",
        "snowed,O",
    ];
    for (header, ids) in [
        ("sentence_id,words,labels", ["0", "0", "0", "0", "1", "1"]),
        (
            "Sentence #,Word,Tag",
            ["Sentence: 1", "", "", "", "Sentence: 2", ""],
        ),
        ("id,token,ner", ["a", "a", "a", "a", "b", "b"]),
        ("id,token,ner", ["1", "2", "3", "4", "1", "2"]),
    ] {
        let lines: String = ids
            .iter()
            .zip(rows)
            .map(|(id, row)| format!("{id},{row}\n"))
            .collect();
        assert_reads("a.csv", &format!("{header}\n{lines}"));
        if !header.starts_with("id") {
            assert_reads("a.tsv", &format!("{header}\n{lines}").replace(',', "\t"));
        }
    }
    assert_reads(
        "a.csv",
        &format!(
            "word,tag\n{}\n,\n{}",
            rows[..4].join("\n"),
            rows[4..].join("\n")
        ),
    );
    let quoted = rows.map(|row| format!("\"{}\"\n", row.replace(',', "\"\t\"")));
    assert_reads(
        "a.tsv",
        &format!("{}\n{}", quoted[..4].concat(), quoted[4..].concat()),
    );
    assert_reads(
        "a.csv",
        &format!("{}\n\n{}", rows[..4].join("\n"), rows[4..].join("\n")).replace(',', ", "),
    );
    let numbered = rows
        .iter()
        .enumerate()
        .map(|(at, row)| format!("{} {}\n", at / 4, row.replace(',', " ")));
    assert_reads("a.conll", &numbered.collect::<String>());
    let objects = rows.iter().enumerate().map(|(at, row)| {
        let (word, tag) = row.split_once(',').unwrap();
        format!(
            "{{\"sentence_id\": {}, \"word\": \"{word}\", \"tag\": \"{tag}\"}}\n",
            at / 4
        )
    });
    assert_reads("a.jsonl", &objects.collect::<String>());
}

#[test]
fn what_pandas_writes() {
    assert_reads(
        "a.csv",
        ",tokens,tags\n0,\"['Ida', 'Velm', 'left', 'Orm']\",['B-PER' 'I-PER' 'O' 'B-LOC']\n1,\"['It', 'snowed']\",\"['O', 'O']\"\n",
    );
    assert_reads(
        "a.csv",
        "text,spans\nIda Velm left Orm,\"[(0, 8, 'PER'), (14, 17, 'LOC')]\"\nIt snowed,[]\n",
    );
    assert_reads(
        "a.csv",
        "text,labels\nIda Velm left Orm,B-PER I-PER O B-LOC\nIt snowed,O O\n",
    );
    assert_reads(
        "a.jsonl",
        "{\"text\": \"Ida Velm left Orm\", \"p\": NaN, \"spans\": [[0, 8, \"PER\"], [14, 17, \"LOC\"]]}\n{\"text\": NaN}\n{\"text\": \"It snowed\", \"spans\": NaN}\n",
    );
    assert_fails(
        load(
            "a.csv",
            "text,spans\nOrm,\"[(0, 3, 'LOC')]\"\nIda,\"[(0, 3, ...\"\n",
            &labelled(),
        ),
        &["a.csv:3", "not a list of spans"],
    );
}

#[test]
fn rarer_formats_are_refused_by_name() {
    for (name, content, parts) in [
        (
            "a.tsv",
            "#FORMAT=WebAnno TSV 3.3\n\n1-1\t0-3\tOrm\tLOC\n",
            ["WebAnno", "CoNLL 2002"],
        ),
        (
            "a.xmi",
            "<?xml version=\"1.0\"?>\n<xmi:XMI/>\n",
            ["XML", "CoNLL 2002"],
        ),
        (
            "a.json",
            r#"{"tokens": {"0": ["Orm"]}, "tags": {"0": ["B-LOC"]}}"#,
            ["pandas", "orient='records'"],
        ),
        (
            "a.json",
            r#"{"columns": ["text"], "data": [["Orm"]]}"#,
            ["pandas", "orient='records'"],
        ),
    ] {
        assert_fails(load(name, content, &labelled()), &parts);
    }
}
