//! Finds a workspace's packages with `cargo metadata`, and those of the side workspaces in
//! its folder, where many projects keep their benchmarks.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use cargo_metadata::Metadata;

use super::programs::Started;
use super::targets::{self, Kind};
use super::{BenchTarget, Package};
use crate::config::Settings;
use crate::error::Attempt;
use crate::git::TrackedFile;
use crate::process::Environment;
use crate::warning::{Omission, Warning};

/// A package under one of these is a test's input or somebody else's code.
const NOT_THE_PROJECTS: [&str; 9] = [
    "tests",
    "testdata",
    "test-data",
    "fixtures",
    "templates",
    "vendor",
    "third_party",
    "third-party",
    "node_modules",
];

pub(crate) struct Workspace {
    pub root: PathBuf,
    /// Its members, and then those of its side workspaces.
    pub packages: Vec<Package>,
    /// For each package with benchmarks that can't be among those.
    pub warnings: Vec<Warning>,
}

impl Workspace {
    /// `files` are those of the repository, whose top is `top`. This writes nothing.
    pub(crate) fn read(
        folder: &Path,
        (top, files): (&Path, &[TrackedFile]),
        environment: &Environment,
        limit: Duration,
    ) -> Result<Self> {
        let (root, packages) = members(folder, environment, limit)?;
        let mut workspace = Self {
            root,
            packages,
            warnings: Vec::new(),
        };
        let manifests = files
            .iter()
            .filter(|file| file.path.ends_with("Cargo.toml"));
        for manifest in manifests.map(|file| &file.path) {
            let folder = top.join(manifest.parent().unwrap_or(manifest));
            if workspace.is_side_package(&folder) {
                let side = Attempt::of(members(&folder, environment, limit))?;
                let side = side.into_result().map_err(Omission::Broken);
                if let Err(why) = side.and_then(|(_, packages)| workspace.add(packages, manifest)) {
                    let what = manifest.display().to_string();
                    workspace.warnings.push(Warning::LeftOut { what, why });
                }
            }
        }
        workspace.find_started_programs();
        Ok(workspace)
    }

    /// Whether a package that isn't known yet is in that folder, and seems to have benchmarks.
    fn is_side_package(&self, folder: &Path) -> bool {
        let is_foreign = |part: &std::ffi::OsStr| NOT_THE_PROJECTS.iter().any(|name| part == *name);
        let inner = folder.strip_prefix(&self.root);
        let manifest = || super::config::read(&folder.join("Cargo.toml")).unwrap_or_default();
        let roots = ["src/lib.rs", "src/main.rs"].map(|path| folder.join(path));
        inner.is_ok_and(|inner| !inner.iter().any(is_foreign))
            && self.package_in(folder).is_none()
            && !folder.join(".cargo-checksum.json").exists()
            && manifest().contains_key("package")
            && (manifest().contains_key("bench")
                || folder.join("benches").is_dir()
                || roots.iter().any(|root| targets::needs_nightly(root)))
    }

    /// Ids start with a package's name, so two with benchmarks can't share one.
    fn add(&mut self, packages: Vec<Package>, manifest: &Path) -> Result<(), Omission> {
        let benchmarked = |package: &&Package| !package.benches.is_empty();
        let known = self.packages.iter().filter(benchmarked);
        let known: BTreeSet<_> = known.map(|package| &package.name).collect();
        if (packages.iter().filter(benchmarked)).any(|package| known.contains(&package.name)) {
            return Err(Omission::NameTaken(manifest.to_owned()));
        }
        self.packages.extend(packages);
        Ok(())
    }

    fn find_started_programs(&mut self) {
        for index in 0..self.packages.len() {
            let package = &self.packages[index];
            let helpers = package
                .helpers
                .iter()
                .filter(|_| !package.benches.is_empty());
            let helpers = helpers.filter(|&folder| *folder != self.root && is_helper(folder));
            let helpers: String = helpers
                .flat_map(|folder| targets::files_of(&folder.join("src/lib.rs"), Kind::Library))
                .map(|(_, code)| code)
                .collect();
            let started = |target: &BenchTarget| {
                Started::by(&(target.code.clone() + &helpers), package, &self.packages)
            };
            let all: Vec<_> = package.benches.iter().map(started).collect();
            for (target, started) in self.packages[index].benches.iter_mut().zip(all) {
                target.started = started;
            }
        }
    }

    pub(crate) fn package_in(&self, folder: &Path) -> Option<&Package> {
        self.packages
            .iter()
            .find(|package| package.folder == folder)
    }

    /// One of the settings' that no package has.
    pub(crate) fn unknown_feature<'a>(&self, settings: &'a Settings) -> Option<&'a String> {
        let is_unknown =
            |name: &&String| self.packages.iter().all(|one| one.feature(name).is_none());
        settings.features.iter().find(is_unknown)
    }

    pub(crate) fn benches(&self) -> impl Iterator<Item = (&Package, &BenchTarget)> {
        let packages = self.packages.iter();
        packages.flat_map(|package| package.benches.iter().map(move |target| (package, target)))
    }

    /// The folders of these packages, and of all that they depend on by path or whose
    /// programs their benchmarks start.
    pub(crate) fn folders_used_by<'a>(
        &'a self,
        roots: impl Iterator<Item = &'a Package>,
    ) -> BTreeSet<PathBuf> {
        let with_started = |package: &'a Package| {
            let started = package.benches.iter().flat_map(|one| one.started.folders());
            started.chain([&package.folder])
        };
        self.with_dependencies(roots.flat_map(with_started))
    }

    /// These folders of packages, with those of all that they depend on by path.
    pub(crate) fn with_dependencies<'a>(
        &'a self,
        folders: impl Iterator<Item = &'a PathBuf>,
    ) -> BTreeSet<PathBuf> {
        let (mut pending, mut used) = (Vec::from_iter(folders), BTreeSet::new());
        while let Some(folder) = pending.pop() {
            if used.insert(folder.clone()) {
                let package = self.package_in(folder).into_iter();
                pending.extend(package.flat_map(|package| &package.path_dependencies));
            }
        }
        used
    }
}

/// By its folder's name. Any other library that a benchmark uses is what it measures, and
/// names programs for reasons of its own.
fn is_helper(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    [
        "bench", "test", "util", "support", "helper", "common", "harness",
    ]
    .iter()
    .any(|part| name.contains(part))
}

/// Of the workspace that the folder is in, with its root.
fn members(
    folder: &Path,
    environment: &Environment,
    limit: Duration,
) -> Result<(PathBuf, Vec<Package>)> {
    let arguments = [
        "metadata",
        "--no-deps",
        "--format-version=1",
        "--color=never",
    ];
    let json = super::succeed("cargo", super::run(folder, &arguments, environment, limit)?)?;
    let metadata: Metadata = serde_json::from_str(&json)?;
    let root = PathBuf::from(metadata.workspace_root);
    let packages = metadata.packages.iter();
    let packages = packages.map(|one| Package::new(one, &root)).collect();
    Ok((root, packages))
}
