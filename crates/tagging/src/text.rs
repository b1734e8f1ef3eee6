//! The shape of a corpus: where each sentence lies among all of its words.

use std::ops::Range;

/// Training cuts longer sentences into passages of this many words, which bounds a batch's memory.
const PASSAGE_WORDS: usize = 200;

/// Positions among all the words of a corpus, counted across sentences.
pub type Words = Range<usize>;

#[derive(Clone, Debug)]
pub struct Sentences {
    /// Sentence `i` holds the words from `starts[i]` up to `starts[i + 1]`.
    starts: Vec<usize>,
}

impl Sentences {
    pub fn of<T>(sentences: &[impl AsRef<[T]>]) -> Self {
        Self::of_lengths(sentences.iter().map(|words| words.as_ref().len()))
    }

    pub fn of_lengths(lengths: impl IntoIterator<Item = usize>) -> Self {
        let mut starts = vec![0];
        for length in lengths {
            starts.push(starts[starts.len() - 1] + length);
        }
        Self { starts }
    }

    pub fn word_count(&self) -> usize {
        self.starts[self.starts.len() - 1]
    }

    pub fn ranges(&self) -> Vec<Words> {
        self.starts
            .windows(2)
            .map(|pair| pair[0]..pair[1])
            .collect()
    }

    /// The sentence id and word index of a position.
    pub fn locate(&self, position: usize) -> (usize, usize) {
        let sentence = self.starts.partition_point(|&start| start <= position) - 1;
        (sentence, position - self.starts[sentence])
    }

    /// The training examples: each sentence, a very long one in equal parts.
    pub fn passages(&self) -> Vec<Words> {
        let cut = |words: Words| {
            let size = words.len().div_ceil(words.len().div_ceil(PASSAGE_WORDS));
            words
                .clone()
                .step_by(size)
                .map(move |start| start..words.end.min(start + size))
        };
        self.ranges()
            .into_iter()
            .filter(|words| !words.is_empty())
            .flat_map(cut)
            .collect()
    }
}

/// At most `count` of the items, evenly spread, in order.
pub fn spread<T: Clone>(items: &[T], count: usize) -> Vec<T> {
    let count = count.min(items.len());
    (0..count)
        .map(|index| items[index * items.len() / count].clone())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passages_cover_every_word_once() {
        let sentences = Sentences::of(&[vec![(); 2], vec![], vec![(); 450]]);
        assert_eq!(sentences.passages(), [0..2, 2..152, 152..302, 302..452]);
        assert_eq!(sentences.locate(1), (0, 1));
        assert_eq!(sentences.locate(2), (2, 0));
    }
}
