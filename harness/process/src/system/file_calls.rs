//! Stops a traced process at each system call that takes a path, and logs the file that it names.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, IoSliceMut, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Component, Path, PathBuf};
use std::process::Command;

use nix::libc::{self, c_long, sock_filter};
use nix::sys::ptrace;
use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use nix::unistd::Pid;

use crate::tracer::{FileUse, Plan, Use, User};

/// Where a system call has its path.
#[derive(Clone, Copy)]
enum Place {
    First,
    /// The first argument is the folder from which it starts.
    Second,
    /// The first argument is an open file.
    Descriptor,
}

const CALLS: [(c_long, Place, Use); 23] = [
    (libc::SYS_open, Place::First, Use::Open),
    (libc::SYS_openat, Place::Second, Use::Open),
    (libc::SYS_openat2, Place::Second, Use::Open),
    (libc::SYS_link, Place::First, Use::Open),
    (libc::SYS_linkat, Place::Second, Use::Open),
    (libc::SYS_rename, Place::First, Use::Open),
    (libc::SYS_renameat, Place::Second, Use::Open),
    (libc::SYS_renameat2, Place::Second, Use::Open),
    (libc::SYS_stat, Place::First, Use::Inspect),
    (libc::SYS_lstat, Place::First, Use::Inspect),
    (libc::SYS_newfstatat, Place::Second, Use::Inspect),
    (libc::SYS_statx, Place::Second, Use::Inspect),
    (libc::SYS_access, Place::First, Use::Inspect),
    (libc::SYS_faccessat, Place::Second, Use::Inspect),
    (libc::SYS_faccessat2, Place::Second, Use::Inspect),
    (libc::SYS_readlink, Place::First, Use::Inspect),
    (libc::SYS_readlinkat, Place::Second, Use::Inspect),
    (libc::SYS_chdir, Place::First, Use::Inspect),
    (libc::SYS_execve, Place::First, Use::Inspect),
    (libc::SYS_execveat, Place::Second, Use::Inspect),
    (libc::SYS_getdents, Place::Descriptor, Use::List),
    (libc::SYS_getdents64, Place::Descriptor, Use::List),
    (libc::SYS_io_uring_setup, Place::Descriptor, Use::Unknown),
];

/// As the kernel's `audit.h` defines it. A 32-bit program numbers its calls in another way.
const AUDIT_ARCH_X86_64: u32 = 0xC000_003E;

/// Installs the filter, which all descendants inherit, and becomes the program. It returns only
/// with an error. The filter tells the tracer a call's place in `CALLS`.
pub(crate) fn become_traced(command: &mut Command) -> io::Error {
    let statement = |code: u32, k: u32, jt, jf| sock_filter {
        code: code as u16,
        jt,
        jf,
        k,
    };
    let load = |offset: usize| {
        statement(
            libc::BPF_LD | libc::BPF_W | libc::BPF_ABS,
            offset as u32,
            0,
            0,
        )
    };
    let jump_if =
        |value, jt, jf| statement(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, value, jt, jf);
    let stop =
        |index: usize| statement(libc::BPF_RET, libc::SECCOMP_RET_TRACE | index as u32, 0, 0);
    let mut filter = vec![
        load(std::mem::offset_of!(libc::seccomp_data, arch)),
        jump_if(AUDIT_ARCH_X86_64, 1, 0),
        stop(CALLS.len()),
        load(std::mem::offset_of!(libc::seccomp_data, nr)),
    ];
    for (index, (number, ..)) in CALLS.iter().enumerate() {
        filter.extend([jump_if(*number as u32, 0, 1), stop(index)]);
    }
    filter.push(statement(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0, 0));
    let program = libc::sock_fprog {
        len: filter.len() as u16,
        filter: filter.as_mut_ptr(),
    };
    if let Err(error) = rustix::thread::set_no_new_privs(true) {
        return error.into();
    }
    // Without the last flag, older kernels turn off speculation for the process, which slows it.
    let flags = libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    #[allow(unsafe_code)]
    // SAFETY: The kernel copies the program, which outlives the call.
    match unsafe {
        libc::syscall(
            libc::SYS_seccomp,
            libc::SECCOMP_SET_MODE_FILTER,
            flags,
            &program,
        )
    } {
        0 => command.exec(),
        _ => io::Error::last_os_error(),
    }
}

/// Who a thread of a build is.
struct Builder {
    user: User,
    /// The package's folder, if the thread is rustc's.
    compiles: Option<PathBuf>,
}

pub(super) struct FileLog<'a> {
    plan: &'a Plan,
    /// A build's log.
    file: Option<File>,
    /// Without a log, the uses in this step.
    uses: Vec<FileUse>,
    seen: HashSet<(User, PathBuf, Use)>,
    /// The log's lines, with those of earlier runs.
    lines: HashSet<String>,
    /// `None` for cargo itself.
    builders: HashMap<Pid, Option<Builder>>,
}

impl<'a> FileLog<'a> {
    pub(super) fn open(plan: &'a Plan) -> io::Result<Self> {
        let open = |log| File::options().create(true).append(true).open(log);
        let file = plan.build_log.as_ref().map(open).transpose()?;
        let (seen, builders, uses) = Default::default();
        let earlier = plan.build_log.as_ref().map(std::fs::read).transpose()?;
        let lines = String::from_utf8_lossy(&earlier.unwrap_or_default())
            .lines()
            .map(String::from)
            .collect();
        Ok(Self {
            plan,
            file,
            uses,
            seen,
            lines,
            builders,
        })
    }

    pub(super) fn end_step(&mut self) -> Vec<FileUse> {
        self.seen.clear();
        std::mem::take(&mut self.uses)
    }

