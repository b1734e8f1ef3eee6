use anyhow::Result;
use dsner_corpus::dictionary::{Dictionary, DictionaryFile};
use dsner_corpus::matcher::{Case, Linker, Matcher};
use dsner_corpus::{Link, Record, Span};

use crate::{Scratch, assert_fails, resaved};

/// Loads the dictionary `[TYPE=]NAME[,KEY=VALUE]...` from a folder that holds `files`.
pub fn load(spec: &str, files: &[(&str, &[u8])]) -> Result<Dictionary> {
    let scratch = Scratch::new();
    for (name, content) in files {
        scratch.file(name, content);
    }
    let file: DictionaryFile = spec.parse()?;
    Dictionary::load(&[file.with_path(scratch.path(file.path.to_str().unwrap()))])
}

/// What that dictionary, a single file with this content, finds in `text`: each `text/TYPE[=ID]`.
pub fn find(spec: &str, content: impl AsRef<[u8]>, text: &str) -> Result<String> {
    let name = spec.parse::<DictionaryFile>()?.path;
    Ok(linked(
        load(spec, &[(name.to_str().unwrap(), content.as_ref())])?,
        text,
    ))
}

pub fn linked(dictionary: Dictionary, text: &str) -> String {
    let linker = Linker::new(Matcher::new(dictionary, Case::Sensitive), 1.0);
    let record = Record::from_text(text);
    let spans = linker.matcher().spans_in_record(&record);
    let links = linker.link_spans(&record.tokens(), &spans);
    let show = |(span, link): (&Span, Option<Link>)| {
        let id = link.map(|link| format!("={}", link.id)).unwrap_or_default();
        format!("{}/{}{id}", record.byte_range(span).of(text), span.label)
    };
    spans
        .iter()
        .zip(links)
        .map(show)
        .collect::<Vec<_>>()
        .join("; ")
}

#[test]
fn a_list_takes_its_type_from_the_file_unless_given() {
    for content in resaved("Zörn Bay\n\n#1, Inc.\n") {
        assert_eq!(
            find("LOC.txt", &content, "Zörn Bay #1, Inc.").unwrap(),
            "Zörn Bay/LOC; #1, Inc./LOC"
        );
        assert_eq!(find("X=a.txt", &content, "Zörn Bay").unwrap(), "Zörn Bay/X");
    }
    assert_eq!(
        "data/year=1/a.txt".parse::<DictionaryFile>().unwrap().label,
        None
    );
}

#[test]
fn a_list_may_be_quoted_or_headed() {
    for content in [
        "\"Orm\"\n\"Pell, Bay\"\n",
        "'Orm',\n'Pell, Bay',\n",
        "name\nOrm\nPell, Bay\n",
    ] {
        assert_eq!(
            find("X=a.txt", content, "name Orm Pell, Bay").unwrap(),
            "Orm/X; Pell, Bay/X"
        );
    }
    assert_eq!(
        find("X=a.txt", "ormol\nPell\nOrm\n", "ormol").unwrap(),
        "ormol/X"
    );
}

#[test]
fn commas_in_a_list_belong_to_its_names() {
    let firms = "Orm, LLC\nPell, LLC\nHesk, LLC\nDun, LLC\n";
    assert_eq!(find("ORG.txt", firms, "Orm, LLC").unwrap(), "Orm, LLC/ORG");
}

#[test]
fn settings_follow_the_path() {
    let file: DictionaryFile = "a, b.obo,types.X=A:1,A:2,types.X=A:3,separator=,"
        .parse()
        .unwrap();
    assert_eq!(
        serde_json::json!(file),
        serde_json::json!({"file": "a, b.obo", "types": {"X": ["A:1", "A:2", "A:3"]}, "separator": ","})
    );
    assert_fails(
        "a.csv,nme_column=x".parse::<DictionaryFile>(),
        &["nme_column", "name_column"],
    );
    assert_fails(
        find("X=a.csv,languages=en", "Orm\n", ""),
        &["`languages` does not apply"],
    );
}

