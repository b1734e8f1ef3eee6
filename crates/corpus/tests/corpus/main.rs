//! The crate through its public interface, on files as users bring them.

mod columns;
mod dictionaries;
mod dictionary_tables;
mod exports;
mod files;
mod fuzz;
mod labels;
mod lexical;
mod linking;
mod matching;
mod offsets;
mod properties;
mod records;
mod scoring;
mod tables;
mod vocabularies;
mod writing;

use std::fmt::Debug;
use std::path::PathBuf;

use anyhow::Result;
use dsner_corpus::read::{self, Labels, Options, Split};
use dsner_corpus::{Record, tags};

struct Scratch(tempfile::TempDir);

impl Scratch {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn file(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }
}

fn labelled() -> Options {
    Options::new(None, Labels::Required)
}

fn records(name: &str, content: impl AsRef<[u8]>) -> Result<Vec<Record>> {
    read::records(Scratch::new().file(name, content), &Options::default())?.collect()
}

/// Loads a file, and shows it as [`show`] does.
fn load(name: &str, content: impl AsRef<[u8]>, options: &Options) -> Result<String> {
    Ok(show(&read::load(
        &[Scratch::new().file(name, content)],
        options,
    )?))
}

/// A split on one line, as in `[Zorn|Bay]LOC|wins // Next|sentence`.
fn show(split: &Split) -> String {
    let sentence = |(id, words): (usize, &Vec<String>)| {
        let mut words = words.clone();
        for span in split.tags.iter().flat_map(|tags| tags::to_spans(&tags[id])) {
            words[span.start].insert(0, '[');
            words[span.end - 1] += &format!("]{}", span.label);
        }
        words.join("|")
    };
    split
        .sentences
        .iter()
        .enumerate()
        .map(sentence)
        .collect::<Vec<_>>()
        .join(" // ")
}

fn words(text: &str) -> Vec<String> {
    text.split(' ').map(str::to_owned).collect()
}

/// `text` as Windows, old Macs and careless editors save it.
fn resaved(text: &str) -> Vec<Vec<u8>> {
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    vec![
        text.trim_end().into(),
        text.replace('\n', "\r\n").into(),
        text.replace('\n', "  \n").into(),
        format!("\n\n{}\n\n", text.replace("\n\n", "\n\n \n\n")).into(),
        marked.clone().into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        text.replace('\n', "\r").into(),
    ]
}

#[track_caller]
fn assert_fails<T: Debug>(result: Result<T>, parts: &[&str]) {
    let message = format!("{:#}", result.unwrap_err());
    for part in parts {
        assert!(
            message.contains(part),
            "`{part}` is missing from: {message}"
        );
    }
}
