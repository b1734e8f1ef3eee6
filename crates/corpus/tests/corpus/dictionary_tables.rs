use dsner_corpus::table::Table;

use crate::dictionaries::find;
use crate::{Scratch, assert_fails, resaved};

const TEXT: &str = "A city, name or 1: Ana Velm of Orm Mills, or OM, or Ormco, in Pell.";

#[track_caller]
fn check(spec: &str, content: &str, expected: &str) {
    assert_eq!(find(spec, content, TEXT).unwrap(), expected, "{content}");
}

#[test]
fn synonyms_come_in_cells_and_in_columns() {
    let all = "Orm Mills/ORG=7; OM/ORG=7; Ormco/ORG=7";
    for (spec, content) in [
        (
            "a.csv",
            "id,name,synonyms,type\n7,Orm Mills,OM|Ormco,ORG\n8,Hesk,NA,ORG\n",
        ),
        ("a.csv", "id,name,aliases,type\n7,Orm Mills,OM; Ormco,ORG\n"),
        (
            "ORG=a.csv",
            "id,label,Alias 1,Alias 2\n7,Orm Mills,OM,Ormco\n",
        ),
        (
            "ORG=a.csv",
            ",id,name,alt_names\n0,7,Orm Mills,\"['OM', 'Ormco']\"\n",
        ),
        (
            "ORG=a.csv,separator=,",
            "id,name,synonyms\n7,Orm Mills,\"OM, Ormco\"\n",
        ),
        (
            "ORG=a.csv",
            "# Made today\n#\n# Fields:\n# FirmName,FirmID,ParentIDs,Synonyms\n#\nOrm Mills,7,3,OM|Ormco\n# The end\n",
        ),
        (
            "ORG=a.txt,name_column=Symbol,id_column=2",
            "#tax_id\tFirmID\tSymbol\tSynonyms\n9\t7\tOM\tOrm Mills|Ormco\n9\t8\tHK\t-\n",
        ),
        (
            "ORG=a.csv,name_column=Firma,synonym_columns=Kurz,Marke,id_column=Nr",
            "Firmen;;;\nNr;Firma;Kurz;Marke\n7;Orm Mills;OM;Ormco\n",
        ),
    ] {
        for saved in resaved(content) {
            assert_eq!(find(spec, saved, TEXT).unwrap(), all, "{content}");
        }
    }
    assert_fails(
        find("ORG=a.csv", "name,synonyms\nOrm Mills,\"OM, Ormco\"\n", ""),
        &["a.csv:2", "`separator`"],
    );
}

