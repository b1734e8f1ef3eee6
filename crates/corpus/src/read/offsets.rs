//! From spans in characters, as files give them, to spans of words.

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::counting::{ADVICE, Counting};
use super::draft::GivenSpan;
use crate::record::excerpt;
use crate::{ByteRange, Record, Span, types};

/// Labels `record` with `spans`, which must agree with the labels that it has from tags. A word is
/// split where a span ends inside it, and the first such word is returned.
pub(super) fn attach(
    record: &mut Record,
    spans: &[GivenSpan],
    counting: Counting,
) -> Result<Option<String>> {
    let ruler = counting.ruler(&record.text);
    let mut located = Vec::new();
    for span in spans {
        let range = ruler.locate(span)?;
        ensure!(
            !record.presplit || span.text.is_some() || record.words_at(range).is_some(),
            "the span `{}` does not start and end with tokens; {ADVICE}",
            excerpt(range.of(&record.text))
        );
        located.push((range, span.label.as_str()));
    }
    located.sort();
    located.dedup();
    if let Some(pair) = located
        .windows(2)
        .find(|pair| pair[1].0.start < pair[0].0.end)
    {
        return Err(overlap(&record.text, pair[0], pair[1]));
    }

    let cuts = located
        .iter()
        .flat_map(|(range, _)| [range.start, range.end]);
    let pieces = cut(&record.words, cuts);
    let whole = std::mem::replace(&mut record.words, pieces);
    let mut pairs = whole.iter().zip(&record.words);
    let first_cut = pairs.find(|(word, piece)| word != piece);
    let first_cut = first_cut.map(|(word, _)| excerpt(word.of(&record.text)));
    if record.presplit && first_cut.is_some() {
        record.given_words = Some(whole);
    }
    let by_word = located.into_iter().map(|(range, label)| {
        let words = record.words_at(range).with_context(|| {
            let text = excerpt(range.of(&record.text));
            format!("the span `{text}` starts or ends outside every word; {ADVICE}")
        })?;
        Ok(Span::new(words, label))
    });
    let by_word: Vec<Span> = by_word.collect::<Result<_>>()?;
    if let Some(tagged) = &record.spans {
        check_agreement(record, tagged, &record.on_given_words(&by_word))?;
    }
    record.spans = Some(by_word);
    Ok(first_cut)
}

/// Both are over the given words.
fn check_agreement(record: &Record, tags: &[Span], spans: &[Span]) -> Result<()> {
    let same = |a: &Span, b: &Span| {
        a.words() == b.words()
            && (a.label == b.label || types::key(&a.label) == types::key(&b.label))
    };
    let shared = tags
        .iter()
        .zip(spans)
        .take_while(|(a, b)| same(a, b))
        .count();
    let sides = [(tags.get(shared), "tags"), (spans.get(shared), "spans")];
    let differing = sides
        .into_iter()
        .filter_map(|(span, side)| Some((span?, side)));
    let Some((span, side)) = differing.min() else {
        return Ok(());
    };
    let words = record.given_words.as_ref().unwrap_or(&record.words);
    let range = ByteRange {
        start: words[span.start].start,
        end: words[span.end - 1].end,
    };
    bail!(
        "this record's tags and spans disagree: only the {side} have {}; delete the field that is out of date, or name the right one as the label column",
        quote(&record.text, range, &span.label)
    )
}

pub(super) fn overlap(text: &str, a: (ByteRange, &str), b: (ByteRange, &str)) -> anyhow::Error {
    let [a, b] = [a, b].map(|(range, label)| quote(text, range, label));
    anyhow!("the spans {a} and {b} overlap; a word has one tag, so keep one of them")
}

fn quote(text: &str, range: ByteRange, label: &str) -> String {
    format!("`{}` ({label})", excerpt(range.of(text)))
}

/// Splits `words` at each of the sorted byte offsets `cuts`.
fn cut(words: &[ByteRange], cuts: impl Iterator<Item = usize>) -> Vec<ByteRange> {
    let mut cuts = cuts.peekable();
    let mut pieces = Vec::with_capacity(words.len());
    for &ByteRange { mut start, end } in words {
        while let Some(at) = cuts.next_if(|&at| at < end) {
            if at > start {
                pieces.push(ByteRange { start, end: at });
                start = at;
            }
        }
        pieces.push(ByteRange { start, end });
    }
    pieces
}
