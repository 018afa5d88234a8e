//! Runs cargo and rustc in a checkout. Their JSON types stay in this folder.

mod compile;
mod compiler;
mod debug_information;
mod environment;
mod inputs;
mod link_map;
mod lockfile;
mod progress;
mod workspace;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};

pub(crate) use self::compile::Executable;
pub(crate) use self::compiler::{Compiler, Compilers};
pub(crate) use self::environment::{inherited_flags, users_environment, users_flags};
pub(crate) use self::inputs::{Watched, dates_under};
pub(crate) use self::link_map::{bring_link_map, link_map_of, shuffled_links_of};
pub(crate) use self::lockfile::{
    changed_dependencies, locked_dependencies, manifest_without_members,
};
pub(crate) use self::workspace::{BenchTarget, Package, Workspace, read_working_tree};
use crate::config::Settings;
use crate::error::{Fault, Usage};
use crate::process::{self, Ending, Environment, Finished, Placement, check_machine};
use crate::record::Stage;

/// Starts each function on a 64-byte line. Otherwise an edit elsewhere shifts a hot
/// loop across lines, which can change its time by 20%.
const ALIGN_FUNCTIONS: &str = "-Cllvm-args=-align-all-functions=6";

/// cargo, set up for one checkout and its private target folder.
pub(crate) struct Cargo<'a> {
    settings: &'a Settings,
    root: PathBuf,
    target_folder: PathBuf,
    environment: Environment,
    /// Its `[env]` table, which cargo also sets for a benchmark.
    config: cargo_config2::Config,
    /// That of the commit's own toolchain.
    pub compiler: Compiler,
}

impl<'a> Cargo<'a> {
    pub(crate) fn new(
        root: &Path,
        target_folder: &Path,
        users: &Environment,
        settings: &'a Settings,
        compilers: &Compilers,
    ) -> Result<Self> {
        let mut environment = users.clone();
        settings
            .env
            .iter()
            .for_each(|(name, value)| environment.set(name, value));
        let mut environment = building_in(target_folder, environment);
        environment.set("CARGO_TERM_COLOR", "never");

        let compiler = compilers.find(root, &environment, settings.build_timeout)?;
        refuse_included_settings(root)?;
        let options = cargo_config2::ResolveOptions::default()
            .env(environment.iter())
            .host_triple(&compiler.host);
        let unusable =
            |error| Fault::new(Stage::Build, format!("{:#}", anyhow::Error::from(error)));
        let config = cargo_config2::Config::load_with_options(root, options).map_err(unusable)?;
        if settings.align_functions || !settings.rustflags.is_empty() {
            // cargo takes flags from one source only, so ours join the ones that it
            // would have taken.
            let targets = config
                .build_target_for_config(None::<&str>)
                .map_err(unusable)?;
            let mut flags = config
                .rustflags(&targets[0])
                .map_err(unusable)?
                .unwrap_or_default();
            flags.flags.extend(settings.rustflags.iter().cloned());
            if settings.align_functions
                && !flags
                    .flags
                    .iter()
                    .any(|flag| flag.contains("align-all-functions"))
            {
                flags.push(ALIGN_FUNCTIONS);
            }
            environment.set("CARGO_ENCODED_RUSTFLAGS", flags.encode().map_err(unusable)?);
        }
        Ok(Self {
            settings,
            root: root.to_owned(),
            target_folder: target_folder.to_owned(),
            environment,
            config,
            compiler,
        })
    }

    /// From here on, each link for Linux on x86-64 leaves a map. `scripts` is a folder
    /// that lasts.
    pub(crate) fn keep_link_maps(&mut self, scripts: &Path) -> Result<()> {
        let targets = self.config.build_target_for_config(None::<&str>);
        for target in targets.iter().flatten().filter(|_| process::CAN_TRACE) {
            if target.triple().starts_with("x86_64-unknown-linux-")
                && let Ok(linker) = self.config.linker(target)
            {
                let script = link_map::stand_in(&linker.unwrap_or("cc".into()), scripts)?;
                let triple = target.triple().to_uppercase().replace('-', "_");
                self.environment
                    .set(format!("CARGO_TARGET_{triple}_LINKER"), script);
            }
        }
        Ok(())
    }

