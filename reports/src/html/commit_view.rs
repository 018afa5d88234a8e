//! A commit as any page names and links it.

use model::{Commit, text};
use serde::Serialize;

use super::site::{Site, day};

/// What `parts.commit` shows. A commit that the report lacks has no subject or date.
#[derive(Serialize)]
pub(super) struct CommitView<'a> {
    hash: &'a str,
    short: &'a str,
    subject: &'a str,
    date: &'a str,
    tags: &'a [String],
    /// Its page in the report.
    file: Option<&'a str>,
    /// Its page on the repository's host.
    url: Option<String>,
}

impl Site<'_> {
    pub(super) fn commit<'s>(&'s self, hash: &'s str) -> CommitView<'s> {
        match self.place(hash) {
            Some(place) => self.commit_view(place.commit),
            None => CommitView {
                hash,
                short: text::short(hash),
                subject: "",
                date: "",
                tags: &[],
                file: None,
                url: self.commit_url(hash),
            },
        }
    }

    pub(super) fn commit_view<'s>(&'s self, commit: &'s Commit) -> CommitView<'s> {
        CommitView {
            hash: &commit.commit,
            short: text::short(&commit.commit),
            subject: &commit.subject,
            date: day(commit),
            tags: &commit.tags,
            file: self.place(&commit.commit).map(|place| &*place.file),
            url: self.commit_url(&commit.commit),
        }
    }

    fn commit_url(&self, hash: &str) -> Option<String> {
        let start = self
            .report
            .commit_url
            .as_ref()
            .filter(|url| url.starts_with("https://") || url.starts_with("http://"))?;
        hash.bytes()
            .all(|byte| byte.is_ascii_alphanumeric())
            .then(|| format!("{start}{hash}"))
    }
}
