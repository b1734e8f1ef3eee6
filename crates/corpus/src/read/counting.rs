//! How a file counts its offsets. One span may fit a wrong way of counting by chance, so all the
//! spans of a file are weighed together.

use anyhow::{Result, bail, ensure};

use super::draft::{Draft, GivenSpan};
use crate::record::excerpt;
use crate::{ByteRange, CharRange, Record, words};

pub(super) const ADVICE: &str =
    "offsets count code points from 0, as Python does, and the end is exclusive";

#[derive(Clone, Copy)]
pub(super) struct Counting {
    name: &'static str,
    /// The units that a character counts for, given the one before it.
    width: fn(char, char) -> usize,
    /// What to add to the start and the end.
    shift: (isize, isize),
}

const fn units(name: &'static str, width: fn(char, char) -> usize) -> Counting {
    Counting {
        name,
        width,
        shift: (0, 0),
    }
}

const fn shifted(name: &'static str, shift: (isize, isize)) -> Counting {
    Counting {
        name,
        width: |_, _| 1,
        shift,
    }
}

const CODE_POINTS: Counting = units("in code points", |_, _| 1);

const OTHERS: [Counting; 8] = [
    units("in UTF-16 units", |_, c| c.len_utf16()),
    units("in bytes", |_, c| c.len_utf8()),
    units("with CRLF as one character", |before, c| {
        usize::from((before, c) != ('\r', '\n'))
    }),
    units("in UTF-16 units, with CRLF as one", |before, c| {
        c.len_utf16() - usize::from((before, c) == ('\r', '\n'))
    }),
    units("with each line break as CRLF", |before, c| {
        1 + usize::from(c == '\n' && before != '\r')
    }),
    shifted("with an inclusive end", (0, 1)),
    shifted("from 1", (-1, -1)),
    shifted("from 1, with an inclusive end", (-1, 0)),
];

/// A text, with the byte offset after each number of units. One inside a character has none.
pub(super) struct Ruler<'a> {
    text: &'a str,
    marks: Vec<Option<usize>>,
    shift: (isize, isize),
}

impl Counting {
    pub fn ruler(self, text: &str) -> Ruler<'_> {
        let (mut marks, mut before) = (Vec::with_capacity(text.len() + 1), ' ');
        for (at, c) in text.char_indices() {
            marks.extend((0..(self.width)(before, c)).map(|unit| (unit == 0).then_some(at)));
            before = c;
        }
        marks.push(Some(text.len()));
        Ruler {
            text,
            marks,
            shift: self.shift,
        }
    }
}

impl Ruler<'_> {
    /// The bytes of a span, without the spaces at its ends.
    pub fn locate(&self, span: &GivenSpan) -> Result<ByteRange> {
        let CharRange { start, end } = span.offsets;
        let mark = |at: usize, shift| *self.marks.get(at.checked_add_signed(shift)?)?;
        let (Some(first), Some(last)) = (mark(start, self.shift.0), mark(end, self.shift.1)) else {
            bail!(
                "the span {start}..{end} does not lie within the {} code points of `{}`; {ADVICE}",
                self.text.chars().count(),
                excerpt(self.text)
            );
        };
        ensure!(first < last, "the span {start}..{end} is empty; {ADVICE}");
        let covered = &self.text[first..last];
        if let Some(claimed) = &span.text {
            ensure!(
                covered == claimed || essence(covered) == essence(claimed),
                "the span {start}..{end} covers `{}`, not `{}`; {ADVICE}",
                excerpt(covered.trim()),
                excerpt(claimed.trim())
            );
        }
        let trimmed = covered.trim_start_matches(words::is_space);
        let first = last - trimmed.len();
        let last = first + trimmed.trim_end_matches(words::is_space).len();
        ensure!(
            first < last,
            "the span {start}..{end} covers only spaces; {ADVICE}"
        );
        Ok(ByteRange {
            start: first,
            end: last,
        })
    }
}