    /// The thread has ended, or has become another program.
    pub(super) fn forget(&mut self, thread: Pid) {
        self.builders.remove(&thread);
    }

    /// The thread is stopped before the call.
    pub(super) fn add(&mut self, thread: Pid) -> io::Result<()> {
        let builder = match self.file.is_some() {
            true => self
                .builders
                .entry(thread)
                .or_insert_with(|| builder(thread)),
            false => &Some(Builder {
                user: User::Other,
                compiles: None,
            }),
        };
        let Some(Builder { user, compiles }) = builder else {
            return Ok(());
        };
        let (path, kind) = match CALLS.get(ptrace::getevent(thread)? as usize) {
            None | Some((.., Use::Unknown)) => (Some(self.plan.root.clone()), Use::Unknown),
            Some(&(call, place, kind)) => {
                let registers = ptrace::getregs(thread)?;
                let flags = match call {
                    libc::SYS_open => registers.rsi as i32,
                    libc::SYS_openat => registers.rdx as i32,
                    _ => 0,
                };
                let kind = if flags & libc::O_CREAT == 0 {
                    kind
                } else {
                    Use::Create
                };
                (path_of(thread, &registers, place), kind)
            }
        };
        let Some(path) = path else { return Ok(()) };
        let is_source =
            |folder| path.starts_with(folder) && path.extension() == Some("rs".as_ref());
        let user = match compiles.as_ref().is_some_and(is_source) {
            true => User::Compiler,
            false => user.clone(),
        };
        // Each process has a `/proc/self` of its own.
        let own = path
            .strip_prefix("/proc/self")
            .map(|rest| Path::new(&format!("/proc/{thread}")).join(rest));
        let path = own.unwrap_or(path);
        if !self.seen.insert((user.clone(), path.clone(), kind)) {
            return Ok(());
        }
        // A link counts for itself, and for what it leads to.
        let (written, real) = (without_dots(&path), real_path(&path));
        let uses = [
            (&real, kind, real.is_file()),
            (&written, Use::Inspect, false),
        ];
        for (path, kind, was_file) in uses.into_iter().take(1 + usize::from(written != real)) {
            if let Ok(inner) = path.strip_prefix(&self.plan.root) {
                let (user, path) = (user.clone(), inner.to_string_lossy().into_owned().into());
                let used = FileUse {
                    user,
                    path,
                    kind,
                    was_file,
                };
                let Some(file) = &mut self.file else {
                    self.uses.push(used);
                    continue;
                };
                let line = serde_json::to_string(&used)?;
                if self.lines.insert(line.clone()) {
                    file.write_all(format!("\n{line}").as_bytes())?;
                }
            }
        }
        Ok(())
    }
}

/// cargo gives a package's name and folder to all that it runs for that package.
fn builder(thread: Pid) -> Option<Builder> {
    let environment = std::fs::read(format!("/proc/{thread}/environ")).unwrap_or_default();
    let variable = |start: &str| {
        let mut all = environment.split(|&byte| byte == 0);
        all.find_map(|one| one.strip_prefix(start.as_bytes()).map(OsStr::from_bytes))
    };
    let program = std::fs::read_link(format!("/proc/{thread}/exe")).unwrap_or_default();
    let user = match variable("CARGO_PKG_NAME=") {
        Some(name) => User::Package(name.to_string_lossy().into_owned()),
        None if program.ends_with("cargo") || program.ends_with("rustup") => return None,
        None => User::Other,
    };
    let folder = variable("CARGO_MANIFEST_DIR=").filter(|_| program.ends_with("rustc"));
    Some(Builder {
        user,
        compiles: folder.map(PathBuf::from),
    })
}

/// Returns the whole path that a call names. A call with an empty or a bad path names none.
fn path_of(thread: Pid, registers: &libc::user_regs_struct, place: Place) -> Option<PathBuf> {
    let opened = |descriptor| {
        let link = match descriptor {
            libc::AT_FDCWD => format!("/proc/{thread}/cwd"),
            _ => format!("/proc/{thread}/fd/{descriptor}"),
        };
        std::fs::read_link(link).ok()
    };
    let (start, address) = match place {
        Place::Descriptor => return opened(registers.rdi as i32),
        Place::First => (libc::AT_FDCWD, registers.rdi as usize),
        Place::Second => (registers.rdi as i32, registers.rsi as usize),
    };
    // The page after the path's may not exist, and each part is read whole or not at all.
    const PAGE: usize = 4096;
    let (mut bytes, rest) = ([0; PAGE], PAGE - address % PAGE);
    let parts = [(address, rest), (address.wrapping_add(rest), PAGE - rest)];
    let parts = parts.map(|(base, len)| RemoteIoVec { base, len });
    _ = process_vm_readv(thread, &mut [IoSliceMut::new(&mut bytes)], &parts);
    let text = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    match Path::new(OsStr::from_bytes(text)) {
        _ if text.is_empty() => None,
        path if path.is_absolute() => Some(path.to_owned()),
        path => opened(start).map(|folder| folder.join(path)),
    }
}

fn without_dots(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut plain, part| {
        match part {
            Component::ParentDir => _ = plain.pop(),
            _ => plain.push(part),
        }
        plain
    })
}

/// Resolves the links in as much of the path as exists.
fn real_path(path: &Path) -> PathBuf {
    let resolved = |above: &Path| {
        Some(
            above
                .canonicalize()
                .ok()?
                .join(path.strip_prefix(above).ok()?),
        )
    };
    without_dots(&path.ancestors().find_map(resolved).unwrap_or_default())
}
