use dsner_corpus::read::{self, Format, Labels, Options};

use crate::{Scratch, assert_fails, labelled, load, resaved, show};

fn columns(content: impl AsRef<[u8]>) -> String {
    load("a.conll", content, &labelled()).unwrap()
}

#[test]
fn a_hash_is_a_word_where_it_fits_the_columns() {
    assert_eq!(
        columns("# from a novel\n# O\n1 O\n\n# id = 2\n#Orm B-LOC\n"),
        "#|1 // [#Orm]LOC"
    );
    assert_eq!(columns("#Zorn B-LOC\n# O\nwins O\n"), "[#Zorn]LOC|#|wins");
}

#[test]
fn a_word_may_hold_a_space() {
    assert_eq!(columns("12 000\tO\n12\u{a0}000\tO\n"), "12 000|12\u{a0}000");
    assert_eq!(columns("12\u{a0}000 O\n"), "12\u{a0}000");
}

#[test]
fn quotes_mean_nothing() {
    for name in ["a.conll", "a.tsv", "a.txt"] {
        assert_eq!(
            load(name, "\"\tO\nZorn\tB-LOC\n\"\tO\n", &labelled()).unwrap(),
            "\"|[Zorn]LOC|\""
        );
    }
}

#[test]
fn a_document_start_is_a_boundary() {
    let text =
        "-DOCSTART- -X- -X- O\n\nZorn NNP B-NP B-LOC\n-DOCSTART- -X- -X- O\nwins VBZ B-VP O\n";
    assert_eq!(columns(text), "[Zorn]LOC // wins");
}

#[test]
fn the_way_of_saving_changes_nothing() {
    for content in resaved("Zörn B-LOC\nwins O\n\nVelm\tB-PER\n") {
        assert_eq!(columns(content), "[Zörn]LOC|wins // [Velm]PER");
    }
}

#[test]
fn a_line_without_its_tag_is_an_error() {
    for (content, place) in [
        ("Zorn B-LOC\nwins\n", "a.conll:2"),
        ("Zorn\nwins O\n", "a.conll:1"),
        ("Zorn\tB-LOC\n\n12 000\n", "a.conll:3"),
        ("Zorn\tB-LOC\nwins\t\n", "a.conll:2"),
        ("Zorn NNP B-LOC\nwins VBZ\n", "a.conll:2"),
        ("Zorn B-LOC\n12 000 O\n", "a.conll:2"),
    ] {
        assert_fails(load("a.conll", content, &labelled()), &[place, "tag"]);
    }
}

#[test]
fn iob1_is_read_as_conlleval_reads_it() {
    assert_eq!(
        columns("Zorn I-ORG\nVelm B-ORG\nMills I-ORG\n"),
        "[Zorn]ORG|[Velm|Mills]ORG"
    );
}

#[test]
fn types_keep_their_hyphens() {
    assert_eq!(
        columns("Zorn B-geo-loc\nleft BODY-PART\narm BODY-PART\n"),
        "[Zorn]geo-loc|[left|arm]BODY-PART"
    );
}

#[test]
fn other_spellings_of_tags_are_not_taken_for_types() {
    assert_eq!(
        columns("Zorn b-loc\nBay I_loc\nis o\nVelm B\nMills I\n"),
        "[Zorn|Bay]loc|is|[Velm|Mills]ENTITY"
    );
    assert_fails(
        load("a.conll", "Zorn B-\n", &labelled()),
        &["a.conll:1", "not a tag"],
    );
    assert_fails(
        load("a.conll", "Zorn B-LOC\nwins 0\n", &labelled()),
        &["a.conll:2", "number"],
    );
}

#[test]
fn an_empty_word_keeps_its_tag() {
    assert_eq!(
        columns("\tO\n\u{200b}\tB-X\nZorn\tB-LOC\n"),
        "|[\u{200b}]X|[Zorn]LOC"
    );
}

#[test]
fn the_tag_column_can_be_named() {
    let second = Options {
        tag_column: Some(2),
        ..labelled()
    };
    assert_eq!(
        load("a.txt", "Zorn B-LOC B-NP\n", &second).unwrap(),
        "[Zorn]LOC"
    );
    assert_fails(
        load(
            "a.txt",
            "Zorn B-LOC\n",
            &Options {
                tag_column: Some(3),
                ..labelled()
            },
        ),
        &["from 2 to 2"],
    );
}

#[test]
fn a_last_column_of_numbers_is_not_the_tag() {
    assert_eq!(columns("Zorn B-LOC 0\nwins O 1\n"), "[Zorn]LOC|wins");
}

