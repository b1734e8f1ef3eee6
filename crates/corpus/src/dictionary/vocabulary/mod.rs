//! Published vocabularies. Each reader turns its format into concepts and the links between their
//! classes, and a [`Selection`] keeps those that the user asked for.

mod geonames;
mod hierarchy;
mod mesh;
mod obo;
mod selection;
mod skos;
mod umls;
mod wikidata;

use std::path::PathBuf;

use anyhow::{Result, ensure};

pub use self::umls::files_beside;

use self::selection::Selection;
use super::entries::{Dictionary, Meaning};
use super::file::Settings;
use super::format::DictionaryFormat;

/// Reads `paths` as one vocabulary, so that a class in one file may have members in another.
pub(super) fn read(
    dictionary: &mut Dictionary,
    format: DictionaryFormat,
    paths: &[PathBuf],
    settings: &Settings,
    meaning: Option<Meaning>,
) -> Result<()> {
    type Reader = fn(&[PathBuf], &mut Selection) -> Result<()>;
    let (read, example): (Reader, &str) = match format {
        DictionaryFormat::Obo => (obo::read, "types.Cancer=DOID:162"),
        DictionaryFormat::Mesh => (mesh::read, "types.Disease=C"),
        DictionaryFormat::Umls => (umls::read, "types.Disease=T047"),
        DictionaryFormat::GeoNames => (geonames::read, "types.City=P"),
        DictionaryFormat::Skos => (skos::read, "types.TYPE=IRI"),
        DictionaryFormat::Wikidata => (wikidata::read, "types.PER=Q5"),
        DictionaryFormat::List | DictionaryFormat::Table | DictionaryFormat::Spacy => {
            unreachable!("{format:?} is no vocabulary")
        }
    };
    let name = match paths {
        [path] => path.display().to_string(),
        _ => format!("{} and the files with it", paths[0].display()),
    };
    ensure!(
        meaning.is_some() || !settings.types.is_empty(),
        "{name} needs a type: give all of it one, as in TYPE=FILE, or give one to a branch, as in FILE,{example}"
    );
    let mut selection = Selection::new(dictionary, settings, meaning, name);
    read(paths, &mut selection)?;
    selection.finish()
}
