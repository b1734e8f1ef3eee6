//! `init`: a pipeline file for the user's own data, which is read first so that faults show now.

use std::{
    fmt::Write,
    fs,
    path::{self, Path},
};

use anyhow::{Context, Result, ensure};
use dsner_corpus::{
    TagSet,
    dictionary::Dictionary,
    matcher::{Case, Matcher},
    read::{self, Labels, Options},
    types::reconcile,
};

use super::print;
use crate::arguments::Init;

pub fn init(arguments: Init) -> Result<()> {
    let file = arguments.dir.join("pipeline.toml");
    ensure!(
        !file.exists(),
        "{} exists; edit it, or choose another folder",
        file.display()
    );
    ensure!(
        arguments.text != Path::new("-"),
        "a pipeline reads its text at every run, so save it to a file first"
    );

    let text = read::load(&[&arguments.text], &arguments.reading.options())?.sentences;
    let mut matcher = Matcher::new(Dictionary::load(&arguments.dict)?, Case::Auto);
    matcher.learn_case(&text);
    let (_, report) = matcher.label(&text);
    report.ensure_matches()?;
    for path in arguments.dev.iter().chain(&arguments.test) {
        let tags = read::load(&[path], &Options::new(None, Labels::Required))?
            .tags
            .unwrap_or_default();
        reconcile(
            &matcher.types(),
            TagSet::from_tags(tags.iter().flatten().map(String::as_str)).types(),
        )?;
    }

    fs::create_dir_all(&arguments.dir)
        .with_context(|| format!("cannot create {}", arguments.dir.display()))?;
    fs::write(&file, pipeline(&arguments)?)
        .with_context(|| format!("cannot write {}", file.display()))?;
    let matches: Vec<String> = report
        .types
        .iter()
        .map(|found| format!("{} {}", found.matches, found.label))
        .collect();
    tracing::info!(
        "{} sentences, with these matches: {}",
        text.len(),
        matches.join(", ")
    );
    if arguments.dev.is_none() && arguments.test.is_none() {
        tracing::info!("without --dev or --test, accuracy is unmeasured");
    }
    print(format!(
        "wrote {}; give it, or its folder, to `dsner run`",
        file.display()
    ))
}

fn pipeline(arguments: &Init) -> Result<String> {
    let folder = arguments.dir.canonicalize()?;
    let quoted = |text: &str| toml::Value::from(text).to_string();
    // Relative, so that the folder and the data can move together.
    let located = |path: &Path| -> Result<String> {
        let absolute = path::absolute(path)?;
        let real = absolute
            .parent()
            .and_then(|parent| Some(parent.canonicalize().ok()?.join(absolute.file_name()?)));
        let relative = pathdiff::diff_paths(real.unwrap_or(absolute), &folder);
        let text = relative.as_deref().and_then(Path::to_str);
        Ok(quoted(text.with_context(|| {
            format!("{} cannot be written in TOML", path.display())
        })?))
    };

    let mut corpus = format!("train.file = {}\n", located(&arguments.text)?);
    if let Some(format) = arguments.reading.format {
        writeln!(corpus, "train.format = {}", quoted(&format.to_string()))?;
    }
    if let Some(column) = &arguments.reading.text_column {
        writeln!(corpus, "train.text_column = {}", quoted(column))?;
    }
    let splits = [
        ("dev", &arguments.dev, "choose the model and its decoding"),
        ("test", &arguments.test, "measure accuracy"),
    ];
    for (split, path, purpose) in splits {
        match path {
            Some(path) => writeln!(corpus, "{split} = {}", located(path)?)?,
            None => writeln!(
                corpus,
                "# {split} = \"{split}.jsonl\"  # labelled sentences that {purpose}"
            )?,
        }
    }
    let mut dictionaries = String::new();
    for list in &arguments.dict {
        let label = list
            .label
            .as_deref()
            .map(|label| format!(", type = {}", quoted(label)))
            .unwrap_or_default();
        writeln!(
            dictionaries,
            "  {{ file = {}{label} }},",
            located(&list.path)?
        )?;
    }
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
    let name = Some(name.trim_matches('-'))
        .filter(|name| !name.is_empty())
        .unwrap_or("pipeline");
    Ok(format!(
        include_str!("pipeline.toml.in"),
        name = quoted(name),
        corpus = corpus,
        dictionaries = dictionaries
    ))
}
