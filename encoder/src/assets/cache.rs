//! Puts a file in the cache so that it is either whole and checked, or absent.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use anyhow::{Result, ensure};
use fs_err::{self as fs, File};
use sha2::{Digest, Sha256};

/// Makes sure that `path` holds what `fetch` writes. `fetch` returns the sha256 of what
/// it wrote, having checked it. A receipt keeps that hash, so that later damage is
/// noticed.
pub(super) fn ensure(path: &Path, fetch: impl FnOnce(&mut File) -> Result<String>) -> Result<()> {
    if is_sound(path) {
        return Ok(());
    }
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    // With one writer at a time the partial file has a fixed name, so a killed download
    // is overwritten by the next one and doesn't pile up.
    let lock = File::create(beside(path, "lock"))?;
    lock.file().lock()?;
    if is_sound(path) {
        return Ok(());
    }
    let partial = beside(path, "partial");
    let mut file = File::create(&partial)?;
    let sha256 = fetch(&mut file).inspect_err(|_| _ = fs::remove_file(&partial))?;
    file.sync_all()?;
    fs::rename(&partial, path)?;
    Ok(fs::write(beside(path, "receipt"), sha256)?)
}

/// Removes a file, and those that [`ensure`] keeps beside it.
pub(super) fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(path)?;
    for extension in ["receipt", "stamp", "lock"] {
        _ = fs::remove_file(beside(path, extension));
    }
    Ok(())
}

/// A stamp keeps the size and date at which the file last matched its receipt, so that
/// it is hashed again only after a write.
fn is_sound(path: &Path) -> bool {
    let check = || -> io::Result<bool> {
        let receipt = fs::read_to_string(beside(path, "receipt"))?;
        let file = fs::metadata(path)?;
        let stamp = format!(
            "{receipt} {} {:?}",
            file.len(),
            file.modified()?.duration_since(UNIX_EPOCH)
        );
        if fs::read_to_string(beside(path, "stamp")).is_ok_and(|stored| stored == stamp) {
            return Ok(true);
        }
        let matches = copy_hashed(File::open(path)?, io::sink())? == receipt;
        if matches {
            // Without a stamp, as in a read-only cache, the next load is only slower.
            _ = fs::write(beside(path, "stamp"), stamp);
        }
        Ok(matches)
    };
    check().unwrap_or(false)
}

fn beside(path: &Path, extension: &str) -> PathBuf {
    path.with_added_extension(extension)
}

/// Copies all of `from`, and returns its sha256.
pub(super) fn copy_hashed(mut from: impl Read, mut to: impl Write) -> io::Result<String> {
    let mut hash = Sha256::new();
    let mut buffer = vec![0; 1 << 16];
    loop {
        match from.read(&mut buffer)? {
            0 => return Ok(hex::encode(hash.finalize())),
            count => {
                hash.update(&buffer[..count]);
                to.write_all(&buffer[..count])?;
            }
        }
    }
}

pub(super) fn expect_hash(found: &str, pinned: &str) -> Result<()> {
    ensure!(
        found == pinned,
        "its sha256 is {found}, not the pinned {pinned}"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use anyhow::bail;

    use super::*;

    fn whole(file: &mut File) -> Result<String> {
        Ok(copy_hashed(&b"whole"[..], file)?)
    }

    #[test]
    fn a_sound_file_is_fetched_once() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/file");
        ensure(&path, whole).unwrap();
        ensure(&path, |_| bail!("fetched twice")).unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"whole");
    }

    #[test]
    fn a_failed_fetch_leaves_no_bytes() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        let cut = |file: &mut File| {
            file.write_all(b"wh")?;
            bail!("cut")
        };
        assert!(ensure(&path, cut).is_err());
        assert!(!path.exists() && !beside(&path, "partial").exists());
    }

    #[test]
    fn a_damaged_file_is_fetched_again() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        ensure(&path, whole).unwrap();
        assert!(is_sound(&path) && beside(&path, "stamp").exists());
        fs::write(&path, "whale").unwrap();
        File::open(&path)
            .unwrap()
            .file()
            .set_modified(UNIX_EPOCH)
            .unwrap();
        ensure(&path, whole).unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"whole");
    }
}
