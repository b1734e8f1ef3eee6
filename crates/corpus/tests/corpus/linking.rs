use dsner_corpus::Span;
use dsner_corpus::matcher::Linker;

use crate::dictionaries::load;
use crate::{Scratch, words};

const NAMES: &str = "id,name,synonyms,type
1,kidney cyst,renal cyst,Disease
2,kidney stone,renal stone,Disease
3,kidney failure,,Disease
4,heart failure,HF,Disease
5,hay fever,,Disease
6,ormosis type 1,,Disease
7,\"Pox, Northern\",pell pox,Disease
8,southern pox,pell pox,Disease
9,ormol,hay fever,Drug
10,Austria,,LOC
11,chill,,Disease
12,cold,chill,Disease
";

/// As a model's folder gives it.
fn linker(threshold: f32) -> Linker {
    let (scratch, names) = (
        Scratch::new(),
        load("a.csv", &[("a.csv", NAMES.as_bytes())]),
    );
    Linker::write(&names.unwrap(), threshold, scratch.path(Linker::FILE)).unwrap();
    Linker::load(scratch.path("")).unwrap()
}

fn link(linker: &Linker, mention: &str, label: &str) -> Option<(String, f32)> {
    let link = linker.link(&mention.split(' ').collect::<Vec<_>>(), label)?;
    Some((link.id, link.score))
}

#[test]
fn a_listed_name_has_the_id_of_its_type() {
    let linker = linker(1.0);
    for (mention, label, id) in [
        ("Renal Cysts", "DISEASE", "1"),
        ("northern pox", "Disease", "7"),
        ("hay fever", "Disease", "5"),
        ("hay fever", "Drug", "9"),
        ("chill", "Disease", "11"),
    ] {
        assert_eq!(
            link(&linker, mention, label),
            Some((id.into(), 1.0)),
            "{mention}"
        );
    }
    assert_eq!(link(&linker, "ormol", "Disease"), None);
    assert_eq!(link(&linker, "renal failure", "Disease"), None);
}

#[test]
fn another_name_has_the_nearest_id_or_none() {
    let linker = linker(Linker::THRESHOLD);
    for (mention, id) in [
        ("renal failure", "3"),
        ("stone of the kidney", "2"),
        ("ormosis I", "6"),
        ("heart failur", "4"),
    ] {
        let (found, score) = link(&linker, mention, "Disease").expect(mention);
        assert!(found == id && score < 1.0, "{mention}: {found} at {score}");
    }
    for mention in [
        "ormosis type 2",
        "liver failure",
        "failure",
        "pell pox",
        "-",
    ] {
        assert_eq!(link(&linker, mention, "Disease"), None, "{mention}");
    }
    assert_eq!(link(&linker, "Australia", "LOC"), None);
}

#[test]
fn an_abbreviation_has_the_id_of_its_long_form() {
    let id_of_last = |text: &str| {
        let words = words(text);
        let span = Span::new(words.len() - 1..words.len(), "Disease");
        linker(1.0).link_spans(&words, &[span])[0]
            .clone()
            .unwrap()
            .id
    };
    assert_eq!(id_of_last("hay fever ( HF ) is common . She has HF"), "5");
    assert_eq!(id_of_last("She has HF"), "4");
}

#[test]
fn a_model_without_ids_links_nothing() {
    let linker = Linker::load(Scratch::new().path("")).unwrap();
    assert_eq!(link(&linker, "chill", "Disease"), None);
}
