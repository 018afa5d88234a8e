//! Finds a workspace's packages with `cargo metadata`, and those of the side workspaces in
//! its folder, where many projects keep their benchmarks.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use cargo_metadata::Metadata;
use process::Environment;

use super::programs;
use super::targets::{self, Kind};
use super::{BenchTarget, Package};
use crate::error::{Attempt, Fault};
use crate::project::config::Settings;
use crate::project::git::TrackedFile;
use crate::warning::{Omission, Warning};

/// The benchmarks of a package under one of these folders are not the project's.
const OTHER_PEOPLES: [&str; 3] = ["vendor", "third_party", "node_modules"];

/// A package under one of these is probably a test's input.
const FOR_TESTS: [&str; 5] = ["tests", "testdata", "test-data", "fixtures", "templates"];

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
            if !workspace.is_side_package(&folder) {
                continue;
            }
            let inner = folder.strip_prefix(&workspace.root)?;
            let is_under = |names: &[&str]| {
                inner
                    .iter()
                    .any(|part| names.iter().any(|name| part == *name))
            };
            let added = if is_under(&OTHER_PEOPLES) {
                continue;
            } else if is_under(&FOR_TESTS) {
                Err(Omission::AmongTests(manifest.clone()))
            } else {
                let side = Attempt::of(
                    members(&folder, environment, limit).map_err(Fault::from_download),
                )?;
                let side = side.into_result().map_err(Omission::Broken);
                side.and_then(|(_, packages)| workspace.add(packages, manifest))
            };
            let what = manifest.display().to_string();
            workspace
                .warnings
                .extend(added.err().map(|why| Warning::LeftOut { what, why }));
        }
        workspace.find_started_programs();
        Ok(workspace)
    }

    /// Whether a package that isn't known yet is in that folder, and seems to have benchmarks.
    fn is_side_package(&self, folder: &Path) -> bool {
        let manifest = || super::config::read(&folder.join("Cargo.toml")).unwrap_or_default();
        let roots = ["src/lib.rs", "src/main.rs"].map(|path| folder.join(path));
        folder.starts_with(&self.root)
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
            let used = self.with_dependencies(package.benches.iter().map(|_| &package.folder));
            let files = used.iter().map(|folder| folder.join("src/lib.rs"));
            let files = files.flat_map(|root| targets::files_of(&root, Kind::Library));
            let libraries: Vec<_> = files
                .map(|(_, code)| code)
                .filter(programs::starts_some)
                .collect();
            let started = |target: &BenchTarget| {
                programs::started_by(&target.code, &libraries, package, &self.packages)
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
    let defaults = &metadata.workspace_default_members;
    let is_default =
        |one: &cargo_metadata::Package| defaults.is_missing() || defaults.contains(&one.id);
    let packages = metadata.packages.iter();
    let packages = packages
        .map(|one| Package::new(one, &root, is_default(one)))
        .collect();
    Ok((root, packages))
}
