//! `match`: the distant labels, from dictionaries and from matches made elsewhere.

use std::{
    collections::{HashMap, HashSet},
    fs,
    slice::from_ref,
};

use anyhow::{Result, bail, ensure};
use dsner_corpus::{
    Span, WordLabel,
    dictionary::{Dictionary, DictionaryFile, Meaning},
    labels,
    matcher::{self, Case, Linker, Matcher, Report, Rules, Variant},
    read::Labels,
    store::{self, read_documents, read_labels, read_text, write_labels},
    table::Table,
    tags::OUTSIDE,
    types::Renames,
};
use dsner_engine::{Facts, File, Host, Input, Job, Kind, Output, Problems, Summary};
use serde::{Deserialize, Serialize};

use crate::{data, data_file::DataFile, vocabulary};

#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Match {
    dictionaries: Vec<DictionaryFile<File>>,
    /// Lists of names never to match.
    never: Vec<File>,
    /// Lists of names whose type is not known.
    unknown: Vec<File>,
    /// Corrected sentences, whose labels replace all others and are never overridden in training.
    trusted: Vec<DataFile>,
    case: Case,
    variants: Vec<Variant>,
    link_threshold: f32,
    prefer: Preference,
}

impl Default for Match {
    fn default() -> Self {
        Self {
            dictionaries: Vec::new(),
            never: Vec::new(),
            unknown: Vec::new(),
            trusted: Vec::new(),
            case: Case::default(),
            variants: Variant::DEFAULT.to_vec(),
            link_threshold: Linker::THRESHOLD,
            prefer: Preference::Dictionaries,
        }
    }
}

/// Which source decides a word that both label.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Preference {
    Dictionaries,
    Matches,
}

impl Match {
    fn dictionary(&self, job: &Job) -> Result<Dictionary> {
        let mut dictionary = vocabulary::load(job, &self.dictionaries)?;
        for names in job.input_list("vocabularies") {
            dictionary.add_stored(names)?;
        }
        add_lists(&mut dictionary, job, &self.never, Some(Meaning::Never))?;
        add_lists(&mut dictionary, job, &self.unknown, Some(Meaning::Unknown))?;
        Ok(dictionary)
    }

    /// The entries that an earlier audit's feedback brought, which the next audit's must keep.
    fn feedback(&self, job: &Job, banned: &Dictionary) -> Result<Table> {
        let mut added = Dictionary::new();
        for list in &self.dictionaries {
            for path in vocabulary::paths(job, list)? {
                if path
                    .file_name()
                    .is_some_and(|name| name.to_string_lossy().starts_with("additions"))
                {
                    added.add_files(&[path], list)?;
                }
            }
        }
        let lists = [("never", banned), ("additions", &added)];
        let rows = || {
            lists
                .iter()
                .flat_map(|&(list, names)| names.names().map(move |name| (list, name)))
        };
        let labels = rows().map(|(_, (_, meaning))| match meaning {
            Meaning::Type(label) => Some(label),
            Meaning::Unknown | Meaning::Never => None,
        });
        Ok(Table::new()
            .with("list", rows().map(|(list, _)| list))
            .with("name", rows().map(|(_, (name, _))| name))
            .with("type", labels))
    }

    /// Applies the `never` lists to matches made elsewhere.
    fn drop_banned(
        &self,
        names: Dictionary,
        text: &[Vec<String>],
        sources: &mut [Vec<Vec<WordLabel>>],
    ) {
        let banned = Matcher::new(names, self.case);
        for (words, labels) in sources
            .iter_mut()
            .flat_map(|source| text.iter().zip(source))
        {
            for span in labels::to_spans(labels) {
                let name = &words[span.words()];
                if banned
                    .find(name)
                    .iter()
                    .any(|found| found.end - found.start == name.len())
                {
                    labels[span.words()].fill(Some(OUTSIDE.into()));
                }
            }
        }
    }

