use dsner_corpus::dictionary::{Dictionary, Meaning};
use dsner_corpus::matcher::{Case, Conflict, Matcher, Variant};
use dsner_corpus::{CharRange, Record, Span};

use crate::{assert_fails, words};

/// Entries as `name/TYPE`, where the type `?` is unknown and `!` is never.
pub fn matcher(entries: &[impl AsRef<str>], case: Case) -> Matcher {
    Matcher::new(dictionary(entries), case)
}

fn dictionary(entries: &[impl AsRef<str>]) -> Dictionary {
    let mut dictionary = Dictionary::new();
    for entry in entries {
        let (name, meaning) = match entry.as_ref().rsplit_once('/').unwrap() {
            (name, "?") => (name, Meaning::Unknown),
            (name, "!") => (name, Meaning::Never),
            (name, label) => (name, Meaning::Type(label)),
        };
        dictionary.add(name, meaning).unwrap();
    }
    dictionary
}

/// The matches in running text, each as `text/TYPE`.
pub fn found(matcher: &Matcher, text: &str) -> String {
    let record = Record::from_text(text);
    let matches = matcher.find(&record.tokens()).into_iter().map(|found| {
        let covered = record
            .byte_range(&Span::new(found.start..found.end, ""))
            .of(text);
        format!("{covered}/{}", found.label.unwrap_or("?"))
    });
    matches.collect::<Vec<_>>().join("; ")
}

fn exact(entries: &[&str], text: &str) -> String {
    found(&matcher(entries, Case::Sensitive), text)
}

#[test]
fn offsets_survive_letters_that_grow_in_lower_case() {
    let record = Record::from_text("İyi Zorn Bay");
    let spans = matcher(&["zorn bay/LOC"], Case::Ignore).spans(&record.tokens());
    assert_eq!(
        record.char_ranges(&spans),
        [CharRange { start: 4, end: 12 }]
    );
    let folding = matcher(&["izmir/X", "Straße/X", "Σίσυφος/X"], Case::Ignore);
    assert_eq!(
        found(&folding, "İZMİR STRASSE ΣΊΣΥΦΟΣ"),
        "İZMİR/X; STRASSE/X; ΣΊΣΥΦΟΣ/X"
    );
}

#[test]
fn a_match_is_whole_words() {
    assert_eq!(exact(&["Zorn/LOC"], "Zornig zorn"), "");
    for text in [
        "Zorn's",
        "Zorn’s",
        "(Zorn)",
        "Zorn.",
        "Zorn-based",
        "l'Zorn",
        "在Zorn住",
    ] {
        assert_eq!(exact(&["Zorn/LOC"], text), "Zorn/LOC", "{text}");
    }
    assert_eq!(
        matcher(&["Zorn/LOC"], Case::Sensitive).spans(&["Zorn-based"]),
        []
    );
}

#[test]
fn the_splitting_of_words_does_not_matter() {
    for entry in ["Q.R.X/ORG", "Q . R . X/ORG"] {
        let matcher = matcher(&[entry], Case::Sensitive);
        assert_eq!(matcher.spans(&["Q.R.X"]), [Span::new(0..1, "ORG")]);
        assert_eq!(matcher.spans(&words("Q . R . X")), [Span::new(0..5, "ORG")]);
        assert_eq!(
            matcher.spans(&["", "Q.", "", "R.X", ""]),
            [Span::new(1..4, "ORG")]
        );
        assert_eq!(found(&matcher, "at Q.R.X."), "Q.R.X/ORG");
    }
    assert_eq!(exact(&["北京/LOC"], "我在北京住"), "北京/LOC");
}

#[test]
fn typography_does_not_matter() {
    assert_eq!(
        exact(&["Café  d'Or/ORG"], "Le Cafe\u{301}\u{a0} d’Or."),
        "Cafe\u{301}\u{a0} d’Or/ORG"
    );
    assert_eq!(
        exact(&["Ve\u{301}lm–Zorn’s/X"], "Vé\u{ad}lm-Zorn's"),
        "Vé\u{ad}lm-Zorn's/X"
    );
}

