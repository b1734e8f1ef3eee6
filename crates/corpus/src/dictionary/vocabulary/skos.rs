//! SKOS and SKOS-XL, in Turtle or N-Triples.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use anyhow::{Context, Result};
use oxrdf::{NamedOrBlankNode, Term, Triple};
use oxttl::TurtleParser;

use super::selection::{Concept, Selection};
use crate::read::text_file::TextFile;

const SKOS: &str = "http://www.w3.org/2004/02/skos/core#";
const SKOS_XL: &str = "http://www.w3.org/2008/05/skos-xl#";
const TYPE: &str = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type";
const DEPRECATED: &str = "http://www.w3.org/2002/07/owl#deprecated";

#[derive(Default)]
struct Resource {
    concept: Concept,
    /// SKOS-XL labels, which are resources too, each with whether it is preferred.
    labels: Vec<(String, bool)>,
    /// A scheme, a collection, or a deprecated concept.
    is_left_out: bool,
}

/// Triples come in any order, so the labels are held until the end.
#[derive(Default)]
struct Graph {
    resources: BTreeMap<String, Resource>,
    literal_forms: HashMap<String, String>,
}

pub fn read(paths: &[PathBuf], selection: &mut Selection) -> Result<()> {
    let mut graph = Graph::default();
    for path in paths {
        let mut triples = TurtleParser::new()
            .lenient()
            .for_reader(TextFile::open(path)?.reader);
        for triple in triples.by_ref() {
            graph.note(
                triple.with_context(|| format!("cannot read {} as Turtle", path.display()))?,
                selection,
            );
        }
        // A branch may be named as the file names it, such as `yso:p2558`.
        for (short, _) in selection.settings.branches() {
            let expand = |(prefix, iri): (&str, &str)| {
                Some(format!(
                    "{iri}{}",
                    short.strip_prefix(prefix)?.strip_prefix(':')?
                ))
            };
            if let Some((iri, hierarchy)) = triples
                .prefixes()
                .find_map(expand)
                .zip(selection.hierarchy())
            {
                hierarchy.alias(short, &iri);
            }
        }
    }
    for (
        iri,
        Resource {
            mut concept,
            labels,
            is_left_out,
        },
    ) in graph.resources
    {
        for (label, is_preferred) in labels {
            let list = if is_preferred {
                &mut concept.names
            } else {
                &mut concept.synonyms
            };
            list.extend(graph.literal_forms.get(&label).cloned());
        }
        concept.classes.push(iri.clone());
        concept.id = iri;
        if !is_left_out {
            selection.add(&concept)?;
        }
    }
    Ok(())
}

impl Graph {
    fn note(
        &mut self,
        Triple {
            subject,
            predicate,
            object,
        }: Triple,
        selection: &mut Selection,
    ) {
        let subject = match subject {
            NamedOrBlankNode::NamedNode(node) => node.into_string(),
            blank => blank.to_string(),
        };
        let predicate = predicate.as_str();
        let property = predicate
            .strip_prefix(SKOS)
            .or(predicate.strip_prefix(SKOS_XL));
        let is_label = matches!(property, Some("prefLabel" | "altLabel" | "hiddenLabel"));
        let object = match object {
            Term::NamedNode(node) => node.into_string(),
            Term::Literal(literal) => {
                let is_kept = literal
                    .language()
                    .is_none_or(|tag| selection.keeps_language(tag, None));
                let text = literal.value().to_owned();
                match property {
                    Some("prefLabel") if is_kept => self.resource(subject).concept.names.push(text),
                    Some("literalForm") if is_kept => {
                        drop(self.literal_forms.insert(subject, text))
                    }
                    _ if is_label && is_kept => self.resource(subject).concept.synonyms.push(text),
                    _ if predicate == DEPRECATED => {
                        self.resource(subject).is_left_out |= text == "true" || text == "1"
                    }
                    _ => {}
                }
                return;
            }
            blank => blank.to_string(),
        };
        match (property, selection.hierarchy()) {
            _ if is_label => self
                .resource(subject)
                .labels
                .push((object, property == Some("prefLabel"))),
            _ if predicate == TYPE => {
                let class = object.strip_prefix(SKOS);
                let resource = self.resource(subject);
                resource.is_left_out |= matches!(
                    class,
                    Some("ConceptScheme" | "Collection" | "OrderedCollection")
                );
                resource.concept.classes.push(object);
            }
            (
                Some("broader" | "broaderTransitive" | "inScheme" | "topConceptOf"),
                Some(hierarchy),
            ) => hierarchy.link(&subject, &object),
            (
                Some("narrower" | "narrowerTransitive" | "hasTopConcept" | "member"),
                Some(hierarchy),
            ) => hierarchy.link(&object, &subject),
            _ => {}
        }
    }

    fn resource(&mut self, iri: String) -> &mut Resource {
        self.resources.entry(iri).or_default()
    }
}
