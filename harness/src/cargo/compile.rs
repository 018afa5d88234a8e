//! Builds bench targets, and works out what each executable needs when it runs.

use std::collections::{BTreeSet, HashMap};
use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;
use cargo_metadata::diagnostic::DiagnosticLevel;
use cargo_metadata::{Artifact, BuildScript, Message, TargetKind};
use serde::{Deserialize, Serialize};

use super::{BenchTarget, Cargo, Package};
use crate::error::Attempt;
use crate::process::{Ending, Environment, LIBRARY_PATH};

/// What cargo made of one bench target.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Executable {
    pub path: PathBuf,
    /// Its package's folder, in which `cargo bench` would run it.
    pub folder: PathBuf,
    /// The folders of the checkout's packages that went into it.
    pub packages: BTreeSet<PathBuf>,
    /// The files that the compiler read for the bench target itself, included ones too.
    pub sources: BTreeSet<PathBuf>,
    /// The same for the checkout's libraries that it uses.
    pub library_sources: BTreeSet<PathBuf>,
    /// Built files and folders that it may load or read: dynamic libraries, the package's
    /// programs, and what the checkout's build scripts wrote.
    pub companions: BTreeSet<PathBuf>,
    /// What the build scripts of all packages wrote.
    pub script_outputs: BTreeSet<PathBuf>,
    /// The folders in which build scripts said that libraries are.
    pub library_folders: Vec<PathBuf>,
    /// Whether a package of the checkout has a build script, which may read anything.
    pub has_own_script: bool,
    /// Whether it uses a package that is neither published nor in the checkout.
    pub has_outside_package: bool,
    /// Variables that name the package's programs, and its build script's folder.
    places: Vec<(String, PathBuf)>,
    /// Those that the package's build script set.
    script_variables: Vec<(String, String)>,
}

/// What one run of cargo said.
#[derive(Default)]
struct Messages {
    artifacts: Vec<Artifact>,
    scripts: Vec<BuildScript>,
    /// Compiler errors, with the bench target that each belongs to, if any.
    errors: Vec<(Option<String>, String)>,
}

