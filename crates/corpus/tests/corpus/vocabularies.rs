use std::io::Write;

use serde_json::{Value, json};

use crate::dictionaries::{find, linked, load};
use crate::{assert_fails, resaved};

const OBO: &str = r#"format-version: 1.4

[Term]
id: X:3
name: orm\W{2}\: pox {source="X:9"} ! a comment
synonym: "OP \"wet\"" EXACT abbreviation [X:9 "a note"]
synonym: "pell rash" RELATED []
synonym: "hesk rash" []
is_a: X:2 {source="X:9"} ! pox

[Term]
id: X:2
name: pox
exact_synonym: "spots" []
is_a: X:1

[Term]
id: X:4
name: chill
subset: common
is_a: X:1

[Term]
id: X:5
name: vapours
is_obsolete: true

[Typedef]
id: part_of
name: part
"#;

#[test]
fn obo_gives_names_and_exact_synonyms() {
    let text = r#"orm {2}: pox, OP "wet", pell rash, hesk rash, spots, chill, vapours, part"#;
    for saved in resaved(OBO) {
        assert_eq!(
            find("D=a.obo", saved, text).unwrap(),
            r#"orm {2}: pox/D=X:3; OP "wet"/D=X:3; spots/D=X:2; chill/D=X:4"#
        );
    }
    assert_eq!(
        find("D=a.obo,scopes=related", OBO, "pell rash, hesk rash, spots").unwrap(),
        "pell rash/D=X:3; hesk rash/D=X:3"
    );
    assert_fails(find("a.obo", OBO, ""), &["needs a type"]);
    assert_fails(
        find("D=a.obo", "[Term]\nid: X:1\nsynonym: pox\n", ""),
        &["a.obo:3", "quotes"],
    );
}

#[test]
fn the_innermost_branch_decides() {
    let found = |settings: &str| {
        find(
            &format!("a.obo,{settings}"),
            OBO,
            "orm {2}: pox, spots, chill",
        )
    };
    assert_eq!(
        found("types.Pox=X:2").unwrap(),
        "orm {2}: pox/Pox=X:3; spots/Pox=X:2"
    );
    assert_eq!(
        found("types.Pox=X:2,types.Ill=X:1,exclude=X:3").unwrap(),
        "pox/Pox=X:2; spots/Pox=X:2; chill/Ill=X:4"
    );
    assert_eq!(found("types.Ill=X:1,exclude=X:2").unwrap(), "chill/Ill=X:4");
    assert_eq!(found("types.Ill=common").unwrap(), "chill/Ill=X:4");
    assert_fails(found("types.Pox=X:22"), &["no name", "`types`"]);
}

#[test]
fn mesh_places_supplementary_records_under_their_descriptors() {
    let descriptor = |id, name, number, term| {
        format!(
            "<DescriptorRecord><DescriptorUI>{id}</DescriptorUI><DescriptorName><String>{name}</String></DescriptorName>
             <SeeRelatedList><DescriptorUI>D9</DescriptorUI><DescriptorName><String>Other</String></DescriptorName></SeeRelatedList>
             <TreeNumberList><TreeNumber>{number}</TreeNumber></TreeNumberList>
             <ConceptList><Concept><TermList><Term><String>{term}</String></Term></TermList></Concept></ConceptList></DescriptorRecord>"
        )
    };
    let descriptors = [
        descriptor("D1", "Pox", "C01", "Spots &amp; P&#246;x"),
        descriptor("D2", "Orm Pox", "C01.100", "OP"),
        descriptor("D3", "Ormol", "D02.100", "Ormin"),
    ];
    let descriptors = format!(
        "<?xml version=\"1.0\"?><DescriptorRecordSet>{}</DescriptorRecordSet>",
        descriptors.concat()
    );
    let heading = |id| {
        format!(
            "<HeadingMappedTo><DescriptorReferredTo><DescriptorUI>{id}</DescriptorUI></DescriptorReferredTo></HeadingMappedTo>"
        )
    };
    let supplement = format!(
        "<SupplementalRecordSet><SupplementalRecord><SupplementalRecordUI>C7</SupplementalRecordUI>
         <SupplementalRecordName><String>Pell Pox</String></SupplementalRecordName>
         <HeadingMappedToList>{}{}</HeadingMappedToList></SupplementalRecord></SupplementalRecordSet>",
        heading("*D2"),
        heading("D3")
    );
    let files = [
        ("m/a.xml", supplement.as_bytes()),
        ("m/b.xml", descriptors.as_bytes()),
    ];
    let found = |spec| {
        linked(
            load(spec, &files).unwrap(),
            "Spots & Pöx, OP, Ormin, Pell Pox, Other",
        )
    };
    assert_eq!(
        found("m,types.Ill=C,types.Drug=D"),
        "Spots & Pöx/Ill=D1; OP/Ill=D2; Ormin/Drug=D3; Pell Pox/Ill=C7"
    );
    assert_eq!(
        found("m,types.Ill=D1,exclude=C01.100"),
        "Spots & Pöx/Ill=D1; Pox/Ill=D1"
    );
    assert_fails(
        find("X=a.xml", &descriptors[..descriptors.len() - 22], ""),
        &["cut short"],
    );
    assert_fails(find("X=a.xml", "<html></html>", ""), &["`html`"]);
}

