//! Which column holds the names, the synonyms, the type and the id.
//!
//! Settings decide, then headings, then what the cells look like. Where two columns fit equally, it
//! is an error.

use anyhow::{Result, anyhow, bail};

use super::content::{self, Content};
use super::headings;
use crate::dictionary::file::{Column, Settings};
use crate::read::fields::same_name;
use crate::record::excerpt;

/// With this many rows, a second column in which no value repeats is not one of types.
const FEW_ROWS: usize = 8;

#[derive(Default)]
pub struct Layout {
    /// Several where a name is in parts, such as a first and a last name.
    pub name: Vec<usize>,
    pub synonyms: Vec<usize>,
    pub label: Option<usize>,
    pub id: Option<usize>,
    pub obsolete: Option<usize>,
}

pub struct Columns<'a> {
    /// Empty without a header.
    pub headings: &'a [String],
    pub contents: Vec<Content<'a>>,
}

impl Columns<'_> {
    fn all(&self) -> std::ops::Range<usize> {
        0..self.contents.len()
    }

    pub fn heading(&self, at: usize) -> &str {
        self.headings.get(at).map_or("", |heading| heading.trim())
    }

    /// A column by its heading, or by its number and its first cell.
    pub fn show(&self, at: usize) -> String {
        match (self.heading(at), self.contents[at].cells().first()) {
            ("", Some(cell)) => format!("{} (`{}`, …)", at + 1, excerpt(cell)),
            ("", None) => format!("{} (empty)", at + 1),
            (heading, _) => format!("`{}`", excerpt(heading)),
        }
    }

    pub fn list(&self, columns: impl IntoIterator<Item = usize>) -> String {
        columns
            .into_iter()
            .map(|at| self.show(at))
            .collect::<Vec<_>>()
            .join(", ")
    }

    fn unclear(&self, what: &str, advice: &str) -> anyhow::Error {
        anyhow!(
            "it is not plain which column holds {what}; the columns are {}; {advice}",
            self.list(self.all())
        )
    }

    /// The column that a setting names. An empty heading names none.
    fn named(&self, key: &str, column: &Column) -> Result<Option<usize>> {
        let (heading, number) = match column {
            Column::Number(number) => (number.to_string(), Some(*number)),
            Column::Heading(heading) if heading.is_empty() => return Ok(None),
            Column::Heading(heading) => (heading.clone(), heading.parse().ok()),
        };
        let by_heading = || {
            let exact = self.all().find(|&at| self.heading(at) == heading);
            exact.or_else(|| self.all().find(|&at| same_name(self.heading(at), &heading)))
        };
        let by_number = number.and_then(|number| self.all().nth(number.checked_sub(1)?));
        match by_number.or_else(by_heading) {
            Some(at) => Ok(Some(at)),
            None => bail!(
                "`{key}` is `{heading}`, but the columns are {}",
                self.list(self.all())
            ),
        }
    }

    fn name_parts(&self, column: &Column) -> Result<Vec<usize>> {
        match (self.named("name_column", column), column) {
            (Err(_), Column::Heading(parts)) if parts.contains('+') => {
                let part = |part: &str| {
                    self.named("name_column", &Column::Heading(part.to_owned()))
                        .transpose()
                };
                parts.split('+').filter_map(part).collect()
            }
            (whole, _) => Ok(whole?.into_iter().collect()),
        }
    }
}

impl Layout {
    /// `needs_type` says that the names get their type from the table or else from its file's name.
    pub fn choose(columns: &Columns, settings: &Settings, needs_type: bool) -> Result<Self> {
        let named = |key, column: &Option<Column>| {
            column
                .as_ref()
                .map_or(Ok(None), |it| columns.named(key, it))
        };
        let synonyms = settings.synonym_columns.iter().flatten();
        let mut layout = Self {
            name: settings
                .name_column
                .as_ref()
                .map_or(Ok(Vec::new()), |it| columns.name_parts(it))?,
            synonyms: synonyms
                .filter_map(|it| columns.named("synonym_columns", it).transpose())
                .collect::<Result<_>>()?,
            label: named("type_column", &settings.type_column)?,
            id: named("id_column", &settings.id_column)?,
            obsolete: None,
        };
        layout.obsolete = layout.headed(columns, headings::OBSOLETE);
        if layout.name.is_empty() {
            layout.name = layout.name_by_heading(columns);
        }
        if settings.synonym_columns.is_none() {
            layout.synonyms = layout
                .free(columns)
                .filter(|&at| headings::is_of_synonyms(columns.heading(at)))
                .collect();
        }
        if settings.type_column.is_none() {
            let by_heading = layout.headed(columns, headings::TYPE);
            layout.label = by_heading.or_else(|| layout.type_by_content(columns, needs_type));
        }
        if layout.name.is_empty() {
            layout.name = layout.name_by_content(columns).into_iter().collect();
        }
        if layout.name.is_empty()
            && !layout.synonyms.is_empty()
            && layout.unused(columns).is_empty()
        {
            layout.name.push(layout.synonyms.remove(0));
        }
        if layout.name.is_empty() {
            let advice = "set `name_column` to its heading or number (on the command line, FILE,name_column=HEADING), and `synonym_columns` to any others with names";
            return Err(columns.unclear("the names", advice));
        }
        if settings.id_column.is_none() {
            layout.id = layout.id_column(columns);
        }
        let may_have_types = !layout.unused(columns).is_empty() && settings.type_column.is_none();
        if layout.label.is_none()
            && ((needs_type && may_have_types) || settings.branches().next().is_some())
        {
            return Err(columns.unclear(
                "the types",
                "set `type_column`, or give all the names one type as in TYPE=FILE",
            ));
        }
        Ok(layout)
    }

