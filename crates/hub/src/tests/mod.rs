mod mock;

use std::{fs, path::PathBuf, thread, time::Duration};

use anyhow::Result;
use tempfile::TempDir;

use self::mock::{Connection, Request, Server};
use crate::{repository::Repository, settings::Settings};

const CONTENT: &[u8] = b"pretrained weights";
const CORRUPT: &[u8] = b"pretrained wei\0\0ts";
/// From `sha256sum` and `git hash-object`.
const SHA256: &str = "4c39cb6ea387e025e37d900e23d920d78498bdba37d26d4f63a269369d882161";
const GIT_ID: &str = "3f0f42872df3ce9768681f86e1a8a8600f53a3e7";
const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
const FILE: &str = "model.safetensors";

/// An empty cache, and a server to fill it from.
struct User {
    cache: TempDir,
    settings: Settings,
}

impl User {
    fn of(server: &Server) -> Self {
        let cache = TempDir::new().unwrap();
        let settings = Settings {
            endpoint: server.url.clone(),
            cache: cache.path().into(),
            token: None,
            offline: false,
            answer_timeout: Duration::from_secs(60),
            stall_timeout: Duration::from_secs(60),
            retry_pause: Duration::ZERO,
        };
        Self { cache, settings }
    }

    fn get(&self, revision: &str) -> Result<PathBuf> {
        Repository::new(&self.settings, "lab/tiny", revision)?.file(FILE)
    }

    fn gets_the_content(&self) {
        assert_eq!(fs::read(self.get("main").unwrap()).unwrap(), CONTENT);
    }

    fn is_told(&self, words: &str) {
        let message = format!("{:#}", self.get("main").unwrap_err());
        assert!(message.contains(words), "expected {words:?} in: {message}");
    }

    fn path(&self, name: &str) -> PathBuf {
        self.cache.path().join("models--lab--tiny").join(name)
    }
}

/// A Hub that describes the file truly, and leaves its transfers to `get`.
fn hub(
    etag: &'static str,
    get: impl Fn(&Request, usize, &mut Connection) + Send + Sync + 'static,
) -> Server {
    Server::new(move |request, earlier, connection| match &*request.method {
        "HEAD" => connection.head(
            200,
            &[
                ("etag", &format!("\"{etag}\"")),
                ("x-repo-commit", COMMIT),
                ("content-length", "18"),
            ],
        ),
        _ => get(request, earlier, connection),
    })
}

fn whole(_: &Request, _: usize, connection: &mut Connection) {
    connection.head(200, &[("content-length", "18")]);
    connection.send(CONTENT);
}

#[test]
fn a_file_is_fetched_once_into_the_layout_of_huggingface_hub() {
    for etag in [SHA256, GIT_ID, "a-mirrors-own"] {
        let server = hub(etag, whole);
        let user = User::of(&server);
        let path = user.get("refs/pr/1").unwrap();
        assert_eq!(path, user.path(&format!("snapshots/{COMMIT}/{FILE}")));
        assert_eq!(
            fs::read_link(&path).unwrap(),
            PathBuf::from("../../blobs").join(etag)
        );
        assert_eq!(fs::read(&path).unwrap(), CONTENT);
        assert_eq!(
            fs::read_to_string(user.path("refs/refs/pr/1")).unwrap(),
            COMMIT
        );
        assert_eq!(user.get("refs/pr/1").unwrap(), path);
        assert_eq!(user.get(COMMIT).unwrap(), path);
        let asked: Vec<_> = server
            .requests("HEAD")
            .into_iter()
            .map(|head| head.path)
            .collect();
        assert_eq!(asked, [format!("/lab/tiny/resolve/refs%2Fpr%2F1/{FILE}")]);
    }
}

#[test]
fn a_short_or_corrupt_download_is_not_cached_and_the_next_run_fetches_it_again() {
    let cases: [(_, _, &[(&str, &str)], _); 5] = [
        (SHA256, CORRUPT, &[], "checksum"),
        (GIT_ID, CORRUPT, &[], "checksum"),
        (
            SHA256,
            &CONTENT[..9],
            &[("content-length", "18")],
            "broke off",
        ),
        (SHA256, &CONTENT[..9], &[], "9 of 18 bytes"),
        ("a-mirrors-own", &CONTENT[..9], &[], "9 of 18 bytes"),
    ];
    for (etag, body, headers, words) in cases {
        let server = hub(etag, move |request, earlier, connection| {
            if earlier >= 3 {
                return whole(request, earlier, connection);
            }
            connection.head(200, headers);
            connection.send(body);
        });
        let user = User::of(&server);
        user.is_told(words);
        assert!(!user.path("blobs").join(etag).exists() && !user.path("snapshots").exists());
        user.gets_the_content();
        assert_eq!(fs::read_dir(user.path("blobs")).unwrap().count(), 1);
    }
}