#[test]
fn umls_follows_semantic_types_and_leaves_out_what_is_suppressed() {
    let row = |cui, language, source, name, suppress| {
        format!("{cui}|{language}|P|L1|PF|S1|Y|A1||||{source}|PT|1|{name}|0|{suppress}||\n")
    };
    let names = [
        row("C1", "ENG", "MSH", "pox", "N"),
        row("C1", "ENG", "NCI", "spots", "N"),
        row("C1", "FRE", "MSH", "variole", "N"),
        row("C1", "ENG", "MSH", "vapours", "O"),
        row("C2", "ENG", "MSH", "lump", "N"),
        row("C3", "ENG", "MSH", "ormol", "N"),
    ]
    .concat();
    let types = "C1|T047|B2.2.1.2.1|Disease or Syndrome|AT1||\nC2|T191|B2.2.1.2.1.2|Neoplastic Process|AT2|256|\nC3|T121|A1.4.1.1.1|Pharmacologic Substance|AT3||\n";
    let files = [
        ("u/MRCONSO.RRF", names.as_bytes()),
        ("u/MRSTY.RRF", types.as_bytes()),
    ];
    let found = |spec| {
        linked(
            load(spec, &files).unwrap(),
            "pox spots variole vapours lump ormol",
        )
    };
    assert_eq!(
        found("u/MRCONSO.RRF,types.D=T047"),
        "pox/D=C1; spots/D=C1; lump/D=C2"
    );
    assert_eq!(
        found("u,types.D=Disease or Syndrome,exclude=T191,sources=MSH,languages=fr,ENG"),
        "pox/D=C1; variole/D=C1"
    );
    assert_fails(
        load("u/MRCONSO.RRF,types.D=T047", &files[..1]),
        &["MRSTY.RRF"],
    );
    assert_fails(find("X=a.rrf", types, ""), &["a.rrf:1", "18"]);
}

#[test]
fn geonames_gives_a_shared_name_to_the_larger_place() {
    let row = |id, name, others, feature, people| {
        format!(
            "{id}\t{name}\t{name}\t{others}\t1.5\t-2\t{feature}\tXX\t\t\t\t\t\t{people}\t\t9\tUTC\t2020-01-01\n"
        )
    };
    let places = [
        row(1, "Pell", "", "P\tPPL", 10),
        row(2, "Pell", "PEL,Pella,pel", "P\tPPLC", 900),
        row(3, "Hesk", "", "H\tLK", 0),
        row(4, "Orm", "", "P\tPPLH", 0),
    ]
    .concat();
    let text = "Pell PEL Pella pel Hesk Orm Pellau Pellum";
    assert_eq!(
        find("LOC=a.txt", &places, text).unwrap(),
        "Pell/LOC=2; Pella/LOC=2; Hesk/LOC=3"
    );
    let alternates = "1\t2\tde\tPellau\t\t\t\t\t\t\n2\t2\tde\tPellum\t\t\t\t1\t\t\n3\t2\tit\tPella\t\t\t\t\t\t\n";
    let files = [
        ("g/XX.txt", places.as_bytes()),
        ("g/alternateNamesV2.txt", alternates.as_bytes()),
    ];
    let dictionary = load("g,types.City=P,types.Lake=LK,languages=de", &files).unwrap();
    assert_eq!(
        linked(dictionary, text),
        "Pell/City=2; Hesk/Lake=3; Pellau/City=2"
    );
    assert_fails(
        find("LOC=a.txt,languages=de", &places, ""),
        &["alternateNamesV2.txt"],
    );
}

