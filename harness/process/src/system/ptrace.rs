//! Follows a child and all its threads with Linux's `ptrace`, on x86-64.

use std::collections::HashMap;
use std::ffi::c_long;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use nix::errno::Errno;
use nix::libc;
use nix::sys::ptrace::{self, AddressType, Event, Options};
use nix::sys::signal::Signal;
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;

use crate::tracer::{Plan, Trace};

struct Tracer<'a> {
    plan: &'a Plan,
    /// What loading the executable added to its addresses.
    shift: u64,
    /// The byte under each breakpoint, by its address in memory.
    hidden: HashMap<u64, u8>,
    has_results: bool,
    trace: Trace,
}

/// The child is stopped before its first instruction, and all that it starts is followed.
pub(super) fn start(command: &mut Command) -> Result<Pid> {
    #[allow(unsafe_code)]
    // SAFETY: Between fork and exec, this is one system call, and allocates nothing.
    unsafe {
        command.pre_exec(|| Ok(ptrace::traceme()?));
    }
    let child = Pid::from_raw(command.spawn()?.id() as i32);
    let is_loaded = waitpid(child, None)? == WaitStatus::Stopped(child, Signal::SIGTRAP);
    ensure!(is_loaded, "it did not stop at its start");
    let followed = Options::PTRACE_O_TRACECLONE
        | Options::PTRACE_O_TRACEFORK
        | Options::PTRACE_O_TRACEVFORK
        | Options::PTRACE_O_TRACEEXEC
        | Options::PTRACE_O_TRACESECCOMP;
    ptrace::setoptions(child, followed | Options::PTRACE_O_EXITKILL)?;
    Ok(child)
}

/// It returns the child's exit code too.
pub(crate) fn trace(command: &mut Command, plan: &Plan) -> Result<(Trace, u8)> {
    let child = start(command)?;
    let mut tracer = Tracer {
        plan,
        shift: entry_in_memory(child)?.wrapping_sub(plan.entry),
        hidden: HashMap::new(),
        has_results: false,
        trace: Trace::default(),
    };
    tracer.set_breakpoints(child)?;
    ptrace::cont(child, None)?;
    loop {
        let went_on = match waitpid(None, Some(WaitPidFlag::__WALL))? {
            WaitStatus::Exited(id, code) if id == child => return Ok((tracer.trace, code as u8)),
            WaitStatus::Signaled(id, ..) if id == child => return Ok((tracer.trace, u8::MAX)),
            WaitStatus::Stopped(id, Signal::SIGTRAP) => tracer.at_trap(id),
            // Each new thread starts with this.
            WaitStatus::Stopped(id, Signal::SIGSTOP) => ptrace::cont(id, None),
            WaitStatus::Stopped(id, signal) => ptrace::cont(id, signal),
            WaitStatus::PtraceEvent(id, _, event) => tracer.at_event(id, event),
            _ => Ok(()),
        };
        // Another thread may have ended the process meanwhile.
        if went_on != Err(Errno::ESRCH) {
            went_on?;
        }
    }
}

fn entry_in_memory(child: Pid) -> Result<u64> {
    let bytes = fs_err::read(format!("/proc/{child}/auxv"))?;
    let words = bytes.as_chunks::<8>().0.iter();
    let words: Vec<_> = words.map(|&word| u64::from_ne_bytes(word)).collect();
    let entry = words.chunks_exact(2).find(|item| item[0] == libc::AT_ENTRY);
    Ok(entry.context("the kernel names no entry")?[1])
}

impl Tracer<'_> {
    fn set_breakpoints(&mut self, child: Pid) -> Result<()> {
        let functions = &self.plan.functions;
        let Some((first, last)) = functions.first().zip(functions.last()) else {
            return Ok(());
        };
        let path = format!("/proc/{child}/mem");
        let memory = File::options().read(true).write(true).open(path)?;
        let mut code = vec![0; (last - first) as usize + 1];
        memory.read_exact_at(&mut code, first + self.shift)?;
        self.hidden.extend(functions.iter().map(|address| {
            let byte = &mut code[(address - first) as usize];
            let hidden = std::mem::replace(byte, self.plan.breakpoint);
            (address + self.shift, hidden)
        }));
        Ok(memory.write_all_at(&code, first + self.shift)?)
    }

    fn is_timing(&mut self) -> bool {
        let folder = self
            .plan
            .results_variable
            .as_ref()
            .and_then(std::env::var_os);
        let has_files =
            |folder| std::fs::read_dir(folder).is_ok_and(|mut all| all.next().is_some());
        self.has_results = self.has_results || folder.is_some_and(has_files);
        !self.has_results
    }

    /// Two threads may hit one breakpoint at once, and a forked process has its own.
    fn at_trap(&mut self, id: Pid) -> nix::Result<()> {
        let counter = std::mem::offset_of!(libc::user_regs_struct, rip) as AddressType;
        let address = (ptrace::read_user(id, counter)? as u64).wrapping_sub(1);
        let Some(&hidden) = self.hidden.get(&address) else {
            return ptrace::cont(id, Signal::SIGTRAP);
        };
        if self.is_timing() {
            self.trace.entered.push(address - self.shift);
        }
        let word = ptrace::read(id, address as AddressType)?;
        ptrace::write(
            id,
            address as AddressType,
            word & !0xff | c_long::from(hidden),
        )?;
        ptrace::write_user(id, counter, address as c_long)?;
        ptrace::cont(id, None)
    }

    fn at_event(&mut self, id: Pid, event: i32) -> nix::Result<()> {
        let is_timing = self.is_timing();
        if event == Event::PTRACE_EVENT_EXEC as i32 {
            let name = std::fs::read_to_string(format!("/proc/{id}/comm")).unwrap_or_default();
            let is_helper = self.plan.helper.as_deref() == Some(name.trim_end());
            self.trace.starts_programs |= is_timing && !is_helper;
            return ptrace::detach(id, None);
        }
        self.trace.has_threads |= is_timing && event != Event::PTRACE_EVENT_VFORK as i32;
        ptrace::cont(id, None)
    }
}
