//! Linux and macOS. Only Linux tells of a process's threads.

use std::ffi::OsString;
use std::fs::Permissions;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};

use rustix::process::{Pid, Signal, getgid, kill_process_group};

use super::Thread;

/// Where dynamic libraries are looked for.
pub const LIBRARY_PATH: &str = if cfg!(target_os = "macos") {
    "DYLD_FALLBACK_LIBRARY_PATH"
} else {
    "LD_LIBRARY_PATH"
};

/// What goes before a command line. With `sh`, a pipeline whose first program is
/// missing would succeed.
pub const SHELL: [&str; 4] = ["bash", "-o", "pipefail", "-c"];

/// Whether a process's CPU time and memory include those of the children that it waited for.
pub const COUNTS_CHILDREN: bool = true;

pub(crate) fn command(program: &OsString, arguments: &[OsString]) -> Command {
    let mut command = Command::new(program);
    command.args(arguments);
    command
}

/// A child and all that it starts.
pub(crate) struct Group(Pid);

impl Group {
    pub(crate) fn spawn(command: &mut Command) -> io::Result<(Self, Child)> {
        let child = command.process_group(0).spawn()?;
        Ok((Self(Pid::from_child(&child)), child))
    }

    pub(crate) fn has_threads(&self) -> bool {
        let id = self.0.as_raw_nonzero();
        std::fs::read_dir(format!("/proc/{id}/task")).is_ok_and(|threads| threads.count() > 1)
    }

    /// Whether the child's first thread has any right now.
    pub(crate) fn has_children(&self) -> bool {
        let id = self.0.as_raw_nonzero();
        std::fs::read(format!("/proc/{id}/task/{id}/children")).is_ok_and(|all| !all.is_empty())
    }

    pub(crate) fn resident_pages(&self) -> u64 {
        let sizes = std::fs::read_to_string(format!("/proc/{}/statm", self.0.as_raw_nonzero()));
        let second = sizes
            .ok()
            .and_then(|sizes| sizes.split(' ').nth(1)?.parse().ok());
        second.unwrap_or(0)
    }

    /// Returns the threads of the child and of its descendants.
    pub(crate) fn threads(&self) -> Vec<Thread> {
        Thread::all_of(self.0.as_raw_nonzero().get())
    }

    pub(crate) fn suspend(&mut self) {
        _ = kill_process_group(self.0, Signal::STOP);
    }

    pub(crate) fn resume(&mut self) {
        _ = kill_process_group(self.0, Signal::CONT);
    }

    pub(crate) fn ask_to_end(&mut self) {
        // The only error is that the group has already ended.
        _ = kill_process_group(self.0, Signal::TERM);
    }

    pub(crate) fn kill(&mut self) {
        _ = kill_process_group(self.0, Signal::KILL);
    }
}

/// On Linux, the path by which a child opens a nameless file of ours.
pub(crate) fn path_for_children(file: &impl AsRawFd) -> String {
    format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd())
}

/// Keeps the signals that go to our process group from a child.
pub(crate) fn detach(command: &mut Command) {
    command.process_group(0);
}

/// Calls `install`, which sets signal handlers, and then ignores SIGHUP again if it was ignored.
#[allow(unsafe_code)]
pub(crate) fn keeping_nohup<T, E>(install: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    use nix::sys::signal::{SigHandler, Signal, signal};

    // SAFETY: It only ignores the signal, or puts back the handler that was there.
    let set = |handler| unsafe { signal(Signal::SIGHUP, handler) };
    let (before, result) = (set(SigHandler::SigIgn), install());
    if let Ok(before) = before
        && (matches!(before, SigHandler::SigIgn) || result.is_err())
    {
        _ = set(before);
    }
    result
}

pub(crate) fn open_to_owner(folder: &Path, permissions: Permissions) -> io::Result<()> {
    match permissions.mode() {
        mode if mode & 0o700 == 0o700 => Ok(()),
        mode => std::fs::set_permissions(folder, Permissions::from_mode(mode | 0o700)),
    }
}

/// Runs a script that does nothing, from under this folder.
pub(crate) fn try_executing(folder: &Path) -> io::Result<()> {
    let script = super::keep_script(folder, "probe".as_ref(), "#!/bin/sh\n")?;
    Command::new(script).status().map(drop)
}

/// Naming a group makes the standard library fork. The child then starts from our few
/// written pages, and not from all that we have mapped.
pub(crate) fn start_small(command: &mut Command) {
    command.gid(getgid().as_raw());
}

/// It leaves the file's cursor, which a child shares, where it is.
pub(crate) fn read_at(file: &std::fs::File, bytes: &mut [u8], start: u64) -> io::Result<usize> {
    std::os::unix::fs::FileExt::read_at(file, bytes, start)
}

pub fn link(original: &Path, link: &Path) -> io::Result<()> {
    fs_err::os::unix::fs::symlink(original, link)
}

/// One spelling of a variable's name.
pub(crate) fn variable(name: OsString) -> OsString {
    name
}
