//! The vocabulary's id for a mention.

use std::collections::HashMap;
use std::sync::OnceLock;

use super::abbreviations::{self, Definition};
use super::find::Matcher;
use super::index::Indexed;
use super::nearest::Nearest;
use crate::dictionary::Kind;
use crate::{Link, Span, types};

/// Links by the long form of an abbreviation, by a listed name, or else by the nearest name.
pub struct Linker {
    pub(super) matcher: Matcher,
    pub(super) threshold: f32,
    /// The types that have ids, by [`types::key`]. A search is built when it is first needed.
    linked: HashMap<String, (Kind, OnceLock<Nearest>)>,
}

impl Linker {
    /// The lowest score of a nearest name that still gives an id. `benches/vocabularies.py` shows
    /// what other values do.
    pub const THRESHOLD: f32 = 0.4;

    pub fn new(matcher: Matcher, threshold: f32) -> Self {
        let mut has_ids = vec![false; matcher.types.len()];
        for Indexed { entry, .. } in &matcher.index.entries {
            if let (Kind::Type(label), Some(_)) = (entry.kind, &entry.id) {
                has_ids[usize::from(label)] = true;
            }
        }
        let labels = (0..)
            .zip(&matcher.types)
            .filter(|&(label, _)| has_ids[usize::from(label)]);
        let linked =
            labels.map(|(label, name)| (types::key(name), (Kind::Type(label), OnceLock::new())));
        Self {
            linked: linked.collect(),
            matcher,
            threshold,
        }
    }

    pub fn matcher(&self) -> &Matcher {
        &self.matcher
    }

    pub fn matcher_mut(&mut self) -> &mut Matcher {
        &mut self.matcher
    }

    /// A link or none for each of the sorted `spans` of a document.
    pub fn link_spans(&self, words: &[impl AsRef<str>], spans: &[Span]) -> Vec<Option<Link>> {
        if self.linked.is_empty() {
            return vec![None; spans.len()];
        }
        let words: Vec<&str> = words.iter().map(AsRef::as_ref).collect();
        let mut long_forms = HashMap::new();
        for Definition { long, short } in abbreviations::definitions(&words) {
            let mention = spans.binary_search_by_key(&long.end, |span| span.end);
            let start = mention.map_or(long.start, |at| spans[at].start.min(long.start));
            long_forms
                .entry(&words[short])
                .or_insert(&words[start..long.end]);
        }
        let mut known = HashMap::new();
        let mut link = |span: &Span| {
            let mention = &words[span.words()];
            let by_long_form = || self.link(long_forms.get(mention)?, &span.label);
            let link = known.entry((mention, span.label.clone()));
            link.or_insert_with(|| by_long_form().or_else(|| self.link(mention, &span.label)))
                .clone()
        };
        spans.iter().map(&mut link).collect()
    }

    /// The id for one mention of type `label`. A listed name scores 1.
    pub fn link(&self, words: &[&str], label: &str) -> Option<Link> {
        let (kind, nearest) = self.linked.get(&types::key(label))?;
        let (id, score) = match self.listed(words, *kind) {
            Some(id) => (id?, 1.0),
            None => {
                let entries = self.matcher.index.entries.iter();
                let entries =
                    entries.filter(|it| it.entry.kind == *kind && !it.derived && !it.ambiguous);
                let names = entries.filter_map(|it| Some((it.entry.id.as_ref()?, &*it.entry.name)));
                let found = nearest
                    .get_or_init(|| Nearest::new(names))
                    .find(&words.join(" "));
                found.filter(|&(_, score)| score >= self.threshold)?
            }
        };
        Some(Link {
            id: id.to_owned(),
            score,
        })
    }

    /// The id of the entry that `words` spell most literally, in any case. `Some(None)` if that name
    /// has several ids and nothing decides among them.
    fn listed(&self, words: &[&str], kind: Kind) -> Option<Option<&str>> {
        let index = &self.matcher.index;
        let mut found = Vec::new();
        index.search(words, true, |candidate| {
            for indexed in &index.entries[index.of(candidate.node)] {
                if candidate.words.len() == words.len()
                    && indexed.entry.kind == kind
                    && indexed.entry.id.is_some()
                {
                    let distance = (
                        candidate.reading,
                        indexed.derived,
                        *indexed.spelling != *candidate.spelling,
                    );
                    found.push((distance, indexed));
                }
            }
        });
        let closest = found.iter().map(|&(distance, _)| distance).min()?;
        found.retain(|&(distance, _)| distance == closest);
        let (_, best) = found.iter().max_by_key(|(_, it)| it.entry.rank)?;
        let is_rival = |it: &Indexed| {
            it.entry.rivals(&best.entry) || (it.ambiguous && it.entry.rank == best.entry.rank)
        };
        Some(
            best.entry
                .id
                .as_deref()
                .filter(|_| !found.iter().any(|(_, it)| is_rival(it))),
        )
    }
}
