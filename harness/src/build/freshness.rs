//! Makes cargo build again what it would take for fresh, though an input has changed.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err as fs;
use model::Pair;
use process::tracer::{Use, User};
use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use super::context::BuildContext;
use super::dates;
use super::outputs::{entries_of, stamp};
use super::recipe::is_rust;
use super::tree::{Tree, UsedFiles};
use crate::project::cache;
use crate::project::cargo::{Watched, read_toml};

const OUTSIDE_RECORD: &str = "benchtrail-outside-files";

/// The target folder has this file if a build in it was not traced.
const UNTRACED_MARK: &str = "benchtrail-untraced";

/// What the last build with one profile left in the target folder.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Record {
    tree: Tree,
    /// Whether it may have written into the checkout, which the next checkout undoes.
    has_written: bool,
    /// Each package that was found stale, with the workspaces that have cleaned it since. A
    /// workspace that isn't selected can't, and so does it at its next build.
    cleaned_in: BTreeMap<String, BTreeSet<String>>,
}

impl Record {
    fn path(
        BuildContext {
            slots, settings, ..
        }: &BuildContext,
    ) -> PathBuf {
        slots
            .target()
            .join(format!("benchtrail-{}-record", settings.profile))
    }

    fn read(context: &BuildContext) -> Option<Self> {
        postcard::from_bytes(&std::fs::read(Self::path(context)).ok()?).ok()
    }

    fn write(&self, context: &BuildContext) -> Result<()> {
        Ok(fs::write(Self::path(context), postcard::to_stdvec(self)?)?)
    }

    /// Comes after cargo, however that ended, with what was written into the checkout.
    pub(super) fn finish(
        mut self,
        context: &BuildContext,
        mut written: impl Iterator<Item = DirEntry>,
    ) -> Result<()> {
        // cargo writes the lockfile again by itself, and the link `target` is ours.
        let is_own = |entry: &DirEntry| {
            entry.file_name() == "Cargo.lock"
                || entry.file_name() == "target" && entry.path_is_symlink()
        };
        self.has_written = written.any(|entry| !is_own(&entry));
        self.write(context)
    }
}

/// The builder's slot has the context's commit.
///
/// cargo doesn't know what a macro reads. A build script that prints any `rerun-if` line is rerun
/// for nothing else, and `cc` prints only those for variables. The log of the builds so far tells
/// which package used which file, and that package is cleaned when the file changes.
pub(super) fn refresh(context: &BuildContext, are_dates_sound: bool) -> Result<Record> {
    let (slots, new) = (context.slots, &context.tree);
    let (mark, is_traced) = (
        slots.target().join(UNTRACED_MARK),
        context.build_log().is_traced(),
    );
    if has_unnoticed_outside_edit(context) {
        tracing::debug!(
            "starting from an empty target folder, since a file outside the repository has changed and is no newer"
        );
        cache::empty(&slots.target())?;
    } else if is_traced && mark.exists() {
        tracing::debug!("starting from an empty target folder, since its crates were not traced");
        cache::empty(&slots.target())?;
    }
    let mut record = Record::read(context).unwrap_or_else(|| Record {
        tree: new.clone(),
        ..Record::default()
    });
    let trees = Pair::new(&record.tree, new);

    let (mut by_user, mut writers) = (BTreeMap::<_, UsedFiles>::new(), BTreeSet::new());
    for one in context.build_log().read() {
        if record.has_written
            && one.kind == Use::Create
            && one.path.iter().all(|part| part != ".git")
        {
            writers.insert(one.user.clone());
        }
        by_user.entry(one.user.clone()).or_default().add(one);
    }
    let mut is_user_unknown = record.has_written && (!is_traced || writers.is_empty());
    let mut stale = BTreeSet::new();
    let known_sources = LazyCell::new(|| known_sources(context));
    for (user, used) in by_user {
        let mut changed = used.changed(trees);
        // Without a tracer too, modules are left to cargo, or no edit would be built incrementally.
        if user == User::Compiler || used.is_incomplete() {
            let is_module =
                |path: &Path| is_rust(path) && known_sources.contains(&slots.folder().join(path));
            changed.retain(|path| !is_module(path) && !path.ends_with(".git"));
        }
        // A command's build step, which is `Other`, runs at each build and writes its files again.
        let has_lost_files = user != User::Other && writers.contains(&user);
        match user {
            User::Package(name) if has_lost_files || !changed.is_empty() => _ = stale.insert(name),
            User::Package(_) => {}
            User::Compiler => {
                // A macro read these, in one of the packages whose folders hold them.
                let folders = changed.iter().flat_map(|path| path.ancestors());
                let manifests =
                    folders.map(|folder| slots.folder().join(folder).join("Cargo.toml"));
                stale.extend(manifests.filter_map(|manifest| Some(package(&manifest)?.0)));
                is_user_unknown |= has_lost_files;
            }
            User::Other => is_user_unknown |= !changed.is_empty(),
        }
    }
    // Of a vendored crate, cargo looks only at the version.
    let changed: Vec<_> = Tree::differences(trees)
        .map(|path| slots.folder().join(path))
        .collect();
    let folders: BTreeSet<_> = changed.iter().flat_map(|path| path.ancestors()).collect();
    let vendored = folders
        .into_iter()
        .filter(|folder| folder.join(".cargo-checksum.json").exists());
    stale.extend(vendored.filter_map(|folder| Some(package(&folder.join("Cargo.toml"))?.0)));

    // cargo watches what a link pointed to, so it misses a link that git has repointed.
    let files = || {
        let files =
            entries_of(&context.source.checkout).filter(|entry| entry.file_type().is_file());
        files.map(|entry| entry.into_path())
    };
    if !are_dates_sound || is_user_unknown || changed.iter().any(|path| path.is_symlink()) {
        tracing::debug!(
            "compiling the repository's own crates anew, since their dates prove nothing"
        );
        let now = dates::now_in(&slots.folder())?.into();
        files().try_for_each(|path| filetime::set_file_mtime(path, now))?;
    }
    if is_user_unknown {
        let packages = files()
            .filter(|path| path.ends_with("Cargo.toml"))
            .filter_map(|path| package(&path));
        stale.extend(
            packages
                .filter(|(_, has_script)| *has_script)
                .map(|(name, _)| name),
        );
    }
    for package in stale {
        tracing::debug!("cleaning {package}, since a file that its build used has changed");
        clean_for_commands(context, &package)?;
        record.cleaned_in.insert(package, BTreeSet::new());
    }
    // Without a lockfile, nothing is built in that workspace.
    for cargo in context
        .cargos
        .iter()
        .filter(|cargo| cargo.root.join("Cargo.lock").exists())
    {
        for (package, workspaces) in &mut record.cleaned_in {
            if workspaces.insert(cargo.root.display().to_string()) {
                cargo.clean(package, &slots.target(), &context.settings.profile)?;
            }
        }
    }

    fs::create_dir_all(slots.target())?;
    super::mark_as_cache(&slots.target())?;
    if !is_traced {
        fs::write(mark, "")?;
    }
    // The run may be killed before it can tell what was written.
    (record.tree, record.has_written) = (new.clone(), true);
    record.write(context).map(|()| record)
}

