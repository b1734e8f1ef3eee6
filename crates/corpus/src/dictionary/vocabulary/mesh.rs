//! MeSH in XML: descriptors, and the supplementary records that are mapped to them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use quick_xml::Reader;
use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::Event;

use super::selection::{Concept, Selection};
use crate::read::text_file::TextFile;

#[derive(Default)]
struct Record {
    concept: Concept,
    tree_numbers: Vec<String>,
    /// A supplementary record's descriptors. A star marks those that say what it is.
    mapped_to: Vec<String>,
}

pub fn read(paths: &[PathBuf], selection: &mut Selection) -> Result<()> {
    let mut positions: HashMap<String, Vec<String>> = HashMap::new();
    let mut supplements: Vec<(String, String)> = Vec::new();
    for path in paths {
        let add = |Record {
                       mut concept,
                       tree_numbers,
                       mapped_to,
                   }| {
            if let Some(hierarchy) = selection.hierarchy() {
                for number in &tree_numbers {
                    hierarchy.add_path(number);
                    hierarchy.alias(&concept.id, number);
                }
                let has_star = mapped_to.iter().any(|heading| heading.starts_with('*'));
                let headings = mapped_to
                    .iter()
                    .filter(|heading| heading.starts_with('*') == has_star);
                supplements.extend(headings.map(|heading| {
                    (
                        concept.id.clone(),
                        heading.trim_start_matches('*').to_owned(),
                    )
                }));
                concept.classes = [&tree_numbers[..], std::slice::from_ref(&concept.id)].concat();
                if !tree_numbers.is_empty() {
                    positions.insert(concept.id.clone(), tree_numbers);
                }
            }
            selection.add(&concept)
        };
        for_each_record(path, add)
            .with_context(|| format!("cannot read {} as MeSH", path.display()))?;
    }
    if let Some(hierarchy) = selection.hierarchy() {
        for (record, descriptor) in &supplements {
            hierarchy.link(record, descriptor);
            positions
                .get(descriptor)
                .into_iter()
                .flatten()
                .for_each(|number| hierarchy.link(record, number));
        }
        if positions.is_empty() && !supplements.is_empty() {
            tracing::warn!(
                "supplementary records have no tree numbers of their own; name the descriptors' file with them, in one folder or glob"
            );
        }
    }
    Ok(())
}

fn for_each_record(path: &Path, mut visit: impl FnMut(Record) -> Result<()>) -> Result<()> {
    let mut reader = Reader::from_reader(TextFile::open(path)?.reader);
    // The open elements, each after a slash.
    let (mut open, mut text, mut buffer) = (String::new(), String::new(), Vec::new());
    let mut record = Record::default();
    loop {
        buffer.clear();
        let event = reader.read_event_into(&mut buffer);
        match event.with_context(|| format!("at byte {}", reader.error_position()))? {
            Event::Start(element) => {
                let name = element.name().into_inner();
                ensure!(
                    !open.is_empty()
                        || matches!(name, "DescriptorRecordSet" | "SupplementalRecordSet"),
                    "its root is `{name}`, and not DescriptorRecordSet or SupplementalRecordSet; other XML is not supported"
                );
                open.extend(["/", name]);
                text.clear();
            }
            Event::Text(part) => text += &part.xml10_content(),
            Event::CData(part) => text += &part.xml10_content(),
            Event::GeneralRef(entity) => match entity.resolve_char_ref()? {
                Some(c) => text.push(c),
                None => {
                    text += resolve_xml_entity(&entity)
                        .with_context(|| format!("`&{};` is not defined", &*entity))?
                }
            },
            Event::End(_) => {
                // Records mention one another's names, so only the whole path tells whose a string is.
                let list = match open.splitn(4, '/').nth(3) {
                    Some("DescriptorUI" | "SupplementalRecordUI") => {
                        record.concept.id = text.trim().to_owned();
                        None
                    }
                    Some("DescriptorName/String" | "SupplementalRecordName/String") => {
                        Some(&mut record.concept.names)
                    }
                    Some("ConceptList/Concept/TermList/Term/String") => {
                        Some(&mut record.concept.synonyms)
                    }
                    Some("TreeNumberList/TreeNumber") => Some(&mut record.tree_numbers),
                    Some(
                        "HeadingMappedToList/HeadingMappedTo/DescriptorReferredTo/DescriptorUI",
                    ) => Some(&mut record.mapped_to),
                    Some(_) => None,
                    None => {
                        visit(std::mem::take(&mut record))?;
                        None
                    }
                };
                if let Some(list) = list {
                    list.push(text.trim().to_owned());
                }
                open.truncate(open.rfind('/').unwrap_or(0));
            }
            Event::Eof if open.is_empty() => return Ok(()),
            Event::Eof => bail!("it is cut short"),
            _ => {}
        }
    }
}
