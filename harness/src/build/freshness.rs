//! Mends the cases in which cargo takes a moved checkout's old output for fresh.

use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err as fs;
use walkdir::{DirEntry, WalkDir};

use super::context::BuildContext;
use super::outputs::entries_of;
use super::{Slots, dates, fingerprint};
use crate::project::cargo;
use crate::project::git::TrackedFile;

/// The builder's slot has the context's commit.
pub(super) fn mend(context: &BuildContext, are_dates_sound: bool) -> Result<()> {
    let (slots, files) = (context.slots, &*context.files);
    if !are_dates_sound {
        tracing::debug!(
            "compiling the repository's own crates anew, since their dates prove nothing"
        );
        touch(slots, paths(slots, files))?;
    }
    // cargo watches what a link pointed to, so it misses a link that git has repointed.
    let links = files.iter().filter(|file| file.is_link);
    when_changed(slots, "links", links, |_| touch(slots, paths(slots, files)))?;
    rebuild_stale(context)
}

/// Each plain file in the checkout, with those inside submodules.
fn paths(slots: &Slots, files: &[TrackedFile]) -> impl Iterator<Item = PathBuf> {
    let checkout = slots.checkout();
    files
        .iter()
        .filter(|file| !file.is_link)
        .flat_map(move |file| {
            let path = checkout.join(&file.path);
            let inside = file
                .is_submodule
                .then(|| entries_of(&path).filter(|entry| entry.file_type().is_file()));
            inside.map_or_else(
                || vec![path.clone()],
                |inside| inside.map(DirEntry::into_path).collect(),
            )
        })
}

fn touch(slots: &Slots, mut paths: impl Iterator<Item = PathBuf>) -> Result<()> {
    let now = dates::now_in(&slots.folder())?.into();
    paths.try_for_each(|path| Ok(filetime::set_file_mtime(path, now)?))
}

/// The record of what the files were is in the target folder.
/// `mend` is told whether there was one.
fn when_changed<'a>(
    slots: &Slots,
    name: &str,
    files: impl Iterator<Item = &'a TrackedFile>,
    mend: impl FnOnce(bool) -> Result<()>,
) -> Result<()> {
    let (stamp, hash) = (
        slots.target().join(format!("benchtrail-{name}")),
        fingerprint::of_files(name, files),
    );
    let stored = fs::read_to_string(&stamp).ok();
    if stored.as_ref() != Some(&hash) {
        mend(stored.is_some())?;
        fs::create_dir_all(slots.target())?;
        super::mark_as_cache(&slots.target())?;
        fs::write(stamp, hash)?;
    }
    Ok(())
}

/// cargo doesn't know what a macro reads. A build script that prints any `rerun-if`
/// line is rerun for nothing else, and `cc` prints only those for variables. So when a
/// file that either might read has changed, all Rust gets a new date, and packages with
/// a script are cleaned. A vendored crate is cleaned when it is edited, since cargo
/// looks only at its version.
fn rebuild_stale(context: &BuildContext) -> Result<()> {
    let (slots, checkout, profile) = (
        context.slots,
        context.slots.checkout(),
        &context.settings.profile,
    );
    let mut scripted = Vec::new();
    for manifest in paths(slots, &context.files).filter(|path| path.ends_with("Cargo.toml")) {
        let Some((name, has_script)) = package(&manifest) else {
            continue;
        };
        if manifest.with_file_name(".cargo-checksum.json").exists() {
            let folder = manifest.strip_prefix(&checkout)?.with_file_name("");
            let start = folder.as_os_str().as_encoded_bytes();
            let stamp = format!("vendored-{profile}-{:.16}", blake3::hash(start).to_hex());
            // git sorts files by the bytes of their paths.
            let first = context
                .files
                .partition_point(|file| file.path.as_os_str().as_encoded_bytes() < start);
            let own = context.files[first..]
                .iter()
                .take_while(|file| file.path.starts_with(&folder));
            when_changed(slots, &stamp, own, |was_seen| {
                if was_seen {
                    clean(context, &name)
                } else {
                    Ok(())
                }
            })?;
        } else if has_script {
            scripted.push(name);
        }
    }
    let untracked = context
        .source
        .links
        .iter()
        .map(|(original, link)| TrackedFile {
            path: link.clone(),
            content: cargo::contents_under(original),
            ..TrackedFile::default()
        });
    let untracked: Vec<_> = untracked.collect();
    when_changed(
        slots,
        &format!("data-{profile}"),
        context.build_inputs().into_iter().chain(&untracked),
        |_| {
            tracing::debug!("a file that a macro or a build script may read has changed");
            touch(
                slots,
                paths(slots, &context.files).filter(|path| path.extension() == Some("rs".as_ref())),
            )?;
            scripted
                .iter()
                .try_for_each(|package| clean(context, package))
        },
    )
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
    // Only its folder tells which profile a command's build step takes.
    for built in WalkDir::new(slots.commands())
        .min_depth(2)
        .max_depth(2)
        .into_iter()
        .flatten()
    {
        let name = built.file_name().to_string_lossy();
        if built.path().join(".cargo-lock").exists() {
            cargos[0].clean(
                package,
                &built.path().with_file_name(""),
                if name == "debug" { "dev" } else { &name },
            )?;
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
    let table: toml::Table = toml::from_str(&std::fs::read_to_string(manifest).ok()?).ok()?;
    let package = table.get("package")?;
    let has_script = package
        .get("build")
        .map_or(manifest.with_file_name("build.rs").exists(), |build| {
            build.as_bool() != Some(false)
        });
    Some((package.get("name")?.as_str()?.to_owned(), has_script))
}
