//! URLs and e-mail addresses. Each is one word, so that no name is found inside it.

use linkify::{Link, LinkFinder, LinkKind};

use super::atoms::is_run;
use crate::ByteRange;

/// In a longer stretch without spaces a URL needs its scheme, which keeps the search linear.
const MAX_BARE_URL: usize = 2048;

/// The endings that make a URL of `host.ending/path`. With any ending, `Node.js/React` would be one.
const DOMAINS: [&str; 12] = [
    "com", "org", "net", "edu", "gov", "info", "io", "co", "ly", "be", "uk", "de",
];

/// `atoms`, with those of each URL and e-mail address made one.
pub(super) fn join(text: &str, atoms: &[ByteRange]) -> Vec<ByteRange> {
    // Chinese, emoji and curly quotes follow a URL without a space, and are no part of it.
    let fits = |atom: &ByteRange| atom.of(text).is_ascii() || is_run(atom.of(text));
    let mut joined = Vec::with_capacity(atoms.len());
    for mut rest in atoms.chunk_by(|a, b| a.end == b.start && fits(a) && fits(b)) {
        let (start, end) = (rest[0].start, rest[rest.len() - 1].end);
        if rest.len() > 1 {
            let mut finder = LinkFinder::new();
            finder.url_must_have_scheme(end - start > MAX_BARE_URL);
            for link in finder.links(&text[start..end]).filter(is_certain) {
                let first = rest.partition_point(|atom| atom.end <= start + link.start());
                let past = rest.partition_point(|atom| atom.start < start + link.end());
                if first < past {
                    joined.extend(&rest[..first]);
                    joined.push(ByteRange {
                        start: rest[first].start,
                        end: rest[past - 1].end,
                    });
                    rest = &rest[past..];
                }
            }
        }
        joined.extend(rest);
    }
    joined
}

fn is_certain(link: &Link) -> bool {
    let text = link.as_str();
    let ending = || Some(text.split_once('/')?.0.rsplit_once('.')?.1);
    *link.kind() == LinkKind::Email
        || text.contains("://")
        || text.starts_with("www.")
        || ending().is_some_and(|ending| DOMAINS.contains(&ending))
}
