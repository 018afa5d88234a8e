//! Mends the cases in which cargo takes a moved checkout's old output for fresh.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use fs_err as fs;
use walkdir::{DirEntry, WalkDir};

use super::inputs::{self, Layout, Sources};
use super::{Place, Slot, fingerprint};
use crate::cargo::Cargo;
use crate::config::Settings;
use crate::git::TrackedFile;

/// cargo watches what a link pointed to, so it misses a link that git has repointed. Then every
/// file gets a new date.
pub(super) fn touch_after_relinking(slot: &Slot, files: &[TrackedFile]) -> Result<()> {
    when_changed(slot, "links", files.iter().filter(|file| file.is_link), |_| touch(paths(slot, files)))
}

/// Each plain file in the checkout, with those inside submodules.
fn paths(slot: &Slot, files: &[TrackedFile]) -> impl Iterator<Item = PathBuf> {
    let walks =
        files.iter().filter(|file| !file.is_link).map(|file| WalkDir::new(slot.checkout().join(&file.path)));
    let entries =
        walks.flat_map(|walk| walk.into_iter().filter_entry(|entry| entry.file_name() != ".git")).flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(DirEntry::into_path)
}

fn touch(mut paths: impl Iterator<Item = PathBuf>) -> Result<()> {
    paths.try_for_each(|path| Ok(filetime::set_file_mtime(path, SystemTime::now().into())?))
}

/// The record of what the files were is in the target folder, and goes wherever that is copied.
/// `mend` is told whether there was one.
fn when_changed<'a>(
    slot: &Slot,
    name: &str,
    files: impl Iterator<Item = &'a TrackedFile>,
    mend: impl FnOnce(bool) -> Result<()>,
) -> Result<()> {
    let (stamp, hash) =
        (slot.target().join(format!("benchtrail-{name}")), fingerprint::of_files(name, files));
    let stored = fs::read_to_string(&stamp).ok();
    if stored.as_ref() != Some(&hash) {
        mend(stored.is_some())?;
        fs::create_dir_all(slot.target())?;
        super::mark_as_cache(&slot.target())?;
        fs::write(stamp, hash)?;
    }
    Ok(())
}

/// cargo doesn't know what a macro reads. A build script that prints any `rerun-if` line is rerun for nothing
/// else, and `cc` prints only those for variables. So when a file that either might read has changed, all Rust
/// gets a new date, and packages with a script are cleaned. A vendored crate is cleaned when it is edited,
/// since cargo looks only at its version.
pub(super) fn rebuild_stale(cargo: &Cargo, place: &Place, settings: &Settings) -> Result<()> {
    let (slot, checkout, profile) = (place.slot, place.slot.checkout(), &settings.profile);
    let mut scripted = Vec::new();
    for manifest in paths(slot, place.files).filter(|path| path.ends_with("Cargo.toml")) {
        let Some((name, has_script)) = package(&manifest) else { continue };
        if manifest.with_file_name(".cargo-checksum.json").exists() {
            let folder = manifest.strip_prefix(&checkout)?.with_file_name("");
            let stamp = format!(
                "vendored-{profile}-{:.16}",
                blake3::hash(folder.as_os_str().as_encoded_bytes()).to_hex()
            );
            let own = place.files.iter().filter(|file| {
                file.path.as_os_str().as_encoded_bytes().starts_with(folder.as_os_str().as_encoded_bytes())
            });
            when_changed(slot, &stamp, own, |was_seen| {
                if was_seen { clean(cargo, slot, &name, profile) } else { Ok(()) }
            })?;
        } else if has_script {
            scripted.push(name);
        }
    }
    let packages = place.packages.iter().map(|folder| folder.to_path_buf()).collect();
    let layout = Layout::new(&checkout, place.root, &[], &packages);
    let data = inputs::data_files(
        &layout,
        place.files,
        &Sources::read(&checkout, &layout, place.files),
        settings.env.values().chain(&settings.inputs),
    );
    when_changed(slot, &format!("data-{profile}"), data.into_iter(), |_| {
        touch(paths(slot, place.files).filter(|path| path.extension() == Some("rs".as_ref())))?;
        scripted.iter().try_for_each(|package| clean(cargo, slot, package, profile))
    })
}

fn clean(cargo: &Cargo, slot: &Slot, package: &str, profile: &str) -> Result<()> {
    // Only its folder tells which profile a command's build step takes.
    for built in WalkDir::new(slot.commands()).min_depth(2).max_depth(2).into_iter().flatten() {
        let name = built.file_name().to_string_lossy();
        if built.path().join("deps").exists() {
            cargo.clean(
                package,
                &built.path().with_file_name(""),
                if name == "debug" { "dev" } else { &name },
            )?;
        }
    }
    cargo.clean(package, &slot.target(), profile)
}

/// Its name, and whether it has a build script.
fn package(manifest: &Path) -> Option<(String, bool)> {
    let table: toml::Table = toml::from_str(&std::fs::read_to_string(manifest).ok()?).ok()?;
    let package = table.get("package")?;
    let has_script = package
        .get("build")
        .map_or(manifest.with_file_name("build.rs").exists(), |build| build.as_bool() != Some(false));
    Some((package.get("name")?.as_str()?.to_owned(), has_script))
}
