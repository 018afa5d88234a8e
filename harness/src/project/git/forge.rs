//! Where a commit can be seen on the web, and the tags that name it.

use std::collections::HashMap;

use anyhow::Result;

use super::Repository;

impl Repository {
    pub(crate) fn commit_url(&self) -> Option<String> {
        commit_url(&String::from_utf8_lossy(
            self.git.find_remote("origin").ok()?.url_bytes(),
        ))
    }

    /// By commit.
    pub(crate) fn tags(&self) -> Result<HashMap<String, Vec<String>>> {
        let mut tags = HashMap::<_, Vec<_>>::new();
        for tag in self.git.references_glob("refs/tags/*")?.flatten() {
            if let Ok(commit) = tag.peel_to_commit() {
                let name = String::from_utf8_lossy(tag.shorthand_bytes()).into_owned();
                tags.entry(commit.id().to_string()).or_default().push(name);
            }
        }
        Ok(tags)
    }
}

/// What goes before a hash. A report is published, so a user name or token in the
/// remote's address is dropped.
pub(crate) fn commit_url(remote: &str) -> Option<String> {
    let (scheme, rest) = remote.split_once("://").unwrap_or(("scp", remote));
    let (authority, path) = rest.split_once(if scheme == "scp" { ':' } else { '/' })?;
    let host = authority.rsplit('@').next()?;
    let (scheme, host) = match scheme {
        "http" | "https" => (scheme, host),
        // The port is that of ssh.
        "scp" | "ssh" | "git" => ("https", host.split(':').next()?),
        _ => return None,
    };
    let path = path.trim_matches('/').trim_end_matches(".git");
    let is_plain = |text: &str| {
        text.chars()
            .all(|c| c.is_alphanumeric() || "-._~/:%".contains(c))
    };
    let page = if host == "bitbucket.org" {
        "commits"
    } else {
        "commit"
    };
    (host.contains('.') && is_plain(host) && is_plain(path))
        .then(|| format!("{scheme}://{host}/{path}/{page}/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_form_of_remote_gives_the_page_without_its_secrets() {
        for remote in [
            "git@forge.example:a/b.git",
            "https://me:secret@forge.example/a/b/",
            "ssh://git@forge.example:22/a/b",
        ] {
            assert_eq!(
                commit_url(remote).unwrap(),
                "https://forge.example/a/b/commit/"
            );
        }
        for remote in [
            "/home/a/b",
            "file:///a/b",
            "javascript:alert(1)",
            "alias:a/b",
            "https://forge.example/a?token=x",
        ] {
            assert_eq!(commit_url(remote), None);
        }
    }
}
