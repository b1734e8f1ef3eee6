//! The text of a new pipeline file.

use std::fmt::Write;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};
use dsner_corpus::read::Options;
use toml::Value;

use super::options::InitOptions;

const VOCABULARY: &str = r#"
# Published vocabularies are read once, and not again when the text or a list changes.
[stages.vocabulary]
kind = "vocabulary"
"#;

const ENGLISH: &str = r#"# The default encoders read English. For other languages:
# [kinds.warm_up]
# encoder = "FacebookAI/xlm-roberta-base"
"#;

/// Two different encoders, since the networks learn from each other only where they differ.
const MULTILINGUAL: &str = r#"# These encoders read about a hundred languages.
[stages.tokenize]
encoder = "FacebookAI/xlm-roberta-base"
[stages.warm_up_a]
encoder = "FacebookAI/xlm-roberta-base"
[stages.warm_up_b]
encoder = "google-bert/bert-base-multilingual-cased"
"#;

pub(super) struct Corpus<'a> {
    pub train: DataFile<'a>,
    /// Whether the text comes split into words.
    pub has_given_words: bool,
    pub dev: Option<DataFile<'a>>,
    pub test: Option<DataFile<'a>>,
}

pub(super) struct DataFile<'a> {
    pub path: &'a Path,
    pub reading: Options,
}

pub(super) fn fill(options: &InitOptions, corpus: &Corpus) -> Result<String> {
    let folder = Folder(options.dir.canonicalize()?);
    let mut lines = folder.data_lines("train", &corpus.train)?;
    let splits = [
        ("dev", &corpus.dev, "choose the model and its decoding"),
        ("test", &corpus.test, "measure accuracy"),
    ];
    for (split, file, purpose) in splits {
        lines += &match file {
            Some(file) => folder.data_lines(split, file)?,
            None => format!("# {split} = \"{split}.jsonl\"  # labelled sentences that {purpose}\n"),
        };
    }
    if corpus.has_given_words {
        lines += "# resplit = true  # split the words again, if you will tag running text\n";
    }
    let [mut lists, mut vocabularies] = [String::new(), String::new()];
    for list in &options.dictionaries {
        let table = Value::try_from(list.with_path(folder.locate(&list.path)?))?;
        let lines = if list.is_vocabulary()? {
            &mut vocabularies
        } else {
            &mut lists
        };
        writeln!(lines, "  {table},")?;
    }
    let mut dictionaries = format!("dictionaries = [\n{lists}]");
    if !vocabularies.is_empty() {
        lines += &format!("{VOCABULARY}dictionaries = [\n{vocabularies}]\n");
        dictionaries.insert_str(0, "inputs.vocabularies = [\"vocabulary.names\"]\n");
    }
    Ok(format!(
        include_str!("pipeline.toml.in"),
        name = Value::from(folder.pipeline_name()),
        corpus = lines,
        dictionaries = dictionaries,
        encoders = if options.multilingual {
            MULTILINGUAL
        } else {
            ENGLISH
        },
    ))
}

/// The project's folder, by its real path.
struct Folder(PathBuf);

impl Folder {
    /// The folder's name, without the spaces and signs that a shell would need quoted.
    fn pipeline_name(&self) -> String {
        let name = self.0.file_name().unwrap_or_default().to_string_lossy();
        let is_sign = |c: char| c.is_ascii_punctuation() && c != '_';
        let name = name.replace(
            |c: char| is_sign(c) || c.is_whitespace() || c.is_control(),
            "-",
        );
        match name[..name.floor_char_boundary(200)].trim_matches('-') {
            "" => "pipeline".to_owned(),
            name => name.to_owned(),
        }
    }

    /// Relative, so that the folder and the data can move together.
    fn locate(&self, path: &Path) -> Result<String> {
        let absolute = path::absolute(path)?;
        // `..` and a glob's folder have no real path of their own to ask for.
        let mut folders = absolute
            .ancestors()
            .skip(usize::from(absolute.file_name().is_some()));
        let real = folders.find_map(|folder| {
            let below = absolute.strip_prefix(folder).ok()?;
            Some(folder.canonicalize().ok()?.join(below))
        });
        let relative = real.and_then(|real| pathdiff::diff_paths(real, &self.0));
        let text = relative.as_deref().and_then(Path::to_str);
        let text = text.with_context(|| format!("{} cannot be written in TOML", path.display()))?;
        Ok(if text.is_empty() { "." } else { text }.to_owned())
    }

    fn data_lines(&self, split: &str, DataFile { path, reading }: &DataFile) -> Result<String> {
        let number = |column: usize| Value::from(column as i64);
        let located = |path: &PathBuf| self.locate(path).map(Value::from);
        let exclude: Vec<_> = reading.exclude.iter().map(located).collect::<Result<_>>()?;
        let keys = [
            (
                "format",
                reading.format.map(|format| format.to_string().into()),
            ),
            ("text_column", reading.text_column.clone().map(Value::from)),
            ("word_column", reading.word_column.map(number)),
            (
                "label_column",
                reading.label_column.clone().map(Value::from),
            ),
            ("tag_column", reading.tag_column.map(number)),
            (
                "tag_map",
                reading.tag_map.as_ref().map(located).transpose()?,
            ),
            ("exclude", (!exclude.is_empty()).then(|| exclude.into())),
        ];
        let mut lines = format!("{split}.file = {}\n", Value::from(self.locate(path)?));
        for (key, value) in keys {
            if let Some(value) = value {
                writeln!(lines, "{split}.{key} = {value}")?;
            }
        }
        Ok(lines)
    }
}
