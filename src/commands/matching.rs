//! `match`: text labelled by dictionary, on standard output.

use std::{
    env,
    path::{Path, PathBuf},
};

use anyhow::{Result, bail};
use clap::Args;
use dsner::{ChildCommand, Device, Project, RunSettings};
use dsner_corpus::{
    dictionary::DictionaryFile,
    matcher::{Case, Linker, Matcher, Rules, Variant},
};
use dsner_engine::Error;

use super::{
    common::Cache,
    reading::{Labelling, open_without},
};

#[derive(Args)]
pub struct Match {
    /// Name lists, tables or published vocabularies
    #[arg(long, value_name = "[TYPE=]PATH[,KEY=VALUE]", required_unless_present = "pipeline", num_args = 1..)]
    pub dict: Vec<String>,
    /// One file, folder or quoted glob, or - for standard input
    pub file: Option<PathBuf>,
    /// A list of names never to match
    #[arg(long, value_name = "PATH")]
    pub never: Vec<PathBuf>,
    /// How case counts: auto, sensitive or ignore
    #[arg(long, default_value_t)]
    pub case: Case,
    /// The same as --case ignore
    #[arg(long, conflicts_with = "case")]
    pub ignore_case: bool,
    /// The unlisted forms to match, among inversions, qualifiers, plurals and abbreviations; or none [default: plurals,abbreviations]
    #[arg(long, value_name = "A,B", value_parser = variants)]
    pub variants: Option<Variants>,
    /// Match with this pipeline's dictionaries and settings, running it until `match` if need be
    #[arg(long, conflicts_with_all = ["dict", "never", "case", "ignore_case", "variants"])]
    pub pipeline: Option<PathBuf>,
    /// Override a parameter of that pipeline
    #[arg(
        long,
        value_name = "STAGE.KEY=VALUE",
        requires = "pipeline",
        conflicts_with = "dict"
    )]
    pub set: Vec<String>,
    #[command(flatten)]
    pub labelling: Labelling,
    #[command(flatten)]
    pub cache: Cache,
}

/// Under this name clap takes the list as one value.
type Variants = Vec<Variant>;

fn variants(names: &str) -> Result<Variants> {
    let names = names.split(',').filter(|name| *name != "none");
    Ok(names.map(str::parse).collect::<Result<_, _>>()?)
}

pub fn by_dictionary(mut arguments: Match) -> Result<()> {
    // `--dict` takes every value that follows it, and so the text too unless an option intervenes.
    let file = arguments
        .file
        .take()
        .or_else(|| arguments.dict.pop().map(PathBuf::from));
    let Some(file) = file.filter(|_| !arguments.dict.is_empty() || arguments.pipeline.is_some())
    else {
        bail!(Error::Usage(
            "name the text to label after the dictionaries, or - for standard input".into()
        ));
    };
    let lists = arguments.dict.iter().map(|list| list.parse());
    let lists: Result<Vec<DictionaryFile>> = lists.collect();
    let lists = lists.map_err(|error| Error::Usage(format!("--dict: {error:#}")))?;
    let paths = lists.iter().map(|list| &list.path).chain(&arguments.never);
    let paths: Vec<PathBuf> = paths.cloned().collect();
    let open = || open_without(&file, &arguments.labelling, &paths);
    let (records, mut writer) = open()?;

    let mut linker = match &arguments.pipeline {
        Some(pipeline) => arguments.of_pipeline(pipeline)?,
        None => dsner::matcher(&lists, &arguments.never, &arguments.rules())?,
    };
    warn_of_conflicts(linker.matcher());
    // As in training, the text shows which types are common nouns. A pipe cannot be read twice, so
    // there each record is matched by what the text has shown up to its end.
    let learns = arguments.pipeline.is_none() && arguments.case() == Case::Auto;
    let reads_once = records.is_live() || file == Path::new("-");
    if learns && !reads_once {
        // The second reading gives the same warnings and errors, each in its place.
        tracing::subscriber::with_default(tracing::subscriber::NoSubscriber::default(), || {
            for record in open()
                .into_iter()
                .flat_map(|(records, _)| records)
                .flatten()
            {
                linker.matcher_mut().learn_case_from(&record);
            }
        });
    }
    for record in records {
        let record = record?;
        if learns && reads_once {
            linker.matcher_mut().learn_case_from(&record);
        }
        let spans = linker.matcher().spans_in_record(&record);
        writer.write_linked(
            &record,
            &spans,
            None,
            &linker.link_spans(&record.tokens(), &spans),
        )?;
    }
    writer.finish()
}

impl Match {
    fn case(&self) -> Case {
        if self.ignore_case {
            Case::Ignore
        } else {
            self.case
        }
    }

    fn rules(&self) -> Rules {
        Rules {
            case: self.case(),
            variants: self
                .variants
                .as_deref()
                .unwrap_or(Variant::DEFAULT)
                .to_vec(),
            link_threshold: Linker::THRESHOLD,
        }
    }

    fn of_pipeline(&self, pipeline: &Path) -> Result<Linker> {
        Project::open(pipeline, &self.cache.settings(&self.set))?.matcher(RunSettings {
            device: Device::Cpu,
            ..RunSettings::new(ChildCommand::new(env::current_exe()?, ["stage"]))
        })
    }
}

fn warn_of_conflicts(matcher: &Matcher) {
    let conflicts = matcher.conflicts();
    if let Some(first) = conflicts.first() {
        let (count, name, types) = (conflicts.len(), &first.entry, first.labels.join(" and "));
        tracing::warn!(
            "names listed under several types get no label: {count}, such as {name:?} ({types})"
        );
    }
}
