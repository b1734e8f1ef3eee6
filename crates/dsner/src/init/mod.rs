//! Writes a pipeline for the user's own data, which is read first so that faults show now.

mod language;
mod options;
mod template;

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use dsner_corpus::TagSet;
use dsner_corpus::dictionary::Dictionary;
use dsner_corpus::matcher::{Case, Matcher, Report};
use dsner_corpus::read::{self, Labels, Options, Split};
use dsner_corpus::types::reconcile;
use dsner_engine::PROJECT_FILE;

pub use options::{InitOptions, LabelledFile};
use template::{Corpus, DataFile};

pub struct Initialised {
    /// The pipeline that was written.
    pub file: PathBuf,
    pub sentences: usize,
    /// What the dictionaries match in the text.
    pub matches: Report,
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
    let labelled = || {
        options
            .dev
            .iter()
            .chain(&options.test)
            .map(|file| &file.path)
    };
    ensure!(
        labelled()
            .chain([&options.text])
            .all(|path| path != Path::new("-")),
        "a pipeline reads its data at every run, so save it to a file first"
    );

    let train = DataFile {
        path: &options.text,
        reading: Options {
            labels: Labels::Ignored,
            ..options.reading.clone()
        },
    };
    let text = read::load(&[train.path], &train.reading)?;
    let mut matcher = Matcher::new(Dictionary::load(&options.dictionaries)?, Case::Auto);
    matcher.learn_case(&text.sentences);
    let (_, matches) = matcher.label(&text.sentences);
    matches.ensure_matches()?;

    let check = |file| check_labelled(file, &options.reading, &text, &matcher.types());
    let corpus = Corpus {
        train,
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
/// Labelled sentences often come from another tool than the text. So the text's format and its text
/// column apply only if the file can be read with them.
fn check_labelled<'a>(
    file: &'a LabelledFile,
    shared: &Options,
    text: &Split,
    types: &[String],
) -> Result<DataFile<'a>> {
    let mut attempts = Vec::new();
    for text_column in [shared.text_column.clone(), None] {
        for format in [file.format.or(shared.format), file.format] {
            if !attempts.contains(&(format, text_column.clone())) {
                attempts.push((format, text_column.clone()));
            }
        }
    }
    let mut errors: Vec<String> = Vec::new();
    for (format, text_column) in attempts {
        let reading = Options {
            format,
            text_column,
            labels: Labels::Required,
            ..shared.clone()
        };
        let _ = text;
        match read::load(&[&file.path], &reading) {
            Ok(split) => {
                let tags = split.tags.iter().flatten().flatten();
                reconcile(types, TagSet::from_tags(tags.map(String::as_str)).types())?;
                let path = &file.path;
                return Ok(DataFile { path, reading });
            }
            Err(error) => errors.push(format!("{error:#}")),
        }
    }
    let (first, last) = (&errors[0], &errors[errors.len() - 1]);
    ensure!(
        first == last,
        "{first}\nand without the text's --format and --text-column: {last}"
    );
    anyhow::bail!("{first}")
}