/// Returns the files that cargo watches, as the dep-info in the target folder lists them.
fn known_sources(context: &BuildContext) -> BTreeSet<PathBuf> {
    let roots = BTreeSet::from_iter(context.workspace.packages.iter().map(|one| &one.root));
    let listed = context.cargo().known_sources();
    let paths = roots
        .iter()
        .flat_map(|root| listed.iter().map(|file| root.join(file)));
    paths
        .map(|path| dunce::canonicalize(&path).unwrap_or(path))
        .collect()
}

/// Comes after cargo. It notes the contents of the files outside the slot that were compiled.
pub(super) fn note_outside_files(
    context: &BuildContext,
    watched: &[(Watched, String)],
) -> Result<()> {
    let record = postcard::to_stdvec(watched).unwrap_or_default();
    Ok(fs::write(
        context.slots.target().join(OUTSIDE_RECORD),
        record,
    )?)
}

/// cargo sees an edit only by a newer date, and we may not set the dates of the user's files.
fn has_unnoticed_outside_edit(context: &BuildContext) -> bool {
    let record = context.slots.target().join(OUTSIDE_RECORD);
    let known: Vec<(Watched, String)> =
        postcard::from_bytes(&std::fs::read(&record).unwrap_or_default()).unwrap_or_default();
    let date = |path: &Path| stamp(path).map(|(_, date)| date);
    known.iter().any(|(one, state)| {
        let is_old = |path: &Path| path.exists() && WalkDir::new(path).into_iter().flatten().all(|inner| date(inner.path()) <= date(&record));
        matches!(one, Watched::Path(path) if context.cargo().state_of(one) != *state && is_old(path))
    })
}

fn clean_for_commands(
    BuildContext { cargos, slots, .. }: &BuildContext,
    package: &str,
) -> Result<()> {
    // Only its folder tells which profile a command's build step takes.
    let folders = WalkDir::new(slots.commands()).min_depth(2).max_depth(2);
    for built in folders.into_iter().flatten() {
        let name = built.file_name().to_string_lossy();
        if built.path().join(".cargo-lock").exists() {
            let profile = if name == "debug" { "dev" } else { &name };
            cargos[0].clean(package, &built.path().with_file_name(""), profile)?;
        }
    }
    Ok(())
}

/// Its name, and whether it has a build script.
fn package(manifest: &Path) -> Option<(String, bool)> {
    let table = read_toml(manifest)?;
    let package = table.get("package")?;
    let has_script = package
        .get("build")
        .map_or(manifest.with_file_name("build.rs").exists(), |build| {
            build.as_bool() != Some(false)
        });
    Some((package.get("name")?.as_str()?.to_owned(), has_script))
}