#[test]
fn tables_come_in_many_layouts() {
    for (name, content) in [
        ("a.tsv", "Zorn, Inc.\tORG\nVelm\tPER\n"),
        ("a.txt", "Zorn, Inc.\tORG\nVelm\tPER\n"),
        ("a.csv", "\"Zorn, Inc.\",ORG\nVelm, PER\n"),
        ("a.csv", "Zorn, Inc.;ORG\nVelm;PER\n"),
        ("a.csv", "Type,Name\nORG,\"Zorn, Inc.\"\n,\nPER,Velm\n"),
        (
            "a.csv",
            "sep=;\nOur names;;\nrank;entity_type;term\n1;ORG;Zorn, Inc.\n2;PER;Velm\n",
        ),
        ("a.csv", "word,entity,,\n\"Zorn, Inc.\",ORG,,\nVelm,PER,,\n"),
    ] {
        for saved in resaved(content) {
            assert_eq!(
                find(name, saved, "Name Zorn, Inc. Velm").unwrap(),
                "Zorn, Inc./ORG; Velm/PER",
                "{content}"
            );
        }
    }
}

#[test]
fn a_table_of_names_alone_is_a_list() {
    assert_eq!(
        find("ORG=a.csv", "Zorn, Inc.\nVelm\n", "Zorn, Inc.").unwrap(),
        "Zorn, Inc./ORG"
    );
    let content = "name\n\"Zorn, Inc.\"\nVelm\nMills\n";
    assert_eq!(
        find("ORG.csv", content, "name Zorn, Inc.").unwrap(),
        "Zorn, Inc./ORG"
    );
    assert_eq!(
        find("ORG=a.csv", "id,name\n7,Zorn\n", "name 7 Zorn").unwrap(),
        "Zorn/ORG=7"
    );
}

#[test]
fn a_first_entry_is_not_taken_for_a_header() {
    assert_eq!(
        find("a.csv", "Word,PRODUCT\nZorn,LOC\n", "Word").unwrap(),
        "Word/PRODUCT"
    );
}

#[test]
fn na_and_null_are_ordinary_strings() {
    assert_eq!(
        find("a.csv", "NA,LOC\nnull,MISC\n", "NA null").unwrap(),
        "NA/LOC; null/MISC"
    );
}

#[test]
fn faulty_tables_are_located() {
    assert_fails(
        find("a.csv", "Zorn,LOC\nVelm\nMills,ORG\n", ""),
        &["a.csv:2", "`Velm` has no type"],
    );
    assert_fails(
        find("a.csv", "Zorn,LOC\nVelm, Inc.,ORG\n", ""),
        &["a.csv:2", "quotes"],
    );
    assert_fails(
        find("a.csv", "Zorn,O\n", ""),
        &["a.csv:1", "cannot be a type"],
    );
}

#[test]
fn spacy_patterns_keep_their_rules_of_case() {
    let patterns = r#"{"label": "LOC", "pattern": "Zorn Bay", "id": "zorn"}
        {"label": "ORG", "pattern": [{"LOWER": "velm"}, {"ORTH": "Mills"}]}
        {"label": "PER", "pattern": [{"TEXT": "Ann"}]}"#;
    let text = "Zorn Bay, zorn bay, VELM Mills, velm mills, Ann, ann";
    assert_eq!(
        find("a.jsonl", patterns, text).unwrap(),
        "Zorn Bay/LOC=zorn; VELM Mills/ORG; Ann/PER"
    );
    let optional = r#"{"label": "X", "pattern": [{"LOWER": "a", "OP": "?"}]}"#;
    assert_fails(
        find("a.jsonl", optional, ""),
        &["a.jsonl:1", "OP", "not supported"],
    );
}

#[test]
fn spacy_tokens_match_the_text_that_spacy_cuts_into_them() {
    let patterns = r#"{"label": "A", "pattern": [{"LOWER": "ca"}, {"LOWER": "n't"}, {"ORTH": "Go"}]}
        {"label": "B", "pattern": [{"ORTH": "20"}, {"LOWER": "kg"}]}"#;
    assert_eq!(
        find(
            "a.jsonl",
            patterns,
            "Can’t Go, can't go, 20kg, 20 KG, 120kg"
        )
        .unwrap(),
        "Can’t Go/A; 20kg/B; 20 KG/B"
    );
}

#[test]
fn limits_are_refused_with_the_likely_cause() {
    assert!(find("a.txt", "word ".repeat(100), "").is_ok());
    assert_fails(
        find("a.txt", "word ".repeat(101), ""),
        &["a.txt:1", "100 words"],
    );
    let swapped: String = (0..600).map(|n| format!("LOC,Zorn{n}\n")).collect();
    assert_fails(
        find("a.csv", format!("name,type\n{swapped}"), ""),
        &["a.csv:502", "swapped"],
    );
}
