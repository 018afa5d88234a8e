//! Talks to other repositories, through the `git` program, which has the user's credentials.

use std::process::Command;

use anyhow::{Result, ensure};
use process::Environment;

use super::Repository;

/// Fetches objects, and changes nothing else in the user's repository.
pub(super) const FETCH: [&str; 6] = [
    "fetch",
    "--quiet",
    "--no-tags",
    "--no-write-fetch-head",
    "--no-recurse-submodules",
    "--no-auto-gc",
];

/// The remote could not be reached, or said no. Another try may succeed.
#[derive(Debug, thiserror::Error)]
#[error("git {verb} failed:\n{cause}")]
pub(crate) struct Refused {
    verb: String,
    cause: String,
}

/// `options` start with git's verb, and `names` with the remote. It returns what git printed.
pub(super) fn ask_remote(git: &mut Command, options: &[&str], names: &[&str]) -> Result<String> {
    let done = process::run_attended(git.args(options).arg("--").args(names))?;
    let [stdout, stderr] = [&done.stdout, &done.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    let (verb, cause) = (options[0].to_owned(), stderr.trim().to_owned());
    ensure!(done.status.success(), Refused { verb, cause });
    Ok(stdout.into_owned())
}

impl Repository {
    /// The commit of a tag, a branch or `HEAD` at `url`. As in git, a tag wins over a branch.
    pub(crate) fn remote_commit(
        &self,
        environment: &Environment,
        url: &str,
        name: &str,
    ) -> Result<Option<String>> {
        // An annotated tag has a second line, which names its commit.
        let peeled = format!("{name}^{{}}");
        let mut command = environment.command("git", &self.folder);
        let listed = ask_remote(&mut command, &["ls-remote"], &[url, name, &peeled])?;
        let find = |reference: String| {
            let mut lines = listed.lines().filter_map(|line| line.split_once('\t'));
            Some(lines.find(|(_, listed)| *listed == reference)?.0.to_owned())
        };
        let prefixes = ["", "refs/tags/", "refs/heads/"].into_iter();
        let candidates =
            prefixes.flat_map(|prefix| [&peeled, name].map(|end| [prefix, end].concat()));
        Ok(candidates.filter_map(find).next())
    }
}
