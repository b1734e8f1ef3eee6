//! Writes a pipeline for the user's own data, which is read first so that faults show now.

mod language;
mod options;
mod template;

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use dsner_corpus::TagSet;
use dsner_corpus::dictionary::{Dictionary, DictionaryFile};
use dsner_corpus::matcher::{Case, Matcher, Report, Variant};
use dsner_corpus::read::{self, Labels, Options, Split};
use dsner_corpus::types::reconcile;
use dsner_engine::PROJECT_FILE;

pub use options::{InitOptions, LabelledFile};
use template::{Corpus, DataFile};

pub struct Initialised {
    /// The pipeline that was written.
    pub file: PathBuf,
    pub sentences: usize,
    /// What the dictionaries match in the text, unless one is too large to read twice.
    pub matches: Option<Report>,
    /// The text is plainly not English, and the pipeline has English encoders.
    pub suggests_multilingual: bool,
}

pub fn init(options: &InitOptions) -> Result<Initialised> {
    let file = options.dir.join(PROJECT_FILE);
    ensure!(
        !file.exists(),
        "{} exists; edit it, or choose another folder",
        file.display()
    );
    let mut paths = options.labelled().chain([&options.text]);
    ensure!(
        paths.all(|path| path != Path::new("-")),
        "a pipeline reads its data at every run, so save it to a file first"
    );
    let Options {
        label_column,
        tag_column,
        tag_map,
        ..
    } = &options.reading;
    if options.labelled().next().is_none()
        && (label_column.is_some() || tag_column.is_some() || tag_map.is_some())
    {
        tracing::warn!("the options for labels have no effect without --dev or --test");
    }

    let (train, text) = read_text(options)?;
    let (matches, types) = preview(&options.dictionaries, &text)?.unzip();
    let check = |file| check_labelled(file, &options.reading, &text, types.as_deref());
    let corpus = Corpus {
        train,
        has_given_words: !text.running,
        dev: options.dev.as_ref().map(check).transpose()?,
        test: options.test.as_ref().map(check).transpose()?,
    };
    if let Some((dev, test)) = options.dev.as_ref().zip(options.test.as_ref())
        && !real_files([&dev.path])?.is_disjoint(&real_files([&test.path])?)
    {
        tracing::warn!("the dev set chooses the model, so as a test set it overstates accuracy");
    }

    fs::create_dir_all(&options.dir)
        .with_context(|| format!("cannot create {}", options.dir.display()))?;
    fs::write(&file, template::fill(options, &corpus)?)
        .with_context(|| format!("cannot write {}", file.display()))?;
    Ok(Initialised {
        file,
        sentences: text.sentences.len(),
        matches,
        suggests_multilingual: !options.multilingual
            && language::is_plainly_not_english(&text.sentences),
    })
}

/// The dictionaries' matches and types. A large vocabulary is left for the first run to read.
fn preview(lists: &[DictionaryFile], text: &Split) -> Result<Option<(Report, Vec<String>)>> {
    for list in lists {
        if list.is_large()? {
            return Ok(None);
        }
    }
    let mut matcher =
        Matcher::with_variants(Dictionary::load(lists)?, Case::Auto, Variant::DEFAULT);
    matcher.suggest_variants();
    matcher.learn_case(&text.sentences);
    let found = matcher.find_all(&text.sentences, &text.documents);
    let report = matcher.report(&text.sentences, &found);
    report.ensure_matches()?;
    Ok(Some((report, matcher.types())))
}

/// Reads the text without the lists and labelled files that lie among it, and returns how the
/// pipeline should read it.
fn read_text(options: &InitOptions) -> Result<(DataFile<'_>, Split)> {
    let files = real_files([&options.text])?;
    let mut lists = Vec::new();
    for list in &options.dictionaries {
        if files.len() > 1 && !files.is_disjoint(&real_files([&list.path])?) {
            lists.push(list.path.clone());
        }
    }
    let shared = &options.reading;
    let reading = Options {
        text_column: shared.text_column.clone(),
        word_column: shared.word_column,
        exclude: lists,
        ..Options::new(shared.format, Labels::Ignored)
    };
    // The corpus stage leaves out the labelled files by itself.
    let held_out = real_files(options.labelled().chain(&reading.exclude))?;
    let without = Options {
        exclude: held_out.into_iter().collect(),
        ..reading.clone()
    };
    let path = &options.text;
    Ok((DataFile { path, reading }, read::load(&[path], &without)?))
}

/// The real paths of all the files that `paths` stand for.
fn real_files<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Result<HashSet<PathBuf>> {
    let mut files = HashSet::new();
    for path in paths {
        for file in dsner_files::list(path)?.files {
            files.insert(file.canonicalize()?);
        }
    }
    Ok(files)
}

/// Reads a dev or test set, and returns the options with which the pipeline should read it.
///
/// Labelled sentences often come from another tool than the text. So the text's format, text column
/// and word column apply only as far as the file can be read with them.
fn check_labelled<'a>(
    file: &'a LabelledFile,
    shared: &Options,
    text: &Split,
    types: Option<&[String]>,
) -> Result<DataFile<'a>> {
    let mut attempts = Vec::new();
    for word_column in [shared.word_column, None] {
        for text_column in [shared.text_column.as_ref(), None] {
            for format in [file.format.or(shared.format), file.format] {
                if !attempts.contains(&(format, text_column, word_column)) {
                    attempts.push((format, text_column, word_column));
                }
            }
        }
    }
    let (path, mut errors) = (&file.path, Vec::new());
    for (format, text_column, word_column) in attempts {
        let reading = Options {
            format,
            text_column: text_column.cloned(),
            word_column,
            ..shared.clone()
        };
        match read::load_evaluation(&[path], &reading, text.running) {
            Ok(split) => {
                let tags = split.tags.iter().flatten().flatten();
                if let Some(types) = types {
                    reconcile(types, TagSet::from_tags(tags.map(String::as_str)).types())?;
                }
                return Ok(DataFile { path, reading });
            }
            Err(error) => errors.push(format!("{error:#}")),
        }
    }
    match (&errors[0], &errors[errors.len() - 1]) {
        (first, last) if first == last => bail!("{first}"),
        (first, last) => bail!("{first}\nWithout the text's format and columns: {last}"),
    }
}
