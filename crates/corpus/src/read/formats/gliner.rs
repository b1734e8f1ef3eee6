//! GLiNER's training data: `{"tokenized_text": ["Zorn", "Bay"], "ner": [[0, 1, "LOC"]]}`. A span
//! gives the numbers of its first and last words.

use anyhow::Result;

use super::values;
use crate::read::draft::Draft;
use crate::read::fields;
use crate::read::options::Options;
use crate::{Fields, Record};

const WORDS: &str = "tokenized_text";

pub fn is_record(fields: &Fields) -> bool {
    let holds_spans = |json: &str| {
        let inside = json.strip_prefix('[');
        inside.is_some_and(|items| items.trim_start().starts_with(['[', ']']))
    };
    fields::has(fields, WORDS, '[') && fields::find(fields, &["ner"], holds_spans).is_some()
}

pub fn draft(fields: &mut Fields, options: &Options) -> Result<Draft> {
    let words = fields::take(fields, &[WORDS], &['['])?.unwrap_or_default();
    let mut record = Record::from_words(&values::require_words(&words)?);
    if options.reads_labels() {
        let name = options.label_column.as_deref().unwrap_or("ner");
        let spans = values::spans(&values::labels_under(fields, name)?, options)?;
        record.spans = Some(values::by_word_number(&spans, 1, &record)?);
        fields::remove(fields, name);
    }
    Ok(Draft {
        lists_entities: true,
        ..record.into()
    })
}