#[test]
fn only_capitals_may_drop_their_accents() {
    let matcher = matcher(
        &["Πάτρα/LOC", "México/LOC", "PERU/LOC", "Åre/LOC", "νόμος/X"],
        Case::Auto,
    );
    assert_eq!(
        found(&matcher, "ΠΑΤΡΑ ΠΆΤΡΑ MEXICO Are νομός ΝΟΜΟΣ"),
        "ΠΑΤΡΑ/LOC; ΠΆΤΡΑ/LOC; MEXICO/LOC; ΝΟΜΟΣ/X"
    );
}

#[test]
fn optional_marks_and_interchangeable_letters_do_not_matter() {
    for (entry, text) in [
        ("إربد", "اربد"),
        ("تونس", "تُـونِس"),
        ("كريم", "کریم"),
        ("חיפה", "חֵיפָה"),
        ("Королёв", "Королев"),
        ("Iași", "Iaşi"),
    ] {
        assert_eq!(exact(&[&format!("{entry}/X")], text), format!("{text}/X"));
    }
    assert_eq!(exact(&["علي/PER"], "على"), "");
}

#[test]
fn a_word_matches_with_its_arabic_or_hebrew_clitics() {
    let entries = [
        "تونس/LOC",
        "الرباط/LOC",
        "بيروت/LOC",
        "חיפה/LOC",
        "دير الزور/LOC",
    ];
    for text in [
        "وتونس",
        "وبالرباط",
        "للرباط",
        "لبيروت",
        "ובחיפה",
        "بدير الزور",
    ] {
        assert_eq!(exact(&entries, text), format!("{text}/LOC"));
    }
    assert_eq!(exact(&entries, "متونس يروت دير والزور"), "");
    assert_eq!(exact(&["كمال/PER", "مال/X"], "كمال"), "كمال/PER");
}

#[test]
fn a_korean_name_is_found_before_its_particles() {
    let entries = ["부산/LOC", "경기도/LOC", "김하나/PER", "LG/ORG"];
    assert_eq!(
        exact(
            &entries,
            "김하나는 경기도에서도 LG가 부산으로, 경기도 부산물"
        ),
        "김하나/PER; 경기도/LOC; LG/ORG; 부산/LOC; 경기도/LOC"
    );
    let decomposed = "\u{1107}\u{116e}\u{1109}\u{1161}\u{11ab}";
    assert_eq!(
        exact(&entries, &format!("{decomposed}\u{110b}\u{1166}")),
        format!("{decomposed}/LOC")
    );
    assert_eq!(
        matcher(&entries, Case::Auto).spans(&["부산에서"]),
        [Span::new(0..1, "LOC")]
    );
}

#[test]
fn a_word_broken_at_the_end_of_a_line_is_one_word() {
    let entries = ["Dunmar Bay/LOC", "Dun/PER", "Orm-ville/LOC", "resign/X"];
    for text in [
        "Dun-\nmar Bay",
        "Dun\u{ad}\r\nmar\nBay",
        "Dun- \n mar Bay",
        "Orm-\nville",
    ] {
        assert_eq!(exact(&entries, text), format!("{text}/LOC"));
    }
    assert_eq!(exact(&entries, "re-sign"), "");
}

#[test]
fn nothing_matches_inside_an_address() {
    let text = "http://Orm.example/Orm?a=Orm Orm@pell.example www.Orm.example pell.com/Orm";
    assert_eq!(exact(&["Orm/LOC"], text), "");
    assert_eq!(
        exact(&["Orm/LOC"], "#Orm @Orm Pell/Orm"),
        "Orm/LOC; Orm/LOC; Orm/LOC"
    );
    assert_eq!(exact(&["Orm.com/ORG"], "at Orm.com."), "Orm.com/ORG");
}

