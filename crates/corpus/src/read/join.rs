//! Joining labels that were made elsewhere to the text that they are for.

use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::files;
use super::format::Format;
use super::formats::lines::TagLines;
use super::formats::{layout, pubtator};
use super::options::{Labels, Options};
use super::split::each_record;
use super::tag_map::{self, as_id, looks_like_tag};
use super::text_file::{TextFile, is_stdin};
use crate::record::excerpt;
use crate::{Place, WordLabel, labels, tags};

/// Reads labels for the sentences `text`, from lines of tags alone or from any labelled files. Those
/// of a rejected record are unknown.
///
/// Lines of tags are joined by position. Labelled files may also divide the same text into other
/// words and sentences.
pub fn load_labels(
    paths: &[impl AsRef<Path>],
    options: &Options,
    text: &[Vec<String>],
) -> Result<Vec<Vec<WordLabel>>> {
    let options = &Options {
        labels: Labels::Required,
        ..options.clone()
    };
    let Some(first) = paths.first().map(AsRef::as_ref) else {
        bail!("no file of labels is named")
    };
    let (mut all, mut places): (Vec<Vec<WordLabel>>, _) = (Vec::new(), Vec::new());
    if holds_tags_alone(first, options)? {
        for path in paths {
            for file in files::expand(path.as_ref(), options.format)? {
                let mut lines = TagLines::open(&file, options)?;
                while let Some(tags) = lines.read()? {
                    if !tags.is_empty() {
                        let tags = tags::to_iob2(&tag_map::to_spans(&tags), tags.len());
                        all.push(tags.into_iter().map(Some).collect());
                        places.push(lines.source.place());
                    }
                }
            }
        }
        check_lengths(&all, &places, text, first)?;
        return Ok(all);
    }

    let mut sentences: Vec<Vec<String>> = Vec::new();
    each_record(paths, options, |record| {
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
            all.push(range.map(|at| Some(tags.as_ref()?[at].clone())).collect());
            places.push(record.place.clone());
        }
    })?;
    if let Some(moved) = labels::transfer(&sentences, &all, text) {
        return Ok(moved);
    }
    check_lengths(&all, &places, text, first)?;
    let differing: Vec<usize> = (0..text.len())
        .filter(|&id| sentences[id] != text[id])
        .collect();
    let (count, place) = (differing.len(), &places[differing[0]]);
    tracing::warn!(
        "{count} labelled sentence(s) differ from the text in some word, first at {place}; joining by position"
    );
    Ok(all)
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
    if files::brat_pair(file).is_some() {
        return Ok(false);
    }
    let head = TextFile::open(file)?.head()?;
    if head
        .first()
        .is_some_and(|line| pubtator::is_title(line) || line.starts_with(['{', '[', '#']))
    {
        return Ok(false);
    }
    let is_tag = |cell: &str| looks_like_tag(cell) || as_id(cell).is_some();
    let cells = || head.iter().flat_map(|line| line.split_whitespace());
    let tags_first = head
        .iter()
        .filter(|line| line.split_whitespace().next().is_some_and(is_tag))
        .count();
    let same_width = head
        .windows(2)
        .all(|pair| pair[0].split_whitespace().count() == pair[1].split_whitespace().count());
    let is_columns = layout::is_plain(&head) || (same_width && head.len() > 1);
    // Columns that start with the word's number have a word after it.
    let all_tags = || {
        head.iter()
            .all(|line| line.split_whitespace().take(2).all(is_tag))
    };
    Ok((2 * tags_first > head.len() && (!same_width || all_tags()))
        || (!is_columns && cells().any(is_tag)))
}

fn check_lengths(
    tags: &[Vec<WordLabel>],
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
