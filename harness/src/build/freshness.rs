//! Makes cargo build again what it would take for fresh, though an input has changed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use fs_err as fs;
use model::Pair;
use process::tracer::User;
use walkdir::WalkDir;

use super::context::BuildContext;
use super::dates;
use super::outputs::{entries_of, stamp};
use super::recipe::is_rust;
use super::tree::{Tree, UsedFiles};
use crate::project::cache;
use crate::project::cargo::{Watched, read_toml};

const OUTSIDE_RECORD: &str = "benchtrail-outside-files";

/// The builder's slot has the context's commit.
///
/// cargo doesn't know what a macro reads. A build script that prints any `rerun-if` line is rerun
/// for nothing else, and `cc` prints only those for variables. The log of the builds so far tells
/// which package used which file, and that package is cleaned when the file changes.
pub(super) fn refresh(context: &BuildContext, are_dates_sound: bool) -> Result<()> {
    let (slots, new) = (context.slots, &context.tree);
    if has_unnoticed_outside_edit(context) {
        tracing::debug!(
            "starting from an empty target folder, since a file outside the repository has changed and is no newer"
        );
        cache::empty(&slots.target())?;
    }
    let record = slots
        .target()
        .join(format!("benchtrail-{}-files", context.settings.profile));
    let old = std::fs::read(&record)
        .ok()
        .and_then(|bytes| postcard::from_bytes(&bytes).ok());
    let old: Tree = old.unwrap_or_else(|| new.clone());
    let trees = Pair::new(&old, new);

    let mut by_user = BTreeMap::<_, UsedFiles>::new();
    for one in slots.build_log().read() {
        by_user.entry(one.user.clone()).or_default().add(one);
    }
    let (mut stale, mut is_user_unknown) = (BTreeSet::new(), false);
    for (user, used) in by_user {
        let mut changed = used.changed(trees);
        // Without a tracer, Rust files are left to cargo, or no edit would be built incrementally.
        changed.retain(|path| !used.is_incomplete() || !is_rust(path) && !path.ends_with(".git"));
        match user {
            _ if changed.is_empty() => {}
            User::Compiler => {}
            User::Package(name) => _ = stale.insert(name),
            User::Other => is_user_unknown = true,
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
    stale
        .iter()
        .try_for_each(|package| clean(context, package))?;

    fs::create_dir_all(slots.target())?;
    super::mark_as_cache(&slots.target())?;
    Ok(fs::write(record, postcard::to_stdvec(new)?)?)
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

fn clean(
    BuildContext {
        cargos,
        slots,
        settings,
        ..
    }: &BuildContext,
    package: &str,
) -> Result<()> {
    tracing::debug!("cleaning {package}, since a file that its build used has changed");
    // Only its folder tells which profile a command's build step takes.
    let folders = WalkDir::new(slots.commands()).min_depth(2).max_depth(2);
    for built in folders.into_iter().flatten() {
        let name = built.file_name().to_string_lossy();
        if built.path().join(".cargo-lock").exists() {
            let profile = if name == "debug" { "dev" } else { &name };
            cargos[0].clean(package, &built.path().with_file_name(""), profile)?;
        }
    }
    // Without a lockfile, nothing is built in that workspace.
    let mut used = cargos
        .iter()
        .filter(|cargo| cargo.root.join("Cargo.lock").exists());
    used.try_for_each(|cargo| cargo.clean(package, &slots.target(), &settings.profile))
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
