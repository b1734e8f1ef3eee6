//! Files compiled into the program.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use include_dir::Dir;

use crate::disk::create_folder;

/// Embedded folders, each with its path in the checkout, such as `pipelines`.
#[derive(Clone, Copy, Default)]
pub struct Builtins(pub &'static [(&'static str, Dir<'static>)]);

impl Builtins {
    /// The path in the checkout of every file.
    pub(crate) fn paths(self) -> impl Iterator<Item = PathBuf> {
        self.0.iter().flat_map(|(root, folder)| {
            let files = files_of(folder).into_iter();
            files.map(move |file| Path::new(root).join(file))
        })
    }

    /// Writes these files under `folder`.
    pub(crate) fn extract(self, files: &[PathBuf], folder: &Path) -> Result<()> {
        for name in files {
            let path = folder.join(name);
            path.parent().map(create_folder).transpose()?;
            fs::write(&path, self.read(name)?)
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(())
    }

    pub(crate) fn read(self, path: &Path) -> Result<&'static [u8]> {
        self.0
            .iter()
            .find_map(|(root, folder)| folder.get_file(path.strip_prefix(root).ok()?))
            .map(|file| file.contents())
            .with_context(|| format!("{} is not built in", path.display()))
    }
}

fn files_of(folder: &Dir<'static>) -> Vec<&'static Path> {
    let own = folder.files().map(|file| file.path());
    own.chain(folder.dirs().flat_map(files_of)).collect()
}