    /// From here on, that executable is also linked in other layouts.
    pub(crate) fn shuffle_links_of(&mut self, executable: &Path) {
        let name = executable.file_name().unwrap_or_default();
        self.environment.set(link_map::SHUFFLE_VARIABLE, name);
    }

    /// For a build of the user's own, into another target folder.
    pub(crate) fn environment_in(&self, target_folder: &Path) -> Environment {
        building_in(target_folder, self.environment.clone())
    }

    /// A package that is no part of this build has nothing to clean, nor has a profile
    /// that is gone.
    pub(crate) fn clean(&self, package: &str, target_folder: &Path, profile: &str) -> Result<()> {
        let arguments = [
            "clean",
            &format!("--package={package}"),
            &format!("--profile={profile}"),
        ];
        let done = run(
            &self.root,
            &arguments,
            &self.environment_in(target_folder),
            self.settings.build_timeout,
        )?;
        let is_void = ["did not match any packages", "error: profile"]
            .iter()
            .any(|sign| done.stderr.contains(sign));
        if is_void {
            Ok(())
        } else {
            succeed("cargo", done).map(drop)
        }
    }

    /// Resolves the dependencies of a commit that has no lockfile. If that fails, so
    /// will the build, which says why.
    pub(crate) fn generate_lockfile(&self) -> Result<()> {
        self.run_with_progress(&["generate-lockfile"]).map(drop)
    }

    /// From here on, those of its crates that use `#[bench]` build on stable Rust.
    pub(crate) fn workspace(&mut self) -> Result<Workspace> {
        let workspace =
            workspace::read(&self.root, &self.environment, self.settings.build_timeout)?;
        let crates: Vec<_> = workspace
            .packages
            .iter()
            .flat_map(|package| package.nightly_crates.clone())
            .collect();
        // Only these crates, or a dependency would take the compiler for a nightly one,
        // and build other code.
        if !crates.is_empty() && self.environment.get("RUSTC_BOOTSTRAP").is_none() {
            self.environment.set("RUSTC_BOOTSTRAP", crates.join(","));
        }
        Ok(workspace)
    }
}

/// Refuses a profile that the user's workspace lacks. Cleaning nothing is cargo's only
/// way to tell.
pub(crate) fn check_profile(root: &Path, users: &Environment, profile: &str) -> Result<()> {
    if ["bench", "release", "dev", "test"].contains(&profile) {
        return Ok(());
    }
    let empty = tempfile::tempdir()?;
    let environment = building_in(&empty.path().join("none"), users.clone());
    let arguments = [
        "clean",
        "--dry-run",
        "--color=never",
        &format!("--profile={profile}"),
    ];
    let done = run(root, &arguments, &environment, Duration::from_secs(600))?;
    match done
        .stderr
        .lines()
        .find(|line| line.starts_with("error") && line.contains("profile"))
    {
        Some(line) => bail!(Usage(line.trim_start_matches("error: ").to_owned())),
        None => Ok(()),
    }
}

/// The library that reads cargo's config doesn't follow `include`, so flags and
/// variables from there would be lost.
fn refuse_included_settings(root: &Path) -> Result<(), Fault> {
    let read = |path: &Path| {
        std::fs::read_to_string(path)
            .ok()?
            .parse::<toml::Table>()
            .ok()
    };
    for config in cargo_config2::Walk::new(root) {
        let included = read(&config)
            .and_then(|mut table| table.remove("include")?.try_into::<Vec<toml::Value>>().ok());
        for name in included
            .iter()
            .flatten()
            .filter_map(|one| one.get("path").unwrap_or(one).as_str())
        {
            let table = read(&config.with_file_name(name)).unwrap_or_default();
            if ["env", "include"]
                .iter()
                .any(|key| table.contains_key(*key))
                || table.to_string().contains("rustflags")
            {
                let cause = format!(
                    "cargo's config includes {name}, whose `rustflags`, `env` or \
                     `include` can't be followed; move them to config.toml"
                );
                return Err(Fault::new(Stage::Build, cause));
            }
        }
    }
    Ok(())
}

