//! Mangled files give an error or sound records, and never a panic. `FUZZ_ROUNDS` makes the search longer.

use dsner_corpus::dictionary::Dictionary;
use dsner_corpus::matcher::{Case, Matcher};
use dsner_corpus::read::{self, Format, Labels, Options};
use dsner_corpus::vectors;
use fastrand::Rng;

use crate::lexical::{NOUNS, wordnet};
use crate::writing::written;
use crate::{Scratch, records, words};

const PIECES: [&str; 36] = [
    "\n",
    "\r",
    "\r\n",
    "\t",
    " ",
    "\"",
    "'",
    ",",
    ";",
    "{",
    "}",
    "[",
    "]",
    ":",
    "\\",
    "\\u",
    "\\ud83d",
    "-",
    "B-",
    "I-",
    "O",
    "0",
    "-1",
    "1e999",
    "18446744073709551616",
    "null",
    "[]",
    "{}",
    "\u{feff}",
    "\u{301}",
    "\u{a0}",
    "🙂",
    "İ",
    "北",
    "-DOCSTART-",
    "\0",
];

/// Hands `check` files that are `sound` with a few pieces put in, cut out or repeated.
fn fuzz(sound: &str, check: impl Fn(&[u8]) + std::panic::RefUnwindSafe) {
    let rounds = std::env::var("FUZZ_ROUNDS").map_or(200, |rounds| rounds.parse().unwrap());
    for seed in 0..rounds {
        let (mut rng, mut bytes) = (Rng::with_seed(seed), sound.as_bytes().to_vec());
        for _ in 0..rng.usize(1..4) {
            let start = rng.usize(..=bytes.len());
            let end = bytes.len().min(start + rng.usize(..8));
            let new = match rng.usize(..8) {
                0 => vec![rng.u8(..)],
                1 => bytes[start..end].repeat(3),
                2 => Vec::new(),
                _ => PIECES[rng.usize(..PIECES.len())].into(),
            };
            bytes.splice(start..if rng.bool() { start } else { end }, new);
        }
        let survived = std::panic::catch_unwind(|| check(&bytes)).is_ok();
        assert!(
            survived,
            "seed {seed}: {:?}",
            String::from_utf8_lossy(&bytes)
        );
    }
}

#[test]
fn text_and_labels() {
    for (name, sound) in [
        (
            "a.conll",
            "-DOCSTART- -X- O\n\nZorn NN B-LOC\nBay NN I-LOC\n# NN O\n\nÉa NN S-PER\n",
        ),
        (
            "a.txt",
            "Zorn's ferry (Q.R.X) left. \"Why?\" asked Éa…\n北京 12 000\n",
        ),
        (
            "a.jsonl",
            "{\"id\":1,\"text\":\"É Zorn Bay\",\"spans\":[{\"start\":2,\"end\":6,\"label\":\"LOC\"},[7,10,\"X\"]]}\n",
        ),
        (
            "a.jsonl",
            "{\"text\":\"Éa  left\",\"tokens\":[\"Éa\",\"left\"],\"spans\":[[0,2,\"PER\"]]}\n",
        ),
        (
            "a.json",
            "[{\"tokens\":[\"a\",\"b\"],\"tags\":[\"B-X\",\"O\"]},\n {\"tokens\":[],\"tags\":[]}]",
        ),
        ("a.csv", "id,text\n1,\"Zorn, \"\"Bay\"\"\nferry\"\n2,Orm\n"),
        ("a.tsv", "text\tid\nZorn Bay\t1\n"),
        (
            "a.csv",
            "sentence_id,word,tag\n0,Éa,B-X\n0,left,O\n1,Orm,O\n",
        ),
        ("a.csv", "tokens,tags\n\"['Éa', 'b\\'c']\",['B-X' 'O']\n"),
        (
            "a.tsv",
            "# id = 1\n1\tÉa\tB-X\t-\n2\tleft\tO\t-\n\n1\tOrm\tO\t-\n",
        ),
        (
            "a.conllu",
            "# global.columns = ID FORM MISC\n1-2\tÉa's\t_\n1\tÉa\tname=B-X\n2\t's\t_\n",
        ),
        ("a.txt", "7|t|Éa\n7|a|left\n7\t0\t2\tÉa\tX\tD1\n"),
        (
            "a.json",
            "{\"0\":{\"data\":{\"text\":[\"Éa\",\"b\"]},\"label\":[[0,1,\"X\"]]}}",
        ),
        ("a.json", "[[\"🙂 Éa\",{\"entities\":[[3,5,\"X\"]]}]]"),
    ] {
        let scratch = Scratch::new();
        fuzz(sound, |bytes| {
            let path = scratch.file(name, bytes);
            let _ = read::load(&[&path], &Options::new(None, Labels::Required));
            let Ok(mut found) = read::records(&path, &Options::default())
                .and_then(Iterator::collect::<anyhow::Result<Vec<_>>>)
            else {
                return;
            };
            for record in &mut found {
                record.spans.get_or_insert_default();
                assert!(
                    record
                        .sentences()
                        .into_iter()
                        .flatten()
                        .eq(0..record.words.len())
                );
            }
            let again = records("again.jsonl", written(&found, Format::Json)).unwrap();
            assert_eq!(
                String::from_utf8(written(&again, Format::Json)),
                String::from_utf8(written(&found, Format::Json))
            );
        });
    }
}

