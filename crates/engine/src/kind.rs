//! What a kind of stage declares about itself.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Facts, Host, Input, Job, Output, Problems, Summary};

/// A kind of stage, implemented by the struct that holds its parameters.
///
/// The struct is hashed for the cache key and sent to the child as JSON, so every field must
/// survive serialisation. Serde's `flatten`, `untagged` and `tag` buffer their input, which loses
/// line numbers and the folder that paths are relative to: keep [`File`](crate::File) and
/// [`FolderOrName`](crate::FolderOrName) out of them.
pub trait Kind: Serialize + DeserializeOwned + 'static {
    const NAME: &'static str;
    /// Raise it whenever the same parameters and inputs would give different outputs.
    const VERSION: u32;
    /// Refuses inputs that have a [`Role`], or that derive from one that has.
    const TRAINS: bool = false;
    /// May read [`Role::Gold`] but never [`Role::Test`]. Its outputs no longer count as gold.
    const SIMULATES_SUPERVISION: bool = false;
    /// Finds [`Job::dir`] and its [`Job::checkpoints`] as an unfinished attempt left them.
    const RESUMES: bool = false;
    /// Computes on [`Host::device`], so on a machine with GPUs it has one to itself.
    const USES_DEVICE: bool = Self::TRAINS;
    /// Runs once for a whole sweep. Each of its inputs, which must be required ones, then lists that
    /// input in every combination of [`Job::matrix`].
    const GATHERS: bool = false;

    /// Reports values that have the right type but make no sense.
    fn check(&self, _problems: &mut Problems) {}

    /// The parameters that the others make irrelevant, such as those of a method that is not chosen.
    /// Nested ones are dotted. They stay out of the cache key, and a user who sets one is warned.
    fn ignored(&self) -> Vec<&'static str> {
        Vec::new()
    }

    fn inputs(&self) -> Vec<Input>;

    fn outputs(&self) -> Vec<Output>;

    /// Above 1, that many copies of the stage run first, each knowing its [`Job::shard`] and writing
    /// the output [`SHARDS`](crate::SHARDS). The stage itself gets them as the input of that name.
    fn shards(&self) -> usize {
        1
    }

    /// Resolves what affects the result but is not a parameter, such as a model's revision.
    ///
    /// The driver calls it once the stage's inputs are known. It may block.
    fn facts(&self, _host: &Host) -> anyhow::Result<Facts> {
        Ok(Facts::new())
    }

    /// Writes every declared output. Runs in a child process.
    fn run(&self, job: &Job) -> anyhow::Result<Summary>;
}