    fn free(&self, columns: &Columns) -> impl Iterator<Item = usize> + Clone {
        let taken = [self.label, self.id, self.obsolete];
        columns.all().filter(move |at| {
            !self.name.contains(at) && !self.synonyms.contains(at) && !taken.contains(&Some(*at))
        })
    }

    /// The columns that are not read, though they could hold names.
    pub fn unused(&self, columns: &Columns) -> Vec<usize> {
        let is_of_ids =
            |heading| headings::is_one_of(heading, headings::ID) || headings::suggests_ids(heading);
        let could_be_names = |&at: &usize| {
            columns.contents[at].is_text()
                && !headings::is_of_notes(columns.heading(at))
                && !is_of_ids(columns.heading(at))
        };
        self.free(columns).filter(could_be_names).collect()
    }

    /// The free column with the earliest of these headings.
    fn headed(&self, columns: &Columns, headings: &[impl AsRef<str>]) -> Option<usize> {
        let column = |heading: &str| {
            self.free(columns)
                .find(|&at| same_name(columns.heading(at), heading))
        };
        headings
            .iter()
            .map(AsRef::as_ref)
            .filter(|heading| !heading.is_empty())
            .find_map(column)
    }

    fn name_by_heading(&self, columns: &Columns) -> Vec<usize> {
        let parts = self
            .headed(columns, headings::FIRST_NAME)
            .zip(self.headed(columns, headings::LAST_NAME));
        let suggested: Vec<_> = self
            .free(columns)
            .filter(|&at| headings::suggests_names(columns.heading(at)))
            .collect();
        let holds_names = |&at: &usize| {
            let content = &columns.contents[at];
            !content.all(content::is_type_name)
                && !content.all(content::is_in_capitals)
                && !content.repeats()
        };
        let by_heading = self
            .headed(columns, headings::NAME)
            .filter(|at| !same_name(columns.heading(*at), "entity") || holds_names(at));
        match (by_heading, parts) {
            (Some(at), _) => vec![at],
            (None, Some((first, last))) => vec![first, last],
            (None, None) if suggested.is_empty() => self
                .headed(columns, &["label"])
                .filter(holds_names)
                .into_iter()
                .collect(),
            (None, None) => only(suggested.into_iter()).into_iter().collect(),
        }
    }

    fn type_by_content(&self, columns: &Columns, needs_type: bool) -> Option<usize> {
        let free = || self.free(columns);
        let content = |at: usize| &columns.contents[at];
        let is_tags =
            |&at: &usize| content(at).all(content::is_in_capitals) && content(at).repeats();
        let plain = only(free().filter(|&at| content(at).all(content::is_type_name)));
        let has_room = free().count() > usize::from(self.name.is_empty());
        if !columns.headings.is_empty() || !has_room {
            return plain.filter(|_| has_room);
        }
        // Without a header, the type follows the name.
        let second = free().find(|&at| at == 1).filter(|_| {
            let is_pair = columns.contents.len() == 2
                && content(0).is_text()
                && content(1).cells().len() < FEW_ROWS;
            let (cells, distinct) = (content(1).cells().len(), content(1).distinct());
            let may_be_types =
                is_pair || content(1).all(content::is_in_capitals) || 4 * distinct <= 3 * cells;
            let are_codes = content(0).is_text() && content(1).all(content::is_type_code);
            content(1).repeats()
                || (needs_type && (are_codes || content(1).is_text() && may_be_types))
        });
        let first = free()
            .find(|&at| at == 0)
            .filter(|at| is_tags(at) && !content(1).repeats());
        plain
            .or(first)
            .or(second)
            .or_else(|| only(free().filter(is_tags)))
    }

    fn name_by_content(&self, columns: &Columns) -> Option<usize> {
        let is_listed_first =
            columns.headings.is_empty() && self.label == Some(1) && columns.contents[0].is_text();
        let filled = self
            .free(columns)
            .filter(|&at| !columns.contents[at].cells().is_empty());
        let texts = self.unused(columns).into_iter();
        let is_of_ids = |&at: &usize| headings::is_one_of(columns.heading(at), headings::ID);
        is_listed_first
            .then_some(0)
            .or_else(|| only(texts))
            .or_else(|| only(filled).filter(|at| !is_of_ids(at)))
    }

    fn id_column(&self, columns: &Columns) -> Option<usize> {
        let [with_id, bare] = headings::ids_for(columns.heading(self.name[0]));
        let has_ids = |&at: &usize| columns.contents[at].all(content::is_id);
        // `country_id` beside `name` is another thing's id, and so it repeats.
        let is_own = |&at: &usize| {
            let content = &columns.contents[at];
            let is_likely = match columns.headings {
                [] => has_ids(&at),
                _ => headings::suggests_ids(columns.heading(at)),
            };
            is_likely && (at == 0 || content.distinct() == content.cells().len())
        };
        (self.headed(columns, &[with_id]))
            .or_else(|| self.headed(columns, &[bare]).filter(has_ids))
            .or_else(|| self.headed(columns, headings::ID))
            .or_else(|| only(self.free(columns).filter(is_own)))
    }
}

fn only(mut columns: impl Iterator<Item = usize>) -> Option<usize> {
    columns.next().filter(|_| columns.next().is_none())
}
