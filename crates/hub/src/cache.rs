//! One model's part of the cache that `huggingface_hub` defines:
//!
//! ```text
//! models--OWNER--NAME/blobs/ETAG              a file's content
//! models--OWNER--NAME/snapshots/COMMIT/FILE   a link to its blob
//! models--OWNER--NAME/refs/BRANCH             a commit
//! .locks/models--OWNER--NAME/ETAG.lock        held by whoever downloads that blob
//! ```

use std::{
    fs::{self, File, TryLockError},
    io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use crate::checksum;

pub(crate) fn is_commit(revision: &str) -> bool {
    revision.len() == 40 && revision.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub(crate) enum Lookup {
    Whole(PathBuf),
    Damaged(PathBuf),
    Absent,
}

pub(crate) struct Cache {
    pub folder: PathBuf,
    locks: PathBuf,
}

impl Cache {
    pub fn new(root: &Path, model: &str) -> Self {
        let name = format!("models--{}", model.replace('/', "--"));
        Self {
            folder: root.join(&name),
            locks: root.join(".locks").join(name),
        }
    }

    /// Writes nothing, so a cache may be read-only.
    pub fn look_up(&self, revision: &str, file: &str) -> io::Result<Lookup> {
        let commit = match fs::read_to_string(self.folder.join("refs").join(revision)) {
            _ if is_commit(revision) => revision.to_owned(),
            Ok(commit) => commit,
            Err(_) => return Ok(Lookup::Absent),
        };
        let path = self.snapshot(commit.trim()).join(file);
        if !path.is_file() {
            return Ok(Lookup::Absent);
        }
        // A file that was copied into place has no link, and so no checksum to be held to.
        let blob = fs::read_link(&path).unwrap_or_default();
        let etag = blob.file_name().unwrap_or_default().to_string_lossy();
        Ok(match checksum::matches(&path, &etag)? {
            Some(false) => Lookup::Damaged(path),
            _ => Lookup::Whole(path),
        })
    }

    pub fn blob(&self, etag: &str) -> PathBuf {
        self.folder.join("blobs").join(etag)
    }

    /// Takes a blob's lock, calling `on_wait` first if another process has it.
    pub fn lock(&self, etag: &str, on_wait: impl FnOnce()) -> io::Result<File> {
        fs::create_dir_all(&self.locks)?;
        fs::create_dir_all(self.folder.join("blobs"))?;
        let path = self.locks.join(format!("{etag}.lock"));
        let lock = File::options().create(true).append(true).open(path)?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                on_wait();
                lock.lock()?;
            }
            Err(TryLockError::Error(error)) => return Err(error),
        }
        Ok(lock)
    }

    /// Makes a blob the `file` of a commit, and that commit the meaning of `revision`. The caller
    /// holds the blob's lock. Both are renamed into place, since readers take no lock.
    pub fn link(
        &self,
        revision: &str,
        commit: &str,
        file: &str,
        etag: &str,
    ) -> io::Result<PathBuf> {
        let path = self.snapshot(commit).join(file);
        let draft = self.blob(&format!("{etag}.link.incomplete"));
        let place = |path: &Path| {
            path.parent().map(fs::create_dir_all).transpose()?;
            fs::rename(&draft, path)
        };
        let up = "../".repeat(1 + Path::new(file).components().count());
        // A process may have died between making a draft and placing it.
        let _ = fs::remove_file(&draft);
        symlink(format!("{up}blobs/{etag}"), &draft)?;
        place(&path)?;
        if revision != commit {
            fs::write(&draft, commit)?;
            place(&self.folder.join("refs").join(revision))?;
        }
        Ok(path)
    }

    fn snapshot(&self, commit: &str) -> PathBuf {
        self.folder.join("snapshots").join(commit)
    }
}
