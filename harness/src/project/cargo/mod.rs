//! Runs cargo and rustc in a checkout. Their JSON types stay in this folder.

mod benchmark_code;
mod build_log;
mod compile;
mod compiler;
mod conditions;
mod config;
mod debug_information;
mod environment;
mod inputs;
mod link_map;
mod lockfile;
mod package;
mod programs;
mod progress;
mod run_environment;
mod targets;
mod tools;
mod workspace;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};

pub(crate) use self::build_log::BuildLog;
pub(crate) use self::compile::{Executable, is_dynamic_library};
pub(crate) use self::compiler::{Compiler, Compilers};
use self::config::CargoConfig;
pub(crate) use self::config::read as read_toml;
pub(crate) use self::environment::{inherited_flags, users_environment, users_flags};
pub(crate) use self::inputs::{Watched, contents_under};
pub(crate) use self::link_map::{bring_link_map, link_map_of, shuffled_links_of};
pub(crate) use self::lockfile::{
    changed_dependencies, locked_dependencies, manifest_without_members,
};
pub(crate) use self::package::Package;
pub(crate) use self::targets::{BenchTarget, Program};
pub(crate) use self::tools::driver_of;
pub(crate) use self::workspace::Workspace;
use model::record::Stage;
use process::{Ending, Environment, Finished, check_machine};

use crate::error::{Fault, Usage};
use crate::project::config::Settings;
use crate::project::git::TrackedFile;

/// Starts each function on a 64-byte line. Otherwise an edit elsewhere shifts a hot
/// loop across lines, which can change its time by 20%.
const ALIGN_FUNCTIONS: &str = "-Cllvm-args=-align-all-functions=6";

/// cargo, set up for one checkout and its private target folder.
pub(crate) struct Cargo<'a> {
    settings: &'a Settings,
    pub root: PathBuf,
    target_folder: PathBuf,
    environment: Environment,
    config: CargoConfig,
    /// That of the commit's own toolchain.
    pub compiler: Compiler,
    build_log: BuildLog,
}

impl<'a> Cargo<'a> {
    /// `users` is the user's whole environment, and `given` what builds may have of it.
    pub(crate) fn new(
        root: &Path,
        (target_folder, mut build_log): (&Path, BuildLog),
        [users, given]: [&Environment; 2],
        settings: &'a Settings,
        compilers: &Compilers,
    ) -> Result<Self> {
        let mut environment = given.clone();
        settings
            .env
            .iter()
            .for_each(|(name, value)| environment.set(name, value));
        let mut environment = building_in(target_folder, environment);
        environment.set("CARGO_TERM_COLOR", "never");

        let compiler = compilers.find(root, &environment, settings.build_timeout)?;
        let mut config = CargoConfig::read(root, &environment, &compiler.host)
            .map_err(|error| Fault::new(Stage::Build, format!("{error:#}")))?;
        if settings.align_functions || !settings.rustflags.is_empty() {
            // cargo takes flags from one source only, so ours join the ones that it
            // would have taken.
            let flags = &mut config.flags;
            flags.extend(settings.rustflags.iter().cloned());
            let is_aligned = flags
                .iter()
                .any(|flag| flag.contains("align-all-functions"));
            if settings.align_functions && !is_aligned {
                flags.push(ALIGN_FUNCTIONS.to_owned());
            }
            environment.set("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"));
        }
        let build = &config.resolved.build;
        build_log.is_blind = build
            .rustc_wrapper
            .iter()
            .chain(&build.rustc_workspace_wrapper)
            .any(|path| path != "");
        let cargo = Self {
            build_log,
            settings,
            root: root.to_owned(),
            target_folder: target_folder.to_owned(),
            environment,
            config,
            compiler,
        };
        cargo.start_sccache(users)?;
        Ok(cargo)
    }

    pub(crate) fn build_log(&self) -> &BuildLog {
        &self.build_log
    }

    /// The compiler's, from all sources.
    pub(crate) fn flags(&self) -> &[String] {
        &self.config.flags
    }

    /// From here on, each link for Linux on x86-64 leaves a map. `scripts` is a folder
    /// that lasts.
    pub(crate) fn keep_link_maps(&mut self, scripts: &Path) -> Result<()> {
        let target = &self.config.target;
        if process::CAN_TRACE
            && target.triple().starts_with("x86_64-unknown-linux-")
            && let Ok(linker) = self.config.resolved.linker(target)
        {
            let script = link_map::stand_in(&linker.unwrap_or("cc".into()), scripts)?;
            let triple = target.triple().to_uppercase().replace('-', "_");
            self.environment
                .set(format!("CARGO_TARGET_{triple}_LINKER"), script);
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

    /// `files` are those of the checkout.
    pub(crate) fn workspace(&self, checkout: &Path, files: &[TrackedFile]) -> Result<Workspace> {
        let limit = self.settings.build_timeout;
        Workspace::read(&self.root, (checkout, files), &self.environment, limit)
    }

    /// From here on, those of the crates that use `#[bench]` build on stable Rust.
    pub(crate) fn allow_unstable_benchmarks(&mut self, workspace: &Workspace) {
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

/// The compiler's flags in the user's own workspace, as far as they can be told.
pub(crate) fn flags_in(root: &Path, users: &Environment, settings: &Settings) -> Vec<String> {
    let compiler = Compilers::default().find(root, users, settings.build_timeout);
    let config = compiler.and_then(|compiler| CargoConfig::read(root, users, &compiler.host));
    let configured = config.into_iter().flat_map(|config| config.flags);
    configured.chain(settings.rustflags.clone()).collect()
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
    process::run(environment.command("cargo", folder).args(arguments), limit)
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
            };
            assert_eq!(
                fault("cargo", &done, diagnostics).is_err(),
                passes,
                "{stderr}{diagnostics}"
            );
        }
    }
}
