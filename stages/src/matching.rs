//! `match`: the distant labels, from dictionaries and from matches made elsewhere.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, bail, ensure};
use dsner_corpus::{
    WordLabel,
    dictionary::{Dictionary, Meaning},
    labels,
    matcher::{Case, Matcher, Report},
    read::Labels,
    store::{self, read_labels, read_text, write_labels},
    table::Table,
    tags::OUTSIDE,
    types::Renames,
};
use dsner_engine::{File, Input, Job, Kind, Output, Summary};
use serde::{Deserialize, Serialize};

use crate::{
    data,
    source::{Source, data_files},
};

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Match {
    dictionaries: Vec<NameList>,
    /// Lists of names never to match.
    never: Vec<File>,
    /// Lists of names whose type is not known.
    unknown: Vec<File>,
    /// Corrected sentences, whose labels replace all others and are never overridden in training.
    trusted: Vec<Source>,
    case: Case,
    prefer: Preference,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct NameList {
    file: File,
    #[serde(rename = "type")]
    label: Option<String>,
}

/// Which source decides a word that both label.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Preference {
    #[default]
    Dictionaries,
    Matches,
}

impl Match {
    fn matcher(&self, job: &Job, text: &[Vec<String>]) -> Result<Matcher> {
        let typed = self
            .dictionaries
            .iter()
            .map(|list| (&list.file, list.label.as_deref().map(Meaning::Type)));
        let never = self.never.iter().map(|file| (file, Some(Meaning::Never)));
        let unknown = self
            .unknown
            .iter()
            .map(|file| (file, Some(Meaning::Unknown)));
        let mut dictionary = Dictionary::new();
        for (file, meaning) in typed.chain(never).chain(unknown) {
            for path in data_files(job, file, None)? {
                dictionary.add_file(path, meaning)?;
            }
        }
        let mut matcher = Matcher::new(dictionary, self.case);
        matcher.learn_case(text);
        Ok(matcher)
    }

    /// Applies the `never` lists to matches made elsewhere.
    fn drop_banned(
        &self,
        job: &Job,
        text: &[Vec<String>],
        sources: &mut [Vec<Vec<WordLabel>>],
    ) -> Result<()> {
        let mut names = Dictionary::new();
        for file in &self.never {
            for path in data_files(job, file, None)? {
                names.add_file(path, Some(Meaning::Unknown))?;
            }
        }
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
        Ok(())
    }

    /// Puts the corrected labels on every sentence that has the same words, and says which those are.
    fn trust(
        &self,
        job: &Job,
        text: &[Vec<String>],
        merged: &mut [Vec<WordLabel>],
    ) -> Result<Vec<bool>> {
        let mut corrected = HashMap::new();
        let types = labels::tag_set(merged);
        for source in &self.trusted {
            let split = source.read(job, Labels::Required)?;
            let mut labels = labels::from_tags(split.tags.unwrap_or_default());
            Renames::new(types.types(), labels::tag_set(&labels).types()).apply(&mut labels);
            corrected.extend(split.sentences.into_iter().zip(labels));
        }
        let known: HashSet<&Vec<String>> = text.iter().collect();
        if let Some(stray) = corrected
            .keys()
            .filter(|words| !known.contains(words))
            .min()
        {
            bail!(
                "the trusted sentence {:?} is not in the training text. Correct tags only, and leave the words as they are",
                stray.join(" ")
            );
        }
        let replace = |(words, labels): (&Vec<String>, &mut Vec<WordLabel>)| {
            corrected
                .get(words)
                .map(|fixed| labels.clone_from(fixed))
                .is_some()
        };
        Ok(text.iter().zip(merged).map(replace).collect())
    }
}

impl Kind for Match {
    const NAME: &'static str = "match";
    const VERSION: u32 = 1;

    fn inputs(&self) -> Vec<Input> {
        vec![
            Input::one("text", data::TEXT),
            Input::optional_list("matches", data::LABELS),
            Input::optional("test_text", data::TEXT),
        ]
    }

    fn outputs(&self) -> Vec<Output> {
        let mut outputs = vec![
            Output::new("labels", data::LABELS, "labels.parquet").from(&["text", "matches"]),
            Output::new("entries", data::ENTRIES, "entries.parquet").from(&["text"]),
        ];
        if !self.dictionaries.is_empty() {
            outputs.push(Output::new(
                "test_labels",
                data::LABELS,
                "test_labels.parquet",
            ));
        }
        outputs
    }

    fn run(&self, job: &Job) -> Result<Summary> {
        let text = read_text(job.input("text")?)?;
        let mut sources: Vec<_> = job
            .input_list("matches")
            .iter()
            .map(read_labels)
            .collect::<Result<_>>()?;
        ensure!(
            !(sources.is_empty() && self.dictionaries.is_empty()),
            "there is nothing to label the text with: set `dictionaries`, or give the corpus `distant` labels"
        );
        self.drop_banned(job, &text, &mut sources)?;
        let matcher = self.matcher(job, &text)?;
        let (matched, report) = matcher.label(&text);
        if !self.dictionaries.is_empty() {
            report.ensure_matches()?;
            let test = job.optional_input("test_text").map(read_text).transpose()?;
            write_labels(
                job.output("test_labels")?,
                &matcher.label(&test.unwrap_or_default()).0,
            )?;
        }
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
        entries(&matcher, &text)?.write(job.output("entries")?)?;
        report
            .types_table()
            .write(job.dir().join("coverage.parquet"))?;
        report
            .fired_table()
            .write(job.dir().join("fired.parquet"))?;
        report
            .conflicts_table()
            .write(job.dir().join("conflicts.parquet"))?;
        describe(&report);
        let types = labels::tag_set(&merged).types().len();
        Ok(Summary::new().note(format!("{entities} entities of {types} types")))
    }
}

/// The dictionary entry that covers each word, if any.
fn entries(matcher: &Matcher, text: &[Vec<String>]) -> Result<Table> {
    let of_sentence = |words: &Vec<String>| {
        let mut entries = vec![None; words.len()];
        for found in matcher.find(words) {
            entries[found.start..found.end].fill(Some(found.entry));
        }
        entries
    };
    Ok(store::keys(text)?.with("entry", text.iter().flat_map(of_sentence)))
}

fn describe(report: &Report) {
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
        let top: Vec<String> = report
            .fired
            .iter()
            .take(SHOWN)
            .map(|fired| format!("{:?} {}", fired.entry, fired.matches))
            .collect();
        let (matched, all) = (report.matched_sentences, report.sentences);
        tracing::info!(
            "{matched} of {all} sentences have a match; most often {}",
            top.join(", ")
        );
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
