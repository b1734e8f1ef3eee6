//! The UMLS Metathesaurus in Rich Release Format: names in MRCONSO, semantic types in MRSTY.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::selection::{Concept, Selection};
use crate::read::files;
use crate::read::text_file::TextFile;

/// The Metathesaurus has its own codes for languages. These are the usual ones for the same.
const LANGUAGES: &str = "ARA=ar BAQ=eu CHI=zh CZE=cs DAN=da DUT=nl ENG=en EST=et FIN=fi FRE=fr GER=de GRE=el HEB=he \
    HUN=hu ITA=it JPN=ja KOR=ko LAV=lv NOR=no POL=pl POR=pt RUS=ru SCR=hr SPA=es SWE=sv TUR=tr UKR=uk";

fn is_named(path: &Path, table: &str) -> bool {
    path.file_name()
        .is_some_and(|name| name.to_string_lossy().to_uppercase().starts_with(table))
}

/// The files that reading `paths` may open though they are not among them. A cache key must cover them.
pub fn files_beside(paths: &[PathBuf]) -> Vec<PathBuf> {
    let tables = paths
        .iter()
        .filter(|path| files::extension(path) == "rrf" || is_named(path, "MRCONSO"));
    let beside =
        tables.flat_map(|path| ["MRSTY.RRF", "MRSTY.RRF.gz"].map(|name| path.with_file_name(name)));
    let is_listed = paths.iter().any(|path| is_named(path, "MRSTY"));
    beside
        .filter(|path| !is_listed && path.is_file())
        .take(1)
        .collect()
}

pub fn read(paths: &[PathBuf], selection: &mut Selection) -> Result<()> {
    let classes = selection
        .hierarchy()
        .is_some()
        .then(|| semantic_types(paths, selection))
        .transpose()?;
    let usual_codes: HashMap<&str, &str> = LANGUAGES
        .split(' ')
        .filter_map(|pair| pair.split_once('='))
        .collect();
    let sources = &selection.settings.sources;
    for path in paths
        .iter()
        .filter(|path| paths.len() == 1 || is_named(path, "MRCONSO"))
    {
        for_each_row(path, "MRCONSO", |row: [&str; 18]| {
            let [
                cui,
                language,
                status,
                _,
                string_type,
                _,
                is_preferred,
                ..,
                source,
                _,
                _,
                name,
                _,
                suppress,
                _,
            ] = row;
            let mut codes = [language]
                .into_iter()
                .chain(usual_codes.get(language).copied());
            let classes = classes
                .as_ref()
                .map_or(Some(&Vec::new()), |classes| classes.get(cui))
                .cloned();
            if suppress == "N"
                && codes.any(|code| selection.keeps_language(code, Some("en")))
                && (sources.is_empty() || sources.iter().any(|kept| kept == source))
                && let Some(classes) = classes
            {
                let mut concept = Concept {
                    id: cui.to_owned(),
                    classes,
                    ..Concept::default()
                };
                match (status, string_type, is_preferred) {
                    ("P", "PF", "Y") => concept.names.push(name.to_owned()),
                    _ => concept.synonyms.push(name.to_owned()),
                }
                selection.add(&concept)?;
            }
            Ok(())
        })?;
    }
    Ok(())
}

/// The tree numbers of the semantic types of each concept that may be kept.
fn semantic_types(
    paths: &[PathBuf],
    selection: &mut Selection,
) -> Result<HashMap<String, Vec<String>>> {
    let listed = paths.iter().find(|path| is_named(path, "MRSTY")).cloned();
    let path = listed.or(files_beside(paths).pop());
    let path = path.with_context(|| {
        format!(
            "semantic types are in MRSTY.RRF, which is not beside {}",
            paths[0].display()
        )
    })?;
    if let Some(hierarchy) = selection.hierarchy() {
        for_each_row(&path, "MRSTY", |[_, tui, tree_number, name, _, _]| {
            hierarchy.add_path(tree_number);
            hierarchy.alias(tui, tree_number);
            hierarchy.alias(name, tree_number);
            Ok(())
        })?;
    }
    selection.close_hierarchy()?;
    // A concept's rows follow one another.
    let mut classes: HashMap<String, Vec<String>> = HashMap::new();
    let mut previous = String::new();
    for_each_row(&path, "MRSTY", |[cui, _, tree_number, _, _, _]| {
        if cui != previous {
            if classes
                .get(&previous)
                .is_some_and(|it| selection.meanings(it).is_empty())
            {
                classes.remove(&previous);
            }
            previous = cui.to_owned();
        }
        classes
            .entry(cui.to_owned())
            .or_default()
            .push(tree_number.to_owned());
        Ok(())
    })?;
    Ok(classes)
}

/// Each field ends with a bar, and none is quoted.
fn for_each_row<const N: usize>(
    path: &Path,
    table: &str,
    mut visit: impl FnMut([&str; N]) -> Result<()>,
) -> Result<()> {
    let mut source = TextFile::open(path)?;
    while let Some(line) = source.next_line()? {
        let line = line.trim_end();
        let fields: Vec<&str> = line.split_terminator('|').collect();
        match <[&str; N]>::try_from(&fields[..]) {
            Ok(row) => visit(row).with_context(|| source.place())?,
            Err(_) if line.is_empty() => {}
            Err(_) => bail!(
                "{}: this row has {} fields, but one of {table}.RRF has {N}",
                source.place(),
                fields.len()
            ),
        }
    }
    ensure!(source.line > 0, "{} is empty", source.name);
    Ok(())
}
