//! Asks another repository which commit one of its names stands for.

use anyhow::{Result, ensure};
use process::Environment;

use super::Repository;

impl Repository {
    /// The commit of a tag, a branch or `HEAD` at `url`. As in git, a tag wins over a branch.
    /// The `git` program in the user's repository has the user's credentials.
    pub(crate) fn remote_commit(
        &self,
        environment: &Environment,
        url: &str,
        name: &str,
    ) -> Result<Option<String>> {
        // An annotated tag has a second line, which names its commit.
        let peeled = format!("{name}^{{}}");
        let mut command = environment.command("git", &self.folder);
        let done = process::run_attended(command.args(["ls-remote", "--", url, name, &peeled]))?;
        ensure!(
            done.status.success(),
            "git ls-remote failed:\n{}",
            String::from_utf8_lossy(&done.stderr).trim()
        );
        let listed = String::from_utf8_lossy(&done.stdout);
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
