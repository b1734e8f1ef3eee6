//! A model on the Hub at one revision: its files from the cache or the network, and what to tell
//! the user when there is none.

use std::{fs, path::PathBuf};

use anyhow::{Context, Error, Result, anyhow, ensure};

use crate::{
    cache::{Cache, Lookup},
    client::{Client, Metadata, Refusal},
    download::{download, is_whole},
    settings::Settings,
};

/// The file that every model has.
pub(crate) const CONFIG: &str = "config.json";

pub(crate) struct Repository<'a> {
    name: &'a str,
    revision: &'a str,
    cache: Cache,
    client: Client<'a>,
}

impl<'a> Repository<'a> {
    pub fn new(settings: &'a Settings, name: &'a str, revision: &'a str) -> Result<Self> {
        let is_path = |text: &str| text.split('/').all(|part| !["", ".", ".."].contains(&part));
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_./".contains(&byte);
        ensure!(
            is_path(name) && name.bytes().all(is_allowed) && is_path(revision),
            "`{name}@{revision}` is neither a folder nor a name on the Hugging Face Hub, which is \
             written OWNER/NAME or OWNER/NAME@REVISION"
        );
        Ok(Self {
            name,
            revision,
            cache: Cache::new(&settings.cache, name),
            client: Client::new(settings),
        })
    }

    pub fn file(&self, file: &str) -> Result<PathBuf> {
        let found = self.cache.look_up(self.revision, file);
        let state = match found.with_context(|| self.unusable_cache())? {
            Lookup::Whole(path) => return Ok(path),
            Lookup::Damaged(path) => {
                tracing::warn!(
                    "{} is damaged, and has to be downloaded again",
                    path.display()
                );
                "the cached copy is damaged"
            }
            Lookup::Absent => "it is not cached",
        };
        ensure!(
            !self.client.settings.offline,
            "{}: {state}, and HF_HUB_OFFLINE is set",
            self.failure(file)
        );
        self.fetch(file).map_err(|error| self.explain(error, file))
    }

    fn metadata(&self, file: &str) -> Result<Metadata> {
        let url = self.client.url(self.name, self.revision, file);
        self.client.retry(|| self.client.metadata(&url))
    }

    fn fetch(&self, file: &str) -> Result<PathBuf> {
        let (name, metadata) = (self.name, self.metadata(file)?);
        let Metadata { commit, etag, size } = &metadata;
        let waiting =
            || tracing::info!("waiting, as another process is downloading {file} of {name}");
        let _lock = self
            .cache
            .lock(etag, waiting)
            .with_context(|| self.unusable_cache())?;
        let blob = self.cache.blob(etag);
        if !is_whole(&blob, &metadata)? {
            // A damaged copy must not serve other programs either, even if the download fails.
            let _ = fs::remove_file(&blob);
            let megabytes = size.filter(|&size| size >= 1_000_000);
            let size =
                megabytes.map_or(String::new(), |size| format!(" ({} MB)", size / 1_000_000));
            tracing::info!("downloading {file} of {name}{size}");
            download(
                &self.client,
                &self.client.url(name, commit, file),
                &metadata,
                &blob,
            )?;
        }
        self.cache
            .link(self.revision, commit, file, etag)
            .with_context(|| self.unusable_cache())
    }

    fn explain(&self, error: Error, file: &str) -> Error {
        let Self { name, revision, .. } = self;
        let Some(Refusal { status, code }) = error.downcast_ref() else {
            return error.context(self.failure(file));
        };
        let token = match self.client.settings.token {
            Some(_) => "check that the token in HF_TOKEN, or from `hf auth login`, may read it",
            None => "set HF_TOKEN to a token that may read it",
        };
        match (status.as_u16(), code.as_str()) {
            (_, "GatedRepo") => anyhow!(
                "`{name}` is gated: accept its terms on its page of the Hugging Face Hub, and {token}"
            ),
            (_, "RevisionNotFound") => anyhow!(
                "`{name}` has no revision `{revision}`. After the @ goes a branch, a tag or a commit"
            ),
            (_, "EntryNotFound") => anyhow!(lacks(name, file)),
            (401 | 403, _) | (_, "RepoNotFound") => anyhow!(
                "the Hugging Face Hub has no `{name}`, or will not show it ({status}). Check the \
                 name; if the model is private or gated, {token}"
            ),
            // A mirror does not say what it lacks.
            (404, _) if file != CONFIG && self.metadata(CONFIG).is_ok() => {
                anyhow!(lacks(name, file))
            }
            (404, _) => anyhow!(
                "the Hugging Face Hub has no `{name}` at the revision `{revision}`. Check both"
            ),
            _ => error.context(self.failure(file)),
        }
    }

    fn failure(&self, file: &str) -> String {
        format!(
            "cannot get {file} of `{}` from the Hugging Face Hub. Check the name and the \
             connection, or set `encoder` to a local folder",
            self.name
        )
    }

    fn unusable_cache(&self) -> String {
        format!(
            "cannot use the cache {} (HF_HOME chooses another)",
            self.cache.folder.display()
        )
    }
}

pub(crate) fn lacks(model: &str, file: &str) -> String {
    format!(
        "`{model}` has no {file}. An encoder needs config.json, tokenizer.json and \
         model.safetensors. If it is an older checkpoint, convert it, then set `encoder` to \
         ./converted:\n  python -c 'import sys, transformers as t; [c.from_pretrained(sys.argv[1])\
         .save_pretrained(\"converted\") for c in (t.AutoTokenizer, t.AutoModel)]' '{}'",
        model.replace('\'', r"'\''")
    )
}
