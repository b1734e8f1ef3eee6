//! Pinned downloads. Nothing is handed to a stage, or kept, unless it has the pinned checksum.

use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use percent_encoding::percent_decode_str;
use sha2::{Digest, Sha256};
use ureq::tls::{RootCerts, TlsConfig};

use super::progress::Board;
use crate::disk::{create_folder, remove_file};
use crate::file::{File, Pin, Place};
use crate::versioned;

const MIRROR_VARIABLE: &str = "DSNER_MIRROR";
const MIRRORED: &str = "https://raw.githubusercontent.com/";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// For silence, not for the whole transfer: a large file may take as long as it needs.
const STALL_TIMEOUT: Duration = Duration::from_secs(30);

/// The local paths of `file`. Built-in files have been written to `embedded`.
pub(super) fn fetch(
    file: &File,
    embedded: &Path,
    downloads: &Path,
    board: &Arc<Board>,
) -> Result<Vec<PathBuf>> {
    match file.place() {
        Place::Disk(paths) => Ok(paths.clone()),
        Place::Embedded(paths) => Ok(paths.iter().map(|path| embedded.join(path)).collect()),
        Place::Pinned(pin) => Ok(vec![fetch_pinned(pin, downloads, board)?]),
        Place::Awaited { hint } => bail!("`{file}` is missing: {hint}"),
    }
}

fn fetch_pinned(pin: &Pin, downloads: &Path, board: &Arc<Board>) -> Result<PathBuf> {
    let mirror = std::env::var_os(MIRROR_VARIABLE).filter(|folder| !folder.is_empty());
    if let Some((mirror, rest)) = mirror.zip(pin.url.strip_prefix(MIRRORED)) {
        let rest = percent_decode_str(rest).decode_utf8_lossy();
        let path = std::path::absolute(Path::new(&mirror).join(&*rest))?;
        let found = checksum(&path).with_context(|| {
            format!(
                "cannot read {} (unset {MIRROR_VARIABLE} to download {})",
                path.display(),
                pin.url
            )
        })?;
        check(pin, &found, &path.display().to_string())?;
        return Ok(path);
    }
    // Data sets reuse names such as train.txt.
    let path = downloads.join(&pin.sha256[..16]).join(&pin.name);
    match checksum(&path) {
        Ok(found) if found == pin.sha256 => return Ok(path),
        Ok(_) => {
            tracing::warn!("{} is damaged and will be downloaded again", path.display());
            remove_file(&path)?;
        }
        Err(_) => {}
    }
    download(pin, &path, board)?;
    Ok(path)
}

fn download(pin: &Pin, path: &Path, board: &Arc<Board>) -> Result<()> {
    tracing::info!("downloading {}", pin.url);
    let failed = || {
        format!(
            "cannot download {} (or fetch it elsewhere and save it as {})",
            pin.url,
            path.display()
        )
    };
    let agent = ureq::Agent::config_builder()
        .tls_config(
            TlsConfig::builder()
                .root_certs(RootCerts::PlatformVerifier)
                .build(),
        )
        .timeout_resolve(Some(CONNECT_TIMEOUT))
        .timeout_connect(Some(CONNECT_TIMEOUT))
        .timeout_per_read(Some(STALL_TIMEOUT))
        .timeout_per_write(Some(STALL_TIMEOUT))
        .build()
        .new_agent();
    let body = agent.get(&pin.url).call().with_context(failed)?.into_body();
    let progress = board.start(&pin.name, body.content_length().unwrap_or(0));
    path.parent().map(create_folder).transpose()?;
    let mut partial = versioned::temporary_beside(path).with_context(failed)?;
    let found =
        copy(body.into_reader(), &mut partial, |done| progress.set(done)).with_context(failed)?;
    check(pin, &found, &pin.url)?;
    partial.persist(path).with_context(failed)?;
    Ok(())
}

fn check(pin: &Pin, found: &str, origin: &str) -> Result<()> {
    ensure!(
        found == pin.sha256,
        "wrong checksum: {origin} has sha256 {found}, but the pipeline pins {}; change the pin only if the new content is what you want",
        pin.sha256
    );
    Ok(())
}

fn checksum(path: &Path) -> io::Result<String> {
    copy(fs::File::open(path)?, io::sink(), |_| {})
}

/// Returns the SHA-256 of what it copied.
fn copy(mut from: impl Read, mut to: impl Write, report: impl Fn(u64)) -> io::Result<String> {
    let mut hasher = Sha256::new();
    let mut buffer = vec![0; 1 << 16];
    let mut done = 0;
    loop {
        let count = match from.read(&mut buffer) {
            Ok(0) => {
                return Ok(hasher
                    .finalize()
                    .iter()
                    .map(|byte| format!("{byte:02x}"))
                    .collect());
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            count => count?,
        };
        hasher.update(&buffer[..count]);
        to.write_all(&buffer[..count])?;
        done += count as u64;
        report(done);
    }
}
