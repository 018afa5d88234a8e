//! The whole environment of a child, so that nothing reaches it by accident.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;

use super::system::variable;
use crate::secrets::credentials_among;

#[derive(Clone, Default)]
pub struct Environment(BTreeMap<OsString, OsString>);

impl Environment {
    pub fn inherited() -> Self {
        if let Some(executor) = crate::executor::current() {
            return executor.environment();
        }
        Self(
            std::env::vars_os()
                .map(|(name, value)| (variable(name), value))
                .collect(),
        )
    }

    pub fn get(&self, name: &str) -> Option<&OsStr> {
        self.0.get(&variable(name.into())).map(OsString::as_os_str)
    }

    pub fn set(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        self.0.insert(variable(name.into()), value.into());
    }

    /// Puts a folder at the start of `PATH`.
    pub fn search_first(&mut self, folder: &Path) -> anyhow::Result<()> {
        let others = self.get("PATH").into_iter().flat_map(std::env::split_paths);
        let all = std::env::join_paths([folder.to_owned()].into_iter().chain(others))?;
        self.set("PATH", all);
        Ok(())
    }

    pub fn remove(&mut self, unwanted: impl Fn(&str) -> bool) {
        self.0
            .retain(|name, _| !name.to_str().is_some_and(&unwanted));
    }

    /// For other people's code. `kept` names the secrets that it may have.
    pub fn without_secrets(&self, kept: &[String]) -> Self {
        // Through these files, a step of GitHub Actions can set the variables and the
        // outputs of later ones.
        const CHANNELS: [&str; 5] = [
            "GITHUB_ENV",
            "GITHUB_PATH",
            "GITHUB_OUTPUT",
            "GITHUB_STATE",
            "GITHUB_STEP_SUMMARY",
        ];
        let text = |text: &OsString| text.to_string_lossy().into_owned();
        let all = self.0.iter().map(|(name, value)| (text(name), text(value)));
        let all: Vec<_> = all.collect();
        let mut withheld = credentials_among(&all);
        withheld.extend(CHANNELS);
        let mut environment = self.clone();
        environment.0.retain(|name, _| {
            !withheld.contains(&*text(name))
                || kept.iter().any(|kept| variable(kept.into()) == *name)
        });
        environment
    }

    pub fn iter(&self) -> impl Iterator<Item = (&OsString, &OsString)> {
        self.0.iter()
    }

    pub fn command(&self, program: impl AsRef<OsStr>, folder: &Path) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .envs(&self.0)
            .env("PWD", folder)
            .current_dir(folder);
        command
    }
}
