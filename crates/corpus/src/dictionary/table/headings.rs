//! What a column's heading says that it holds.

use crate::read::fields::same_name;

/// In order of preference. `label` and `entity` head names or types, depending on the other columns.
pub const NAME: &[&str] = &[
    "name",
    "names",
    "term",
    "entity name",
    "pattern",
    "phrase",
    "mention",
    "text",
    "word",
    "entry",
    "preferred name",
    "preferred label",
    "preferred term",
    "pref label",
    "canonical name",
    "full name",
    "item label",
    "entity",
];
pub const TYPE: &[&str] = &[
    "type",
    "entity type",
    "label",
    "category",
    "class",
    "tag",
    "kind",
    "entity",
    "semantic type",
    "ner type",
    "entity label",
    "type label",
    "class label",
];
pub const ID: &[&str] = &[
    "id",
    "identifier",
    "entity id",
    "concept id",
    "kb id",
    "class id",
    "cui",
    "qid",
    "curie",
    "uri",
    "iri",
    "accession",
    "code",
];
pub const OBSOLETE: &[&str] = &["obsolete", "is obsolete", "deprecated"];
pub const FIRST_NAME: &[&str] = &["first name", "given name", "forename", "first"];
pub const LAST_NAME: &[&str] = &["last name", "family name", "surname", "last"];

const NAME_WORDS: &str = "name names label labels term terms";
const SYNONYM_WORDS: &str = "synonym synonyms alias aliases aka abbreviation abbreviations abbr abbrev acronym acronyms \
    variant variants nickname nicknames altlabel altlabels altnames alternatenames";
const OTHER_WORDS: &str = "alt alternate alternative other short former previous entry";
/// Endings that make a heading one of facts about the synonyms, and not of synonyms.
const FACT_WORDS: &str = "id ids type types count source scope language lang";
const NOTE_WORDS: &str =
    "note notes example examples reason comment comments description definition url date";

/// The words of a heading, in lower case: `DiseaseID` and `disease_id` have the same two.
fn words(heading: &str) -> Vec<String> {
    let chars: Vec<char> = heading.chars().collect();
    let joined = |a: &char, b: &char| {
        a.is_alphabetic() && b.is_alphabetic() && !(a.is_lowercase() && b.is_uppercase())
    };
    let runs = chars.chunk_by(joined).filter(|run| run[0].is_alphabetic());
    runs.map(|run| String::from_iter(run).to_lowercase())
        .collect()
}

fn among(list: &str, word: &str) -> bool {
    list.split(' ').any(|it| it == word)
}

fn ends_in(heading: &str, list: &str) -> bool {
    words(heading).last().is_some_and(|word| among(list, word))
}

pub fn is_one_of(heading: &str, list: &[&str]) -> bool {
    list.iter().any(|it| same_name(heading, it))
}

/// `DiseaseName`, `itemLabel`, `name_en`.
pub fn suggests_names(heading: &str) -> bool {
    let words = words(heading);
    let is_name_in_language =
        matches!(&words[..], [name, code] if name == "name" && code.len() == 2 && code != "id");
    (ends_in(heading, NAME_WORDS) || is_name_in_language)
        && !is_of_synonyms(heading)
        && !is_one_of(heading, TYPE)
}

pub fn is_of_synonyms(heading: &str) -> bool {
    let words = words(heading);
    let has = |list| words.iter().any(|word| among(list, word));
    let says_so = has(SYNONYM_WORDS)
        || (has(OTHER_WORDS) && has(NAME_WORDS))
        || same_name(heading, "also known as");
    says_so && !ends_in(heading, FACT_WORDS)
}

/// Whether a cell under it may hold several synonyms: `aliases`, but not `alias`.
pub fn is_plural(heading: &str) -> bool {
    words(heading)
        .iter()
        .any(|word| word.ends_with('s') && !among("alias previous", word))
}

/// Wikidata's query service and GeoNames put commas between the synonyms under these headings.
pub fn known_separator(heading: &str) -> Option<&'static str> {
    if heading.ends_with("AltLabel") {
        Some(", ")
    } else {
        same_name(heading, "alternatenames").then_some(",")
    }
}

/// The headings that the ids of the names under `heading` may have: `DiseaseID`, or `item` for `itemLabel`.
pub fn ids_for(heading: &str) -> [String; 2] {
    let mut words = words(heading);
    words.pop_if(|word| among(NAME_WORDS, word));
    [format!("{} id", words.join(" ")), words.join(" ")]
}

pub fn suggests_ids(heading: &str) -> bool {
    let words = words(heading);
    ends_in(heading, "id") && !words.iter().any(|word| among("alt parent tax", word))
}

pub fn is_of_notes(heading: &str) -> bool {
    ends_in(heading, NOTE_WORDS)
}

pub fn is_known(heading: &str) -> bool {
    // A long cell is a name or a sentence, however it ends.
    words(heading).len() <= 3
        && ([NAME, TYPE, ID, FIRST_NAME, LAST_NAME]
            .iter()
            .any(|list| is_one_of(heading, list))
            || suggests_names(heading)
            || is_of_synonyms(heading)
            || suggests_ids(heading))
}

/// Whether the first line of a plain list is a heading. Few are, since any word may be an entry.
pub fn heads_a_list(line: &str) -> bool {
    is_one_of(line, &["name", "names"])
        || (!line.trim().contains(' ') && words(line).len() == 2 && ends_in(line, "name names"))
}
