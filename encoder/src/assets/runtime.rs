//! Finds ONNX Runtime: the user's own, or the library inside Microsoft's pinned wheel.

use std::env::consts::{ARCH, OS};
use std::io::{self, BufReader, IsTerminal};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use fs_err::{self as fs, File};

use super::cache;

const VERSION: &str = "1.31.1";

struct Wheel {
    platform: &'static str,
    sha256: &'static str,
    /// The library's name inside `onnxruntime/capi/`.
    library: String,
}

impl Wheel {
    fn for_this_system() -> Result<Self> {
        let (platform, sha256) = match (OS, ARCH) {
            ("linux", "x86_64") => {
                ("manylinux_2_28_x86_64", "5752bd508126ae7c49894d3b9d2e83f0c3d487319246d04c444b393308d7ad7f")
            }
            ("linux", "aarch64") => {
                ("manylinux_2_28_aarch64", "da05378364c44d4407e463982d2bf8d5e4cfea873283757e48beeb41df97b7f3")
            }
            ("macos", "aarch64") => {
                ("macosx_14_0_arm64", "60b6b69bfe580eab576cacc5d132a0e9cf2a37fcfd18d46dd191042b1d1ed0d7")
            }
            ("windows", "x86_64") => {
                ("win_amd64", "c3d91b5de31e2fc82d71bd65b2b22bddee8b49057a3a36338e9a868e0ea90c05")
            }
            _ => bail!("no ONNX Runtime is pinned for {OS} on {ARCH}; set ORT_DYLIB_PATH to your own"),
        };
        let library = match OS {
            "linux" => format!("libonnxruntime.so.{VERSION}"),
            "macos" => format!("libonnxruntime.{VERSION}.dylib"),
            _ => "onnxruntime.dll".to_owned(),
        };
        Ok(Self { platform, sha256, library })
    }

    /// pip goes through whichever index the user has set up. The library needs no Python.
    fn extract_library(&self, to: &mut File) -> Result<String> {
        eprintln!("Downloading ONNX Runtime {VERSION} with pip");
        let folder = tempfile::tempdir()?;
        let python = if cfg!(windows) { "python" } else { "python3" };
        // pip draws its progress bar on stdout, which here is for results.
        let progress = if io::stderr().is_terminal() { io::stderr().into() } else { Stdio::null() };
        let pip = Command::new(python)
            .args(["-m", "pip", "download", "--no-deps", "--only-binary=:all:", "--no-input"])
            .args(["--python-version=3.11", "--implementation=cp", "--platform", self.platform])
            .arg(format!("onnxruntime=={VERSION}"))
            .arg("--dest")
            .arg(folder.path())
            .stdout(progress)
            .output()
            .with_context(|| format!("cannot start {python}"))?;
        let errors = String::from_utf8_lossy(&pip.stderr);
        ensure!(pip.status.success(), "pip failed: {}", errors.trim().lines().last().unwrap_or_default());

        let wheel = fs::read_dir(folder.path())?.next().context("pip saved no wheel")??.path();
        cache::expect_hash(&cache::copy_hashed(File::open(&wheel)?, io::sink())?, self.sha256)?;
        let mut archive = zip::ZipArchive::new(BufReader::new(File::open(&wheel)?))?;
        let library = archive.by_name(&format!("onnxruntime/capi/{}", self.library))?;
        Ok(cache::copy_hashed(library, to)?)
    }
}

/// The library to load. `ORT_DYLIB_PATH`, when set, is the only one tried.
pub(crate) fn runtime() -> Result<PathBuf> {
    if let Some(path) = super::setting("ORT_DYLIB_PATH").map(PathBuf::from) {
        // `ort` would look for a relative path beside the executable first.
        return Ok(if path.exists() { std::path::absolute(path)? } else { path });
    }
    let wheel = Wheel::for_this_system()?;
    let path =
        super::folder()?.join(format!("onnxruntime-{VERSION}-{}", wheel.platform)).join(&wheel.library);
    cache::ensure(&path, |file| {
        super::ensure_online("ONNX Runtime")?;
        wheel
            .extract_library(file)
            .context("cannot download ONNX Runtime (or set ORT_DYLIB_PATH to your own)")
    })?;
    Ok(path)
}