#[test]
fn a_first_column_of_word_numbers_is_not_the_word() {
    assert_eq!(
        columns("1 Zorn B-LOC\n2 wins O\n1 Orm B-LOC\n"),
        "[Zorn]LOC|wins // [Orm]LOC"
    );
    assert_eq!(columns("1 O\n2 O\n"), "1|2");
    let named = Options {
        word_column: Some(2),
        tag_column: Some(1),
        ..labelled()
    };
    assert_eq!(
        load("a.txt", "B-LOC Zorn\nO wins\n", &named).unwrap(),
        "[Zorn]LOC|wins"
    );
}

#[test]
fn a_bare_i_continues_the_entity_before_it() {
    assert_eq!(
        columns("Zorn B-LOC\nBay I\nEast E\nOrm I\n"),
        "[Zorn|Bay|East]LOC|[Orm]ENTITY"
    );
}

#[test]
fn words_without_tags_are_sentences() {
    let read = |text| load("a.txt", text, &Options::default()).unwrap();
    assert_eq!(
        read("Zorn\nBay\nwins\n.\n\nIt\nsnowed\n.\n"),
        "Zorn|Bay|wins|. // It|snowed|."
    );
    assert_eq!(read("Zorn\nOrm\nVelm\n"), "Zorn // Orm // Velm");
}

#[test]
fn a_title_is_not_an_entity() {
    assert_fails(
        load("a.conll", "Dev set\n\nZorn B-LOC\n", &labelled()),
        &["a.conll:1", "title"],
    );
}

#[test]
fn a_type_takes_its_first_spelling() {
    assert_eq!(
        columns("Zorn B-Geo-loc\nOrm B-GEO_LOC\n"),
        "[Zorn]Geo-loc|[Orm]Geo-loc"
    );
}

#[test]
fn a_header_is_not_a_word() {
    assert_eq!(
        load("a.tsv", "Token\tLabel\nZorn\tB-LOC\n", &labelled()).unwrap(),
        "[Zorn]LOC"
    );
}

#[test]
fn a_txt_file_is_prose_unless_it_is_plainly_columns() {
    let optional = Options::default();
    assert_eq!(
        load("a.txt", "Zorn B-LOC\nwins O\n", &optional).unwrap(),
        "[Zorn]LOC|wins"
    );
    assert_eq!(
        load("a.txt", "Zorn LOC\nwins O\n", &optional).unwrap(),
        "[Zorn]LOC|wins"
    );
    assert_eq!(
        load("a.txt", "Zorn wins\nVelm loses\n", &optional).unwrap(),
        "Zorn|wins // Velm|loses"
    );
    assert_eq!(
        load(
            "a.txt",
            "Zorn O\n",
            &Options::new(Some(Format::Text), Labels::Optional)
        )
        .unwrap(),
        "Zorn|O"
    );
}

#[test]
fn prose_that_mentions_something_like_a_tag_is_prose() {
    for text in [
        "Zorn took L-dopa",
        "The U-boat sank",
        "Her blood group is O",
        "Zorn read an E-mail today",
    ] {
        let loaded = load("a.txt", text, &Options::default()).unwrap();
        assert_eq!(loaded.replace('|', ""), text.replace(' ', ""));
    }
}

#[test]
fn too_many_types_suggest_swapped_columns() {
    let swapped: String = (0..600).map(|n| format!("O word{n}\n\n")).collect();
    assert_fails(
        load("a.conll", swapped, &labelled()),
        &["a.conll:1001", "500", "swapped"],
    );
}

#[test]
fn parallel_lines_must_agree_in_length() {
    let scratch = Scratch::new();
    let text = [scratch.file("text.txt", "Zorn Bay, wins\n\nVelm\n")];
    let with = |tags| {
        read::load(
            &text,
            &Options {
                labels_file: Some(scratch.file("tags.txt", tags)),
                ..labelled()
            },
        )
    };
    assert_eq!(
        show(&with("B-LOC I-LOC O\r\n\r\nS-PER\r\n\r\n").unwrap()),
        "[Zorn|Bay,]LOC|wins // [Velm]PER"
    );
    assert_fails(
        with("B-LOC I-LOC O\n\nO O\n"),
        &["tags.txt:3", "text.txt:3", "2 tags for the 1 words"],
    );
    assert_fails(with("B-LOC I-LOC O\n"), &["text.txt:3", "fewer lines"]);
    assert_fails(with("O O O\n\nO\nO\n"), &["tags.txt:4", "fewer lines"]);
}
