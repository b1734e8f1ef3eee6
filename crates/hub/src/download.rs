//! Brings one blob into the cache. It gets its name only when its size and checksum are right.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::Path,
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};

use crate::{
    checksum,
    client::{Client, Metadata},
};

pub(crate) fn is_whole(path: &Path, metadata: &Metadata) -> io::Result<bool> {
    let has_size = match fs::metadata(path) {
        Ok(found) => metadata.size.map(|size| size == found.len()),
        Err(_) => return Ok(false),
    };
    Ok(has_size != Some(false)
        && checksum::matches(path, &metadata.etag)?.or(has_size) == Some(true))
}

/// The caller holds the blob's lock. What an interrupted transfer got is kept for the next one.
pub(crate) fn download(client: &Client, url: &str, metadata: &Metadata, blob: &Path) -> Result<()> {
    let partial = blob.with_extension("dsner.incomplete");
    let unwritable = || format!("cannot write {}", partial.display());
    client.retry(|| {
        let options = File::options().create(true).append(true).open(&partial);
        let mut file = options.with_context(unwritable)?;
        let had = file.metadata()?.len();
        let wanted = metadata.size.filter(|&size| had < size).map_or(0, |_| had);
        let (start, body) = client.content(url, wanted)?;
        file.set_len(start)?;
        let write = |chunk: &[u8]| file.write_all(chunk).with_context(unwritable);
        receive(body.into_reader(), client.settings.stall_timeout, write)?;
        file.sync_all().with_context(unwritable)?;

        let got = file.metadata()?.len();
        if let Some(size) = metadata.size {
            ensure!(
                got >= size,
                "the transfer ended after {got} of {size} bytes"
            );
        }
        if !is_whole(&partial, metadata)? {
            fs::remove_file(&partial)?;
            bail!("what arrived does not have the checksum that the Hub gives for it");
        }
        Ok(fs::rename(&partial, blob)?)
    })
}

/// Passes a body to `write`, and gives up on silence. A thread does the reading, since the socket's
/// own timeout has to allow for a slow first answer.
fn receive(
    mut body: impl Read + Send + 'static,
    patience: Duration,
    mut write: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let (sender, chunks) = mpsc::sync_channel(16);
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 17];
        loop {
            let chunk = match body.read(&mut buffer) {
                Ok(0) => return,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                count => count.map(|count| buffer[..count].to_vec()),
            };
            if sender.send(chunk).is_err() {
                return;
            }
        }
    });
    loop {
        match chunks.recv_timeout(patience) {
            Ok(chunk) => write(&chunk.context("the transfer broke off")?)?,
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
            Err(RecvTimeoutError::Timeout) => {
                bail!("the transfer stalled for {} s", patience.as_secs())
            }
        }
    }
}
