//! Builds bench targets, and works out what each executable needs when it runs.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;
use cargo_metadata::diagnostic::DiagnosticLevel;
use cargo_metadata::{Artifact, BuildScript, Message};
use process::Finished;
use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use super::inputs::dependency_in;
use super::targets::Kind;
use super::{BenchTarget, Cargo, Package, Program};
use crate::error::Attempt;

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
    /// The folders of cargo's own in which it looks for libraries too.
    pub(super) output_folders: BTreeSet<PathBuf>,
    /// The name and the version of each published program that it may hand its benchmarks to.
    pub drivers: Vec<(String, String)>,
    /// Whether it uses a package that is neither published nor in the checkout.
    pub has_outside_package: bool,
    /// Variables that name the package's programs, and its build script's folder.
    pub(super) places: Vec<(String, PathBuf)>,
    /// Those that the package's build script set.
    pub(super) script_variables: Vec<(String, String)>,
}

/// What one run of cargo said.
#[derive(Default)]
struct Messages {
    artifacts: Vec<Artifact>,
    scripts: Vec<BuildScript>,
    /// Compiler errors, with the package that each belongs to, and its bench target if any.
    errors: Vec<((String, Option<String>), String)>,
}

impl Cargo<'_> {
    /// Builds targets of one package that are of one kind and need the same features.
    /// The `peers` are selected too, so that their features are unified as in `cargo bench`.
    pub(crate) fn compile(
        &self,
        (package, peers): (&Package, &[&str]),
        targets: &[&BenchTarget],
        checkout: &Path,
    ) -> Result<Vec<Attempt<Executable>>> {
        let mut selection = self.selection(package, &targets[0].required_features);
        if !peers.is_empty() {
            let all = peers.iter().copied().chain([&*package.id]);
            selection.extend(all.map(|id| format!("--package={id}")));
        }
        let names = targets.iter().map(|one| one.kind.option(&one.cargos_name));
        let options = Vec::from_iter(selection.into_iter().chain(names));
        let (done, messages) = self.build(&["bench", "--no-run"], &options)?;
        let one = |target: &&BenchTarget| {
            let is_target = |artifact: &&Artifact| {
                artifact.profile.test
                    && artifact.package_id.repr == package.id
                    && artifact.target.name == target.cargos_name
                    && Kind::of(&artifact.target) == Some(target.kind)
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
            let concerns_it = |(id, bench): &(String, Option<String>)| match bench {
                Some(name) => *id == package.id && *name == target.cargos_name,
                None => !peers.contains(&&**id),
            };
            let errors = messages.errors.iter().filter(|error| concerns_it(&error.0));
            let errors: String = errors.map(|error| &*error.1).collect();
            // cargo stops at the first error, so another target's may have cut this one short.
            if errors.is_empty() && !messages.errors.is_empty() && targets.len() + peers.len() > 1 {
                let peers = if targets.len() > 1 { peers } else { &[] };
                return Ok(self
                    .compile((package, peers), &[target], checkout)?
                    .remove(0));
            }
            super::fault("cargo", &done, &errors).map(Attempt::Failed)
        };
        targets.iter().map(one).collect()
    }

    /// Builds a program of that package for an executable that may start it. One that
    /// doesn't build is left out, since the benchmark may only happen to have its name.
    pub(crate) fn add_program(
        &self,
        (package, program): (&Package, &Program),
        executable: &mut Executable,
    ) -> Result<()> {
        let mut options = self.selection(package, &program.required_features);
        options.push(program.kind.option(&program.name));
        let (_, messages) = self.build(&["build"], &options)?;
        let own = messages
            .artifacts
            .iter()
            .filter(|one| one.target.name == program.name);
        let files =
            own.flat_map(|one| libraries_of(one).chain(one.executable.clone().map(Into::into)));
        executable.companions.extend(files);
        Ok(())
    }

    fn build(&self, command: &[&str], options: &[String]) -> Result<(Finished, Messages)> {
        let profile = format!("--profile={}", self.settings.profile);
        let mut arguments = [command, &["--message-format=json", &profile]].concat();
        arguments.extend(options.iter().map(String::as_str));
        let done = self.run_logged(&arguments)?;
        let messages = Messages::read(&done.stdout);
        Ok((done, messages))
    }

    /// The options that choose a package, with its features.
    fn selection(&self, package: &Package, required: &[String]) -> Vec<String> {
        let wanted = self
            .settings
            .features
            .iter()
            .filter_map(|feature| package.feature(feature));
        let features: Vec<_> = wanted.chain(required.iter().map(String::as_str)).collect();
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

    fn sources(&self, dep_info: &Path) -> Result<BTreeSet<PathBuf>> {
        let rules = fs_err::read_to_string(dep_info)?;
        let files = rules.lines().filter_map(dependency_in);
        Ok(files
            .filter_map(|file| dunce::canonicalize(self.root.join(file)).ok())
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
        // The profile's folder is the one that cargo locks.
        let is_of_profile = |folder: &&Path| folder.join(".cargo-lock").exists();
        let output_folders = path
            .parent()
            .into_iter()
            .chain(path.ancestors().find(is_of_profile));
        let mut output_folders: BTreeSet<_> = output_folders.map(Path::to_owned).collect();
        for artifact in messages.artifacts.iter().filter(|one| !one.profile.test) {
            output_folders
                .extend(libraries_of(artifact).filter_map(|file| Some(file.parent()?.to_owned())));
            companions.extend(libraries_of(artifact));
            if artifact.target.is_bin()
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
        // Of another package's script, only what can be loaded at run time counts.
        let written = messages
            .scripts
            .iter()
            .filter(|one| !local.contains_key(&one.package_id));
        let written = written.map(|script| script.out_dir.as_std_path());
        let written = written.chain(library_folders.iter().map(PathBuf::as_path));
        let written = written
            .flat_map(WalkDir::new)
            .flatten()
            .map(DirEntry::into_path);
        companions.extend(written.filter(|path| is_dynamic_library(path) && path.is_file()));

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
            output_folders,
            drivers: messages
                .artifacts
                .iter()
                .filter_map(|artifact| {
                    let version = artifact.package_id.repr.rsplit(['@', '#']).next()?;
                    Some((
                        super::driver_of(&artifact.target.name)?.to_owned(),
                        version.to_owned(),
                    ))
                })
                .collect(),
            has_outside_package: messages.artifacts.iter().any(is_outside),
            places,
            script_variables,
        })
    }
}

/// The dynamic libraries that were built. A macro's is only for the compiler.
fn libraries_of(artifact: &Artifact) -> impl Iterator<Item = PathBuf> {
    let files = artifact.filenames.iter().map(PathBuf::from);
    files.filter(|file| !artifact.target.is_proc_macro() && is_dynamic_library(file))
}

/// A version may follow, as in `libz.so.1`.
pub(crate) fn is_dynamic_library(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_version = |c: char| c == '.' || c.is_ascii_digit();
    name.trim_end_matches(is_version)
        .ends_with(std::env::consts::DLL_SUFFIX)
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
                    let owner = (
                        said.package_id.repr,
                        said.target.is_bench().then_some(said.target.name),
                    );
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
