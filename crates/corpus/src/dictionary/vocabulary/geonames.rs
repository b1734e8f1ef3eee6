//! GeoNames' dumps: the table of places, and that of their names by language.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use super::selection::{Concept, Selection};
use crate::dictionary::format::is_alternate_names;
use crate::read::text_file::TextFile;

/// The feature codes of what no longer exists.
const FORMER: &str = "ADM1H ADM2H ADM3H ADM4H ADM5H ADMDH PCLH PPLH PPLCH PPLQ PPLW RGNH";
/// What the column of languages holds for codes and links.
const NOT_NAMES: [&str; 9] = [
    "post", "iata", "icao", "faac", "tcid", "unlc", "link", "wkdt", "fr_1793",
];

pub fn read(paths: &[PathBuf], selection: &mut Selection) -> Result<()> {
    let (alternates, places): (Vec<_>, Vec<_>) =
        paths.iter().partition(|path| is_alternate_names(path));
    ensure!(
        !places.is_empty() && (!alternates.is_empty() || selection.settings.languages.is_empty()),
        "GeoNames has its places in a file such as cities500.txt, and the languages of their names in alternateNamesV2.txt; name both, in one folder or glob"
    );
    let mut by_language: HashMap<String, Vec<String>> = HashMap::new();
    for path in &alternates {
        let mut source = TextFile::open(path)?;
        while let Some(line) = source.next_line()? {
            match line.split('\t').collect::<Vec<_>>()[..] {
                [_, id, language, name, ref flags @ ..] => {
                    let is_historic = flags.get(3) == Some(&"1");
                    if !is_historic
                        && !NOT_NAMES.contains(&language)
                        && selection.keeps_language(language, None)
                    {
                        by_language
                            .entry(id.to_owned())
                            .or_default()
                            .push(name.to_owned());
                    }
                }
                [""] => {}
                _ => bail!(
                    "{}: this is no row of GeoNames' alternate names",
                    source.place()
                ),
            }
        }
    }
    for path in places {
        let mut source = TextFile::open(path)?;
        while let Some(line) = source.next_line()? {
            let (id, name, ascii, others, class, code, population) =
                match line.split('\t').collect::<Vec<_>>()[..] {
                    [
                        id,
                        name,
                        ascii,
                        others,
                        _,
                        _,
                        class,
                        code,
                        _,
                        _,
                        _,
                        _,
                        _,
                        _,
                        population,
                        _,
                        _,
                        _,
                        _,
                    ] => (id, name, ascii, others, class, code, population),
                    [""] => continue,
                    ref cells => bail!(
                        "{}: this row has {} cells, but one of GeoNames has 19",
                        source.place(),
                        cells.len()
                    ),
                };
            if FORMER.split(' ').any(|former| former == code) {
                continue;
            }
            let feature = format!("{class}.{code}");
            if let Some(hierarchy) = selection.hierarchy() {
                hierarchy.add_path(&feature);
                hierarchy.alias(code, &feature);
            }
            let mut synonyms = vec![ascii.to_owned()];
            if alternates.is_empty() {
                synonyms.extend(
                    others
                        .split(',')
                        .filter(|other| is_name(other))
                        .map(str::to_owned),
                );
            }
            synonyms.extend(by_language.remove(id).unwrap_or_default());
            selection.add(&Concept {
                id: id.to_owned(),
                names: vec![name.to_owned()],
                synonyms,
                classes: vec![feature],
                prominence: population
                    .parse::<u64>()
                    .map_or(0, |it| it.try_into().unwrap_or(u32::MAX)),
            })?;
        }
    }
    Ok(())
}

/// Among a place's names, the table also has airport codes and machine transliterations in lower
/// case, which would match ordinary words.
fn is_name(other: &str) -> bool {
    let is_code = other.len() <= 5
        && other
            .bytes()
            .all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit());
    !is_code && !other.starts_with(|c: char| c.is_ascii_lowercase())
}