#[test]
fn a_damaged_file_in_the_cache_is_replaced_or_offline_refused() {
    for (etag, damage) in [(SHA256, CORRUPT), (GIT_ID, &CONTENT[..9])] {
        let mut user = User::of(&hub(etag, whole));
        fs::write(user.get("main").unwrap(), damage).unwrap();
        user.settings.offline = true;
        user.is_told("the cached copy is damaged, and HF_HUB_OFFLINE is set");
        user.settings.offline = false;
        user.gets_the_content();
    }
}

#[test]
fn a_broken_transfer_goes_on_where_it_ended() {
    let server = hub(SHA256, |request, _, connection| {
        let (status, part) = match request.header("range") {
            Some("bytes=9-") => (206, &CONTENT[9..]),
            _ => (200, &CONTENT[..9]),
        };
        connection.head(status, &[]);
        connection.send(part);
    });
    User::of(&server).gets_the_content();
    assert_eq!(server.requests("GET").len(), 2);
}

#[test]
fn a_stalled_transfer_is_tried_again_and_then_given_up() {
    let server = hub(SHA256, |_, _, connection| {
        connection.head(200, &[("content-length", "18")]);
        connection.send(&CONTENT[..9]);
        connection.stall();
    });
    let mut user = User::of(&server);
    user.settings.stall_timeout = Duration::from_millis(50);
    user.is_told("stalled");
    assert_eq!(server.requests("GET").len(), 3);
}

#[test]
fn a_busy_hub_is_asked_again() {
    let server = hub(SHA256, |request, earlier, connection| match earlier {
        0 => connection.head(429, &[]),
        1 => connection.head(503, &[]),
        _ => whole(request, earlier, connection),
    });
    User::of(&server).gets_the_content();
}

#[test]
fn stages_that_start_together_share_one_download() {
    let server = hub(SHA256, |request, earlier, connection| {
        thread::sleep(Duration::from_millis(200));
        whole(request, earlier, connection);
    });
    let user = User::of(&server);
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| user.gets_the_content());
        }
    });
    assert_eq!(server.requests("GET").len(), 1);
}

#[test]
fn redirects_are_followed_and_the_token_stays_with_the_hub() {
    let storage = Server::new(whole);
    let elsewhere = format!("{}/blob", storage.url);
    let server = Server::new(move |request, _, connection| {
        if request.path.starts_with("/lab/") {
            return connection.head(307, &[("location", "/renamed")]);
        }
        let headers = [
            ("location", elsewhere.as_str()),
            ("etag", "of-the-redirect"),
            ("x-linked-etag", SHA256),
            ("x-linked-size", "18"),
            ("x-repo-commit", COMMIT),
        ];
        connection.head(302, &headers);
    });
    let mut user = User::of(&server);
    user.settings.token = Some("made-up".into());
    user.gets_the_content();
    assert!(user.path("blobs").join(SHA256).exists());
    assert_eq!(
        server.requests("GET")[1].header("authorization"),
        Some("Bearer made-up")
    );
    assert_eq!(storage.requests("GET")[0].header("authorization"), None);
}

#[test]
fn each_refusal_gets_its_own_advice() {
    let cases = [
        (404, "RevisionNotFound", "has no revision `main`"),
        (404, "EntryNotFound", "older checkpoint"),
        (
            401,
            "GatedRepo",
            "accept its terms on its page of the Hugging Face Hub, and set HF_TOKEN",
        ),
        (
            401,
            "RepoNotFound",
            "Check the name; if the model is private or gated, set HF_TOKEN",
        ),
        (404, "", "no `lab/tiny` at the revision `main`"),
        (200, "", "a proxy's or a login page's"),
    ];
    for (status, code, words) in cases {
        let server =
            Server::new(move |_, _, connection| connection.head(status, &[("x-error-code", code)]));
        User::of(&server).is_told(words);
    }
    let mirror = Server::new(|request, _, connection| {
        let status = if request.path.ends_with(FILE) {
            404
        } else {
            200
        };
        connection.head(status, &[("etag", GIT_ID), ("x-repo-commit", COMMIT)]);
    });
    User::of(&mirror).is_told("older checkpoint");
}