#[test]
fn json_comes_in_many_shapes() {
    for content in [
        r#"{"ORG": ["Orm Mills"], "LOC": ["Pell"]}"#,
        r#"{"Orm Mills": "ORG", "Pell": "LOC"}"#,
        r#"[["Orm Mills", "ORG"], ["Pell", "LOC"]]"#,
        r#"{"name": {"0": "Orm Mills", "1": "Pell"}, "type": {"0": "ORG", "1": "LOC"}}"#,
        r#"{"data": [{"name": "Orm Mills", "type": "ORG"}, {"name": "Pell", "type": "LOC"}]}"#,
        "{\"name\": \"Orm Mills\", \"label\": \"ORG\"}\n{\"name\": \"Hesk\", \"label\": \"LOC\", \"aliases\": [\"Pell\"]}",
    ] {
        check("a.json", content, "Orm Mills/ORG; Pell/LOC");
    }
    check("X=a.json", r#"["Pell"]"#, "Pell/X");
    check("X=a.json", r#"{"Hesk": ["Pell"]}"#, "Pell/X");
    check("X=a.json", r#"{"P:1": ["Hesk", "Pell"]}"#, "Pell/X=P:1");
    check("X=a.json", r#"{"P:1": {"name": "Pell"}}"#, "Pell/X=P:1");
    check(
        "X=a.json",
        r#"[{"name": "Pell", "id": 123456789012345678901}]"#,
        "Pell/X=123456789012345678901",
    );
}

#[test]
fn parquet_and_spreadsheets_are_tables_too() {
    let scratch = Scratch::new();
    let table = Table::new()
        .with("id", [7_u32])
        .with("name", ["Pell"])
        .with("type", ["LOC"]);
    table.write(scratch.path("a.parquet")).unwrap();
    let bytes = std::fs::read(scratch.path("a.parquet")).unwrap();
    assert_eq!(find("a.parquet", bytes, TEXT).unwrap(), "Pell/LOC=7");

    // The sheet Firms has a title above its header, and the sheet Places has none.
    let book = include_bytes!("names.xlsx");
    assert_fails(find("a.xlsx", book, ""), &["`sheet`", "Firms", "Places"]);
    assert_eq!(
        find("a.xlsx,sheet=Firms", book, TEXT).unwrap(),
        "Orm Mills/ORG=7; OM/ORG=7"
    );
    assert_eq!(find("a.xlsx,sheet=Places", book, TEXT).unwrap(), "Pell/LOC");
}

#[test]
fn the_result_of_a_wikidata_query_is_a_table() {
    let item = "http://www.wikidata.org/entity/Q";
    let expected = "Orm Mills/X=Q7; OM/X=Q7; Ormco/X=Q7";
    check(
        "X=a.csv",
        &format!("item,itemLabel,itemAltLabel\n{item}7,Orm Mills,\"OM, Ormco\"\n"),
        expected,
    );
    check(
        "X=a.tsv",
        &format!(
            "?firm\t?firmLabel\t?firmAltLabel\n<{item}7>\t\"Orm Mills\"@en\t\"OM, Ormco\"@en\n"
        ),
        expected,
    );
    let json = serde_json::json!({"head": {"vars": ["item", "itemLabel"]}, "results": {"bindings": [
        {"item": {"type": "uri", "value": format!("{item}7")}, "itemLabel": {"type": "literal", "value": "Pell"}},
    ]}});
    check("X=a.json", &json.to_string(), "Pell/X=Q7");
    assert_eq!(
        find("X=a.csv", format!("item,itemLabel\n{item}8,Q8\n"), "Q8").unwrap(),
        ""
    );

    let two = format!("firm,firmLabel,seat,seatLabel\n{item}7,Orm Mills,{item}9,Pell\n");
    assert_fails(
        find("X=a.csv", &two, ""),
        &["`firmLabel`", "`seatLabel`", "name_column"],
    );
    check("X=a.csv,name_column=seatLabel", &two, "Pell/X=Q9");
    let classes = format!(
        "item,itemLabel,class\n{item}7,OM,{item}1\n{item}8,Ormco,{item}2\n{item}9,Pell,{item}3\n"
    );
    check(
        "a.csv,types.ORG=Q1,types.LOC=Q3",
        &classes,
        "OM/ORG=Q7; Pell/LOC=Q9",
    );
}

#[test]
fn a_plain_layout_needs_no_settings() {
    check(
        "PER=a.csv",
        "first_name,last_name\nAna,Velm\n",
        "Ana Velm/PER",
    );
    check("LOC=a.csv", "city\nPell\nHesk\n", "Pell/LOC");
    check("LOC=a.csv", ",0\n0,Hesk\n1,Pell\n", "Pell/LOC");
    check("LOC=a.tsv", "Q1\tHesk\nQ2\tPell\n", "Pell/LOC=Q2");
    check(
        "a.tsv",
        "ORG\tOrm Mills\nLOC\tPell\n",
        "Orm Mills/ORG; Pell/LOC",
    );
    check(
        "a.txt",
        "Ana Velm,PER\nPell,LOC\n",
        "Ana Velm/PER; Pell/LOC",
    );
    check("a.csv", "Firma,type\nOrm Mills,ORG\n", "Orm Mills/ORG");
    check(
        "a.csv",
        "Ormco,Mill\nPell,Harbour\n",
        "Ormco/Mill; Pell/Harbour",
    );
    check("a.tsv", "Ormco\tT1\nPell\tT047\n", "Ormco/T1; Pell/T047");
    check(
        "X=a.tsv",
        "Ormco\tT1\nPell\tT047\n",
        "Ormco/X=T1; Pell/X=T047",
    );
    check("X=a.csv", "name,obsolete\nPell,true\nOM,false\n", "OM/X");
    for spec in ["PER=a.csv", "PER.csv"] {
        assert_eq!(
            find(spec, "Velm, Ana\nOsk, Tarek\n", "Velm, Ana or Osk").unwrap(),
            "Velm, Ana/PER"
        );
    }
    assert_eq!(
        find("a.tsv", "#Orm\tTAG\n'=Orm\tTAG\n", "#Orm =Orm").unwrap(),
        "#Orm/TAG; =Orm/TAG"
    );
}

#[test]
fn an_unclear_layout_is_refused_with_the_columns_and_the_setting() {
    let firms = "Ticker,Issuer,Field\nA,Orm Mills,Flour\nHK,Hesk,Ships\n";
    for spec in ["ORG=a.csv", "a.csv"] {
        assert_fails(
            find(spec, firms, ""),
            &["a.csv", "Ticker", "Issuer", "Field", "name_column"],
        );
    }
    check("ORG=a.csv,name_column=Issuer", firms, "Orm Mills/ORG");
    assert_fails(
        find("ORG=a.csv,name_column=Firm", firms, ""),
        &["`Firm`", "Issuer"],
    );
    assert_fails(
        find("X=a.csv", "Orm Mills,OM\nHesk,HK\n", ""),
        &["name_column", "synonym_columns"],
    );
    assert_fails(
        find("a.csv", "name,region,id\nPell,North,1\n", ""),
        &["`region`", "type_column"],
    );
    assert_fails(
        find("X=a.csv", "ort\nPell\nHesk\n", ""),
        &["a.csv:1", "`header`"],
    );
    assert_fails(
        find(
            "X=a.csv",
            "Pell, Ohio\nOrm, Ohio\nHesk, Ohio\nDun, Ohio\n",
            "",
        ),
        &["`format`"],
    );
}
