//! From tags as files spell them, numbers included, to names.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::options::Options;
use super::text_file::{TextFile, is_stdin};
use crate::{Span, tags};

pub(super) const FILE_NAME: &str = "tag_to_id.json";

/// The type of entities in files that tag with a bare `B` and `I`.
const UNNAMED_TYPE: &str = "ENTITY";

pub(super) fn beside(data: &Path) -> Option<PathBuf> {
    Some(data.with_file_name(FILE_NAME)).filter(|path| !is_stdin(data) && path.is_file())
}

/// The names of integer tags. It is empty where there is no map.
#[derive(Debug, Default)]
pub(crate) struct TagMap(HashMap<i64, String>);

impl TagMap {
    /// The map named in the options, or else the one beside `data`.
    pub fn for_file(data: &Path, options: &Options) -> Result<Self> {
        let path = options.tag_map.clone().or_else(|| beside(data));
        let Some(path) = path.filter(|_| options.reads_labels()) else {
            return Ok(Self::default());
        };
        let text = TextFile::open(&path)?.whole();
        let map = text.and_then(|text| Self::from_json(&serde_json::from_str(&text)?));
        map.with_context(|| {
            format!(
                "{} is not a tag map such as {{\"O\": 0, \"B-PER\": 1}}",
                path.display()
            )
        })
    }

    /// Reads names to ids, ids to names, or a list of names.
    pub fn from_json(json: &Value) -> Result<Self> {
        let pairs: Option<Vec<(i64, &str)>> = match json {
            Value::Array(names) => (0..)
                .zip(names)
                .map(|(id, name)| Some((id, name.as_str()?)))
                .collect(),
            Value::Object(map) => map
                .iter()
                .map(|(key, value)| match value {
                    Value::String(name) => Some((key.parse().ok()?, name.as_str())),
                    id => Some((id.as_i64()?, key.as_str())),
                })
                .collect(),
            _ => None,
        };
        let mut map = HashMap::new();
        for (id, name) in pairs.context("it does not pair names with whole numbers")? {
            if let Some(other) = map.insert(id, name.to_owned()) {
                bail!("`{other}` and `{name}` have the same number");
            }
        }
        Ok(Self(map))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The tag in the spelling that [`tags::to_spans`] reads. Without this, `b-per` or `B_PER` would
    /// pass for a bare type and quietly match nothing.
    pub fn name(&self, tag: &str) -> Result<String> {
        let mut tag = tag.trim();
        if let Some(id) = as_id(tag) {
            ensure!(
                !self.is_empty(),
                "the tag {id} is a number; put a {FILE_NAME} beside the file, or name a tag map"
            );
            tag = self
                .0
                .get(&id)
                .with_context(|| format!("the tag {id} is not in the tag map"))?;
        }
        let name = match tag.as_bytes() {
            b"O" | b"o" | b"_" => return Ok(tags::OUTSIDE.to_owned()),
            b"B" | b"I" | b"E" | b"S" => format!("{tag}-{UNNAMED_TYPE}"),
            [b'M', b'-', ..] => format!("I-{}", &tag[2..]),
            [
                first @ (b'B' | b'I' | b'E' | b'S' | b'L' | b'U' | b'b' | b'i'),
                b'-',
                ..,
            ]
            | [first @ (b'B' | b'I'), b'_', ..] => {
                format!("{}-{}", char::from(first.to_ascii_uppercase()), &tag[2..])
            }
            _ => tag.to_owned(),
        };
        ensure!(
            tags::type_of(&name).is_some_and(crate::types::is_name),
            "`{}` is not a tag; use O, or a type as in B-PER, without quotes or control characters",
            tag.escape_debug()
        );
        Ok(name)
    }
}

/// The entities of tags that [`TagMap::name`] gave. A bare `I` or `E` continues an entity of any type.
pub(super) fn to_spans(names: &[String]) -> Vec<Span> {
    use tags::Position::{Begin, End, Inside};
    let mut open = None;
    let typed = names.iter().map(|name| {
        let tag = match (tags::parse(name), open) {
            (Some((position @ (Inside | End), UNNAMED_TYPE)), Some(label)) => {
                Some((position, label))
            }
            (tag, _) => tag,
        };
        open =
            tag.and_then(|(position, label)| matches!(position, Begin | Inside).then_some(label));
        tag
    });
    let chunks = tags::chunks(typed).into_iter();
    chunks
        .map(|(words, label)| Span::new(words, label))
        .collect()
}

pub(super) fn looks_like_tag(cell: &str) -> bool {
    matches!(
        cell.as_bytes(),
        b"O" | [b'B' | b'I' | b'E' | b'S' | b'L' | b'U', b'-', _, ..]
    )
}

/// A whole number, also as pandas writes one after a column has held a gap.
pub(super) fn as_id(tag: &str) -> Option<i64> {
    tag.strip_suffix(".0").unwrap_or(tag).parse().ok()
}
