//! Takes a native library out of a pinned Python wheel. The library itself needs no
//! Python.

use std::io::{self, BufReader, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use fs_err::{self as fs, File};

use super::cache;

pub(super) struct Wheel {
    pub package: &'static str,
    pub version: &'static str,
    pub platform: &'static str,
    pub sha256: &'static str,
    /// The library's path inside the wheel.
    pub library: String,
}

impl Wheel {
    /// The library's place in the cache. `variable` is how users name their own.
    pub(super) fn library(&self, what: &str, variable: &str) -> Result<PathBuf> {
        let folder = super::folder()?.join(format!(
            "{}-{}-{}",
            self.package, self.version, self.platform
        ));
        let path = folder.join(Path::new(&self.library).file_name().unwrap_or_default());
        cache::ensure(&path, |file| {
            super::ensure_online(what)?;
            eprintln!("Downloading {what} {} with pip", self.version);
            self.extract(file)
                .with_context(|| format!("cannot download {what} (or set {variable} to your own)"))
        })?;
        Ok(path)
    }

    /// pip goes through whichever index the user has set up.
    fn extract(&self, to: &mut File) -> Result<String> {
        let folder = tempfile::tempdir()?;
        let python = if cfg!(windows) { "python" } else { "python3" };
        // pip draws its progress bar on stdout, which here is for results.
        let progress = if io::stderr().is_terminal() {
            io::stderr().into()
        } else {
            Stdio::null()
        };
        let pip = Command::new(python)
            .args([
                "-m",
                "pip",
                "download",
                "--no-deps",
                "--only-binary=:all:",
                "--no-input",
            ])
            .args([
                "--python-version=3.11",
                "--implementation=cp",
                "--platform",
                self.platform,
            ])
            .arg(format!("{}=={}", self.package, self.version))
            .arg("--dest")
            .arg(folder.path())
            .stdout(progress)
            .output()
            .with_context(|| format!("cannot start {python}"))?;
        let errors = String::from_utf8_lossy(&pip.stderr);
        ensure!(
            pip.status.success(),
            "pip failed: {}",
            errors.trim().lines().last().unwrap_or_default()
        );

        let wheel = fs::read_dir(folder.path())?
            .next()
            .context("pip saved no wheel")??
            .path();
        cache::expect_hash(
            &cache::copy_hashed(File::open(&wheel)?, io::sink())?,
            self.sha256,
        )?;
        let mut archive = zip::ZipArchive::new(BufReader::new(File::open(&wheel)?))?;
        Ok(cache::copy_hashed(archive.by_name(&self.library)?, to)?)
    }
}