#[test]
fn dictionaries() {
    for (name, sound) in [
        ("a.tsv", "name\ttype\nZorn Bay\tLOC\nÉa\tPER\n"),
        ("a.csv", "\"Zorn; Bay\";LOC\nQ.R.X;ORG\n"),
        (
            "b.csv",
            "# id,name,aliases,type\n1,Éa,\"['Zorn', 'Bay']\",PER\n",
        ),
        ("a.json", "{\"LOC\":[\"Zorn Bay\"],\"PER\":[\"Éa\"]}"),
        (
            "a.jsonl",
            "{\"label\":\"LOC\",\"pattern\":[{\"LOWER\":\"zorn\"},{\"ORTH\":\"Bay\"}]}\n{\"label\":\"X\",\"pattern\":\"Éa\"}\n",
        ),
    ] {
        let scratch = Scratch::new();
        fuzz(sound, |bytes| {
            let mut dictionary = Dictionary::new();
            if dictionary.add_file(scratch.file(name, bytes), None).is_ok() {
                let spans = Matcher::new(dictionary, Case::Auto).spans(&words("Éa left Zorn Bay"));
                assert!(
                    spans.iter().all(|span| span.start < span.end
                        && span.end <= 4
                        && !span.label.is_empty())
                );
            }
        });
    }
}

#[test]
fn vectors_and_wordnet() {
    let scratch = Scratch::new();
    fuzz("2 3\norm 0.5 1 -2\nbay 1e-1 2 3\n", |bytes| {
        if let Ok(found) = vectors::read(&scratch.file("a.txt", bytes), &words("Orm bay")) {
            let found: Vec<_> = found.into_iter().flatten().collect();
            assert!(
                found.iter().all(|row| row.len() == found[0].len()
                    && row.iter().all(|number| number.is_finite()))
            );
        }
    });
    fuzz(NOUNS, |bytes| {
        if let Ok(wordnet) = wordnet(bytes) {
            assert!(wordnet.synonyms("ferrying").iter().eq(["carry"]));
        }
    });
}

#[test]
fn a_type_that_no_tag_could_hold_is_refused() {
    let span = r#"{"text": "Zorn", "spans": [[0, 4, "🙂"]]}"#;
    crate::assert_fails(
        records("a.jsonl", span),
        &["a.jsonl:1", "cannot name a type"],
    );
}