    /// Puts the corrected labels on every sentence that has the same text, and says which those are.
    fn trust(
        &self,
        job: &Job,
        text: &[Vec<String>],
        merged: &mut [Vec<WordLabel>],
    ) -> Result<Vec<bool>> {
        let mut corrected = HashMap::new();
        let types = labels::tag_set(merged);
        for source in &self.trusted {
            for path in source
                .named_paths(job)?
                .iter()
                .filter(|path| dsner_audit::review::is_unedited(path))
            {
                tracing::warn!(
                    "{} is trusted exactly as the audit wrote it, so the teacher's guesses would be trained on as truth; correct its tags, and delete the lines that you did not check",
                    path.display()
                );
            }
            let split = source.read(job, Labels::Required)?;
            let mut labels = labels::from_tags(split.tags.unwrap_or_default());
            Renames::new(types.types(), labels::tag_set(&labels).types()).apply(&mut labels);
            let sentences = split.sentences.into_iter().zip(labels);
            corrected.extend(sentences.map(|(words, labels)| (letters(&words), (words, labels))));
        }
        if corrected.is_empty() {
            return Ok(vec![false; text.len()]);
        }
        let known: HashSet<String> = text.iter().map(|words| letters(words)).collect();
        let strays = corrected.iter().filter(|&(key, _)| !known.contains(key));
        if let Some(stray) = strays.map(|(_, (words, _))| words).min() {
            bail!(
                "the trusted sentence {:?} is not in the training text. Correct tags only, and leave the words as they are",
                stray.join(" ")
            );
        }
        let replace = |(words, labels): (&Vec<String>, &mut Vec<WordLabel>)| {
            let (from, fixed) = corrected.get(&letters(words))?;
            *labels = labels::transfer(from_ref(from), from_ref(fixed), from_ref(words))?.pop()?;
            Some(())
        };
        Ok(text
            .iter()
            .zip(merged)
            .map(replace)
            .map(|it| it.is_some())
            .collect())
    }
}

/// What is the same in a sentence however it is split into words.
fn letters(words: &[String]) -> String {
    words
        .iter()
        .flat_map(|word| word.split_whitespace())
        .collect()
}

impl Kind for Match {
    const NAME: &'static str = "match";
    const VERSION: u32 = 3;

    fn check(&self, problems: &mut Problems) {
        problems.range("link_threshold", self.link_threshold, 0.0..=1.0);
    }

    fn inputs(&self) -> Vec<Input> {
        vec![
            Input::one("text", data::TEXT),
            Input::optional_list("matches", data::LABELS),
            Input::optional_list("vocabularies", data::NAMES),
            Input::optional("test_text", data::TEXT),
        ]
    }

    fn outputs(&self) -> Vec<Output> {
        let from_names =
            |output: Output, inputs: &[&str]| output.from(&[inputs, &["vocabularies"]].concat());
        vec![
            from_names(
                Output::new("labels", data::LABELS, "labels.parquet"),
                &["text", "matches"],
            ),
            from_names(
                Output::new("entries", data::ENTRIES, "entries.parquet"),
                &["text"],
            ),
            from_names(Output::new("linker", data::LINKER, Linker::FILE), &[]),
            Output::new("feedback", data::TABLE, "feedback.parquet").from(&[]),
            Output::new("test_labels", data::LABELS, "test_labels.parquet"),
        ]
    }

    fn facts(&self, _: &Host) -> Result<Facts> {
        vocabulary::files_beside(&self.dictionaries)
    }

    fn run(&self, job: &Job) -> Result<Summary> {
        let text = read_text(job.input("text")?)?;
        let mut sources: Vec<_> = job
            .input_list("matches")
            .iter()
            .map(read_labels)
            .collect::<Result<_>>()?;
        let has_names =
            !(self.dictionaries.is_empty() && job.input_list("vocabularies").is_empty());
        ensure!(
            has_names || !sources.is_empty(),
            "there is nothing to label the text with: set `dictionaries`, or give the corpus `distant` labels"
        );
        let mut banned = Dictionary::new();
        add_lists(&mut banned, job, &self.never, Some(Meaning::Unknown))?;
        self.feedback(job, &banned)?
            .write(job.output("feedback")?)?;
        self.drop_banned(banned, &text, &mut sources);

        let dictionary = self.dictionary(job)?;
        Linker::write(&dictionary, self.link_threshold, job.output("linker")?)?;
        let rules = Rules {
            case: self.case,
            variants: self.variants.clone(),
            link_threshold: self.link_threshold,
        };
        let linker = Linker::fit_and_store(dictionary, rules, &text, job.dir())?;
        let documents = read_documents(job.input("text")?)?;
        let matches = linker.matcher().find_all(&text, &documents);
        let report = linker.matcher().report(&text, &matches);
        if has_names {
            report.ensure_matches()?;
        }
        label_test_text(job, linker.matcher())?;
        let matched = matcher::to_labels(&text, &matches);
        match self.prefer {
            Preference::Dictionaries => sources.insert(0, matched),
            Preference::Matches => sources.push(matched),
        }
        let mut merged = labels::merge(sources)?;
        let trusted = self.trust(job, &text, &mut merged)?;
        let entities: usize = merged
            .iter()
            .map(|labels| labels::to_spans(labels).len())
            .sum();
        ensure!(
            entities > 0,
            "the distant labels hold no entity, which leaves nothing to learn"
        );

        store::write_trusted_labels(job.output("labels")?, &merged, &trusted)?;
        entries(&linker, &text, &documents, &matches)?.write(job.output("entries")?)?;
        report
            .types_table()
            .write(job.dir().join("coverage.parquet"))?;
        report
            .fired_table()
            .write(job.dir().join("fired.parquet"))?;
        report
            .conflicts_table()
            .write(job.dir().join("conflicts.parquet"))?;
        let preview = report.preview();
        fs::write(job.dir().join("preview.txt"), preview.join("\n"))?;
        describe(&report, &preview);
        let types = labels::tag_set(&merged).types().len();
        Ok(Summary::new().note(format!("{entities} entities of {types} types")))
    }
}

