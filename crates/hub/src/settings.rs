//! The environment variables of `huggingface_hub`, with the meanings that they have there.

use std::{
    env, fs,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result};

/// For silence, not for a whole transfer: a large file may take as long as it needs.
const TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Clone)]
pub(crate) struct Settings {
    /// Without a final slash.
    pub endpoint: String,
    pub cache: PathBuf,
    pub token: Option<String>,
    pub offline: bool,
    /// How long the Hub may take to begin its answer.
    pub answer_timeout: Duration,
    /// How long a transfer may then be silent before it is taken up again.
    pub stall_timeout: Duration,
    /// The pause before the first retry. Later ones are longer.
    pub retry_pause: Duration,
}

impl Settings {
    pub fn from_environment() -> Result<Self> {
        let home = path("HF_HOME").or_else(|| {
            let caches = path("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
            Some(caches?.join("huggingface"))
        });
        let cache = path("HF_HUB_CACHE")
            .or_else(|| path("HUGGINGFACE_HUB_CACHE"))
            .or_else(|| Some(home.as_ref()?.join("hub")))
            .context("there is no home folder for the Hub's cache; set HF_HOME")?;
        let answer_timeout = text("HF_HUB_DOWNLOAD_TIMEOUT")
            .and_then(|seconds| seconds.parse::<u32>().ok())
            .filter(|&seconds| seconds > 0)
            .map_or(TIMEOUT, |seconds| Duration::from_secs(seconds.into()));
        let endpoint = text("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());
        Ok(Self {
            endpoint: endpoint.trim_end_matches('/').into(),
            cache,
            token: token(home.as_deref()).filter(|_| !is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")),
            offline: is_on("HF_HUB_OFFLINE"),
            answer_timeout,
            stall_timeout: answer_timeout.min(TIMEOUT),
            retry_pause: Duration::from_secs(1),
        })
    }
}

/// `HF_TOKEN`, or the token that `hf auth login` saved.
fn token(home: Option<&Path>) -> Option<String> {
    let saved = || {
        let file = path("HF_TOKEN_PATH").or_else(|| Some(home?.join("token")))?;
        fs::read_to_string(file).ok()
    };
    let token = text("HF_TOKEN").or_else(saved)?;
    Some(token.trim().to_owned()).filter(|token| !token.is_empty())
}

fn text(variable: &str) -> Option<String> {
    env::var(variable).ok().filter(|value| !value.is_empty())
}

fn path(variable: &str) -> Option<PathBuf> {
    let path = PathBuf::from(env::var_os(variable).filter(|value| !value.is_empty())?);
    match path.strip_prefix("~") {
        Ok(rest) => Some(env::home_dir()?.join(rest)),
        Err(_) => Some(path),
    }
}

fn is_on(variable: &str) -> bool {
    text(variable).is_some_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase()))
}
