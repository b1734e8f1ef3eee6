//! `mean_teacher`: types all the mentions, from the few that are typed.

mod run;
mod settings;

use anyhow::Result;
use dsner_audit::{log::STEPS, mentions::PREDICTIONS};
use dsner_engine::{Facts, Host, Input, Job, Kind, Output, Problems, Summary};

pub use self::settings::MeanTeacher;
use self::settings::{MentionReader, SECOND_REVISION};
use crate::{data, hardware, synonyms};

impl Kind for MeanTeacher {
    const NAME: &'static str = "mean_teacher";
    const VERSION: u32 = 2;
    const TRAINS: bool = true;
    const RESUMES: bool = true;

    fn check(&self, problems: &mut Problems) {
        self.find_problems(problems);
    }

    fn ignored(&self) -> Vec<&'static str> {
        self.unread_keys()
    }

    fn inputs(&self) -> Vec<Input> {
        vec![Input::one("mentions", data::MENTIONS)]
    }

    fn outputs(&self) -> Vec<Output> {
        vec![
            Output::new("predictions", data::PREDICTIONS, PREDICTIONS),
            Output::new("typed", data::MENTIONS, "typed.jsonl"),
            Output::new(STEPS, data::TABLE, STEPS),
        ]
    }

    fn facts(&self, _: &Host) -> Result<Facts> {
        let mut facts = synonyms::fact(self.method.word_noise, self.wordnet.as_ref())?;
        if self.vectors.is_none() {
            facts.extend(hardware::revision_fact(&self.encoder)?);
            if let Some(encoder) = &self.second_encoder
                && self.reader == MentionReader::Bilstm
            {
                facts.extend(hardware::revision_fact_as(SECOND_REVISION, encoder)?);
            }
        }
        Ok(facts)
    }

    fn run(&self, job: &Job) -> Result<Summary> {
        self.type_mentions(job)
    }
}
