//! Keeps what a user edited inside a result, before that result is hidden or deleted.

use std::fs;

use anyhow::{Context, Result};

use super::layout::Store;
use crate::disk::create_folder;

/// Under the artifacts folder. The engine never deletes anything in it.
const EDITED: &str = "edited";
/// Larger files are not edited by hand.
const MAX_BYTES: u64 = 16 << 20;

impl Store {
    pub(super) fn rescue_edits(&self, id: &str) -> Result<()> {
        for (path, hash) in self.edited_files(id, MAX_BYTES)? {
            // Named by content, so that one edit is saved once and never overwrites another.
            let folder = self.artifacts.join(EDITED).join(&hash[..8]);
            let copy = folder.join(path.file_name().unwrap_or_default());
            if !copy.exists() {
                create_folder(&folder)?;
                fs::copy(&path, &copy)
                    .with_context(|| format!("cannot keep the edited {}", path.display()))?;
                tracing::warn!(
                    "a file was edited inside a result, which runs replace; your version is kept as {}",
                    copy.display()
                );
            }
        }
        Ok(())
    }
}
