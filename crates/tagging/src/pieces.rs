//! A corpus as subword pieces, and the windows in which an encoder reads it.

use crate::text::Words;

/// The piece ids of consecutive words. Every word has at least one.
#[derive(Clone, Debug, PartialEq)]
pub struct Pieces {
    ids: Vec<u32>,
    /// Word `i` has the ids from `starts[i]` up to `starts[i + 1]`.
    starts: Vec<usize>,
}

/// One sequence for the encoder: it reads `context` and labels `own`, which lies within.
#[derive(Clone, Debug, PartialEq)]
pub struct Window {
    pub context: Words,
    pub own: Words,
}

impl Default for Pieces {
    fn default() -> Self {
        Self {
            ids: Vec::new(),
            starts: vec![0],
        }
    }
}

impl<T: AsRef<[u32]>> Extend<T> for Pieces {
    fn extend<I: IntoIterator<Item = T>>(&mut self, words: I) {
        for word in words {
            assert!(
                !word.as_ref().is_empty(),
                "a word's label sits on its first piece"
            );
            self.ids.extend(word.as_ref());
            self.starts.push(self.ids.len());
        }
    }
}

impl<T: AsRef<[u32]>> FromIterator<T> for Pieces {
    fn from_iter<I: IntoIterator<Item = T>>(words: I) -> Self {
        let mut pieces = Self::default();
        pieces.extend(words);
        pieces
    }
}

impl Pieces {
    pub fn word_count(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn ids(&self, words: Words) -> &[u32] {
        &self.ids[self.starts[words.start]..self.starts[words.end]]
    }

    pub fn word(&self, word: usize) -> &[u32] {
        self.ids(word..word + 1)
    }

    /// Covers each passage with windows of at most `limit` pieces. Windows of a long passage
    /// overlap, so that words at a cut have context on both sides.
    pub fn windows(&self, passages: &[Words], limit: usize) -> Vec<Window> {
        let margin = limit / 8;
        let mut windows = Vec::with_capacity(passages.len());
        for passage in passages {
            let mut next = passage.start;
            while next < passage.end {
                let start = self.reach_back(next, margin).max(passage.start);
                let end = self.reach_on(start, limit).clamp(next + 1, passage.end);
                let cut = if end == passage.end {
                    end
                } else {
                    self.reach_back(end, margin)
                };
                let own = next..cut.max(next + 1);
                next = own.end;
                windows.push(Window {
                    context: start..end,
                    own,
                });
            }
        }
        windows
    }

    /// The earliest word from which `budget` pieces reach `word`.
    fn reach_back(&self, word: usize, budget: usize) -> usize {
        self.starts
            .partition_point(|&start| start + budget < self.starts[word])
    }

    /// The end of the longest run of words from `word` that fits in `budget` pieces.
    fn reach_on(&self, word: usize, budget: usize) -> usize {
        self.starts
            .partition_point(|&start| start <= self.starts[word] + budget)
            - 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_fit_and_label_every_word_once() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let count = rng.usize(1..300);
            let pieces: Pieces = (0..count).map(|_| vec![7; rng.usize(1..=8)]).collect();
            let cut = rng.usize(0..=count);
            let windows = pieces.windows(&[0..cut, cut..count], 32);
            assert!(
                windows
                    .iter()
                    .flat_map(|window| window.own.clone())
                    .eq(0..count)
            );
            for Window { context, own } in windows {
                assert!(context.start <= own.start && own.end <= context.end);
                assert!(context.end <= cut || context.start >= cut);
                assert!(pieces.ids(context).len() <= 32);
            }
        }
    }

    #[test]
    fn a_cut_has_context_on_both_sides() {
        let pieces: Pieces = (0..20).map(|_| [7]).collect();
        let passage = 0..20;
        let expected = [
            Window {
                context: 0..16,
                own: 0..14,
            },
            Window {
                context: 12..20,
                own: 14..20,
            },
        ];
        assert_eq!(pieces.windows(&[passage], 16), expected);
    }
}
