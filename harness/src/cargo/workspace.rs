//! Finds a workspace's packages and bench targets, with `cargo metadata`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use cargo_metadata::{Metadata, TargetKind};
use walkdir::{DirEntry, WalkDir};

use crate::error::Attempt;
use crate::framework::libtest;
use crate::process::Environment;

pub(crate) struct Workspace {
    pub root: PathBuf,
    pub packages: Vec<Package>,
}

pub(crate) struct Package {
    pub name: String,
    pub folder: PathBuf,
    pub benches: Vec<BenchTarget>,
    /// The folders of the packages that it depends on by path.
    path_dependencies: Vec<PathBuf>,
    /// Its crates that use libtest's benchmarks, which stable Rust refuses.
    pub(super) nightly_crates: Vec<String>,
    features: BTreeSet<String>,
    dependencies: BTreeSet<String>,
    /// The `CARGO_PKG_*` variables that cargo sets for a benchmark.
    pub(super) variables: Vec<(&'static str, String)>,
}

pub(crate) struct BenchTarget {
    /// `package/target`.
    pub id: String,
    pub name: String,
    pub source: PathBuf,
    pub required_features: Vec<String>,
    /// It is the library itself, which has a `#[bench]` among its tests.
    pub is_library: bool,
}

impl Workspace {
    /// The folders of these packages, and of all that they depend on by path.
    pub(crate) fn folders_used_by<'a>(
        &'a self,
        roots: impl Iterator<Item = &'a Package>,
    ) -> BTreeSet<PathBuf> {
        let mut pending: Vec<_> = roots.map(|package| &package.folder).collect();
        let mut used = BTreeSet::new();
        while let Some(folder) = pending.pop() {
            if used.insert(folder.clone()) {
                let package = self
                    .packages
                    .iter()
                    .find(|package| package.folder == *folder);
                pending.extend(
                    package
                        .iter()
                        .flat_map(|package| &package.path_dependencies),
                );
            }
        }
        used
    }
}

impl Package {
    /// How to ask this package for a feature, if it has it. `other/feature` may name a
    /// dependency.
    pub(crate) fn feature<'a>(&self, wanted: &'a str) -> Option<&'a str> {
        match wanted.split_once('/') {
            Some((owner, feature)) if owner == self.name => self.feature(feature),
            Some((owner, _)) => self.dependencies.contains(owner).then_some(wanted),
            None => self.features.contains(wanted).then_some(wanted),
        }
    }
}

/// The user's own workspace, unless its manifests are broken. This writes nothing.
pub(crate) fn read_working_tree(
    folder: &Path,
    environment: &Environment,
) -> Result<Option<Workspace>> {
    Ok(
        Attempt::of(read(folder, environment, Duration::from_secs(600)))?
            .into_result()
            .ok(),
    )
}

pub(super) fn read(folder: &Path, environment: &Environment, limit: Duration) -> Result<Workspace> {
    let arguments = [
        "metadata",
        "--no-deps",
        "--format-version=1",
        "--color=never",
    ];
    let metadata: Metadata = serde_json::from_str(&super::succeed(
        "cargo",
        super::run(folder, &arguments, environment, limit)?,
    )?)?;
    Ok(Workspace {
        root: metadata.workspace_root.into(),
        packages: metadata.packages.iter().map(package).collect(),
    })
}

/// Whether the library's sources have a `#[bench]`. They may lie beside the manifest,
/// and so beside all else.
fn has_benchmark(root: &Path) -> bool {
    let folder = root.with_file_name("");
    let others = ["benches", "tests", "examples", "target"].map(|name| folder.join(name));
    let is_other = |entry: &DirEntry| {
        let is_beside =
            !folder.ends_with("src") && others.iter().any(|other| other == entry.path());
        is_beside || entry.depth() > 0 && entry.path().join("Cargo.toml").exists()
    };
    let files = WalkDir::new(&folder)
        .into_iter()
        .filter_entry(|entry| !is_other(entry))
        .flatten();
    files
        .filter(|file| file.path().extension() == Some("rs".as_ref()))
        .any(|file| std::fs::read_to_string(file.path()).is_ok_and(|code| libtest::is_in(&code)))
}

fn package(package: &cargo_metadata::Package) -> Package {
    // `bench = false` keeps a target out of a plain `cargo bench`, but metadata doesn't
    // tell.
    let benches = package
        .targets
        .iter()
        .filter(|target| target.is_kind(TargetKind::Bench))
        .map(|target| BenchTarget {
            id: format!("{}/{}", package.name, target.name),
            name: target.name.clone(),
            source: target.src_path.clone().into(),
            required_features: target.required_features.clone(),
            is_library: false,
        });
    let needs_nightly = |target: &&cargo_metadata::Target| {
        std::fs::read_to_string(&target.src_path).is_ok_and(|code| libtest::needs_nightly(&code))
    };
    let library = package
        .targets
        .iter()
        .filter(|target| target.is_kind(TargetKind::Lib) || target.is_kind(TargetKind::RLib));
    // `#[bench]` is unstable, so most libraries need no search for it.
    let library = library
        .filter(|target| needs_nightly(target) && has_benchmark(target.src_path.as_ref()))
        .map(|target| {
            let name = if benches.clone().any(|bench| bench.name == "lib") {
                "lib.rs"
            } else {
                "lib"
            };
            BenchTarget {
                id: format!("{}/{name}", package.name),
                name: name.to_owned(),
                source: target.src_path.clone().into(),
                required_features: Vec::new(),
                is_library: true,
            }
        });
    let text = |field: &Option<String>| field.clone().unwrap_or_default();
    let version = &package.version;
    Package {
        name: package.name.to_string(),
        folder: package
            .manifest_path
            .parent()
            .unwrap_or(&package.manifest_path)
            .into(),
        benches: benches.clone().chain(library).collect(),
        nightly_crates: package
            .targets
            .iter()
            .filter(needs_nightly)
            .map(|target| target.name.replace('-', "_"))
            .collect(),
        path_dependencies: package
            .dependencies
            .iter()
            .filter_map(|dependency| Some(dependency.path.clone()?.into()))
            .collect(),
        features: package.features.keys().cloned().collect(),
        dependencies: package
            .dependencies
            .iter()
            .map(|dependency| {
                dependency
                    .rename
                    .as_ref()
                    .unwrap_or(&dependency.name)
                    .clone()
            })
            .collect(),
        variables: vec![
            ("NAME", package.name.to_string()),
            ("VERSION", version.to_string()),
            ("VERSION_MAJOR", version.major.to_string()),
            ("VERSION_MINOR", version.minor.to_string()),
            ("VERSION_PATCH", version.patch.to_string()),
            ("VERSION_PRE", version.pre.to_string()),
            ("AUTHORS", package.authors.join(":")),
            ("DESCRIPTION", text(&package.description)),
            ("HOMEPAGE", text(&package.homepage)),
            ("REPOSITORY", text(&package.repository)),
            ("LICENSE", text(&package.license)),
            (
                "LICENSE_FILE",
                package
                    .license_file
                    .as_ref()
                    .map_or(String::new(), ToString::to_string),
            ),
            (
                "README",
                package
                    .readme
                    .as_ref()
                    .map_or(String::new(), ToString::to_string),
            ),
        ],
    }
}
