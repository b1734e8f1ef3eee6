//! The Hub's ETag is a checksum: SHA-256 for a large file, and git's object id for a small one.

use std::{
    fs::File,
    io::{self, BufRead, BufReader},
    path::Path,
};

use sha1::Sha1;
use sha2::{Digest, Sha256};

/// Whether the file has the content that `etag` names. `None` if the ETag is no checksum, as with
/// some mirrors.
pub(crate) fn matches(path: &Path, etag: &str) -> io::Result<Option<bool>> {
    let file = File::open(path)?;
    let found = match etag.len() {
        _ if !etag.bytes().all(|byte| byte.is_ascii_hexdigit()) => return Ok(None),
        64 => hash(Sha256::new(), file)?,
        40 => {
            let header = format!("blob {}\0", file.metadata()?.len());
            hash(Sha1::new_with_prefix(header), file)?
        }
        _ => return Ok(None),
    };
    Ok(Some(found.eq_ignore_ascii_case(etag)))
}

fn hash(mut hasher: impl Digest, file: File) -> io::Result<String> {
    let mut reader = BufReader::with_capacity(1 << 18, file);
    while let chunk @ [_, ..] = reader.fill_buf()? {
        hasher.update(chunk);
        let count = chunk.len();
        reader.consume(count);
    }
    let digits = hasher.finalize().into_iter();
    Ok(digits.map(|byte| format!("{byte:02x}")).collect())
}
