//! The whole environment of a child, so that nothing reaches it by accident.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;

use super::system::variable;

#[derive(Clone, Default)]
pub(crate) struct Environment(BTreeMap<OsString, OsString>);

impl Environment {
    pub(crate) fn inherited() -> Self {
        Self(
            std::env::vars_os()
                .map(|(name, value)| (variable(name), value))
                .collect(),
        )
    }

    pub(crate) fn get(&self, name: &str) -> Option<&OsStr> {
        self.0.get(&variable(name.into())).map(OsString::as_os_str)
    }

    pub(crate) fn set(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        self.0.insert(variable(name.into()), value.into());
    }

    /// For programs.
    pub(crate) fn search_first(&mut self, folder: &Path) -> anyhow::Result<()> {
        let others = self.get("PATH").into_iter().flat_map(std::env::split_paths);
        let all = std::env::join_paths([folder.to_owned()].into_iter().chain(others))?;
        self.set("PATH", all);
        Ok(())
    }

    pub(crate) fn remove(&mut self, unwanted: impl Fn(&str) -> bool) {
        self.0
            .retain(|name, _| !name.to_str().is_some_and(&unwanted));
    }

    /// For other people's code. `kept` names the secrets that it may have.
    pub(crate) fn without_secrets(&self, kept: &[String]) -> Self {
        const WORDS: [&str; 7] = [
            "TOKEN",
            "SECRET",
            "PASSWORD",
            "PASSPHRASE",
            "CREDENTIALS",
            "APIKEY",
            "PAT",
        ];
        const KEYS: [&str; 4] = ["API_KEY", "ACCESS_KEY", "PRIVATE_KEY", "SSH_AUTH_SOCK"];
        // Through these files, a step of GitHub Actions can set the variables and the
        // outputs of later ones.
        const CHANNELS: [&str; 5] = [
            "GITHUB_ENV",
            "GITHUB_PATH",
            "GITHUB_OUTPUT",
            "GITHUB_STATE",
            "GITHUB_STEP_SUMMARY",
        ];
        let is_secret = |name: &str| {
            name.split('_').any(|word| WORDS.contains(&word))
                || KEYS.iter().any(|key| name.contains(key))
                || CHANNELS.contains(&name)
        };
        let mut environment = self.clone();
        environment.remove(|name| {
            is_secret(&name.to_uppercase()) && !kept.iter().any(|kept| kept == name)
        });
        environment
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&OsString, &OsString)> {
        self.0.iter()
    }

    pub(crate) fn command(&self, program: impl AsRef<OsStr>, folder: &Path) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .envs(&self.0)
            .env("PWD", folder)
            .current_dir(folder);
        command
    }
}
