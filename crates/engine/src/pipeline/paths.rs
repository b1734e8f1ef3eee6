//! Resolves file and folder parameters against the file that names them.

use std::fs;
use std::path::{Path, PathBuf};

use dsner_files::{GLOB, LeftOut, Listing};
use percent_encoding::percent_decode_str;

use super::builtins::Builtins;
use super::fault::{Fault, Span};
use super::source::Location;
use super::tree::{BACKSLASH_HELP, FILE_KEYS, Node, Table};
use crate::disk::with_real_folder;
use crate::file::{Pin, Place};
use crate::{File, FolderOrName, suggest};

/// `{ url, sha256 }` or `{ path, hint }`.
pub(super) fn from_table(
    table: &Table,
    span: &Span,
    builtins: Builtins,
    left_out: &mut Vec<LeftOut>,
) -> Result<File, Fault> {
    let allowed = match (table.get("url"), table.get("path")) {
        (Some(_), _) => &FILE_KEYS[..2],
        (_, Some(_)) => &FILE_KEYS[2..],
        _ => &FILE_KEYS[..],
    };
    if let Some(field) = table
        .fields()
        .iter()
        .find(|field| !allowed.contains(&&*field.key))
    {
        let fault = field
            .key_span
            .fault(format!("unknown key `{}` for a file", field.key));
        return Err(fault.help(suggest::advice(&field.key, allowed.iter().copied())));
    }
    match (table.get("url"), table.get("sha256"), table.get("path")) {
        (Some(url), Some(sha256), _) => pinned(url, sha256),
        (Some(_), None, _) => Err(span
            .fault("a download needs its `sha256`")
            .help("fetch the file once and run sha256sum on it")),
        (None, _, Some(path)) => {
            let hint = table
                .get("hint")
                .map(|hint| hint.as_str("`hint`"))
                .transpose()?;
            local(path.as_str("`path`")?, &path.span, hint, builtins, left_out)
        }
        (None, _, None) => Err(span.fault("a file needs either `path`, or `url` and `sha256`")),
    }
}

fn pinned(url_node: &Node, sha256_node: &Node) -> Result<File, Fault> {
    let url = url_node.as_str("`url`")?;
    let sha256 = sha256_node.as_str("`sha256`")?.to_ascii_lowercase();
    if sha256.len() != 64 || !sha256.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return Err(sha256_node
            .span
            .fault("`sha256` must be 64 hexadecimal digits"));
    }
    let address = url.strip_prefix("https://").or(url.strip_prefix("http://"));
    let name = address
        .and_then(|address| address.split(['?', '#']).next()?.rsplit_once('/'))
        .map(|(_, name)| percent_decode_str(name).decode_utf8_lossy().into_owned())
        .filter(|name| {
            Path::new(name)
                .file_name()
                .is_some_and(|plain| plain == name.as_str())
        })
        .ok_or_else(|| {
            url_node
                .span
                .fault("`url` must start with https:// or http:// and end in a file name")
        })?;
    Ok(File::new(
        url,
        Place::Pinned(Pin {
            url: url.to_owned(),
            name,
            sha256,
        }),
    ))
}

/// A file, folder or glob. With a hint, one that is missing is not yet a fault. `left_out` gains
/// what a folder holds besides the files that count.
pub(super) fn local(
    written: &str,
    span: &Span,
    hint: Option<&str>,
    builtins: Builtins,
    left_out: &mut Vec<LeftOut>,
) -> Result<File, Fault> {
    if written.is_empty() {
        return Err(span.fault("the path is empty"));
    }
    let location = &span.source.location;
    if matches!(location, Location::Builtin(_)) {
        let files = embedded(&location.resolve(written), builtins);
        if !files.is_empty() {
            return Ok(File::new(written, Place::Embedded(files)));
        }
    }
    let path = span.source.on_disk(written);
    let listing = on_disk(&path, span.source.folder())
        .map_err(|error| span.fault(format!("cannot read `{written}`: {error}")))?;
    let files = listing.files;
    left_out.extend(listing.left_out);
    match hint {
        _ if !files.is_empty() => Ok(File::new(written, Place::Disk(files))),
        Some(hint) => Ok(File::new(
            written,
            Place::Awaited {
                hint: hint.to_owned(),
            },
        )),
        None => Err(missing("file", written, &path, span)),
    }
}

pub(super) fn folder_or_name(written: &str, span: &Span) -> Result<FolderOrName, Fault> {
    let path = span.source.on_disk(written);
    if written.is_empty() {
        Err(span.fault("expected a folder or a name, but this is empty"))
    } else if path.is_dir() {
        let folder = path
            .canonicalize()
            .map_err(|error| span.fault(format!("cannot read `{written}`: {error}")))?;
        Ok(FolderOrName::Folder(folder))
    } else if !written.starts_with(['.', '/', '~']) && !has_backslash(written) {
        Ok(FolderOrName::Name(written.to_owned()))
    } else if path.is_file() {
        Err(span
            .fault(format!("`{written}` is a file"))
            .help("name the folder that holds it"))
    } else {
        Err(missing("folder", written, &path, span))
    }
}

fn embedded(path: &Path, builtins: Builtins) -> Vec<PathBuf> {
    let pattern = glob::Pattern::new(&path.to_string_lossy()).ok();
    let matches = |file: &PathBuf| {
        file.starts_with(path)
            || pattern
                .as_ref()
                .is_some_and(|pattern| pattern.matches_path_with(file, GLOB))
    };
    let mut files: Vec<_> = builtins.paths().filter(matches).collect();
    files.sort();
    files
}

fn on_disk(path: &Path, base: &Path) -> anyhow::Result<Listing> {
    let mut listing = dsner_files::list_from(base, path)?;
    for file in &mut listing.files {
        anyhow::ensure!(
            file.is_file(),
            "it is a pipe or a device; save its content to a file"
        );
        *file = with_real_folder(file)?;
    }
    Ok(listing)
}

/// In double quotes, `data\train.txt` arrives with a tab in it.
fn has_backslash(written: &str) -> bool {
    written.contains(|c: char| c == '\\' || c.is_control())
}

fn missing(what: &str, written: &str, path: &Path, span: &Span) -> Fault {
    if path.is_dir() {
        return span.fault(format!("the folder `{written}` holds no files"));
    }
    let fault = span.fault(format!("cannot find the {what} `{written}`"));
    if has_backslash(written) {
        return fault.help(BACKSLASH_HELP);
    }
    if written.contains("://") {
        return fault.help("write a download as { url = \"...\", sha256 = \"...\" }");
    }
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let base = match span.source.location {
        Location::CommandLine => "the working folder",
        _ => "the file that names them",
    };
    let mut help = format!(
        "looked for {}; paths are relative to {base}",
        path.display()
    );
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let siblings = path
        .parent()
        .and_then(|folder| fs::read_dir(folder).ok())
        .into_iter()
        .flatten();
    let mut names = siblings
        .flatten()
        .map(|item| item.file_name().to_string_lossy().into_owned());
    if let Some(near) = names.find(|sibling| suggest::is_typo(&name, sibling)) {
        help = format!("did you mean `{near}`?\n{help}");
    }
    fault.help(help)
}
