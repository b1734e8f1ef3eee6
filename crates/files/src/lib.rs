//! The one folder walker, so that every command and the cache agree on what a folder holds.

use std::collections::HashSet;
use std::fmt::{self, Display};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use walkdir::WalkDir;

/// As in a shell: `*` matches neither a `/` nor a leading dot.
pub const GLOB: glob::MatchOptions = glob::MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: true,
};

#[derive(Debug, Default)]
pub struct Listing {
    /// Sorted, so that sentence ids are the same on every machine.
    pub files: Vec<PathBuf>,
    /// For the caller to tell the user about.
    pub left_out: Vec<LeftOut>,
}

/// A file or folder that the walk met and did not list. `Display` is the warning for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LeftOut {
    pub path: PathBuf,
    pub reason: &'static str,
}

impl Display for LeftOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "skipping {}: {}", self.path.display(), self.reason)
    }
}

const HIDDEN: &str = "it is hidden";
const REPEATED: &str = "it is already read under another name";
const ARTIFACTS: &str = "it holds the results of dsner";
const SPECIAL: &str = "it is a pipe or a device";

/// The files of `path`: a file, a folder with all below it, or else a glob. A path that does not
/// exist and matches nothing has none.
///
/// Links are followed, and what several paths lead to is listed once. A link to nothing is an
/// error, since data that the user means to read is missing.
pub fn list(path: &Path) -> Result<Listing> {
    list_from(Path::new(""), path)
}

/// Like [`list`] for a path that starts with the folder `base`, which is never read as a glob.
pub fn list_from(base: &Path, path: &Path) -> Result<Listing> {
    let mut walk = Walk::default();
    if path.symlink_metadata().is_ok() {
        walk.add(path)?;
    } else {
        let (base, rest) = path
            .strip_prefix(base)
            .map_or((Path::new(""), path), |rest| (base, rest));
        let pattern = Path::new(&glob::Pattern::escape(&base.to_string_lossy())).join(rest);
        let matches = glob::glob_with(&pattern.to_string_lossy(), GLOB)
            .with_context(|| format!("{} is neither a file nor a valid glob", path.display()))?;
        for found in matches {
            walk.add(&found?)?;
        }
    }
    walk.listing.files.sort();
    Ok(walk.listing)
}

pub fn is_hidden(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

#[derive(Default)]
struct Walk {
    listing: Listing,
    /// The real paths of the files and folders met so far.
    seen: HashSet<PathBuf>,
}

impl Walk {
    fn add(&mut self, root: &Path) -> Result<()> {
        let walk = WalkDir::new(root).follow_links(true).sort_by_file_name();
        let mut entries = walk.into_iter();
        while let Some(entry) = entries.next() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    self.add_failure(root, &error)?;
                    continue;
                }
            };
            let (path, kind) = (entry.path(), entry.file_type());
            let reason = if entry.depth() > 0 && is_hidden(path) {
                HIDDEN
            } else if entry.depth() > 0 && kind.is_dir() && path.join(".store/runs").is_dir() {
                // Text that lies in the working folder would otherwise grow with every run.
                ARTIFACTS
            } else if !kind.is_dir() && !kind.is_file() {
                // Named by itself, a pipe is the caller's to read or refuse.
                match entry.depth() {
                    0 => {
                        self.listing.files.push(path.to_owned());
                        continue;
                    }
                    _ => SPECIAL,
                }
            } else if !self.seen.insert(path.canonicalize()?) {
                REPEATED
            } else {
                if kind.is_file() {
                    self.listing.files.push(path.to_owned());
                }
                continue;
            };
            self.leave_out(path, reason);
            if kind.is_dir() {
                entries.skip_current_dir();
            }
        }
        Ok(())
    }

    fn add_failure(&mut self, root: &Path, error: &walkdir::Error) -> Result<()> {
        let path = error.path().unwrap_or(root);
        match (error.io_error(), fs::read_link(path)) {
            _ if error.depth() > 0 && is_hidden(path) => self.leave_out(path, HIDDEN),
            // Only a link to a folder above it has no I/O error.
            (None, _) => self.leave_out(path, REPEATED),
            (Some(_), Ok(target)) if !path.exists() => {
                return Err(anyhow!(
                    "{} is a link to {}, which does not exist; restore that, or delete the link",
                    path.display(),
                    target.display()
                ));
            }
            (Some(cause), _) => return Err(anyhow!("cannot read {}: {cause}", path.display())),
        }
        Ok(())
    }

    fn leave_out(&mut self, path: &Path, reason: &'static str) {
        let path = path.to_owned();
        self.listing.left_out.push(LeftOut { path, reason });
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    fn folder(files: &[&str], links: &[(&str, &str)]) -> tempfile::TempDir {
        let root = tempfile::Builder::new().prefix("a[1]").tempdir().unwrap();
        for file in files {
            let path = root.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "").unwrap();
        }
        for (link, target) in links {
            symlink(target, root.path().join(link)).unwrap();
        }
        root
    }

    /// The files, and what was left out.
    fn names(root: &Path, written: &str) -> [String; 2] {
        let listing = list_from(root, &root.join(written)).unwrap();
        let left_out = listing.left_out.into_iter().map(|item| item.path);
        [listing.files, left_out.collect()].map(|paths: Vec<PathBuf>| {
            let short = paths.iter().map(|path| path.strip_prefix(root).unwrap());
            let short: Vec<_> = short.map(|path| path.to_str().unwrap()).collect();
            short.join(" ")
        })
    }

    #[test]
    fn links_are_followed_and_each_file_is_listed_once() {
        let links = [
            ("t/more", "../other"),
            ("t/more-again", "../other"),
            ("t/self", "."),
            ("t/z.txt", "a.txt"),
        ];
        let root = folder(&["t/a.txt", "other/b.txt"], &links);
        assert_eq!(
            names(root.path(), "t"),
            ["t/a.txt t/more/b.txt", "t/more-again t/self t/z.txt"]
        );
    }

    #[test]
    fn hidden_files_are_left_out_unless_they_are_named() {
        let root = folder(&["t/a", "t/.b", "t/.git/c", "t/d"], &[("t/.#a", "nothing")]);
        assert_eq!(names(root.path(), "t"), ["t/a t/d", "t/.#a t/.b t/.git"]);
        assert_eq!(names(root.path(), "t/.git"), ["t/.git/c", ""]);
    }

    #[test]
    fn a_glob_takes_files_and_folders_and_may_match_nothing() {
        let root = folder(&["x1/a", "x2", "y"], &[]);
        assert_eq!(names(root.path(), "x*"), ["x1/a x2", ""]);
        assert_eq!(names(root.path(), "absent"), ["", ""]);
    }

    #[test]
    fn a_link_to_nothing_is_an_error() {
        let root = folder(&["t/a"], &[("t/b", "/absent/b")]);
        let error = list(&root.path().join("t")).unwrap_err().to_string();
        assert!(error.contains("t/b is a link to /absent/b"), "{error}");
    }
}