#[test]
fn a_negation_matches_however_it_was_cut() {
    let matcher = matcher(&["Won't Go/SONG"], Case::Sensitive);
    assert_eq!(
        matcher.spans(&["Wo", "n't", "Go"]),
        [Span::new(0..3, "SONG")]
    );
}

#[test]
fn the_longest_wins_and_then_the_leftmost() {
    assert_eq!(
        exact(
            &["red fox/A", "fox hill farm/B", "red/C"],
            "red fox hill farm"
        ),
        "red/C; fox hill farm/B"
    );
    assert_eq!(
        exact(&["fox hill/B", "red fox/A"], "red fox hill"),
        "red fox/A"
    );
}

#[test]
fn a_name_of_two_types_is_reported_and_unknown() {
    let (labels, report) =
        matcher(&["Zorn/ORG", "Velm/PER", "Zorn/LOC"], Case::Auto).label(&[words("Zorn met Velm")]);
    assert_eq!(labels, [[None, Some("O".into()), Some("B-PER".into())]]);
    assert_eq!(
        report.conflicts,
        [Conflict {
            entry: "Zorn".into(),
            labels: words("LOC ORG"),
            matches: 1
        }]
    );
    assert_eq!(
        (report.words, report.entity_words, report.unknown_words),
        (3, 1, 1)
    );
}

#[test]
fn repeats_and_spellings_of_one_type_are_no_conflict() {
    let matcher = matcher(
        &["Zorn/Person", "Zorn/PERSON", "Zorn/Person"],
        Case::Sensitive,
    );
    assert_eq!(found(&matcher, "Zorn"), "Zorn/PERSON");
    assert_eq!(matcher.conflicts(), []);
}

#[test]
fn a_ban_beats_a_type_which_beats_no_type() {
    let entries = [
        "May/PER",
        "May/!",
        "Zorn/LOC",
        "Zorn/?",
        "Velm Mills/?",
        "Velm/PER",
        "Zorn cake/!",
    ];
    assert_eq!(
        exact(&entries, "May Zorn, Velm Mills, Zorn cake"),
        "Zorn/LOC; Velm Mills/?"
    );
}

#[test]
fn auto_keeps_the_capitals_of_proper_names() {
    let entries = [
        "Apple/ORG",
        "WHO/ORG",
        "BANK OF ZORN/ORG",
        "aspirin/DRUG",
        "Turkey/LOC",
        "turkey/FOOD",
    ];
    let matcher = matcher(&entries, Case::Auto);
    assert_eq!(
        found(&matcher, "Aspirin or an apple? APPLE or Apple?"),
        "Aspirin/DRUG; APPLE/ORG; Apple/ORG"
    );
    assert_eq!(
        found(&matcher, "Who? WHO, Bank of Zorn, Bank of zorn"),
        "WHO/ORG; Bank of Zorn/ORG"
    );
    assert_eq!(
        found(&matcher, "Turkey turkey TURKEY"),
        "Turkey/LOC; turkey/FOOD; TURKEY/?"
    );
}

#[test]
fn auto_sees_common_nouns_in_the_dictionary() {
    let mut entries: Vec<String> = (0..10).map(|n| format!("fever {n}/Disease")).collect();
    entries.extend(["Heart Failure/Disease", "HIT/Disease", "Apple/ORG"].map(String::from));
    assert_eq!(
        found(&matcher(&entries, Case::Auto), "heart failure hit an apple"),
        "heart failure/Disease"
    );
}

#[test]
fn auto_learns_common_nouns_from_the_text() {
    let mut entries: Vec<String> = (0..10).map(|n| format!("Zornol{n}/Drug")).collect();
    entries.push("Apple/ORG".into());
    let mut matcher = matcher(&entries, Case::Auto);
    assert_eq!(found(&matcher, "zornol3 apple"), "");
    matcher.learn_case(
        &(0..10)
            .map(|n| words(&format!("an apple or zornol{n}")))
            .collect::<Vec<_>>(),
    );
    assert_eq!(found(&matcher, "zornol3 apple"), "zornol3/Drug");
}

