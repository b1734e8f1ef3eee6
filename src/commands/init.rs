//! `init`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use dsner::{InitOptions, LabelledFile};
use dsner_corpus::{dictionary::DictionaryFile, read::Format};

use super::{output::print, reading::Reading};

#[derive(Args)]
pub struct Init {
    /// The folder for pipeline.toml; its name becomes the pipeline's
    pub dir: PathBuf,
    /// The text to learn from: a file, a folder or a glob
    #[arg(long, value_name = "FILE")]
    pub text: PathBuf,
    /// Name lists, tables or published vocabularies
    #[arg(long, value_name = "[TYPE=]PATH[,KEY=VALUE]", required = true, num_args = 1..)]
    pub dict: Vec<DictionaryFile>,
    /// Labelled sentences that choose the model and its decoding; a hundred already help
    #[arg(long, value_name = "FILE")]
    pub dev: Option<PathBuf>,
    /// Labelled sentences that measure accuracy
    #[arg(long, value_name = "FILE")]
    pub test: Option<PathBuf>,
    /// Use encoders for languages other than English
    #[arg(long)]
    pub multilingual: bool,
    /// The dev set's format, where it is neither the text's nor told by its extension
    #[arg(long, value_name = "FORMAT", requires = "dev")]
    pub dev_format: Option<Format>,
    /// The test set's format, likewise
    #[arg(long, value_name = "FORMAT", requires = "test")]
    pub test_format: Option<Format>,
    #[command(flatten)]
    pub reading: Reading,
}

pub fn init(arguments: Init) -> Result<()> {
    let labelled = |path: Option<PathBuf>, format| path.map(|path| LabelledFile { path, format });
    let options = InitOptions {
        reading: arguments.reading.options(),
        dir: arguments.dir,
        text: arguments.text,
        dictionaries: arguments.dict,
        dev: labelled(arguments.dev, arguments.dev_format),
        test: labelled(arguments.test, arguments.test_format),
        multilingual: arguments.multilingual,
    };
    let made = dsner::init(&options)?;
    let sentences = made.sentences;
    if let Some(matches) = &made.matches {
        let types = matches.types.iter();
        let counts: Vec<_> = types
            .map(|found| format!("{} {}", found.matches, found.label))
            .collect();
        tracing::info!(
            "{sentences} sentences, with these matches: {}",
            counts.join(", ")
        );
        matches
            .preview()
            .iter()
            .for_each(|line| tracing::info!("{line}"));
    } else {
        tracing::info!(
            "{sentences} sentences. The vocabulary is large, so it is read only once: to see its \
             matches, run the pipeline with `--until match`"
        );
    }
    if options.dev.is_none() && options.test.is_none() {
        tracing::info!("without --dev or --test, accuracy is unmeasured");
    }
    let file = made.file.display();
    if made.suggests_multilingual {
        tracing::warn!(
            "the text does not look like English, which is all that the default encoders read; \
             uncomment the last two lines of {file}, or delete it and add --multilingual"
        );
    }
    print(format!(
        "wrote {file}; give it, or its folder, to `dsner run`"
    ))
}
