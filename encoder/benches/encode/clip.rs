//! A generated 720p video at 60 fps.

use std::io::Write;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

pub(crate) fn y4m(frames: usize) -> Result<NamedTempFile> {
    const BYTES: usize = 1280 * 720 * 3 / 2;
    let stripes: Vec<_> = (0..BYTES + 5 * frames).map(|at| (at / 5) as u8).collect();
    let mut file = NamedTempFile::new()?;
    file.write_all(b"YUV4MPEG2 W1280 H720 F60:1 C420\n")?;
    for time in 0..frames {
        file.write_all(b"FRAME\n")?;
        file.write_all(&stripes[5 * time..][..BYTES])?;
    }
    Ok(file)
}

/// In the one codec that every build of ffmpeg can write.
pub(crate) fn mp4(frames: usize) -> Result<NamedTempFile> {
    let (raw, file) = (y4m(frames)?, NamedTempFile::new()?);
    let status = Command::new("ffmpeg")
        .args(["-nostdin", "-v", "error", "-y", "-i"])
        .arg(raw.path())
        .args(["-c:v", "mpeg4", "-f", "mp4"])
        .arg(file.path())
        .status()
        .context("it needs ffmpeg")?;
    ensure!(status.success(), "ffmpeg ended with {status}");
    Ok(file)
}