impl Cargo<'_> {
    /// Builds targets of one package that need the same features, or its library alone.
    /// One package at a time, so that no other member's features leak into its
    /// dependencies.
    pub(crate) fn compile(
        &self,
        package: &Package,
        targets: &[&BenchTarget],
        checkout: &Path,
    ) -> Result<Vec<Attempt<Executable>>> {
        let selection = self.selection(package, targets);
        let profile = format!("--profile={}", self.settings.profile);
        let is_library = targets[0].is_library;
        let name = |target: &&BenchTarget| {
            if is_library {
                "--lib".to_owned()
            } else {
                format!("--bench={}", target.name)
            }
        };
        let names: Vec<_> = targets.iter().map(name).collect();
        let mut arguments = if is_library {
            vec!["test", "--no-run"]
        } else {
            vec!["build"]
        };
        arguments.extend(["--message-format=json", &profile]);
        arguments.extend(selection.iter().chain(&names).map(String::as_str));

        let done = self.run_with_progress(&arguments)?;
        let messages = Messages::read(&done.stdout);
        let one = |target: &&BenchTarget| {
            let is_target = |artifact: &&Artifact| match is_library {
                true => artifact.profile.test,
                false => {
                    artifact.target.is_kind(TargetKind::Bench)
                        && artifact.target.name == target.name
                }
            };
            if let Some((artifact, Some(path))) = messages
                .artifacts
                .iter()
                .find(is_target)
                .map(|artifact| (artifact, &artifact.executable))
            {
                let executable =
                    self.executable(package, artifact, path.as_ref(), &messages, checkout);
                return executable.map(Attempt::Worked);
            }
            let concerns_it =
                |owner: &Option<String>| owner.as_ref().is_none_or(|owner| *owner == target.name);
            let errors: String = messages
                .errors
                .iter()
                .filter(|error| concerns_it(&error.0))
                .map(|error| &*error.1)
                .collect();
            // cargo stops at the first error, so another target's may have cut this one
            // short.
            if errors.is_empty() && !messages.errors.is_empty() && targets.len() > 1 {
                return Ok(self.compile(package, &[target], checkout)?.remove(0));
            }
            super::fault("cargo", &done, &errors).map(Attempt::Failed)
        };
        targets.iter().map(one).collect()
    }

    /// The options that choose a package, with the features that these targets are
    /// built with.
    fn selection(&self, package: &Package, targets: &[&BenchTarget]) -> Vec<String> {
        let wanted = self
            .settings
            .features
            .iter()
            .filter_map(|feature| package.feature(feature));
        let required = targets.iter().flat_map(|target| &target.required_features);
        let features: Vec<_> = wanted.chain(required.map(String::as_str)).collect();
        // A package's name can be ambiguous where its manifest is not.
        let manifest = package.folder.join("Cargo.toml");
        let mut options = vec![
            format!("--manifest-path={}", manifest.display()),
            format!("--features={}", features.join(",")),
        ];
        options
            .extend((!self.settings.default_features).then(|| "--no-default-features".to_owned()));
        options
    }

    /// The crates that `compile` would build, with their versions and features. The
    /// lockfile has more: what other members turn on. `None` where cargo can't tell
    /// without changing it.
    pub(crate) fn dependency_tree(
        &self,
        package: &Package,
        targets: &[&BenchTarget],
    ) -> Result<Option<String>> {
        let selection = self.selection(package, targets);
        let mut arguments = vec![
            "tree",
            "--locked",
            "--edges=normal,build,dev",
            "--prefix=depth",
            "--format={p} {f}",
        ];
        arguments.extend(selection.iter().map(String::as_str));
        let done = self.run_with_progress(&arguments)?;
        Ok((done.ending == Ending::Success).then_some(done.stdout))
    }

    /// Reads rustc's dep-info, which has an empty rule for each file, with spaces
    /// escaped.
    fn sources(&self, dep_info: &Path) -> Result<BTreeSet<PathBuf>> {
        let rules = fs_err::read_to_string(dep_info)?;
        let files = rules.lines().filter_map(|line| line.strip_suffix(':'));
        Ok(files
            .filter_map(|file| dunce::canonicalize(self.root.join(file.replace("\\ ", " "))).ok())
            .collect())
    }

    fn executable(
        &self,
        package: &Package,
        bench: &Artifact,
        path: &Path,
        messages: &Messages,
        checkout: &Path,
    ) -> Result<Executable> {
        let local: HashMap<_, _> = (messages.artifacts.iter())
            .filter_map(|artifact| {
                Some((
                    &artifact.package_id,
                    artifact.manifest_path.parent()?.as_std_path(),
                ))
            })
            .filter(|(_, folder)| folder.starts_with(checkout))
            .collect();
        let mut companions = BTreeSet::new();
        let mut places = Vec::new();
        for artifact in &messages.artifacts {
            let is = |kind| artifact.target.is_kind(kind);
            if is(TargetKind::DyLib) || is(TargetKind::CDyLib) {
                let libraries = artifact
                    .filenames
                    .iter()
                    .filter(|file| file.extension() == Some(env::consts::DLL_EXTENSION));
                companions.extend(libraries.map(PathBuf::from));
            } else if is(TargetKind::Bin)
                && let Some(program) = &artifact.executable
            {
                places.push((
                    format!("CARGO_BIN_EXE_{}", artifact.target.name),
                    program.into(),
                ));
                companions.insert(program.into());
            }
        }

        let mut script_variables = Vec::new();
        let mut library_folders = Vec::new();
        for script in &messages.scripts {
            if local.contains_key(&script.package_id) {
                companions.insert(script.out_dir.clone().into());
            }
            if script.package_id == bench.package_id {
                script_variables.extend(script.env.iter().cloned());
                places.push(("OUT_DIR".to_owned(), script.out_dir.clone().into()));
            }
            // A search path may start with its kind, as in `native=`. Like cargo, we
            // pass on only those inside the target folder.
            let searched = script
                .linked_paths
                .iter()
                .map(|path| path.as_str())
                .map(|path| {
                    Path::new(
                        path.split_once('=')
                            .filter(|(kind, _)| !kind.contains('/'))
                            .map_or(path, |(_, path)| path),
                    )
                });
            library_folders.extend(
                searched
                    .filter(|path| path.starts_with(&self.target_folder))
                    .map(Path::to_owned),
            );
        }
        let is_outside = |artifact: &Artifact| {
            artifact.package_id.repr.contains("path+file:")
                && !local.contains_key(&artifact.package_id)
        };
        let packages = local.values().copied().map(Path::to_owned).collect();
        let mut library_sources = BTreeSet::new();
        for library in messages
            .artifacts
            .iter()
            .filter(|artifact| local.contains_key(&artifact.package_id))
        {
            library_sources.extend(
                library
                    .filenames
                    .iter()
                    .filter_map(|file| {
                        let name = file.file_stem()?.strip_prefix("lib")?;
                        self.sources(file.with_file_name(format!("{name}.d")).as_ref())
                            .ok()
                    })
                    .flatten(),
            );
        }
        Ok(Executable {
            sources: self.sources(&path.with_extension("d"))?,
            library_sources,
            path: path.to_owned(),
            folder: package.folder.clone(),
            packages,
            companions,
            script_outputs: messages
                .scripts
                .iter()
                .map(|script| script.out_dir.clone().into())
                .collect(),
            library_folders,
            has_own_script: messages
                .scripts
                .iter()
                .any(|script| local.contains_key(&script.package_id)),
            has_outside_package: messages.artifacts.iter().any(is_outside),
            places,
            script_variables,
        })
    }

    /// The values that cargo's config and the package's build script put in its
    /// environment.
    pub(crate) fn variables(&self, executable: &Executable) -> Vec<(String, String)> {
        let configured = self.config.env.iter();
        let configured =
            configured.filter(|(name, set)| set.force || self.environment.get(name).is_none());
        let configured =
            configured.map(|(name, set)| (name.clone(), set.value.to_string_lossy().into_owned()));
        executable
            .script_variables
            .iter()
            .cloned()
            .chain(configured)
            .collect()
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
        let mut libraries = executable.library_folders.clone();
        libraries.extend(
            executable
                .path
                .ancestors()
                .skip(1)
                .take(2)
                .map(Path::to_owned),
        );
        libraries.push(self.compiler.standard_library.clone());
        libraries.extend(
            self.environment
                .get(LIBRARY_PATH)
                .into_iter()
                .flat_map(env::split_paths),
        );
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

impl Messages {
    fn read(stdout: &str) -> Self {
        let mut messages = Self::default();
        for message in Message::parse_stream(stdout.as_bytes()).map_while(Result::ok) {
            match message {
                Message::CompilerArtifact(artifact) => messages.artifacts.push(artifact),
                Message::BuildScriptExecuted(script) => messages.scripts.push(script),
                Message::CompilerMessage(said)
                    if matches!(
                        said.message.level,
                        DiagnosticLevel::Error | DiagnosticLevel::Ice
                    ) =>
                {
                    let owner = said
                        .target
                        .is_kind(TargetKind::Bench)
                        .then_some(said.target.name);
                    messages
                        .errors
                        .push((owner, said.message.rendered.unwrap_or(said.message.message)));
                }
                _ => {}
            }
        }
        // They arrive in the order in which parallel jobs finish.
        messages.scripts.sort_by(|a, b| a.out_dir.cmp(&b.out_dir));
        messages
    }
}
