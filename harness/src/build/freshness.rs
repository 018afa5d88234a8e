//! Mends the two cases in which cargo takes a moved checkout's old output for fresh.

use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;
use fs_err as fs;
use walkdir::WalkDir;

use super::inputs::{self, Layout, Sources};
use super::{Place, Slot};
use crate::cargo::Cargo;
use crate::git::TrackedFile;

/// cargo watches what a link pointed to, so it misses a link that git has repointed. Then every
/// file gets a new date.
pub(super) fn touch_after_relinking(slot: &Slot, files: &[TrackedFile]) -> Result<()> {
    when_changed(slot, "links", files.iter().filter(|file| file.is_link), || {
        let paths = files.iter().filter(|file| !file.is_link).map(|file| slot.checkout().join(&file.path));
        paths
            .filter(|path| path.is_file())
            .try_for_each(|path| Ok(filetime::set_file_mtime(path, SystemTime::now().into())?))
    })
}

/// The record of what the files were is in the target folder, and goes wherever that is copied.
fn when_changed<'a>(
    slot: &Slot,
    name: &str,
    files: impl IntoIterator<Item = &'a TrackedFile>,
    mend: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let stamp = slot.target().join(format!("benchtrail-{name}"));
    let hash = super::fingerprint::of_files(name, files.into_iter());
    if !fs::read_to_string(&stamp).is_ok_and(|stored| stored == hash) {
        mend()?;
        fs::create_dir_all(slot.target())?;
        super::mark_as_cache(&slot.target())?;
        fs::write(stamp, hash)?;
    }
    Ok(())
}

/// A build script that prints any `rerun-if` line is rerun for nothing else, and `cc` prints
/// only those for variables. So when a file that a script might read has changed, the
/// repository's own packages that have one are cleaned.
pub(super) fn clean_stale_scripts(cargo: &Cargo, place: &Place, profile: &str) -> Result<()> {
    let checkout = place.slot.checkout();
    let manifests = place.files.iter().filter(|file| file.path.ends_with("Cargo.toml"));
    let scripted: Vec<_> =
        manifests.filter_map(|file| package_with_script(&checkout.join(&file.path))).collect();
    if scripted.is_empty() {
        return Ok(());
    }
    let layout = Layout::new(
        &checkout,
        place.root,
        &[],
        &place.packages.iter().map(|folder| folder.to_path_buf()).collect(),
    );
    let inputs =
        inputs::data_files(&layout, place.files, &Sources::read(&checkout, &layout, place.files), [].iter());
    when_changed(place.slot, &format!("script-inputs-{profile}"), inputs, || {
        let clean = |folder: &Path, profile: &str| {
            scripted.iter().try_for_each(|package| cargo.clean(package, folder, profile))
        };
        // Only its folder tells which profile a command's build step takes.
        for built in WalkDir::new(place.slot.commands()).min_depth(2).max_depth(2).into_iter().flatten() {
            let name = built.file_name().to_string_lossy();
            if built.path().join("deps").exists() {
                clean(&built.path().with_file_name(""), if name == "debug" { "dev" } else { &name })?;
            }
        }
        clean(&place.slot.target(), profile)
    })
}

/// A vendored crate changes only with its version, which cargo sees.
fn package_with_script(manifest: &Path) -> Option<String> {
    let table: toml::Table = toml::from_str(&std::fs::read_to_string(manifest).ok()?).ok()?;
    let package = table.get("package")?;
    let has_script = package
        .get("build")
        .map_or(manifest.with_file_name("build.rs").exists(), |build| build.as_bool() != Some(false));
    let name = package.get("name")?.as_str()?;
    (has_script && !manifest.with_file_name(".cargo-checksum.json").exists()).then(|| name.to_owned())
}
