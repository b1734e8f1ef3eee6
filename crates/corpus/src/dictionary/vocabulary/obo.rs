//! OBO flat files, versions 1.0 to 1.4.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::selection::{Concept, Selection};
use crate::read::text_file::TextFile;
use crate::record::excerpt;

const SCOPES: [&str; 4] = ["EXACT", "NARROW", "BROAD", "RELATED"];

#[derive(Default)]
struct Stanza {
    concept: Concept,
    parents: Vec<String>,
    is_obsolete: bool,
}

pub fn read(paths: &[PathBuf], selection: &mut Selection) -> Result<()> {
    let scopes = selection.settings.scopes.as_ref();
    let scopes: Vec<String> = scopes.map_or(vec![SCOPES[0].to_owned()], |it| {
        it.iter().map(|scope| scope.to_uppercase()).collect()
    });
    for scope in &scopes {
        ensure!(
            SCOPES.contains(&&**scope),
            "`{scope}` is not a scope of synonyms; use {}",
            SCOPES.join(", ")
        );
    }
    for path in paths {
        let mut source = TextFile::open(path)?;
        // `None` in the header and in stanzas of relations.
        let mut stanza: Option<Stanza> = None;
        let mut left_out = 0;
        while let Some(mut line) = source.next_line()? {
            while line.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1 {
                line.pop();
                line += &source.next_line()?.unwrap_or_default();
            }
            let line = line.trim();
            if line.starts_with('[') {
                finish(stanza.take(), selection).with_context(|| source.place())?;
                stanza = (line.starts_with("[Term]") || line.starts_with("[Instance]"))
                    .then(Stanza::default);
            } else if let Some(stanza) = stanza
                .as_mut()
                .filter(|_| !line.is_empty() && !line.starts_with('!'))
            {
                left_out += stanza.note(line, &scopes).with_context(|| source.place())?;
            }
        }
        finish(stanza, selection).with_context(|| source.place())?;
        if left_out > 0 && selection.settings.scopes.is_none() {
            tracing::info!(
                "{}: {left_out} synonyms that are not EXACT are left out; `scopes` can add them",
                source.name
            );
        }
    }
    Ok(())
}

impl Stanza {
    /// Reads one `tag: value`, and counts the synonyms that it leaves out.
    fn note(&mut self, line: &str, scopes: &[String]) -> Result<usize> {
        let pair = line.split_once(':');
        let (tag, rest) =
            pair.with_context(|| format!("expected `tag: value`, but found `{}`", excerpt(line)))?;
        match tag.trim() {
            "id" => self.concept.id = unquoted(rest),
            "name" => self.concept.names.push(unquoted(rest)),
            "is_a" | "instance_of" => self.parents.push(unquoted(rest)),
            "namespace" | "subset" => self.concept.classes.push(unquoted(rest)),
            "is_obsolete" => self.is_obsolete = unquoted(rest) == "true",
            tag @ ("synonym" | "exact_synonym" | "narrow_synonym" | "broad_synonym"
            | "related_synonym") => {
                let (synonym, after) = quoted(rest).context("this synonym is not in quotes")?;
                // Version 1.0 has the scope in the tag. Without any, it is RELATED.
                let stated = tag
                    .strip_suffix("_synonym")
                    .or(after.split([' ', '\t', '[']).find(|it| !it.is_empty()));
                let scope = SCOPES
                    .iter()
                    .find(|scope| stated.is_some_and(|it| it.eq_ignore_ascii_case(scope)));
                if !scopes
                    .iter()
                    .any(|kept| kept == scope.unwrap_or(&"RELATED"))
                {
                    return Ok(1);
                }
                self.concept.synonyms.push(synonym);
            }
            _ => {}
        }
        Ok(0)
    }
}

fn finish(stanza: Option<Stanza>, selection: &mut Selection) -> Result<()> {
    let Some(Stanza {
        mut concept,
        parents,
        is_obsolete: false,
    }) = stanza
    else {
        return Ok(());
    };
    ensure!(
        !concept.id.is_empty(),
        "the term that ends here has no `id`"
    );
    if let Some(hierarchy) = selection.hierarchy() {
        parents
            .iter()
            .for_each(|parent| hierarchy.link(&concept.id, parent));
    }
    concept.classes.push(concept.id.clone());
    selection.add(&concept)
}

/// The text before the first unescaped position at which `ends` holds, and the rest from there.
fn unescape(text: &str, ends: impl Fn(&str) -> bool) -> (String, &str) {
    let (mut value, mut chars) = (String::new(), text.chars());
    while !ends(chars.as_str()) {
        match chars.next() {
            Some('\\') => value.extend(
                chars
                    .next()
                    .map(|c| if matches!(c, 'n' | 't' | 'W') { ' ' } else { c }),
            ),
            Some(c) => value.push(c),
            None => break,
        }
    }
    (value, chars.as_str())
}

/// A value without its `{key=value}` modifiers and its `! comment`. Names of chemicals hold braces
/// that nobody escapes, so only those with `=` in them count.
fn unquoted(text: &str) -> String {
    let has_key = |rest: &str| {
        rest.chars()
            .find(|c| !c.is_alphanumeric() && !"_-:/.#".contains(*c))
            == Some('=')
    };
    let ends = |rest: &str| {
        let mark = rest.strip_prefix([' ', '\t']);
        mark.is_some_and(|mark| {
            mark.starts_with('!') || mark.strip_prefix('{').is_some_and(has_key)
        })
    };
    unescape(text, ends).0.trim().to_owned()
}

fn quoted(text: &str) -> Option<(String, &str)> {
    let (value, rest) = unescape(text.trim_start().strip_prefix('"')?, |rest| {
        rest.starts_with('"')
    });
    Some((value, rest.strip_prefix('"')?))
}
