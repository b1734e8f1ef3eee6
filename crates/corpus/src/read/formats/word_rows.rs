//! Tables with a word on each row. A sentence ends where its id changes, where the words' numbers
//! start again, or else at an empty row.

use std::collections::VecDeque;

use anyhow::{Context, Result};
use serde_json::value::{RawValue, to_raw_value};

use crate::read::draft::{Draft, FormatReader};
use crate::read::fields::{self, SENTENCE_ID, TAG, TEXT, WORD, WORDS, is_among, is_sentence_id};
use crate::read::format::Format;
use crate::read::options::Options;
use crate::read::tag_map::{self, TagMap, as_id, looks_like_tag};
use crate::read::text_file::check_size;
use crate::{Fields, Place, Record};

const WORD_NUMBER: &[&str] = &["word_id", "word_index", "token_id", "token_index", "id"];

/// How many rows show whether `id` numbers words or sentences.
const SAMPLE: usize = 100;

pub struct WordColumns {
    word: String,
    tag: Option<String>,
    sentence_ids: Vec<String>,
    word_number: Option<String>,
}

/// A cell as text. It is empty if it is null, nested or missing.
fn cell(row: &Fields, name: &str) -> String {
    let value = row.iter().find(|(field, _)| field == name);
    let value = value.and_then(|(_, value)| serde_json::from_str(value.get()).ok());
    value.as_ref().and_then(fields::scalar).unwrap_or_default()
}

/// The columns of a table that starts with this row, if it has a word on each.
pub fn columns(first: &Fields, options: &Options) -> Option<WordColumns> {
    let name_among = |names: &[&str]| {
        let at = fields::find(first, names, |json| !json.starts_with(['[', '{']))?;
        Some(first[at].0.clone())
    };
    let named_or = |named: &Option<String>, usual: &[&str]| match named {
        Some(name) => name_among(&[name]),
        None => name_among(usual),
    };
    let tag = named_or(&options.label_column, TAG);
    let tagged = tag.as_ref().map(|name| cell(first, name));
    let tagged = tagged.is_some_and(|tag| looks_like_tag(&tag) && !tag.contains(' '));
    let names = first.iter().map(|(name, _)| name.clone());
    let sentence_ids: Vec<String> = names.filter(|name| is_among(name, SENTENCE_ID)).collect();

    let word = named_or(&options.text_column, &[WORD, &["text"]].concat())?;
    let has_prose = TEXT
        .iter()
        .filter_map(|name| name_among(&[name]))
        .any(|name| {
            name != word && !(is_among(&name, SENTENCE_ID) && is_sentence_id(&cell(first, &name)))
        });
    let is_word = !cell(first, &word).trim().contains(' ');
    // Beside other columns, `words` may as well be a count.
    let is_only_of_words = !sentence_ids.is_empty()
        || first.iter().all(|(name, _)| {
            *name == word || Some(name) == tag.as_ref() || is_among(name, WORD_NUMBER)
        });
    let holds_words = match is_among(&word, WORD) {
        true => tagged || (is_word && !has_prose && is_only_of_words),
        false => tagged && is_word && (!sentence_ids.is_empty() || options.text_column.is_some()),
    };
    let has_tokens = fields::find(first, WORDS, |json| json.starts_with('[')).is_some();
    (holds_words && !has_tokens).then(|| WordColumns {
        word,
        tag: tag.filter(|_| options.reads_labels()),
        sentence_ids,
        word_number: name_among(WORD_NUMBER),
    })
}

pub type NextRow = Box<dyn FnMut() -> Result<Option<(Fields, Place)>> + Send>;

pub struct WordRows {
    next: NextRow,
    ahead: VecDeque<(Fields, Place)>,
    columns: WordColumns,
    /// A gap in the line numbers is an empty row.
    by_line: bool,
    map: TagMap,
}

impl WordRows {
    pub fn new(
        mut next: NextRow,
        mut columns: WordColumns,
        format: Format,
        map: TagMap,
    ) -> Result<Self> {
        let sample = std::iter::from_fn(|| next().transpose()).take(SAMPLE);
        let sample: Vec<_> = sample.collect::<Result<_>>()?;
        let repeats = |name: &mut String| {
            let mut pairs = sample.windows(2);
            pairs.any(|pair| cell(&pair[0].0, name) == cell(&pair[1].0, name))
        };
        if columns.sentence_ids.is_empty() {
            let id = columns
                .word_number
                .take_if(|name| is_among(name, &["id"]) && repeats(name));
            columns.sentence_ids.extend(id);
        }
        Ok(Self {
            next,
            ahead: sample.into(),
            by_line: matches!(format, Format::Csv | Format::Tsv) && columns.sentence_ids.is_empty(),
            columns,
            map,
        })
    }

    fn starts_sentence(
        &self,
        sentence: &[(Fields, Place)],
        (row, place): &(Fields, Place),
    ) -> bool {
        let (Some((first, _)), Some((last, last_place))) = (sentence.first(), sentence.last())
        else {
            return false;
        };
        // Some tables give the id on a sentence's first row only.
        let changes = |name: &String| {
            let id = cell(row, name);
            !id.is_empty() && id != cell(first, name)
        };
        let restarts = |name: &String| {
            let numbers = as_id(&cell(row, name)).zip(as_id(&cell(last, name)));
            numbers.is_some_and(|(this, before)| this < before)
        };
        self.columns.sentence_ids.iter().any(changes)
            || self.columns.word_number.iter().any(restarts)
            || (self.by_line && place.line > last_place.line.map(|line| line + 1))
    }

    /// The other columns pass through: the sentence's ids as they are, and the rest as lists.
    fn other_fields(&self, rows: &[(Fields, Place)]) -> Result<Fields> {
        let mut others = Fields::new();
        for (name, value) in &rows[0].0 {
            if self.columns.sentence_ids.contains(name) {
                others.push((name.clone(), value.clone()));
            } else if *name != self.columns.word && Some(name) != self.columns.tag.as_ref() {
                let values = rows
                    .iter()
                    .map(|(row, _)| row.iter().find(|it| it.0 == *name));
                let values: Vec<Option<&RawValue>> = values.map(|it| Some(&*it?.1)).collect();
                others.push((name.clone(), to_raw_value(&values)?));
            }
        }
        Ok(others)
    }
}

impl FormatReader for WordRows {
    fn read(&mut self) -> Result<Option<Draft>> {
        let (mut rows, mut bytes): (Vec<(Fields, Place)>, _) = (Vec::new(), 0);
        while let Some(row) = self
            .ahead
            .pop_front()
            .map_or_else(&mut self.next, |it| Ok(Some(it)))?
        {
            if self.starts_sentence(&rows, &row) {
                self.ahead.push_front(row);
                break;
            }
            bytes += row
                .0
                .iter()
                .map(|(_, value)| value.get().len())
                .sum::<usize>();
            rows.push(row);
            check_size(bytes, || rows[0].1.clone())?;
        }
        let Some((_, place)) = rows.first() else {
            return Ok(None);
        };
        let words: Vec<String> = rows
            .iter()
            .map(|(row, _)| cell(row, &self.columns.word).trim().to_owned())
            .collect();
        let mut record = Record::from_words(&words);
        if let Some(name) = &self.columns.tag {
            let tags = rows
                .iter()
                .map(|(row, place)| self.map.name(&cell(row, name)).context(place.clone()));
            record.spans = Some(tag_map::to_spans(&tags.collect::<Result<Vec<_>>>()?));
        }
        record.fields = self.other_fields(&rows)?;
        Ok(Some(Draft::from(record).at(place.clone())))
    }
}
