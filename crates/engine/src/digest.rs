//! Content hashes of files, and ways to avoid computing them twice.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{fs, io};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

/// Files up to this size are always hashed: it costs nothing, and a coarse clock cannot hide an edit.
const SMALL: u64 = 256 * 1024;

/// 128 bits of BLAKE3: safe from collisions, and short enough to name a folder.
fn short(hash: blake3::Hash) -> String {
    hash.to_hex()[..32].to_owned()
}

pub(crate) fn of_bytes(bytes: &[u8]) -> String {
    short(blake3::hash(bytes))
}

/// What the file system says about a file. The change time catches an edit that restores the
/// modification time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    size: u64,
    modified: (i64, i64),
    changed: (i64, i64),
}

impl Stamp {
    pub fn of(metadata: &fs::Metadata) -> Self {
        Self {
            size: metadata.len(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        }
    }
}

/// A file's hash, with the stamp that the file had when it was hashed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Digest {
    pub hash: String,
    stamp: Stamp,
}

impl Digest {
    /// Hashes the file, unless it still has the stamp of `known`.
    pub fn of(path: &Path, known: Option<&Self>) -> Result<Self> {
        let attempt = || -> io::Result<Self> {
            let stamp = Stamp::of(&fs::metadata(path)?);
            if let Some(known) = known.filter(|known| known.stamp == stamp && stamp.size > SMALL) {
                return Ok(known.clone());
            }
            let hash = blake3::Hasher::new()
                .update_reader(fs::File::open(path)?)?
                .finalize();
            Ok(Self {
                hash: short(hash),
                stamp,
            })
        };
        attempt().with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn size(&self) -> u64 {
        self.stamp.size
    }
}

/// Remembers digests, so that a model folder that several stages name is read once.
#[derive(Default)]
pub(crate) struct Digests(Mutex<HashMap<PathBuf, Digest>>);

impl Digests {
    pub fn hash(&self, path: &Path) -> Result<String> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let digest = Digest::of(path, known.get(path))?;
        known.insert(path.to_owned(), digest.clone());
        Ok(digest.hash)
    }
}
