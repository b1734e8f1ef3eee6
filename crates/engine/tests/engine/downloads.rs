//! Pinned files, against a server on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread;

use crate::project::*;

crate::tests![
    a_download_is_verified_and_kept,
    a_bad_download_is_never_kept,
    a_pin_is_replaced_whole,
    a_mirror_stands_in_and_is_verified,
];

/// Of "abc".
const SHA256: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
const SAVED: &str = "downloads/ba7816bf8f01cfea";
const GOOD: &str = "200 OK\r\nContent-Length: 3\r\n\r\nabc";

/// Gives these answers in turn, then goes away. Returns the URL of a file on it.
fn serve(answers: &'static [&str]) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!(
        "http://{}/set/my%20words.txt?raw=1",
        listener.local_addr().unwrap()
    );
    thread::spawn(move || {
        for answer in answers {
            let (mut stream, _) = listener.accept().unwrap();
            BufReader::new(&stream)
                .lines()
                .map_while(Result::ok)
                .find(String::is_empty);
            write!(stream, "HTTP/1.1 {answer}").unwrap();
        }
    });
    url
}

fn pinned(url: &str) -> Project {
    let project = Project::new();
    project.write(
        "q.toml",
        format!("extends = 'p'\nstages.read.train = {{ url = '{url}', sha256 = '{SHA256}' }}"),
    );
    project
}

fn a_download_is_verified_and_kept() {
    let project = pinned(&serve(&[GOOD, GOOD]));
    assert_eq!(project.plan("q.toml", "read"), "run: not run before");
    assert!(!project.path("downloads").exists());
    contains(
        &succeeded(&project.call("run q.toml")),
        &["from my words.txt"],
    );
    project.write(&format!("{SAVED}/my words.txt"), "damaged");
    project.run("q.toml --force read");
    // The server is gone by now.
    project.run("q.toml --set read.train.case=upper");
    assert_eq!(project.read("artifacts/q/read/train.txt"), "ABC");
}

fn a_bad_download_is_never_kept() {
    let project = pinned(&serve(&[
        "200 OK\r\nContent-Length: 3\r\n\r\nabd",
        "200 OK\r\nContent-Length: 3\r\n\r\nab",
        "404 Not Found\r\nContent-Length: 0\r\n\r\n",
    ]));
    for part in ["wrong checksum", "cannot download", "404"] {
        project.fails("run q.toml", 1, &[part, "my%20words.txt"]);
        assert_eq!(project.list(SAVED), NONE);
    }
}

fn a_pin_is_replaced_whole() {
    let project = pinned(&serve(&[GOOD]));
    project.write(
        "r.toml",
        "extends = 'q'\nstages.read.train = { path = 'test.txt' }",
    );
    project.run("r.toml");
    assert_eq!(project.read("artifacts/r/read/train.txt"), "xyz");
    project.write(
        "r.toml",
        "extends = 'q'\nstages.read.train = { url = 'http://127.0.0.1/other.txt' }",
    );
    project.fails("plan r.toml", 1, &["needs its `sha256`"]);
    project.fails(
        &format!("run q.toml --set read.train.sha256={}", "f".repeat(64)),
        1,
        &["wrong checksum"],
    );
}

fn a_mirror_stands_in_and_is_verified() {
    let project = pinned("https://raw.githubusercontent.com/owner/repo/commit/words.txt");
    let run = || {
        project
            .command("run q.toml")
            .env("DSNER_MIRROR", "mirror")
            .output()
            .unwrap()
    };
    failed(
        &run(),
        1,
        &["mirror/owner/repo/commit/words.txt", "DSNER_MIRROR"],
    );
    project.write("mirror/owner/repo/commit/words.txt", "abd");
    failed(&run(), 1, &["wrong checksum"]);
    project.write("mirror/owner/repo/commit/words.txt", "abc");
    contains(&succeeded(&run()), &["from words.txt"]);
}
