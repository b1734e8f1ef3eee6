//! Finds a pretrained encoder's files: in a local folder, or on the Hugging Face Hub.

use std::{
    env,
    ffi::OsStr,
    path::{Path, PathBuf},
    sync::mpsc,
    thread,
    time::Duration,
};

use anyhow::{Context, Result, anyhow, ensure};
use hf_hub::{HFClient, HFError};

/// How long the Hub may take to serve a small file. The client has no timeout of its own.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Debug)]
pub enum Source {
    Folder(PathBuf),
    Hub { name: String, revision: String },
}

impl Source {
    /// Reads `owner/name` or `owner/name@revision`.
    pub fn hub(text: &str) -> Self {
        let (name, revision) = text.split_once('@').unwrap_or((text, "main"));
        Self::Hub {
            name: name.into(),
            revision: revision.into(),
        }
    }

    /// The commit that a Hub revision stands for. A pinned commit needs no network.
    pub fn commit(&self) -> Result<Option<String>> {
        let Self::Hub { revision, .. } = self else {
            return Ok(None);
        };
        if revision.len() == 40 && revision.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(Some(revision.clone()));
        }
        // The Hub's cache keeps each file under `snapshots/COMMIT/`.
        let config = self.file("config.json")?;
        let commit = config
            .parent()
            .and_then(Path::file_name)
            .and_then(OsStr::to_str);
        Ok(Some(
            commit
                .context("the Hub's cache has an unknown layout")?
                .into(),
        ))
    }

    /// The local path of one of the model's files, downloaded unless the Hub's cache has it.
    pub fn file(&self, file: &'static str) -> Result<PathBuf> {
        let (name, revision) = match self {
            Self::Folder(folder) => {
                let path = folder.join(file);
                ensure!(path.is_file(), lacks(&folder.display().to_string(), file));
                return Ok(path);
            }
            Self::Hub { name, revision } => (name, revision),
        };
        if let Ok(cached) = download(name, revision, file, true) {
            return Ok(cached);
        }
        let advice = || {
            format!(
                "cannot get {file} of `{name}` from the Hugging Face Hub. Check the name and the \
                 connection, or set `encoder` to a local folder"
            )
        };
        let offline = env::var("HF_HUB_OFFLINE")
            .unwrap_or_default()
            .to_lowercase();
        ensure!(
            !["1", "on", "yes", "true"].contains(&offline.as_str()),
            "{}: it is not cached, and HF_HUB_OFFLINE is set",
            advice()
        );
        tracing::info!("downloading {file} of {name}");
        let (sender, receiver) = mpsc::channel();
        let request = (name.clone(), revision.clone());
        thread::spawn(move || {
            sender
                .send(download(&request.0, &request.1, file, false))
                .is_ok()
        });
        let patience = if file.ends_with(".safetensors") {
            PATIENCE * 120
        } else {
            PATIENCE
        };
        match receiver.recv_timeout(patience) {
            Ok(Err(HFError::EntryNotFound { .. })) => Err(anyhow!(lacks(name, file))),
            Ok(result) => result.with_context(advice),
            Err(_) => Err(anyhow!("no answer in {} s", patience.as_secs()).context(advice())),
        }
    }
}

fn download(name: &str, revision: &str, file: &str, cached_only: bool) -> Result<PathBuf, HFError> {
    let (owner, name) = hf_hub::split_id(name);
    let repository = HFClient::builder()
        .retry_max_attempts(2)
        .build_sync()?
        .model(owner, name);
    repository
        .download_file()
        .filename(file)
        .revision(revision)
        .local_files_only(cached_only)
        .send()
}

fn lacks(model: &str, file: &str) -> String {
    format!(
        "`{model}` has no {file}. An encoder needs config.json, tokenizer.json and \
         model.safetensors. If it is an older checkpoint, convert it, then set `encoder` to \
         ./converted:\n  python -c 'import sys, transformers as t; [c.from_pretrained(sys.argv[1])\
         .save_pretrained(\"converted\") for c in (t.AutoTokenizer, t.AutoModel)]' '{}'",
        model.replace('\'', r"'\''")
    )
}
