//! Programs that a build or a benchmark needs beside cargo.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use model::record::Stage;
use process::{Ending, Environment, folders};

use super::Cargo;
use crate::error::Fault;

const LONGEST_ANSWER: Duration = Duration::from_secs(60);

impl Cargo<'_> {
    /// Only sccache's server talks to a remote store. Started here, it has the user's tokens,
    /// and the build scripts, which only run its client, need none. The commit's config may
    /// name any program `sccache`, so only the one that the user has installed gets them.
    pub(super) fn start_sccache(&self, with_secrets: &Environment) -> Result<()> {
        let build = &self.config.resolved.build;
        let mut wrappers = build
            .rustc_wrapper
            .iter()
            .chain(&build.rustc_workspace_wrapper);
        let is_installed = |path: &&PathBuf| {
            let resolved = dunce::canonicalize(self.root.join(path));
            let slot = self.target_folder.with_file_name("");
            !resolved.is_ok_and(|program| program.starts_with(slot))
        };
        if let Some(sccache) = wrappers.find(|path| is_sccache(path) && is_installed(path)) {
            let own = self.configured_variables();
            let mut command = with_secrets.command(sccache, &self.root);
            command
                .arg("--dist-status")
                .envs(own.filter(|(name, _)| name.starts_with("SCCACHE_")));
            // Unlike `--start-server`, this starts one only where none runs. A fault shows in the build.
            _ = process::run(&mut command, LONGEST_ANSWER);
        }
        process::check_stop()
    }

    /// Installs that version of a framework's driver under `tools`, unless it is on the path.
    /// It returns the folder that must then be searched first.
    pub(crate) fn provide(
        &self,
        name: &str,
        version: &str,
        tools: &Path,
    ) -> Result<Option<PathBuf>> {
        let version_of = |program| {
            let mut command = self.environment.command(program, &self.root);
            process::run(command.arg("--version"), LONGEST_ANSWER)
        };
        let (valgrind, said) = (version_of("valgrind"), version_of(name));
        process::check_stop()?;
        let cause = format!("{name} needs valgrind, which doesn't run; install it");
        ensure!(valgrind.is_ok(), Fault::new(Stage::Unavailable, cause));
        // An older one knows no `--version`, and names its own in the complaint.
        let is_it = |text: &String| {
            text.split([' ', '\n', '(', ')'])
                .any(|word| word == version)
        };
        if said.is_ok_and(|said| [said.stdout, said.stderr].iter().any(is_it)) {
            return Ok(None);
        }
        let folder = tools.join(format!("{name}-{version}"));
        if !folder.join("bin").join(name).exists() {
            let target = folders::temporary_folder()?;
            let options = [
                format!("--version=={version}"),
                format!("--root={}", folder.display()),
                format!("--target-dir={}", target.path().display()),
            ];
            // It mostly waits for valgrind, and optimising it would take minutes.
            let mut arguments = vec!["install", "--locked", "--debug", name];
            arguments.extend(options.iter().map(String::as_str));
            let done = self.run_with_progress(&arguments)?;
            if done.ending != Ending::Success {
                return Err(super::fault("cargo", &done, "")?.into());
            }
        }
        Ok(Some(folder.join("bin")))
    }
}

pub(super) fn is_sccache(wrapper: &Path) -> bool {
    wrapper.file_stem() == Some("sccache".as_ref())
}

/// The program that the crate of this name hands its benchmarks to. Their versions must be equal.
pub(crate) fn driver_of(library: &str) -> Option<&'static str> {
    match library {
        "gungraun" => Some("gungraun-runner"),
        "iai_callgrind" | "iai-callgrind" => Some("iai-callgrind-runner"),
        _ => None,
    }
}
