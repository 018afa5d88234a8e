//! The calls that differ between operating systems. No other module makes any.

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod file_calls;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod ptrace;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod sampling;
mod thread;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

pub(crate) use self::thread::Thread;
#[cfg(unix)]
pub use self::unix::*;
#[cfg(windows)]
pub use self::windows::*;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub(super) use self::{file_calls::become_traced, ptrace::trace, sampling::sample};

pub const CAN_TRACE: bool = cfg!(all(target_os = "linux", target_arch = "x86_64"));

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
pub(super) fn trace(
    _: &mut std::process::Command,
    _: &super::tracer::Plan,
) -> anyhow::Result<(Vec<super::tracer::Trace>, u8)> {
    anyhow::bail!("only Linux on x86-64 can")
}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
pub(super) fn sample(
    _: &mut std::process::Command,
) -> anyhow::Result<(super::recording::Recording, u8)> {
    anyhow::bail!("only Linux on x86-64 can")
}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
pub(super) fn become_traced(_: &mut std::process::Command) -> std::io::Error {
    std::io::ErrorKind::Unsupported.into()
}

/// Writes a script under `folder` unless it is there, and returns its path. That follows from
/// its text, since cargo builds again when a tool's path changes, and only then.
pub fn keep_script(folder: &Path, name: &OsStr, text: &str) -> std::io::Result<PathBuf> {
    let folder = folder.join(&blake3::hash(text.as_bytes()).to_hex()[..16]);
    let path = folder.join(name);
    if !path.exists() {
        fs_err::create_dir_all(&folder)?;
        let draft = path.with_added_extension("draft");
        fs_err::write(&draft, text)?;
        #[cfg(unix)]
        fs_err::set_permissions(&draft, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
        fs_err::rename(draft, &path)?;
    }
    Ok(path)
}

/// For a child's output. Making and dropping a file on a disk takes a tenth of a short
/// run.
pub(super) fn nameless_file() -> std::io::Result<std::fs::File> {
    #[cfg(target_os = "linux")]
    return Ok(rustix::fs::memfd_create("output", rustix::fs::MemfdFlags::CLOEXEC)?.into());
    #[cfg(not(target_os = "linux"))]
    tempfile::tempfile()
}

/// The last lines of a file that a child is still writing.
pub(super) fn end_of(file: &std::fs::File) -> String {
    let mut bytes = [0; 1024];
    let start = file
        .metadata()
        .map_or(0, |file| file.len().saturating_sub(bytes.len() as u64));
    let length = read_at(file, &mut bytes, start).unwrap_or(0);
    String::from_utf8_lossy(&bytes[..length]).into_owned()
}

pub fn cpu_model() -> String {
    let mut system = sysinfo::System::new();
    system.refresh_cpu_list(sysinfo::CpuRefreshKind::nothing());
    system
        .cpus()
        .first()
        .map_or("unknown", |cpu| cpu.brand().trim())
        .to_owned()
}