#[test]
fn the_report_ranks_the_entries() {
    let matcher = matcher(&["Ann/PER", "Zorn/LOC", "Velm/LOC"], Case::Sensitive);
    let (_, report) = matcher.label(&[words("Ann in Zorn or Zorn"), words("nothing")]);
    report.ensure_matches().unwrap();
    assert_eq!((report.sentences, report.matched_sentences), (2, 1));
    assert_eq!(
        report.fired_table().column::<&str>("entry").unwrap(),
        ["Zorn", "Ann"]
    );
    let types = report.types_table();
    for (column, expected) in [
        ("entries", [2, 1]),
        ("entries_fired", [1, 1]),
        ("matches", [2, 1]),
    ] {
        assert_eq!(types.column::<u32>(column).unwrap(), expected, "{column}");
    }
}

#[test]
fn matching_nothing_is_an_error_with_its_likely_cause() {
    let check = |entries: &[&str]| {
        matcher(entries, Case::Sensitive)
            .label(&[words("Zorn wins")])
            .1
            .ensure_matches()
    };
    assert_fails(check(&["zorn/LOC"]), &["matches nothing", "ignoring case"]);
    assert_fails(
        check(&["LOC/Zorn"]),
        &["names come before their types", "Zorn"],
    );
    assert_fails(check(&["Zorn/LOC", "Zorn/ORG"]), &["several types"]);
    assert_fails(check(&[]), &["no name"]);
}

fn with_variants(entries: &[&str]) -> Matcher {
    Matcher::with_variants(dictionary(entries), Case::Auto, Variant::ALL)
}

#[test]
fn a_variant_yields_to_a_listed_name() {
    let entries = [
        "Pox, Northern, Acute/D",
        "Pell (Ohio)/LOC",
        "Orm (river)/LOC",
        "Orm/PER",
    ];
    let text = "Acute Northern Pox, Pell, Orm";
    assert_eq!(
        found(&with_variants(&entries), text),
        "Acute Northern Pox/D; Pell/LOC; Orm/PER"
    );
    assert_eq!(exact(&entries, text), "Orm/PER");
}

#[test]
fn only_common_nouns_have_plurals() {
    let matcher = with_variants(&[
        "cyst/D",
        "hay allergy/D",
        "ormosis/D",
        "William/PER",
        "aid/D",
        "aids/X",
        "rash/D",
        "rash/!",
    ]);
    assert_eq!(
        found(
            &matcher,
            "Cysts, hay allergies, ormoses, Williams, aids, rashes"
        ),
        "Cysts/D; hay allergies/D; ormoses/D; aids/X"
    );
}

#[test]
fn an_abbreviation_has_its_type_in_the_document_that_defines_it() {
    let matcher = with_variants(&[
        "Orm Flour Mills/ORG",
        "OFM/LOC",
        "Pell/LOC",
        "Hesk Bank/ORG",
        "HB/!",
    ]);
    let text = [
        "Orm Flour Mills ( OFM ) grew",
        "OFM sold",
        "OFM is far",
        "Bank of Pell ( BP ) , Hesk Bank ( HB )",
    ]
    .map(words);
    let matches = matcher.find_all(&text, &[0, 0, 1, 1]);
    let labels: Vec<Vec<_>> = matches
        .iter()
        .map(|found| found.iter().filter_map(|it| it.label).collect())
        .collect();
    assert_eq!(
        labels,
        [&["ORG", "ORG"][..], &["ORG"], &["LOC"], &["LOC", "ORG"]]
    );
    assert_eq!(
        matcher.report(&text, &matches).preview()[1..4],
        [
            "     2 × OFM (ORG)",
            "           Orm Flour Mills ( [OFM] ) grew",
            "           [OFM] sold"
        ]
    );
}