/// These variables outrank `build.target-dir` and `build.build-dir` in any config file.
fn building_in(folder: &Path, mut environment: Environment) -> Environment {
    ["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"]
        .iter()
        .for_each(|name| environment.set(name, folder));
    environment
}

fn run(
    folder: &Path,
    arguments: &[&str],
    environment: &Environment,
    limit: Duration,
) -> Result<Finished> {
    process::run(
        environment.command("cargo", folder).args(arguments),
        limit,
        Placement::Anywhere,
    )
}

fn succeed(program: &str, done: Finished) -> Result<String> {
    match done.ending {
        Ending::Success => Ok(done.stdout),
        _ => Err(fault(program, &done, "")?.into()),
    }
}

/// The commit's fault, or an error that ends the run where the machine is to blame.
pub(crate) fn fault(program: &str, done: &Finished, diagnostics: &str) -> Result<Fault> {
    let is_error = |line: &&str| line.starts_with("error");
    let errors: Vec<_> = done
        .stderr
        .lines()
        .skip_while(|line| !is_error(line))
        .collect();
    let output = format!(
        "{diagnostics}{}",
        if errors.is_empty() {
            done.stderr.clone()
        } else {
            errors.join("\n")
        }
    );
    // A diagnostic quotes source code, which may hold any words. The linker's are notes.
    let from_tools = errors
        .iter()
        .copied()
        .chain(diagnostics.lines().filter(|line| {
            line.trim_start().starts_with("= note:") || line.starts_with("error: linking with")
        }));
    check_machine(program, done, from_tools)?;
    let cause = match (&done.ending, output.lines().find(is_error)) {
        (Ending::TimedOut(_), _) => {
            format!(
                "the build {}; `build-timeout` in benchtrail.toml raises the limit",
                done.ending
            )
        }
        (Ending::Failed(_), Some(error)) => error.to_owned(),
        (ending, _) => format!("{program} {ending}"),
    };
    Ok(Fault::new(Stage::Build, cause).with_output(&output))
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::process::ExitStatusExt;

    use super::*;

    /// The words are those of cargo 1.95, rustup 1.29 and GCC.
    #[test]
    fn only_a_fault_that_passes_ends_the_run() {
        for (passes, stderr, diagnostics) in [
            (
                true,
                "error: no `a`\n  failed to get successful HTTP response from \
                 `http://x/config.json` (1.2.3.4), got 503",
                "",
            ),
            (
                false,
                "error: no `a`\n  failed to get successful HTTP response from \
                 `http://x/a` (1.2.3.4), got 403",
                "",
            ),
            (
                true,
                "error: failed to clone into: x\n  network failure seems to have happened",
                "",
            ),
            (
                true,
                "",
                "error: linking with `cc` failed: signal: 9 (SIGKILL)\n",
            ),
            (
                true,
                "",
                "error: linking with `cc` failed\n  = note: collect2: fatal error: \
                 ld terminated with signal 9 [Killed]",
            ),
            (
                false,
                "warning: spurious network error\nerror: could not compile",
                "error: x\n1 | \"No space left on device\"",
            ),
            (
                false,
                "error: failed to download `a v1.0.0`\n  failed to parse manifest \
                 at `a/Cargo.toml`",
                "",
            ),
            (
                false,
                "error: could not download nonexistent rust version `1.60.7`: \
                 could not download file from",
                "",
            ),
        ] {
            let (ending, [wall, cpu]) = (
                Ending::Failed(ExitStatusExt::from_raw(101 << 8)),
                [Duration::ZERO; 2],
            );
            let done = Finished {
                ending,
                stdout: String::new(),
                stderr: stderr.to_owned(),
                wall,
                cpu,
                peak_bytes: 0,
                threaded_ms: 0,
                waits: false,
                is_serial: false,
            };
            assert_eq!(
                fault("cargo", &done, diagnostics).is_err(),
                passes,
                "{stderr}{diagnostics}"
            );
        }
    }
}
