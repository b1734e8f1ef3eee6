//! `artifacts/NAME/STAGE`: links to the results of one run, derived from the records alone.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::entry::MANIFEST;
use super::layout::{RESULTS, STORE, Store};
use super::record::{results, shown};
use crate::Error;
use crate::disk::{create_folder, names_in, remove_file};

impl Store {
    pub(crate) fn view_path(&self, pipeline: &str) -> PathBuf {
        self.artifacts.join(pipeline)
    }

    pub(crate) fn refresh_view(&self, pipeline: &str) -> Result<(), Error> {
        let _lock = self.lock("views")?;
        let runs = self.runs(Some(pipeline))?.0;
        let wanted = shown(&runs).map(results).unwrap_or_default();
        Ok(relink(self, &self.view_path(pipeline), &wanted)?)
    }
}

fn relink(store: &Store, folder: &Path, wanted: &BTreeMap<&str, &str>) -> Result<()> {
    // Relative, so that the artifacts folder can move.
    let results = Path::new("..").join(STORE).join(RESULTS);
    // Every stale link goes before a new one comes: a kill may leave a gap, but never a mix.
    for name in names_in(folder)? {
        let Ok(target) = fs::read_link(folder.join(&name)) else {
            continue;
        };
        let current = wanted
            .get(name.as_str())
            .is_some_and(|id| target == results.join(id));
        if let Some(id) = target.strip_prefix(&results).ok().filter(|_| !current) {
            store.rescue_edits(&id.to_string_lossy())?;
            remove_file(&folder.join(&name))?;
        }
    }
    if wanted.is_empty() {
        // This fails, as it should, if the user keeps anything there.
        let _ = fs::remove_dir(folder);
        return Ok(());
    }
    create_folder(folder)?;
    for (stage, id) in wanted {
        let (link, target) = (folder.join(stage), results.join(id));
        if !fs::read_link(&link).is_ok_and(|found| found == target) && make_room(&link)? {
            std::os::unix::fs::symlink(target, &link)
                .with_context(|| format!("cannot create the link {}", link.display()))?;
        }
    }
    Ok(())
}

/// Deletes nothing. A copy that followed links leaves real folders with a manifest, which would
/// pass for current results, so those are moved aside. Anything else is the user's and stays.
fn make_room(link: &Path) -> Result<bool> {
    if link.symlink_metadata().is_err() {
        return Ok(true);
    }
    if link.is_symlink() || !link.join(MANIFEST).exists() {
        tracing::warn!(
            "{} is not a result and was left alone; move it away to see the stage there",
            link.display()
        );
        return Ok(false);
    }
    let aside = (1..)
        .map(|number| link.with_extension(format!("old-{number}")))
        .find(|path| !path.exists());
    let aside = aside.context("no free name")?;
    fs::rename(link, &aside).with_context(|| format!("cannot move {} aside", link.display()))?;
    tracing::warn!(
        "moved the copied result {} to {}",
        link.display(),
        aside.display()
    );
    Ok(true)
}
