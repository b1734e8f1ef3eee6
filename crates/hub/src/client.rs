//! The two requests that fetch a file from the Hub: one for its description, one for its content.

use std::{error::Error, fmt, thread, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use ureq::{
    Agent, Body,
    http::{Method, Request, Response, StatusCode},
    tls::{RootCerts, TlsConfig},
};

use crate::{cache::is_commit, settings::Settings};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const ATTEMPTS: u32 = 3;
const REDIRECTS: usize = 10;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// What the Hub says of a file.
pub(crate) struct Metadata {
    pub commit: String,
    pub etag: String,
    pub size: Option<u64>,
}

/// An answer with an error status.
#[derive(Debug)]
pub(crate) struct Refusal {
    pub status: StatusCode,
    /// Such as `RevisionNotFound`. Mirrors may leave it empty.
    pub code: String,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the server answered {}", self.status)
    }
}

impl Error for Refusal {}

pub(crate) struct Client<'a> {
    pub settings: &'a Settings,
    agent: Agent,
}

impl<'a> Client<'a> {
    pub fn new(settings: &'a Settings) -> Self {
        let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
        let config = Agent::config_builder()
            .user_agent(concat!("dsner/", env!("CARGO_PKG_VERSION")))
            .accept_encoding("identity")
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_resolve(Some(CONNECT_TIMEOUT))
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_per_read(Some(settings.answer_timeout))
            .tls_config(tls.build());
        Self {
            settings,
            agent: config.build().new_agent(),
        }
    }

    pub fn url(&self, model: &str, revision: &str, file: &str) -> String {
        let revision = utf8_percent_encode(revision, ESCAPED);
        format!(
            "{}/{model}/resolve/{revision}/{file}",
            self.settings.endpoint
        )
    }

    /// For a file that is stored elsewhere, the Hub's redirect carries its description.
    pub fn metadata(&self, url: &str) -> Result<Metadata> {
        let is_described = |response: &Response<Body>| {
            ["x-repo-commit", "x-linked-etag", "x-linked-size"]
                .iter()
                .all(|name| header(response, name).is_some())
        };
        let mut commit = None;
        let response = self.follow(Method::HEAD, url, 0, |response| {
            commit = header(response, "x-repo-commit")
                .map(str::to_owned)
                .or(commit.take());
            is_described(response)
        })?;
        let either = |linked, own| header(&response, linked).or_else(|| header(&response, own));
        let etag = either("x-linked-etag", "etag").unwrap_or_default();
        let metadata = Metadata {
            commit: commit.unwrap_or_default(),
            etag: etag.trim_start_matches("W/").trim_matches('"').into(),
            size: either("x-linked-size", "content-length").and_then(|size| size.parse().ok()),
        };
        // Both become names in the cache.
        let is_name = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
        ensure!(
            is_commit(&metadata.commit)
                && !metadata.etag.is_empty()
                && metadata.etag.bytes().all(is_name),
            "the answer lacks the Hub's commit or ETag, so it may be a proxy's or a login page's"
        );
        Ok(metadata)
    }

    /// The content from byte `start` on or, if the server cannot skip, from 0. Returns which.
    pub fn content(&self, url: &str, start: u64) -> Result<(u64, Body)> {
        let response = self.follow(Method::GET, url, start, |_| false)?;
        let skipped = response.status() == StatusCode::PARTIAL_CONTENT;
        Ok((if skipped { start } else { 0 }, response.into_body()))
    }

    /// Tries `work` again after any failure but a refusal that would only be repeated.
    pub fn retry<T>(&self, mut work: impl FnMut() -> Result<T>) -> Result<T> {
        let is_final = |refusal: &Refusal| {
            refusal.status.is_client_error() && ![408, 429].contains(&refusal.status.as_u16())
        };
        for attempt in 1..ATTEMPTS {
            match work() {
                Err(error) if !error.downcast_ref().is_some_and(is_final) => {
                    tracing::info!("trying again, as {error:#}");
                    thread::sleep(self.settings.retry_pause * attempt * attempt);
                }
                result => return result,
            }
        }
        work()
    }

    /// Follows redirects until an answer `suffices`. The token goes to the Hub's own address alone.
    fn follow(
        &self,
        method: Method,
        url: &str,
        start: u64,
        mut suffices: impl FnMut(&Response<Body>) -> bool,
    ) -> Result<Response<Body>> {
        let mut url = url.to_owned();
        for _ in 0..REDIRECTS {
            let mut request = Request::builder().method(&method).uri(&url);
            if let Some(token) = &self.settings.token
                && origin(&url) == origin(&self.settings.endpoint)
            {
                request = request.header("authorization", format!("Bearer {token}"));
            }
            if start > 0 {
                request = request.header("range", format!("bytes={start}-"));
            }
            let response = (self.agent.run(request.body(())?))
                .with_context(|| format!("{} does not answer", origin(&url)))?;
            let status = response.status();
            if status.is_client_error() || status.is_server_error() {
                let code = header(&response, "x-error-code").unwrap_or_default().into();
                bail!(Refusal { status, code });
            }
            if suffices(&response) || !status.is_redirection() {
                return Ok(response);
            }
            url = match header(&response, "location").context("a redirect leads nowhere")? {
                path if path.starts_with('/') => format!("{}{path}", origin(&url)),
                absolute => absolute.into(),
            };
        }
        bail!("the server redirects without end")
    }
}

fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// The scheme, host and port: all before the third slash.
fn origin(url: &str) -> &str {
    url.match_indices('/')
        .nth(2)
        .map_or(url, |(at, _)| &url[..at])
}
