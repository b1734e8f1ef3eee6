//! CoNLL-U, with a tag such as `name=B-PER` in its MISC column, and CoNLL-U Plus, whose first line
//! names its columns.

use anyhow::{Context, Result, ensure};
use serde_json::value::to_raw_value;

use crate::read::draft::{Draft, FormatReader};
use crate::read::fields::is_among;
use crate::read::options::Options;
use crate::read::tag_map::{self, TagMap, looks_like_tag};
use crate::read::text_file::{TextFile, check_size};
use crate::record::excerpt;
use crate::{ByteRange, Record, tags};

const WIDTH: usize = 10;
const NAMES_COLUMNS: &str = "# global.columns";

/// What corpora call their tags, as a key in MISC or as a column.
const ENTITY: &[&str] = &["name", "ner", "ne", "ner_tag", "namedentity", "entity_tag"];

pub fn is_start(head: &[String]) -> bool {
    let Some(word) = head.iter().find(|line| !line.starts_with('#')) else {
        return false;
    };
    let cells: Vec<&str> = word.trim_end().split('\t').collect();
    let is_first = cells[0] == "1" || cells[0].starts_with("1-");
    head[0].starts_with(NAMES_COLUMNS)
        || (is_first
            && cells.len() == WIDTH
            && !cells[2..WIDTH - 1].iter().any(|cell| looks_like_tag(cell)))
}

pub struct Conllu {
    file: TextFile,
    map: TagMap,
    reads_labels: bool,
    width: usize,
    form: usize,
    misc: Option<usize>,
    tag: Option<usize>,
}

/// One line of a sentence.
struct Token {
    id: String,
    form: String,
    tag: Option<String>,
    space_after: bool,
}

impl Conllu {
    pub fn new(file: TextFile, options: &Options, map: TagMap) -> Self {
        let index = |column: usize| column.saturating_sub(1);
        Self {
            file,
            map,
            reads_labels: options.reads_labels(),
            width: WIDTH,
            form: options.word_column.map_or(1, index),
            misc: Some(WIDTH - 1),
            tag: options.tag_column.map(index),
        }
    }

    /// A column of one's own has a prefix, as in `CONLL:NE`.
    fn name_columns(&mut self, names: &str) {
        let names: Vec<&str> = names.split_whitespace().collect();
        let find = |wanted: &[&str]| {
            let mut names = names.iter().filter_map(|name| name.rsplit(':').next());
            names.position(|name| is_among(name, wanted))
        };
        self.width = names.len();
        self.form = find(&["form"]).unwrap_or(self.form);
        self.misc = find(&["misc"]);
        self.tag = self.tag.or(find(ENTITY));
    }

    fn token(&self, line: &str) -> Result<Token> {
        let cells: Vec<&str> = line.trim_end().split('\t').collect();
        let needed = self.width.max(self.form.max(self.tag.unwrap_or(0)) + 1);
        ensure!(
            cells.len() >= needed,
            "`{}` has {} columns between tabs, where {needed} are needed",
            excerpt(line),
            cells.len()
        );
        let misc = || self.misc.iter().flat_map(|&at| cells[at].split('|'));
        let in_misc = || {
            misc().find_map(|item| match item.split_once('=') {
                Some((key, tag)) => is_among(key, ENTITY).then_some(tag),
                None => looks_like_tag(item).then_some(item),
            })
        };
        let extra = || {
            cells
                .get(self.width)
                .copied()
                .filter(|cell| looks_like_tag(cell))
        };
        let tag = self.tag.map(|at| cells[at]).or_else(in_misc).or_else(extra);
        let tag = tag.filter(|&tag| self.reads_labels && !matches!(tag, "_" | "*"));
        Ok(Token {
            id: cells[0].to_owned(),
            form: cells[self.form].to_owned(),
            tag: tag.map(|tag| self.map.name(tag)).transpose()?,
            space_after: misc().all(|item| item != "SpaceAfter=No"),
        })
    }
}

impl FormatReader for Conllu {
    fn read(&mut self) -> Result<Option<Draft>> {
        let (mut record, mut tokens, mut bytes) = (Record::default(), Vec::new(), 0);
        while let Some(line) = self.file.next_line()? {
            if let Some((key, value)) = line.split_once('=').filter(|_| line.starts_with('#')) {
                match key.trim() {
                    NAMES_COLUMNS => self.name_columns(value),
                    "# sent_id" => record.set_field("sent_id", to_raw_value(value.trim())?),
                    _ => {}
                }
            } else if line.trim().is_empty() && !tokens.is_empty() {
                break;
            } else if !line.trim().is_empty() && !line.starts_with('#') {
                if tokens.is_empty() {
                    record.place = self.file.place();
                }
                bytes += line.len();
                check_size(bytes, || record.place.clone())?;
                tokens.push(self.token(&line).with_context(|| self.file.place())?);
            }
        }
        if tokens.is_empty() {
            return Ok(None);
        }
        let lists_entities = tokens.iter().any(|token| token.tag.is_some());
        let mut names = Vec::new();
        for word in surface(tokens) {
            let start = record.text.len();
            record.text += &word.form;
            let end = record.text.len();
            record.words.push(ByteRange { start, end });
            record.text.extend(word.space_after.then_some(' '));
            names.push(word.tag.unwrap_or_else(|| tags::OUTSIDE.to_owned()));
        }
        record
            .text
            .truncate(record.words.last().map_or(0, |word| word.end));
        record.presplit = true;
        record.spans = lists_entities.then(|| tag_map::to_spans(&names));
        Ok(Some(Draft {
            record,
            offsets: None,
            lists_entities,
        }))
    }
}

/// The words as the text spells them. An empty node, numbered like `3.1`, is not in the text. A
/// contraction, numbered like `3-4`, gives its parts if they spell it (`do` `n't`), else itself (`du`).
fn surface(tokens: Vec<Token>) -> Vec<Token> {
    let is_empty_node = |token: &Token| token.id.contains('.') && token.id.parse::<f64>().is_ok();
    let mut tokens = tokens.into_iter().filter(|token| !is_empty_node(token));
    let mut words = Vec::new();
    while let Some(mut token) = tokens.next() {
        let count = token
            .id
            .split_once('-')
            .and_then(|(first, last)| last.parse::<usize>().ok()?.checked_sub(first.parse().ok()?));
        let count = count.map_or(0, |count| count.saturating_add(1));
        let mut parts: Vec<Token> = tokens.by_ref().take(count).collect();
        let spelt: String = parts.iter().map(|part| part.form.as_str()).collect();
        if token.tag.is_none() && spelt == token.form {
            for (at, part) in parts.iter_mut().enumerate() {
                part.space_after = at + 1 == count && token.space_after;
            }
            words.append(&mut parts);
        } else {
            let mut of_parts = parts.into_iter().filter_map(|part| part.tag);
            token.tag = token.tag.or(of_parts.find(|tag| tag != tags::OUTSIDE));
            words.push(token);
        }
    }
    words
}
