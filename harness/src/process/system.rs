//! The calls that differ between operating systems.

use std::io;
use std::process::{Child, Command};

pub(super) fn spawn_group(command: &mut Command, pinned: bool) -> io::Result<Child> {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    if pinned { spawn_pinned(command) } else { command.spawn() }
}

/// A child inherits its parent thread's cores. The last core handles the fewest interrupts.
#[cfg(target_os = "linux")]
fn spawn_pinned(command: &mut Command) -> io::Result<Child> {
    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

    let allowed = sched_getaffinity(None)?;
    let mut last = CpuSet::new();
    last.set((0..CpuSet::MAX_CPU).rfind(|&core| allowed.is_set(core)).unwrap_or(0));
    sched_setaffinity(None, &last)?;
    let child = command.spawn();
    sched_setaffinity(None, &allowed)?;
    child
}

#[cfg(not(target_os = "linux"))]
fn spawn_pinned(command: &mut Command) -> io::Result<Child> {
    command.spawn()
}

/// Whether the process has a second thread or a child right now. Only Linux tells.
pub(super) fn has_company(id: u32) -> bool {
    std::fs::read_dir(format!("/proc/{id}/task")).is_ok_and(|threads| threads.count() > 1)
        || std::fs::read(format!("/proc/{id}/task/{id}/children")).is_ok_and(|children| !children.is_empty())
}

pub(super) fn ask_group_to_end(id: u32) {
    signal_group(id, false);
}

pub(super) fn kill_group(id: u32) {
    signal_group(id, true);
}

/// The only error is that the group has already ended.
#[cfg(unix)]
fn signal_group(id: u32, kill: bool) {
    use rustix::process::{Pid, Signal, kill_process_group};

    if let Some(group) = Pid::from_raw(id as i32) {
        _ = kill_process_group(group, if kill { Signal::KILL } else { Signal::TERM });
    }
}

#[cfg(not(unix))]
compile_error!("benchtrail needs Unix process groups");

pub(crate) fn cpu_model() -> String {
    let Ok(mut system) = sysinfo::System::new() else { return "unknown".to_owned() };
    system.refresh_cpu_list(sysinfo::CpuRefreshKind::nothing());
    system.cpus().first().map_or("unknown", |cpu| cpu.brand().trim()).to_owned()
}
