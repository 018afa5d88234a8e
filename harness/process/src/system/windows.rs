//! Windows, where a job object stands in for a process group.

use std::ffi::OsString;
use std::io;
use std::os::windows::io::AsRawHandle;
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};

use fs_err::os::windows::fs::{symlink_dir, symlink_file};
use win32job::{ExtendedLimitInfo, Job};

/// Where dynamic libraries are looked for.
pub const LIBRARY_PATH: &str = "PATH";

/// What goes before a command line.
pub const SHELL: [&str; 2] = ["cmd", "/C"];

/// Whether a process's CPU time and memory include those of the children that it waited for.
pub const COUNTS_CHILDREN: bool = false;

/// cmd doesn't undo the usual quoting of arguments. With `/S`, it only takes the outer quotes
/// off its line.
pub fn command(program: &OsString, arguments: &[OsString]) -> Command {
    let mut command = Command::new(program);
    match arguments {
        [option, line] if program == SHELL[0] && option == SHELL[1] => {
            command.raw_arg(format!("/S /C \"{}\"", line.display()))
        }
        _ => command.args(arguments),
    };
    command
}

/// A child and all that it starts. They end when the job is closed.
pub struct Group(Option<Job>);

impl Group {
    pub fn spawn(command: &mut Command) -> io::Result<(Self, Child)> {
        let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close())?;
        let mut child = command.spawn()?;
        // One that has ended already can't join.
        match job.assign_process(child.as_raw_handle() as isize) {
            Err(error) if child.try_wait()?.is_none() => child.kill().and(Err(error.into())),
            _ => Ok((Self(Some(job)), child)),
        }
    }

    pub fn has_threads(&self) -> bool {
        false
    }

    pub fn has_children(&self) -> bool {
        false
    }

    pub fn resident_pages(&self) -> u64 {
        0
    }

    /// None is ever seen, so it is never suspended.
    pub fn threads(&self) -> Vec<super::Thread> {
        Vec::new()
    }

    pub fn suspend(&mut self) {}

    pub fn resume(&mut self) {}

    pub fn ask_to_end(&mut self) {
        self.kill();
    }

    pub fn kill(&mut self) {
        drop(self.0.take());
    }
}

/// A nameless file has none here.
pub fn path_for_children<T>(_: &T) -> String {
    String::new()
}

pub fn start_small(_: &mut Command) {}

/// Keeps Ctrl-C from a child.
pub fn detach(command: &mut Command) {
    const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
    command.creation_flags(CREATE_NEW_PROCESS_GROUP);
}

/// Windows has no SIGHUP.
pub fn keeping_nohup<T, E>(install: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    install()
}

/// A folder's read-only attribute doesn't protect what is in it.
pub fn open_to_owner(_: &Path, _: std::fs::Permissions) -> io::Result<()> {
    Ok(())
}

/// No volume forbids that here.
pub fn try_executing(_: &Path) -> io::Result<()> {
    Ok(())
}

/// Reading would move the file's cursor, which a child shares.
pub fn read_at(_: &std::fs::File, _: &mut [u8], _: u64) -> io::Result<usize> {
    Err(io::ErrorKind::Unsupported.into())
}

/// It needs Developer Mode.
pub fn link(original: &Path, link: &Path) -> io::Result<()> {
    if link.with_file_name("").join(original).is_dir() {
        symlink_dir(original, link)
    } else {
        symlink_file(original, link)
    }
}

/// One spelling of a variable's name.
pub fn variable(name: OsString) -> OsString {
    name.to_ascii_uppercase()
}