fn add_lists(
    dictionary: &mut Dictionary,
    job: &Job,
    files: &[File],
    meaning: Option<Meaning>,
) -> Result<()> {
    for file in files {
        for path in vocabulary::paths(
            job,
            &DictionaryFile::<()>::default().with_path(file.clone()),
        )? {
            dictionary.add_file(path, meaning)?;
        }
    }
    Ok(())
}

/// The dictionary's own labels for the test set, which the model is compared with. Without a
/// dictionary the table has no rows.
fn label_test_text(job: &Job, matcher: &Matcher) -> Result<()> {
    let (text, documents) = match job
        .optional_input("test_text")
        .filter(|_| !matcher.types().is_empty())
    {
        Some(path) => (read_text(path)?, read_documents(path)?),
        None => Default::default(),
    };
    let labels = matcher::to_labels(&text, &matcher.find_all(&text, &documents));
    write_labels(job.output("test_labels")?, &labels)
}

/// For each word, the dictionary entry that covers it and that match's id.
fn entries(
    linker: &Linker,
    text: &[Vec<String>],
    documents: &[usize],
    matches: &[Vec<matcher::Match>],
) -> Result<Table> {
    let (mut entries, mut ids) = (Vec::new(), Vec::new());
    let mut sentences = text.iter().zip(matches);
    for document in documents.chunk_by(|a, b| a == b) {
        let (first, mut words, mut spans) = (entries.len(), Vec::new(), Vec::new());
        for (sentence, matches) in sentences.by_ref().take(document.len()) {
            let offset = words.len();
            words.extend(sentence);
            entries.resize(first + words.len(), None);
            for found in matches {
                let covered = offset + found.start..offset + found.end;
                entries[first..][covered.clone()].fill(Some(found.culprit(sentence)));
                spans.extend(found.label.map(|label| Span::new(covered, label)));
            }
        }
        ids.resize(entries.len(), None);
        for (span, link) in spans.iter().zip(linker.link_spans(&words, &spans)) {
            ids[first..][span.words()].fill(link.map(|link| link.id));
        }
    }
    Ok(store::keys(text)?.with("entry", entries).with("id", ids))
}

fn describe(report: &Report, preview: &[String]) {
    const SHOWN: usize = 8;
    for coverage in &report.types {
        let (label, matches) = (&coverage.label, coverage.matches);
        tracing::info!(
            "{label}: {matches} matches, from {} of {} entries",
            coverage.entries_fired,
            coverage.entries
        );
    }
    if !report.fired.is_empty() {
        let (matched, all) = (report.matched_sentences, report.sentences);
        tracing::info!("{matched} of {all} sentences have a match");
    }
    for line in preview {
        tracing::info!("{line}");
    }
    if !report.conflicts.is_empty() {
        let conflicts = report.conflicts.iter().take(SHOWN);
        let top: Vec<String> = conflicts
            .map(|conflict| format!("{:?} ({})", conflict.entry, conflict.labels.join(", ")))
            .collect();
        tracing::warn!(
            "names listed under several types are trained as unknown; conflicts.parquet has all {}: {}",
            report.conflicts.len(),
            top.join(", ")
        );
    }
}
