//! Choosing the format of a file. `.txt` and `.tsv` are each used for several, and standard input has
//! no extension, so there the first lines decide.

use std::path::Path;

use anyhow::{Result, bail};

use super::fields::{SENTENCE_ID, WORD, is_among};
use super::files;
use super::format::Format;
use super::formats::{conllu, layout, pubtator};
use super::options::{Labels, Options};
use super::tag_map::{as_id, looks_like_tag};
use super::text_file::TextFile;
use crate::words;

pub(super) fn format(path: &Path, file: &mut TextFile, options: &Options) -> Result<Format> {
    let by_name = Format::from_extension(&files::extension(path));
    let named = match (options.format, &options.labels_file) {
        (None | Some(Format::Parallel | Format::Text), Some(_)) => return Ok(Format::Parallel),
        (Some(format), Some(_)) => {
            bail!("a file of labels goes with the format `parallel`, not `{format}`")
        }
        (Some(_), _) if options.shared && by_name == Some(Format::Parquet) => by_name,
        (Some(_), _) if options.shared && is_json(&file.head()?) => Some(Format::Json),
        (named, _) => named,
    };
    let format = named.or(by_name);
    let is_final = match format {
        None | Some(Format::Columns | Format::Tsv) => false,
        Some(Format::Text) => named.is_some(),
        Some(_) => true,
    };
    if let Some(format) = format.filter(|_| is_final) {
        return Ok(format);
    }
    if named.is_none() && options.reads_labels() && files::brat_pair(path).is_some() {
        return Ok(Format::Brat);
    }

    let lines = file.first_lines(|lines| is_decisive(lines, format))?;
    let head: Vec<String> = lines
        .iter()
        .filter(|line| !is_blank(line))
        .cloned()
        .collect();
    refuse_by_name(&head, file, options)?;
    let numbered_columns = options.word_column.is_some() || options.tag_column.is_some();
    let names_columns = options.text_column.is_some() && !options.shared;
    Ok(match format {
        _ if !numbered_columns && conllu::is_start(&head) => Format::Conllu,
        Some(Format::Columns) => Format::Columns,
        Some(Format::Tsv) if named.is_some() || names_columns || heads_words(&head) => Format::Tsv,
        _ if head.first().is_some_and(|line| pubtator::is_title(line)) => Format::Pubtator,
        Some(Format::Tsv) if layout::is_plain(&head) => Format::Columns,
        Some(Format::Tsv) if numbered_columns && !options.shared => Format::Columns,
        Some(Format::Tsv) => Format::Tsv,
        _ if is_json(&head) => Format::Json,
        _ if heads_words(&head) => Format::Tsv,
        _ if options.labels == Labels::Required || numbered_columns => Format::Columns,
        _ if layout::is_plain(&head) || has_a_word_on_each_line(&lines) => {
            let name = &file.name;
            tracing::warn!(
                "reading {name} as columns, with a word on each line; if it is prose, set the format to `text`"
            );
            Format::Columns
        }
        _ => Format::Text,
    })
}

fn is_blank(line: &str) -> bool {
    line.trim().is_empty()
}

/// Whether these lines of live input tell its format. One line of prose or JSON does, so that it can
/// be answered at once. What may be columns takes a whole sentence, and a table its header.
fn is_decisive(lines: &[String], format: Option<Format>) -> bool {
    let Some(first) = lines.iter().find(|line| !is_blank(line)) else {
        return false;
    };
    let cells = layout::cells(first, false);
    let has_tag = match cells[..] {
        [_, .., tag, last] if as_id(last).is_some() => looks_like_tag(tag),
        [_, .., last] => looks_like_tag(last),
        _ => false,
    };
    let may_be_columns = format == Some(Format::Columns)
        || first.contains('\t')
        || layout::is_setting(first)
        || cells[0] == layout::DOCUMENT_START
        || (cells.len() <= 4 && (has_tag || layout::is_header(&cells)));
    match first.trim() {
        _ if format == Some(Format::Tsv) => true,
        "[" | "{" | "[{" => is_json(lines),
        _ => !may_be_columns || is_json(lines) || layout::has_sentence(lines),
    }
}

/// The start of some lines, without white space.
fn squeezed(lines: &[String]) -> String {
    let chars = lines.iter().flat_map(|line| line.chars());
    chars.filter(|c| !c.is_whitespace()).collect()
}

fn is_json(lines: &[String]) -> bool {
    let start = squeezed(lines);
    let has_pair = || start.contains("\",{\"");
    match start.trim_start_matches('[').as_bytes() {
        [b'{', b'"', ..] => start.contains("\":"),
        [b'"', ..] => start.starts_with('[') && has_pair(),
        _ => false,
    }
}

/// Whether JSON starts as `{"0": {`, with a record under each number.
pub(super) fn has_numbered_records(file: &mut TextFile) -> Result<bool> {
    let start = squeezed(&file.first_lines(|lines| squeezed(lines).len() >= 6)?);
    let key = start
        .strip_prefix("{\"")
        .and_then(|rest| rest.split_once("\":{"));
    Ok(key.is_some_and(|(key, _)| key.parse::<u64>().is_ok()))
}

/// Whether the first line heads a table of words that says which sentence each is in.
fn heads_words(head: &[String]) -> bool {
    let has = |names| {
        let mut cells = head.iter().take(1).flat_map(|line| line.split('\t'));
        cells.any(|cell| is_among(cell, names))
    };
    has(WORD) && has(SENTENCE_ID)
}

/// Words without tags: nearly every line is one word, and blank lines part them into sentences.
fn has_a_word_on_each_line(lines: &[String]) -> bool {
    let filled = || {
        lines
            .iter()
            .map(|line| line.trim())
            .filter(|line| !line.is_empty())
    };
    let sentences = lines.split(|line| is_blank(line));
    let sentences = sentences.filter(|words| !words.is_empty()).count();
    let single = filled()
        .filter(|line| words::split(line).len() == 1)
        .count();
    let spaced = filled().filter(|line| line.contains(' ')).count();
    let punctuated = filled().any(|line| matches!(line, "." | "," | "?" | "!" | "。" | "，"));
    let all = filled().count();
    (sentences >= 3 || punctuated)
        && all >= 3 * sentences
        && 4 * single >= 3 * all
        && 50 * spaced <= all
}

/// Formats that would otherwise fail as broken columns, or pass for prose.
fn refuse_by_name(head: &[String], file: &TextFile, options: &Options) -> Result<()> {
    let first = head.first().map_or("", |line| line.trim_start());
    let (format, advice) = if first.starts_with("#FORMAT=WebAnno") {
        ("WebAnno TSV", "export it as CoNLL 2002")
    } else if first.starts_with("#begin document") && options.word_column.is_none() {
        ("CoNLL-2012", "convert it to columns of words and IOB tags")
    } else if first.starts_with("<?xml") && options.reads_labels() {
        ("XML", "export UIMA XMI as CoNLL 2002, and BioC as PubTator")
    } else {
        return Ok(());
    };
    bail!(
        "{} is {format}, which dsner does not read; {advice}",
        file.name
    )
}
