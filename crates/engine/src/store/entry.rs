//! Published results: how they are made, found and checked.
//!
//! A result lives in `results/KEY/N`. It is never changed: a forced or repaired stage publishes
//! the next `N`, and earlier runs keep the one that they recorded.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};

use super::layout::Store;
use crate::digest::{self, Digest};
use crate::disk::{create_folder, flush, names_in};
use crate::key::StageKey;
use crate::work::{LOG, Work};
use crate::{Host, Output, Summary, versioned};

pub(super) const MANIFEST: &str = "manifest.json";
const CHECKSUMS: &str = ".seal.json";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Manifest {
    #[serde(flatten)]
    pub key: StageKey,
    pub outputs: BTreeMap<String, StoredOutput>,
    pub summary: Summary,
    #[serde(flatten)]
    pub host: Host,
    pub finished: String,
    pub seconds: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StoredOutput {
    pub path: String,
    pub hash: String,
}

/// The digest of every file of a result. It is apart from the manifest because it covers the
/// manifest too, and is rewritten when files were copied or touched.
#[derive(Serialize, Deserialize)]
struct Checksums {
    files: BTreeMap<PathBuf, Digest>,
}

/// A result that has been checked against its checksums.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    /// `KEY/N`.
    pub id: String,
    pub manifest: Manifest,
    pub bytes: u64,
}

pub(crate) enum Lookup {
    Found(Box<Entry>),
    Damaged(String),
    Absent,
}

impl Store {
    pub(crate) fn look_up(&self, key: &str, outputs: &[Output]) -> Result<Lookup> {
        let Some(latest) = self.generations(key)?.into_iter().max() else {
            return Ok(Lookup::Absent);
        };
        Ok(match self.verify(&format!("{key}/{latest}")) {
            Ok(entry) => match outputs
                .iter()
                .find(|output| !entry.manifest.outputs.contains_key(&output.name))
            {
                Some(output) => Lookup::Damaged(format!(
                    "the cached result lacks the output `{}`",
                    output.name
                )),
                None => Lookup::Found(Box::new(entry)),
            },
            Err(error) if error.is::<versioned::Newer>() => return Err(error),
            Err(error) => Lookup::Damaged(format!("the cached result is damaged: {error}")),
        })
    }

    pub(super) fn generations(&self, key: &str) -> Result<Vec<u64>> {
        Ok(names_in(&self.result_path(key))?
            .iter()
            .filter_map(|name| name.parse().ok())
            .collect())
    }

    /// Checks that a result is as it was published. Large files are read only if their stamp changed.
    pub(crate) fn verify(&self, id: &str) -> Result<Entry> {
        let folder = self.result_path(id);
        let manifest: Manifest = versioned::read(&folder.join(MANIFEST))?;
        let mut checksums: Checksums = versioned::read(&folder.join(CHECKSUMS))?;
        let mut restamped = false;
        for (name, recorded) in &mut checksums.files {
            let now = Digest::of(&folder.join(name), Some(recorded))
                .map_err(|_| anyhow!("{} is missing", name.display()))?;
            ensure!(now.hash == recorded.hash, "{} was changed", name.display());
            restamped |= now != *recorded;
            *recorded = now;
        }
        // A reader of a folder output would take an added file for part of it.
        for output in manifest
            .outputs
            .values()
            .filter(|output| !output.path.is_empty())
        {
            let files = relative_files(&folder, &output.path)
                .map_err(|_| anyhow!("{} is missing", output.path))?;
            if let Some(added) = files
                .iter()
                .find(|name| !checksums.files.contains_key(*name))
            {
                bail!("{} was added", added.display());
            }
        }
        if restamped {
            // This only saves time, so a read-only cache may do without.
            let _ = versioned::write(&folder.join(CHECKSUMS), &checksums);
        }
        Ok(Entry {
            id: id.to_owned(),
            manifest,
            bytes: checksums.bytes(),
        })
    }