#[test]
fn skos_follows_broader_and_narrower() {
    let turtle = r#"@prefix s: <http://www.w3.org/2004/02/skos/core#> . @prefix x: <urn:x:> .
        @prefix xl: <http://www.w3.org/2008/05/skos-xl#> .
        x:all a s:ConceptScheme ; s:prefLabel "things" .
        x:1 s:prefLabel "tool"@en , "Werkzeug"@de ; s:narrower x:2 .
        x:2 s:prefLabel "axe"@en-GB ; s:altLabel "ax"@en-US .
        x:3 s:broader x:2 ; xl:prefLabel [ xl:literalForm "hatchet"@en ] .
        x:4 s:broader x:1 ; s:prefLabel "adze" ; <http://www.w3.org/2002/07/owl#deprecated> true .
        x:5 s:prefLabel "pot" ."#;
    let found = |spec| find(spec, turtle, "things Werkzeug ax hatchet adze pot").unwrap();
    assert_eq!(
        found("T=a.ttl"),
        "Werkzeug/T=urn:x:1; ax/T=urn:x:2; hatchet/T=urn:x:3; pot/T=urn:x:5"
    );
    assert_eq!(
        found("a.ttl,types.T=x:1,languages=en"),
        "ax/T=urn:x:2; hatchet/T=urn:x:3"
    );
    assert_fails(find("T=a.ttl", "<a> <b> .", ""), &["a.ttl", "Turtle"]);
}

/// An item with its English label, and statements as property, class and rank.
fn item(id: u32, label: &str, statements: &[(&str, u32, &str)]) -> Value {
    let mut item = json!({"type": "item", "id": format!("Q{id}"), "labels": {"en": {"value": label}}, "aliases": [], "claims": {}});
    for (property, class, rank) in statements {
        item["claims"][property] = json!([
            {"rank": "normal", "mainsnak": {"snaktype": "somevalue"}},
            {"rank": rank, "mainsnak": {"datavalue": {"value": {"numeric-id": class}}}},
        ]);
    }
    item
}

#[test]
fn a_wikidata_dump_may_define_a_class_after_its_members() {
    let mut pell = item(1, "Pell", &[("P31", 11, "normal")]);
    pell["labels"]["de"] = json!({"value": "Pellau"});
    pell["aliases"] = json!({"mul": [{"value": "Pella"}]});
    // It spans two of the reader's buffers.
    pell["descriptions"] = "x".repeat(5 << 20).into();
    let items = [
        item(2, "Orm", &[("P31", 10, "deprecated")]),
        pell,
        item(11, "port", &[("P279", 10, "normal")]),
        item(10, "town", &[("P279", 11, "normal")]),
    ];
    let dump = format!(
        "[\n{}\n]\n",
        items.each_ref().map(Value::to_string).join(",\n")
    );
    let text = "Pell Pellau Pella Orm port";
    assert_eq!(
        find("a.json,types.LOC=Q10", &dump, text).unwrap(),
        "Pell/LOC=Q1; Pella/LOC=Q1"
    );
    assert_eq!(
        find("a.json,types.LOC=Q10,languages=de", &dump, text).unwrap(),
        "Pellau/LOC=Q1; Pella/LOC=Q1"
    );
    assert_eq!(
        find("a.json,types.Kind=subclasses:Q10", &dump, text).unwrap(),
        "port/Kind=Q11"
    );
    assert_fails(
        find("X=a.json", &dump[..dump.len() - 2], ""),
        &["cut short"],
    );
    assert_fails(find("X=a.json", &dump[..dump.len() - 9], ""), &["a.json:5"]);

    let mut packed = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    write!(packed, "{:#}", json!({"entities": {"Q2": items[0]}})).unwrap();
    assert_eq!(
        find("X=a.json.bz2", packed.finish().unwrap(), text).unwrap(),
        "Orm/X=Q2"
    );
}
