//! One thread of a child, as Linux's `/proc` shows it at one moment. Other systems show none.

use std::path::PathBuf;

/// How the paths start of the devices that do no work of their own.
const PASSIVE_DEVICES: [&str; 7] = ["null", "zero", "random", "urandom", "pts/", "tty", "shm/"];

/// The place of a thread's last core among the fields of `stat` that follow its name.
const CORE_FIELD: usize = 36;

pub(crate) struct Thread {
    folder: PathBuf,
    state: String,
    /// It ran there last.
    pub core: usize,
}

impl Thread {
    /// Returns those of a process and of its descendants.
    #[cfg(unix)]
    pub(super) fn all_of(process: i32) -> Vec<Self> {
        let (mut all, mut processes) = (Vec::new(), vec![process.to_string()]);
        while let Some(process) = processes.pop() {
            let threads = std::fs::read_dir(format!("/proc/{process}/task"));
            for folder in threads
                .into_iter()
                .flatten()
                .flatten()
                .map(|one| one.path())
            {
                let children = read(&folder, "children");
                processes.extend(children.split_whitespace().map(String::from));
                // The thread's name is in brackets, and may hold anything.
                let status = read(&folder, "stat");
                let after_name = status.rsplit(')').next().unwrap_or_default();
                let field =
                    |index: usize| after_name.split_whitespace().nth(index).unwrap_or_default();
                all.push(Self {
                    state: field(0).to_owned(),
                    core: field(CORE_FIELD).parse().unwrap_or_default(),
                    folder,
                });
            }
        }
        all
    }

    /// Whether it is running, or ready to.
    pub(crate) fn is_busy(&self) -> bool {
        self.state == "R"
    }

    /// A signal only asks a thread to stop. One that waits in the kernel, as for `vfork`, stops
    /// before its next instruction.
    pub(crate) fn has_stopped(&self) -> bool {
        !["R", "S"].contains(&&*self.state)
    }

    /// Whether it waits for a disk or sleeps, either of which would go on while it is suspended. The
    /// preloaded clock sees to waits with a timeout.
    pub(crate) fn is_being_served(&self) -> bool {
        // The file starts with the number of its system call, unless it has just woken.
        let is_asleep = || {
            let call = read(&self.folder, "syscall");
            let number = call.split(' ').next().and_then(|word| word.parse().ok());
            number.map_or(!call.is_empty(), |number| SLEEPS.contains(&number))
        };
        self.state == "D" || self.state == "S" && is_asleep()
    }

    /// Whether its process has a device open that may work on its own, such as a GPU.
    pub(crate) fn has_device(&self) -> bool {
        let files = self.folder.join("fd").read_dir();
        files.into_iter().flatten().flatten().any(|file| {
            let path = std::fs::read_link(file.path()).unwrap_or_default();
            (path.to_str().and_then(|path| path.strip_prefix("/dev/")))
                .is_some_and(|name| !PASSIVE_DEVICES.iter().any(|one| name.starts_with(one)))
        })
    }

    /// Has it wake on this core, if it may use that. It is free again afterwards, so that it still
    /// counts all cores.
    #[cfg(target_os = "linux")]
    pub(crate) fn wake_on(&self, core: usize, wake: impl FnOnce()) {
        use rustix::thread::{CpuSet, Pid, sched_getaffinity, sched_setaffinity};

        let id = || Pid::from_raw(self.folder.file_name()?.to_str()?.parse().ok()?);
        let id = id().filter(|_| core != self.core && core < CpuSet::MAX_CPU);
        let allowed = id.and_then(|id| sched_getaffinity(Some(id)).ok());
        let Some(allowed) = allowed.filter(|all| all.is_set(core)) else {
            return wake();
        };
        let mut only = CpuSet::new();
        only.set(core);
        // These fail only for a thread that has ended.
        _ = sched_setaffinity(id, &only);
        wake();
        _ = sched_setaffinity(id, &allowed);
    }

    #[cfg(not(target_os = "linux"))]
    pub(crate) fn wake_on(&self, _: usize, wake: impl FnOnce()) {
        wake()
    }
}

#[cfg(target_os = "linux")]
const SLEEPS: &[std::ffi::c_long] = &[nix::libc::SYS_nanosleep, nix::libc::SYS_clock_nanosleep];
#[cfg(not(target_os = "linux"))]
const SLEEPS: &[std::ffi::c_long] = &[];

fn read(folder: &std::path::Path, name: &str) -> String {
    String::from_utf8_lossy(&std::fs::read(folder.join(name)).unwrap_or_default()).into_owned()
}