    /// The files of a result that were edited or added since it was published, but for the
    /// engine's own and those over `max_bytes`.
    pub(super) fn edited_files(&self, id: &str, max_bytes: u64) -> Result<Vec<(PathBuf, String)>> {
        let folder = self.result_path(id);
        // Without its checksums a result is beyond use, and there is no telling what changed.
        let Ok(checksums) = versioned::read::<Checksums>(&folder.join(CHECKSUMS)) else {
            return Ok(Vec::new());
        };
        let mut edited = Vec::new();
        for name in relative_files(&folder, "").unwrap_or_default() {
            let (path, published) = (folder.join(&name), checksums.files.get(&name));
            if name == Path::new(LOG) || name == Path::new(MANIFEST) {
                continue;
            }
            if fs::metadata(&path)?.len() <= max_bytes {
                let now = Digest::of(&path, published)?;
                if published.is_none_or(|published| published.hash != now.hash) {
                    edited.push((path, now.hash));
                }
            }
        }
        Ok(edited)
    }

    /// Hashes what the child wrote, and makes it the key's result with one rename. The caller
    /// holds the key's lock.
    pub(crate) fn publish(
        &self,
        work: &Work,
        outputs: &[Output],
        mut manifest: Manifest,
    ) -> Result<Entry> {
        let out = work.out();
        let mut checksums = Checksums {
            files: BTreeMap::new(),
        };
        for name in relative_files(&out, "")? {
            if name != Path::new(LOG) && name != Path::new(MANIFEST) {
                checksums.add(&out, name)?;
            }
        }
        for output in outputs {
            let stored = StoredOutput {
                path: output.path.clone(),
                hash: checksums.hash_of(&out, output)?,
            };
            manifest.outputs.insert(output.name.clone(), stored);
        }
        versioned::write(&out.join(MANIFEST), &manifest)?;
        checksums.add(&out, MANIFEST.into())?;
        versioned::write(&out.join(CHECKSUMS), &checksums)?;
        flush(&out.join(CHECKSUMS))?;

        let key = manifest.key.hash();
        let id = format!(
            "{key}/{}",
            self.generations(&key)?.into_iter().max().unwrap_or(0) + 1
        );
        create_folder(&self.result_path(&key))?;
        fs::rename(&out, self.result_path(&id))
            .with_context(|| format!("cannot publish {}", out.display()))?;
        self.discard(work)?;
        Ok(Entry {
            id,
            manifest,
            bytes: checksums.bytes(),
        })
    }
}

impl Checksums {
    fn add(&mut self, folder: &Path, name: PathBuf) -> Result<()> {
        let path = folder.join(&name);
        flush(&path)?;
        self.files.insert(name, Digest::of(&path, None)?);
        Ok(())
    }

    fn bytes(&self) -> u64 {
        self.files.values().map(Digest::size).sum()
    }

    /// Names count from the output's own path, so equal content has one hash wherever it stands.
    fn hash_of(&self, folder: &Path, output: &Output) -> Result<String> {
        let mut content = BTreeMap::new();
        for part in &output.parts {
            ensure!(
                ![MANIFEST, LOG].contains(&part.as_str()),
                "`{part}` is the engine's file and cannot be an output"
            );
            ensure!(
                folder.join(part).exists(),
                "the stage did not write `{part}` for its output `{}`",
                output.name
            );
            for (name, digest) in self.files.iter().filter(|(name, _)| name.starts_with(part)) {
                content.insert(name.strip_prefix(&output.path)?, &digest.hash);
            }
        }
        Ok(digest::of_bytes(&serde_json::to_vec(&content)?))
    }
}

fn relative_files(folder: &Path, part: &str) -> Result<Vec<PathBuf>> {
    let path = folder.join(part);
    ensure!(path.exists(), "{} is missing", path.display());
    dsner_files::list(&path)?
        .files
        .iter()
        .map(|file| Ok(file.strip_prefix(folder)?.to_owned()))
        .collect()
}
