//! The few calls to GitHub's REST API that the comment and Pages need.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::Value;
use ureq::tls::{RootCerts, TlsConfig};

use super::job::variable;
use super::retry::{Transient, Wait, with_retries};

const PAGE: usize = 100;
const MOST_PAGES: usize = 100;

pub(super) struct Api {
    agent: ureq::Agent,
    /// The repository's own address in the API.
    base: String,
    token: String,
}

impl Api {
    pub(super) fn of_job() -> Result<Self> {
        let (url, repository) = (variable("GITHUB_API_URL")?, variable("GITHUB_REPOSITORY")?);
        // The default provider is a large C library that every install would wait for.
        #[expect(deprecated)]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(provider);
        let config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .http_status_as_error(false);
        Ok(Self {
            agent: config
                .timeout_global(Some(Duration::from_secs(60)))
                .build()
                .new_agent(),
            base: format!("{}/repos/{repository}", url.trim_end_matches('/')),
            token: variable("GITHUB_TOKEN")?,
        })
    }

    fn with_headers<B>(&self, request: ureq::RequestBuilder<B>) -> ureq::RequestBuilder<B> {
        request
            .header("Authorization", format!("Bearer {}", self.token))
            .header("Accept", "application/vnd.github+json")
    }

    /// The first item of a paged list that is wanted.
    pub(super) fn find(
        &self,
        path: &str,
        query: &[(&str, &str)],
        is_wanted: impl Fn(&Value) -> bool,
    ) -> Result<Option<Value>> {
        for page in 1..=MOST_PAGES {
            let text = with_retries(|| {
                let request = self
                    .with_headers(self.agent.get(format!("{}/{path}", self.base)))
                    .query_pairs(query.iter().copied())
                    .query("per_page", PAGE.to_string())
                    .query("page", page.to_string());
                body(request.call())
            });
            let items: Vec<Value> =
                serde_json::from_str(&text.with_context(|| format!("cannot list {path}"))?)?;
            let is_last = items.len() < PAGE;
            match items.into_iter().find(&is_wanted) {
                None if !is_last => {}
                found => return Ok(found),
            }
        }
        Ok(None)
    }

    /// `path` starts with a slash, or is empty for the repository. It may not exist.
    pub(super) fn get(&self, path: &str) -> Result<Option<Value>> {
        let request = || self.with_headers(self.agent.get(format!("{}{path}", self.base)));
        let text = with_retries(|| body_if_found(request().call()))?;
        Ok(text.map(|text| serde_json::from_str(&text)).transpose()?)
    }

    /// An address outside the API, which never gets the job's token.
    pub(super) fn page(&self, address: &str, bearer: Option<&str>) -> Result<Option<String>> {
        with_retries(|| {
            let mut request = self.agent.get(address);
            if let Some(token) = bearer {
                request = request.header("Authorization", format!("Bearer {token}"));
            }
            body_if_found(request.call())
        })
    }

    /// It makes one attempt, because only the caller knows how to repeat a write safely.
    pub(super) fn send(&self, method: &str, path: &str, content: &Value) -> Result<Value> {
        let url = format!("{}/{path}", self.base);
        let request = if method == "PATCH" {
            self.agent.patch(url)
        } else {
            self.agent.post(url)
        };
        let response = self
            .with_headers(request)
            .content_type("application/json")
            .send(content.to_string());
        Ok(serde_json::from_str(&body(response)?)?)
    }
}

type Response = Result<ureq::http::Response<ureq::Body>, ureq::Error>;

fn body_if_found(response: Response) -> Result<Option<String>> {
    match response {
        Ok(response) if response.status() == 404 => Ok(None),
        response => body(response).map(Some),
    }
}

fn body(response: Response) -> Result<String> {
    let mut response = response.map_err(connection_error)?;
    let status = response.status();
    let text = response.body_mut().read_to_string();
    let text = text.map_err(connection_error)?;
    if status.is_success() {
        return Ok(text);
    }
    let message = format!("GitHub answered {status}: {text:.300}");
    match Wait::after(status, response.headers(), &text, jiff::Timestamp::now()) {
        Some(wait) => bail!(Transient { message, wait }),
        None => bail!(message),
    }
}

fn connection_error(error: ureq::Error) -> anyhow::Error {
    match error {
        ureq::Error::Io(_) | ureq::Error::Timeout(_) => anyhow::Error::new(Transient {
            message: error.to_string(),
            wait: Wait::AFTER_ERROR,
        }),
        error => error.into(),
    }
}