/// Tools that copy a span's text escape its line breaks, or turn them and its quotes into spaces.
fn essence(text: &str) -> String {
    let text = text.replace("\\n", "");
    text.replace(|c| words::is_space(c) || c == '"', "")
}

/// Code points, unless the file's spans fit another way of counting better. Other units are then
/// converted. Offsets that are all off by one are an error, since a suffix looks much the same.
pub(super) fn judge(drafts: &[Draft]) -> Result<Counting> {
    let listed = || {
        let drafts = drafts.iter();
        drafts.filter_map(|draft| Some((&draft.record, draft.offsets.as_ref()?)))
    };
    let all_fit = listed().all(|(record, spans)| {
        let ruler = CODE_POINTS.ruler(&record.text);
        spans
            .iter()
            .all(|span| fits(record, span, ruler.locate(span).ok()))
    });
    if all_fit {
        return Ok(CODE_POINTS);
    }
    let total: usize = listed().map(|(_, spans)| spans.len()).sum();
    let weighed = OTHERS.iter().rev().filter_map(|&other| {
        let mut evidence = Evidence::default();
        listed().for_each(|(record, spans)| evidence.add(record, spans, other));
        let needed = match other.shift {
            (0, 0) => evidence.against + 1,
            _ => (total * 9).div_ceil(10).max(3),
        };
        (evidence.in_favour >= needed).then_some((other, evidence))
    });
    let best = weighed.max_by_key(|(_, it)| it.in_favour.saturating_sub(it.against));
    let Some((other, evidence)) = best else {
        return Ok(CODE_POINTS);
    };
    let (name, example) = (other.name, &evidence.example);
    ensure!(
        other.shift == (0, 0) && 10 * evidence.against <= evidence.in_favour,
        "{example} if counted {name}, and {} of the file's {total} spans fit only so; {ADVICE}",
        evidence.in_favour
    );
    tracing::warn!("{example} if counted {name}, so the file's offsets are read that way");
    Ok(other)
}

/// How many spans speak for another way of counting, and how many for code points.
#[derive(Default)]
struct Evidence {
    in_favour: usize,
    against: usize,
    example: String,
}

impl Evidence {
    fn add(&mut self, record: &Record, spans: &[GivenSpan], other: Counting) {
        let text = &record.text;
        let rulers = [CODE_POINTS, other].map(|counting| counting.ruler(text));
        for span in spans {
            let [usual, theirs] = rulers.each_ref().map(|ruler| ruler.locate(span).ok());
            if usual == theirs {
                continue;
            }
            let (usual_fits, theirs_fits) = (fits(record, span, usual), fits(record, span, theirs));
            // Where words have no spaces between them, any offset falls between two.
            let convincing = theirs.filter(|&range| {
                let certain = span.text.is_some() || usual.is_none();
                theirs_fits && (certain || stands_apart(text, range, other))
            });
            match convincing {
                Some(range) if !usual_fits => {
                    if self.in_favour == 0 {
                        let (CharRange { start, end }, place) = (span.offsets, &record.place);
                        let covered = excerpt(range.of(text));
                        self.example =
                            format!("{place}: the span {start}..{end} covers `{covered}`");
                    }
                    self.in_favour += 1;
                }
                _ if theirs.is_none() || (usual_fits && !theirs_fits) => self.against += 1,
                _ => {}
            }
        }
    }
}

/// A span that covers the text it claims fits, even inside a word.
fn fits(record: &Record, span: &GivenSpan, range: Option<ByteRange>) -> bool {
    range.is_some_and(|range| span.text.is_some() || record.words_at(range).is_some())
}

fn stands_apart(text: &str, range: ByteRange, counting: Counting) -> bool {
    // In scripts without capitals, such as Korean, a particle of one letter often follows a name.
    let uncased = |c: char| c.is_alphabetic() && !c.is_lowercase() && !c.is_uppercase();
    !text[..range.start].ends_with(char::is_alphanumeric)
        && !text[range.end..].starts_with(char::is_alphanumeric)
        && (counting.shift == (0, 0) || !range.of(text).contains(uncased))
}
