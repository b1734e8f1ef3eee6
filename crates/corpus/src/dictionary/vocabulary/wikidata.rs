//! Wikidata's JSON: a dump, or the entities that its API gives.

use std::borrow::Cow;
use std::fmt;
use std::io::Read;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use serde::de::{self, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::selection::{Concept, Selection};
use crate::Place;
use crate::read::text_file::{TextFile, check_size};

/// Before a class, this selects its subclasses and not its instances. Diseases are subclasses.
const SUBCLASSES: &str = "subclasses:";
/// The language of a name that is the same in all.
const ANY_LANGUAGE: &str = "mul";
const CHUNK_BYTES: u64 = 4 << 20;

/// Only what is needed is parsed, and the rest is skipped.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Entity<'a> {
    #[serde(borrow)]
    id: Cow<'a, str>,
    #[serde(borrow)]
    labels: Pairs<'a, &'a RawValue>,
    #[serde(borrow)]
    aliases: Pairs<'a, &'a RawValue>,
    claims: Claims,
    #[serde(borrow)]
    sitelinks: Pairs<'a, IgnoredAny>,
    /// In place of the rest, where the API wraps its answer.
    #[serde(borrow)]
    entities: Pairs<'a, Entity<'a>>,
}

#[derive(Deserialize)]
struct Name {
    value: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Claims {
    #[serde(rename = "P31")]
    instance_of: Vec<Statement>,
    #[serde(rename = "P279")]
    subclass_of: Vec<Statement>,
}

#[derive(Deserialize)]
struct Statement {
    rank: Option<String>,
    mainsnak: Snak,
}

/// It has no value where that is unknown or there is none.
#[derive(Deserialize)]
struct Snak {
    datavalue: Option<DataValue>,
}

#[derive(Deserialize)]
struct DataValue {
    value: Item,
}

/// Old dumps have only the number.
#[derive(Deserialize)]
struct Item {
    id: Option<String>,
    #[serde(rename = "numeric-id")]
    number: Option<u64>,
}

fn classes(statements: Vec<Statement>) -> impl Iterator<Item = String> {
    let valid = statements
        .into_iter()
        .filter(|it| it.rank.as_deref() != Some("deprecated"));
    let items = valid.filter_map(|it| Some(it.mainsnak.datavalue?.value));
    items.filter_map(|item| item.id.or_else(|| Some(format!("Q{}", item.number?))))
}

pub fn read(paths: &[PathBuf], selection: &mut Selection) -> Result<()> {
    let wants_subclasses = selection
        .settings
        .branches()
        .any(|(class, _)| class.starts_with(SUBCLASSES));
    for path in paths {
        for_each_entity(path, |entity| add(entity, wants_subclasses, selection))?;
    }
    Ok(())
}

fn add(entity: Entity, wants_subclasses: bool, selection: &mut Selection) -> Result<()> {
    for (_, inner) in entity.entities.0 {
        add(inner, wants_subclasses, selection)?;
    }
    // Properties and lexemes name no things.
    if !entity.id.starts_with('Q') {
        return Ok(());
    }
    let mut concept = Concept {
        id: entity.id.into_owned(),
        classes: classes(entity.claims.instance_of).collect(),
        prominence: entity.sitelinks.0.len() as u32,
        ..Concept::default()
    };
    if let Some(hierarchy) = selection.hierarchy() {
        for parent in classes(entity.claims.subclass_of) {
            hierarchy.link(&concept.id, &parent);
            if wants_subclasses {
                let own = format!("{SUBCLASSES}{}", concept.id);
                hierarchy.link(&own, &format!("{SUBCLASSES}{parent}"));
                concept.classes.push(own);
            }
        }
    }
    let is_kept = |(language, _): &&(Key, &RawValue)| {
        language.0 == ANY_LANGUAGE || selection.keeps_language(&language.0, Some("en"))
    };
    for (_, label) in entity.labels.0.iter().filter(is_kept) {
        concept
            .names
            .push(serde_json::from_str::<Name>(label.get())?.value);
    }
    for (_, aliases) in entity.aliases.0.iter().filter(is_kept) {
        let aliases: Vec<Name> = serde_json::from_str(aliases.get())?;
        concept
            .synonyms
            .extend(aliases.into_iter().map(|alias| alias.value));
    }
    selection.add(&concept)
}

/// Visits the objects of an array or of JSON Lines, each parsed in place in a buffer.
fn for_each_entity(path: &Path, mut visit: impl FnMut(Entity) -> Result<()>) -> Result<()> {
    let mut source = TextFile::open(path)?;
    let (mut buffer, mut lines, mut in_array) = (Vec::new(), 1, false);
    loop {
        let read = source
            .reader
            .by_ref()
            .take(CHUNK_BYTES)
            .read_to_end(&mut buffer);
        let is_last = read.with_context(|| format!("cannot read {}", source.name))? == 0;
        let place = |at: usize| Place {
            line: Some(lines + memchr::memchr_iter(b'\n', &buffer[..at]).count()),
            ..source.place()
        };
        let mut at = 0;
        while let Some(&byte) = buffer.get(at) {
            if byte.is_ascii_whitespace() || b"[],".contains(&byte) {
                in_array = byte == b'[' || (in_array && byte != b']');
                at += 1;
                continue;
            }
            let mut entities = serde_json::Deserializer::from_slice(&buffer[at..]).into_iter();
            match entities.next().expect("the rest is not blank") {
                Ok(entity) => visit(entity).with_context(|| place(at))?,
                Err(error) if error.is_eof() && !is_last => break,
                Err(error) => {
                    let message = error.to_string();
                    let reason = message.split(" at line ").next().unwrap_or_default();
                    return Err(anyhow!(
                        "{}: this is no whole entity of Wikidata: {reason}",
                        place(at)
                    ));
                }
            }
            at += entities.byte_offset();
        }
        check_size(buffer.len() - at, || place(at))?;
        if is_last {
            ensure!(
                !in_array,
                "{}: the dump is cut short; if that is on purpose, end it with `]`",
                place(at)
            );
            return Ok(());
        }
        lines = place(at).line.unwrap_or(lines);
        buffer.drain(..at);
    }
}

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

/// The members of an object. Some dumps write an empty one as `[]`.
struct Pairs<'a, T>(Vec<(Key<'a>, T)>);

impl<T> Default for Pairs<'_, T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de: 'a, 'a, T: Deserialize<'de>> Deserialize<'de> for Pairs<'a, T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(PairsVisitor(PhantomData))
    }
}

struct PairsVisitor<'a, T>(PhantomData<Pairs<'a, T>>);

impl<'de: 'a, 'a, T: Deserialize<'de>> Visitor<'de> for PairsVisitor<'a, T> {
    type Value = Pairs<'a, T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose())
            .collect::<Result<_, _>>()
            .map(Pairs)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        match items.next_element::<IgnoredAny>()? {
            Some(_) => Err(de::Error::invalid_type(de::Unexpected::Seq, &self)),
            None => Ok(Pairs::default()),
        }
    }
}
