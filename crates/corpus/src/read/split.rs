//! Loading whole files as the sentences of a training, dev or test split.

use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::lines::TagLines;
use super::source::{Source, is_stdin};
use super::{Format, Labels, Options, columns, files, records};
use crate::record::excerpt;
use crate::{Place, Span, tags};

#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Split {
    /// None is empty.
    pub sentences: Vec<Vec<String>>,
    /// IOB2, one for each word; `None` unless every record is labelled.
    pub tags: Option<Vec<Vec<String>>>,
}

/// Reads `paths` in order as one split. Long running text is cut into sentences, records without
/// words are left out, and a split without any words is an error.
pub fn load(paths: &[impl AsRef<Path>], options: &Options) -> Result<Split> {
    Ok(load_with_places(paths, options)?.0)
}

fn load_with_places(paths: &[impl AsRef<Path>], options: &Options) -> Result<(Split, Vec<Place>)> {
    ensure!(
        options.labels_file.is_none() || paths.len() == 1,
        "a file of labels goes with one file of text"
    );
    let (mut sentences, mut all_tags, mut places) = (Vec::new(), Vec::new(), Vec::new());
    let mut unlabelled = None;
    for path in paths {
        for record in records(path, options)? {
            let record = record?;
            let words = record.tokens();
            let tags = record
                .spans
                .as_ref()
                .map(|spans| tags::to_iob2(spans, words.len()));
            for range in record.sentences() {
                sentences.push(
                    words[range.clone()]
                        .iter()
                        .map(|&word| word.to_owned())
                        .collect(),
                );
                places.push(record.place.clone());
                match &tags {
                    Some(tags) => all_tags.push(tags[range].to_vec()),
                    None => drop(unlabelled.get_or_insert_with(|| record.place.clone())),
                }
            }
        }
    }
    if sentences.is_empty() {
        let names: Vec<_> = paths
            .iter()
            .map(|path| path.as_ref().to_string_lossy())
            .collect();
        bail!(
            "there is no text in [{}]; check that the path and the text column are the right ones",
            names.join(", ")
        );
    }
    if let Some(place) = unlabelled.as_ref().filter(|_| !all_tags.is_empty()) {
        tracing::warn!("{place} has no labels, so those of the other records are not used");
    }
    Ok((
        Split {
            sentences,
            tags: unlabelled.is_none().then_some(all_tags),
        },
        places,
    ))
}

/// Reads IOB2 tags for the sentences `text`, from lines of tags alone or from any labelled files.
///
/// They are joined by position, so each sentence must have as many tags as words. Labelled files
/// may also divide the very same words into other sentences.
pub fn load_labels(
    paths: &[impl AsRef<Path>],
    options: &Options,
    text: &[Vec<String>],
) -> Result<Vec<Vec<String>>> {
    let options = &Options {
        labels: Labels::Required,
        ..options.clone()
    };
    let Some(first) = paths.first() else {
        bail!("no file of labels is named")
    };
    let first = first.as_ref();
    if holds_tags_alone(first, options)? {
        let (mut all_tags, mut places) = (Vec::new(), Vec::new());
        for path in paths {
            for file in files::expand(path.as_ref(), options.format)? {
                let mut lines = TagLines::open(&file, options)?;
                while let Some(tags) = lines.read()? {
                    if !tags.is_empty() {
                        all_tags.push(tags::to_iob2(&tags::to_spans(&tags), tags.len()));
                        places.push(lines.source.place());
                    }
                }
            }
        }
        check_lengths(&all_tags, &places, text, first)?;
        return Ok(all_tags);
    }

    let (Split { sentences, tags }, places) = load_with_places(paths, options)?;
    let tags = tags.expect("labels were required");
    if sentences.iter().flatten().eq(text.iter().flatten()) {
        return Ok(regroup(tags, text));
    }
    check_lengths(&tags, &places, text, first)?;
    let differing: Vec<usize> = (0..text.len())
        .filter(|&id| sentences[id] != text[id])
        .collect();
    let (count, place) = (differing.len(), &places[differing[0]]);
    tracing::warn!(
        "{count} labelled sentence(s) differ from the text in some word, first at {place}; joining by position"
    );
    Ok(tags)
}

/// Lines of tags mostly start with one, where columns start with a word. With bare types that may
/// not show, but then the lines differ in length, as columns do not.
fn holds_tags_alone(path: &Path, options: &Options) -> Result<bool> {
    if options.format.is_some() || options.labels_file.is_some() || is_stdin(path) {
        return Ok(options.format == Some(Format::Parallel) && options.labels_file.is_none());
    }
    let file = &files::expand(path, None)?[0];
    if !matches!(
        Format::from_extension(&files::extension(file)),
        None | Some(Format::Text)
    ) {
        return Ok(false);
    }
    let head = Source::open(file)?.head()?;
    let is_tag =
        |cell: &str| columns::looks_like_tag(cell) || super::tag_map::as_id(cell).is_some();
    let cells = || head.iter().flat_map(|line| line.split_whitespace());
    let tags_first = head
        .iter()
        .filter(|line| line.split_whitespace().next().is_some_and(is_tag))
        .count();
    let same_width = head
        .windows(2)
        .all(|pair| pair[0].split_whitespace().count() == pair[1].split_whitespace().count());
    let is_columns = columns::plainly(&head) || (same_width && head.len() > 1);
    Ok(2 * tags_first > head.len() || (!is_columns && cells().any(is_tag)))
}

fn check_lengths(
    tags: &[Vec<String>],
    places: &[Place],
    text: &[Vec<String>],
    path: &Path,
) -> Result<()> {
    for ((tags, place), words) in tags.iter().zip(places).zip(text) {
        ensure!(
            tags.len() == words.len(),
            "{place}: {} tags for the {} words of `{}`; the labels must follow the text word for word (text that is already split needs the format `parallel`)",
            tags.len(),
            words.len(),
            excerpt(&words.join(" "))
        );
    }
    ensure!(
        tags.len() == text.len(),
        "{} labels {} sentences, but the text has {}; check that they belong together",
        path.display(),
        tags.len(),
        text.len()
    );
    Ok(())
}

/// Divides tags as `text` divides its words. An entity that a sentence ends in becomes two.
fn regroup(tags: Vec<Vec<String>>, text: &[Vec<String>]) -> Vec<Vec<String>> {
    let mut tags = tags.into_iter().flatten();
    let sentence = |words: &Vec<String>| {
        let spans: Vec<Span> = tags::to_spans(&tags.by_ref().take(words.len()).collect::<Vec<_>>());
        tags::to_iob2(&spans, words.len())
    };
    text.iter().map(sentence).collect()
}
