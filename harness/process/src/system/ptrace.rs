//! Follows a child and all its threads with Linux's `ptrace`, on x86-64.

use std::collections::{BTreeSet, HashMap};
use std::ffi::c_long;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitStatus};

use anyhow::{Context, Result, ensure};
use machine_code::select::Entered;
use nix::errno::Errno;
use nix::libc;
use nix::sys::ptrace::{self, AddressType, Options};
use nix::sys::signal::Signal;
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::Pid;

use super::file_calls::FileLog;
use crate::clock::{LOOK_SIGNAL, STEP_SIGNAL};
use crate::tracer::{Plan, Trace};

/// Most breakpoints that a small benchmark hits are its framework's. So from this step on, a function
/// that every step has entered counts as entered, and is checked only when the number of steps doubles.
const STEPS_TO_ASSUME: usize = 16;

/// One of the plan's programs, as a process has loaded it.
#[derive(Clone, Copy)]
struct Image<'a> {
    program: &'a Path,
    /// What loading added to the file's addresses.
    shift: u64,
}

struct Tracer<'a> {
    plan: &'a Plan,
    /// What each thread runs. It is `None` for a program that the plan doesn't name.
    images: HashMap<Pid, Option<Image<'a>>>,
    /// The byte under each breakpoint, by its program and its address in the file.
    hidden: HashMap<(&'a Path, u64), u8>,
    files: FileLog<'a>,
    /// The bytes of the plan's variables at the last look, by their addresses.
    variables: HashMap<u64, Vec<u8>>,
    /// The thread that announces the steps.
    announcer: Option<Pid>,
    /// The functions that the announcer has entered in every step after its start.
    common: Option<BTreeSet<u64>>,
    trace: Trace,
    earlier: Vec<Trace>,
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
pub(crate) fn trace(command: &mut Command, plan: &Plan) -> Result<(Vec<Trace>, u8)> {
    let mut tracer = Tracer {
        plan,
        images: HashMap::new(),
        hidden: HashMap::new(),
        files: FileLog::open(plan)?,
        variables: HashMap::new(),
        announcer: None,
        common: None,
        earlier: Vec::new(),
        trace: Trace::default(),
    };
    let child = start(command)?;
    resume(child, 0)?;
    loop {
        let (thread, status) = next_event()?;
        let Some(signal) = status.stopped_signal() else {
            tracer.forget(thread);
            if thread != child {
                continue;
            }
            // Whoever waits for the tracer tells a lack of memory by this signal.
            if status.signal() == Some(libc::SIGKILL) {
                nix::sys::signal::raise(Signal::SIGKILL)?;
            }
            tracer.end_step();
            return Ok((
                tracer.earlier,
                status.code().map_or(u8::MAX, |code| code as u8),
            ));
        };
        let passed_on = tracer.at_stop(thread, signal, status.into_raw() >> 16);
        // Another thread may have ended the process meanwhile, and then no request is answered.
        if let Err(error) = passed_on.and_then(|signal| Ok(resume(thread, signal)?))
            && ptrace::getevent(thread) != Err(Errno::ESRCH)
        {
            return Err(error);
        }
    }
}

/// nix's `waitpid` and `cont` know no real-time signals, which glibc and some runtimes send.
fn next_event() -> nix::Result<(Pid, ExitStatus)> {
    let mut status = 0;
    #[allow(unsafe_code)]
    // SAFETY: The kernel writes one integer to a place that we own.
    let thread = Errno::result(unsafe { libc::waitpid(-1, &mut status, libc::__WALL) })?;
    Ok((Pid::from_raw(thread), ExitStatus::from_raw(status)))
}

/// The thread goes on, and gets the signal unless that is 0.
fn resume(thread: Pid, signal: i32) -> nix::Result<()> {
    #[allow(unsafe_code)]
    // SAFETY: This request reads and writes no memory of ours.
    Errno::result(unsafe {
        libc::ptrace(libc::PTRACE_CONT, thread.as_raw(), 0_usize, signal as usize)
    })
    .map(drop)
}

fn entry_in_memory(thread: Pid) -> Result<u64> {
    let bytes = fs_err::read(format!("/proc/{thread}/auxv"))?;
    let words = bytes.as_chunks::<8>().0.iter();
    let words: Vec<_> = words.map(|&word| u64::from_ne_bytes(word)).collect();
    let entry = words.chunks_exact(2).find(|item| item[0] == libc::AT_ENTRY);
    Ok(entry.context("the kernel names no entry")?[1])
}

fn memory_of(thread: Pid) -> std::io::Result<File> {
    File::options()
        .read(true)
        .write(true)
        .open(format!("/proc/{thread}/mem"))
}

impl<'a> Tracer<'a> {
    /// Returns the signal that the thread must get, or 0.
    fn at_stop(&mut self, thread: Pid, signal: i32, event: i32) -> Result<i32> {
        match (event, signal) {
            (0, libc::SIGTRAP) => return self.at_trap(thread),
            // Each new thread starts with this.
            (0, libc::SIGSTOP) => {}
            (0, STEP_SIGNAL) => self.start_step(thread)?,
            (0, LOOK_SIGNAL) => self.note_variables(thread)?,
            (0, _) => return Ok(signal),
            (libc::PTRACE_EVENT_SECCOMP, _) => self.files.add(thread)?,
            (libc::PTRACE_EVENT_EXEC, _) => {
                self.forget(thread);
                self.set_breakpoints(thread)?;
            }
            // The parent waits until such a child has become another program.
            (libc::PTRACE_EVENT_VFORK, _) => {}
            _ => {
                if let Some(image) = self.image(thread)? {
                    self.entered(image).has_threads = true;
                }
            }
        }
        Ok(0)
    }

    /// The thread has ended, or has become another program.
    fn forget(&mut self, thread: Pid) {
        self.images.remove(&thread);
        self.files.forget(thread);
    }

    fn image(&mut self, thread: Pid) -> Result<Option<Image<'a>>> {
        if let Some(&known) = self.images.get(&thread) {
            return Ok(known);
        }
        let path = std::fs::read_link(format!("/proc/{thread}/exe")).unwrap_or_default();
        let image = match self.plan.programs.get_key_value(&path) {
            Some((program, functions)) => {
                let shift = entry_in_memory(thread)?.wrapping_sub(functions.entry);
                Some(Image { program, shift })
            }
            None => None,
        };
        Ok(*self.images.entry(thread).or_insert(image))
    }

    fn entered(&mut self, image: Image) -> &mut Entered {
        self.trace
            .programs
            .entry(image.program.to_owned())
            .or_default()
    }

    /// A function that an earlier process of this program entered needs no breakpoint.
    fn set_breakpoints(&mut self, thread: Pid) -> Result<()> {
        let Some(image) = self.image(thread)? else {
            return Ok(());
        };
        let all = &self.plan.programs[image.program].addresses;
        let known = &self.entered(image).functions;
        let unseen = Vec::from_iter(
            all.iter()
                .copied()
                .filter(|address| !known.contains(address)),
        );
        let Some((first, last)) = unseen.first().zip(unseen.last()) else {
            return Ok(());
        };
        let memory = memory_of(thread)?;
        let mut code = vec![0; (last - first) as usize + 1];
        memory.read_exact_at(&mut code, first + image.shift)?;
        self.hidden.extend(unseen.iter().map(|&address| {
            let byte = &mut code[(address - first) as usize];
            (
                (image.program, address),
                std::mem::replace(byte, machine_code::BREAKPOINT),
            )
        }));
        Ok(memory.write_all_at(&code, first + image.shift)?)
    }

    fn end_step(&mut self) {
        self.trace.files = self.files.end_step();
        self.earlier.push(std::mem::take(&mut self.trace));
    }

    /// Puts back the breakpoints that the last step took out, in each process that is alive.
    fn start_step(&mut self, announcer: Pid) -> Result<()> {
        self.note_variables(announcer)?;
        let (own, steps) = (self.image(announcer)?, self.earlier.len());
        let entered = own.and_then(|own| self.trace.programs.get(own.program));
        if let Some(Entered { functions, .. }) = entered.filter(|_| steps > 0) {
            self.common
                .get_or_insert_with(|| functions.clone())
                .retain(|one| functions.contains(one));
        }
        let is_checked = steps <= STEPS_TO_ASSUME || steps.is_power_of_two();
        let assumed = self
            .common
            .clone()
            .filter(|_| !is_checked)
            .unwrap_or_default();
        let alive = self
            .images
            .iter()
            .filter_map(|(&thread, &image)| Some((thread, image?)));
        let alive = Vec::from_iter(alive);
        for &(thread, image) in &alive {
            let (Some(entered), Ok(memory)) =
                (self.trace.programs.get(image.program), memory_of(thread))
            else {
                continue;
            };
            let is_own = own.is_some_and(|own| own.program == image.program);
            for address in entered
                .functions
                .iter()
                .filter(|one| !is_own || !assumed.contains(one))
            {
                // It fails only for a process that has just ended.
                _ = memory.write_all_at(&[machine_code::BREAKPOINT], address + image.shift);
            }
        }
        self.end_step();
        own.into_iter()
            .for_each(|own| self.entered(own).functions = assumed.clone());
        self.announcer = Some(announcer);
        Ok(())
    }

    fn note_variables(&mut self, thread: Pid) -> Result<()> {
        let Some(image) = self.image(thread)? else {
            return Ok(());
        };
        let memory = memory_of(thread)?;
        for place in &self.plan.programs[image.program].variables {
            let mut bytes = vec![0; (place.end - place.start) as usize];
            _ = memory.read_exact_at(&mut bytes, place.start + image.shift);
            if self
                .variables
                .get(&place.start)
                .is_some_and(|before| *before != bytes)
                && !self.trace.written.insert(place.start)
            {
                self.trace.rewritten.insert(place.start);
            }
            self.variables.insert(place.start, bytes);
        }
        Ok(())
    }

    /// Two threads may hit one breakpoint at once, and a forked process has its own.
    fn at_trap(&mut self, thread: Pid) -> Result<i32> {
        let Some(image) = self.image(thread)? else {
            return Ok(libc::SIGTRAP);
        };
        let counter = std::mem::offset_of!(libc::user_regs_struct, rip) as AddressType;
        let address = (ptrace::read_user(thread, counter)? as u64).wrapping_sub(1);
        let in_file = address.wrapping_sub(image.shift);
        let Some(&hidden) = self.hidden.get(&(image.program, in_file)) else {
            return Ok(libc::SIGTRAP);
        };
        let is_other_thread = self.announcer.is_some_and(|announcer| announcer != thread);
        self.entered(image).functions.insert(in_file);
        // The threads of a pool may have been started in an earlier step.
        let is_of_announcer = |announcer| {
            self.images
                .get(&announcer)
                .copied()
                .flatten()
                .is_some_and(|own| own.program == image.program)
        };
        if is_other_thread && self.announcer.is_some_and(is_of_announcer) {
            self.entered(image).has_threads = true;
        }
        let word = ptrace::read(thread, address as AddressType)?;
        ptrace::write(
            thread,
            address as AddressType,
            word & !0xff | c_long::from(hidden),
        )?;
        ptrace::write_user(thread, counter, address as c_long)?;
        Ok(0)
    }
}
