//! How `cargo bench` would start an executable: its runner and its variables.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use process::{Environment, LIBRARY_PATH};

use super::{Cargo, Executable, Package};

impl Cargo<'_> {
    /// The words that go before it.
    pub(crate) fn runner(&self) -> Result<Vec<OsString>> {
        let runner = self.config.resolved.runner(&self.config.target)?;
        let words = |runner: cargo_config2::PathAndArgs| [vec![runner.path.into()], runner.args];
        Ok(runner.into_iter().flat_map(words).flatten().collect())
    }

    /// Those of the config's `[env]` that apply.
    pub(super) fn configured_variables(&self) -> impl Iterator<Item = (String, String)> {
        let all = self.config.resolved.env.iter();
        all.filter(|(name, set)| set.force || self.environment.get(name).is_none())
            .map(|(name, set)| (name.clone(), set.value.to_string_lossy().into_owned()))
    }

    /// The values that cargo's config and the package's build script put in its
    /// environment.
    pub(crate) fn variables(&self, executable: &Executable) -> Vec<(String, String)> {
        let of_script = executable.script_variables.iter().cloned();
        of_script.chain(self.configured_variables()).collect()
    }

    /// All that `cargo bench` would give it.
    pub(crate) fn environment_of(
        &self,
        package: &Package,
        executable: &Executable,
    ) -> Result<Environment> {
        let mut environment = self.environment.clone();
        for (name, path) in &executable.places {
            environment.set(name, path);
        }
        for (name, value) in self.variables(executable) {
            environment.set(name, value);
        }
        let built = (executable.library_folders.iter()).chain(&executable.output_folders);
        let libraries = built.chain([&self.compiler.standard_library]).cloned();
        let libraries = libraries.chain(inherited_libraries(&self.environment));
        environment.set(LIBRARY_PATH, env::join_paths(libraries)?);
        environment.set("CARGO", "cargo");
        environment.set("CARGO_MANIFEST_DIR", &package.folder);
        environment.set("CARGO_MANIFEST_PATH", package.folder.join("Cargo.toml"));
        for (name, value) in &package.variables {
            environment.set(format!("CARGO_PKG_{name}"), value);
        }
        Ok(environment)
    }
}

/// macOS searches its default folders only while the variable is unset, so cargo adds them.
fn inherited_libraries(environment: &Environment) -> Vec<PathBuf> {
    match environment.get(LIBRARY_PATH) {
        Some(folders) if !folders.is_empty() => env::split_paths(folders).collect(),
        _ if cfg!(target_os = "macos") => {
            let own = environment
                .get("HOME")
                .map(|home| Path::new(home).join("lib"));
            let system = ["/usr/local/lib", "/usr/lib"].map(PathBuf::from);
            own.into_iter().chain(system).collect()
        }
        _ => Vec::new(),
    }
}
