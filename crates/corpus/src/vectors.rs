//! Word vectors in the text formats of GloVe and word2vec: on each line, a word and its numbers.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::read::text_file::TextFile;

const MAX_DIMENSIONS: usize = 10_000;

/// The vector of each of `words`, or failing that of its lower case; all are of one length. The file
/// is streamed, and the vectors of other words are not kept.
pub fn read(path: &Path, words: &[String]) -> Result<Vec<Option<Vec<f32>>>> {
    let forms = |word: &String| [word.clone(), word.to_lowercase()];
    let mut wanted: HashMap<String, Option<Vec<f32>>> = words
        .iter()
        .flat_map(forms)
        .map(|form| (form, None))
        .collect();
    let (mut source, mut dimensions) = (TextFile::open(path)?, None);
    while let Some(line) = source
        .next_line()
        .context("vectors must be text, not word2vec's binary format")?
    {
        let fields: Vec<&str> = line.split_ascii_whitespace().collect();
        match (fields.as_slice(), dimensions) {
            ([], _) => continue,
            // word2vec starts with the number of words and of dimensions.
            ([count, size], None)
                if count.parse::<u64>().is_ok() && size.parse::<usize>().is_ok() =>
            {
                dimensions = size.parse().ok();
                continue;
            }
            _ => {}
        }
        let size = *dimensions.get_or_insert(fields.len() - 1);
        let wrong = || {
            format!(
                "{}: expected a word and {size} numbers, with spaces between them",
                source.place()
            )
        };
        ensure!(
            (1..=MAX_DIMENSIONS).contains(&size),
            "{}: expected a word and 1 to {MAX_DIMENSIONS} numbers, with spaces between them",
            source.place()
        );
        // Some published files have words with spaces in them, which match nothing.
        let (word, numbers) = fields.split_at(
            fields
                .len()
                .checked_sub(size)
                .filter(|&at| at > 0)
                .with_context(wrong)?,
        );
        ensure!(
            word.len() == 1
                || word[word.len() - 1].parse::<f32>().is_err()
                || !word[word.len() - 1].contains('.'),
            wrong()
        );
        if let ([_], Some(slot @ None)) = (word, wanted.get_mut(word[0])) {
            let parse = |number: &&str| {
                number
                    .parse()
                    .ok()
                    .filter(|number: &f32| number.is_finite())
            };
            *slot = Some(
                numbers
                    .iter()
                    .map(parse)
                    .collect::<Option<_>>()
                    .with_context(wrong)?,
            );
        }
    }
    let vectors: Vec<_> = words
        .iter()
        .map(|word| forms(word).iter().find_map(|form| wanted[form].clone()))
        .collect();
    ensure!(
        vectors.iter().any(Option::is_some),
        "{} has a vector for no word of the text",
        source.name
    );
    Ok(vectors)
}
