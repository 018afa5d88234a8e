//! One commit's benchmarks, put into another: their files, and their part of the
//! manifests.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use model::CommitId;
use toml::{Table, Value};

use super::Revision;
use crate::project::git::Repository;

pub(crate) struct BenchOverlay {
    source: CommitId,
    /// The workspace's root folder.
    root: PathBuf,
    /// Each package's bench targets, by its folder: a name and a first source file.
    packages: BTreeMap<PathBuf, Vec<(String, PathBuf)>>,
    files: BTreeSet<PathBuf>,
}

impl BenchOverlay {
    pub(crate) fn of(source: &Revision, root: &Path) -> Self {
        let (mut packages, mut files) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
        // A command, or a benchmark inside the library, has no files of its own.
        for build in source.builds().filter(|build| !build.files.own.is_empty()) {
            let (name, own) = (
                build.target.rsplit('/').next().unwrap_or_default(),
                &build.files,
            );
            let main_file = own
                .root
                .strip_prefix(&own.package)
                .unwrap_or(&own.root)
                .to_owned();
            packages
                .entry(own.package.clone())
                .or_default()
                .push((name.to_owned(), main_file));
            files.extend(
                [&own.own, &own.doubtful, &own.hinted]
                    .into_iter()
                    .flatten()
                    .cloned(),
            );
        }
        Self {
            source: source.commit.clone(),
            root: root.to_owned(),
            packages,
            files,
        }
    }

    /// A commit of our own making. A package that `commit` lacks is left out.
    pub(crate) fn apply(&self, repository: &Repository, commit: &CommitId) -> Result<CommitId> {
        let read = |commit, folder: &Path| {
            anyhow::Ok(
                repository
                    .read(commit, &folder.join("Cargo.toml"))?
                    .and_then(|text| text.parse::<Table>().ok()),
            )
        };
        let mut manifests = BTreeMap::new();
        for (folder, targets) in &self.packages {
            if let Some((mut manifest, source)) =
                read(commit, folder)?.zip(read(&self.source, folder)?)
            {
                declare(&mut manifest, &source, targets);
                manifests.insert(folder, manifest);
            }
        }
        // A dev-dependency may take its version from the workspace.
        let shared = read(&self.source, &self.root)?.and_then(|mut source| {
            source
                .get_mut("workspace")?
                .as_table_mut()?
                .remove("dependencies")
        });
        if let (Some(Value::Table(shared)), Some(root)) = (shared, read(commit, &self.root)?) {
            let known = section(
                section(manifests.entry(&self.root).or_insert(root), "workspace"),
                "dependencies",
            );
            shared
                .into_iter()
                .for_each(|(name, value)| _ = known.entry(name).or_insert(value));
        }
        let texts: Vec<_> = manifests
            .iter()
            .map(|(folder, manifest)| (folder.join("Cargo.toml"), manifest.to_string()))
            .collect();
        repository.overlay(
            commit,
            &self.source,
            &Vec::from_iter(self.files.iter().cloned()),
            &texts,
        )
    }
}

/// Makes these the package's only bench targets, with the source's dev-dependencies.
fn declare(manifest: &mut Table, source: &Table, targets: &[(String, PathBuf)]) {
    let declared = || {
        source
            .get("bench")
            .and_then(Value::as_array)
            .into_iter()
            .flatten()
            .filter_map(Value::as_table)
    };
    let edition = |manifest: &Table| {
        manifest
            .get("package")?
            .get("edition")
            .filter(|edition| edition.is_str())
            .cloned()
    };
    let other_edition = edition(source).filter(|own| edition(manifest).as_ref() != Some(own));
    let target = |(name, main_file): &(String, PathBuf)| {
        let is_it = |target: &&Table| target.get("name").and_then(Value::as_str) == Some(name);
        let mut target = declared().find(is_it).cloned().unwrap_or_default();
        target.insert("name".into(), name.as_str().into());
        target.insert("path".into(), main_file.display().to_string().into());
        target.extend(
            other_edition
                .clone()
                .map(|edition| ("edition".into(), edition)),
        );
        Value::Table(target)
    };
    manifest.insert(
        "bench".into(),
        Value::Array(targets.iter().map(target).collect()),
    );
    section(manifest, "package").insert("autobenches".into(), false.into());

    let add = |to: &mut Table, from: Option<&Value>| {
        section(to, "dev-dependencies")
            .extend(from.and_then(Value::as_table).cloned().unwrap_or_default())
    };
    add(manifest, source.get("dev-dependencies"));
    for (platform, of_platform) in source
        .get("target")
        .and_then(Value::as_table)
        .into_iter()
        .flatten()
    {
        add(
            section(section(manifest, "target"), platform),
            of_platform.get("dev-dependencies"),
        );
    }
}

fn section<'a>(table: &'a mut Table, name: &str) -> &'a mut Table {
    if !table.get(name).is_some_and(Value::is_table) {
        table.insert(name.to_owned(), Table::new().into());
    }
    table
        .get_mut(name)
        .and_then(Value::as_table_mut)
        .expect("it was just made one")
}
