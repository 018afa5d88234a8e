//! Stops a child's threads again and again with `ptrace`, and reads their stacks.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::Result;
use machine_code::Unwinder;
use nix::libc;
use nix::sys::ptrace::{self, Event};
use nix::sys::signal::Signal;
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;

use super::ptrace::start;
use crate::recording::{Moment, Recording, State, Thread};

const STEP: Duration = Duration::from_micros(400);

/// After each so many moments the step doubles, so a long run needs little more memory.
const MOMENTS_AT_ONE_STEP: usize = 4000;

const PAGE: u64 = 4096;

#[derive(Default)]
struct Sampler {
    /// Each thread, with its process and its `stat` file.
    threads: BTreeMap<Pid, (Pid, File)>,
    processes: HashMap<Pid, Memory>,
    /// The threads that have been asked to stop, with whether each was running.
    asked: HashMap<Pid, bool>,
    taken: Vec<(Pid, Thread)>,
    /// Since the last moment, without our own work. A thread inside the kernel may be long in
    /// stopping.
    elapsed: Duration,
    recording: Recording,
}

/// It returns the child's exit code too.
pub(crate) fn sample(command: &mut Command) -> Result<(Recording, u8)> {
    let (first, mut sampler) = (start(command)?, Sampler::default());
    sampler.meet(first);
    ptrace::cont(first, None)?;
    loop {
        let flags = match sampler.asked.is_empty() {
            true => WaitPidFlag::__WALL | WaitPidFlag::WNOHANG,
            false => WaitPidFlag::__WALL,
        };
        // Another thread may end the process at any time, so a request may fail.
        let asked = Instant::now();
        let status = waitpid(None, Some(flags))?;
        sampler.elapsed += asked.elapsed();
        match status {
            WaitStatus::Exited(id, code) if id == first => {
                return Ok((sampler.recording, code as u8));
            }
            WaitStatus::Signaled(id, ..) if id == first => return Ok((sampler.recording, u8::MAX)),
            WaitStatus::Exited(id, _) | WaitStatus::Signaled(id, ..) => sampler.forget(id),
            WaitStatus::Stopped(id, Signal::SIGSTOP) => {
                sampler.at_stop(id);
                _ = ptrace::cont(id, None);
            }
            WaitStatus::Stopped(id, signal) => _ = ptrace::cont(id, signal),
            WaitStatus::PtraceEvent(id, _, event) => {
                if event == Event::PTRACE_EVENT_EXEC as i32 {
                    sampler.processes.remove(&id);
                }
                _ = ptrace::cont(id, None);
            }
            WaitStatus::StillAlive => sampler.next_moment(first),
            _ => {}
        }
    }
}

impl Sampler {
    fn meet(&mut self, id: Pid) -> Option<()> {
        let status = std::fs::read_to_string(format!("/proc/{id}/status")).ok()?;
        let process = status.lines().find_map(|line| line.strip_prefix("Tgid:"))?;
        let stat = File::open(format!("/proc/{id}/task/{id}/stat")).ok()?;
        self.threads
            .insert(id, (Pid::from_raw(process.trim().parse().ok()?), stat));
        Some(())
    }

    fn forget(&mut self, id: Pid) {
        self.threads.remove(&id);
        self.processes.remove(&id);
        self.asked.remove(&id);
    }

    /// Keeps the last moment, waits, and asks for the next.
    fn next_moment(&mut self, first: Pid) {
        let step = STEP * (1 << (self.recording.moments.len() / MOMENTS_AT_ONE_STEP).min(12));
        let weight = std::mem::replace(&mut self.elapsed, step).as_micros() as u32;
        self.taken.sort_by_key(|(id, _)| *id != first);
        if self.taken.first().is_some_and(|(id, _)| *id == first) {
            let threads = self.taken.drain(..).map(|(_, thread)| thread).collect();
            self.recording.moments.push(Moment { weight, threads });
        }
        self.taken.clear();
        // An even step could keep in time with the benchmark's own loop.
        std::thread::sleep(step.mul_f64(0.5 + fastrand::f64()));
        let states = self
            .threads
            .iter()
            .map(|(&id, (_, stat))| (id, state_in(stat)));
        let states: Vec<_> = states.collect();
        // One that waits for us would be taken for idle.
        if states.iter().any(|(_, state)| *state == b't') {
            return;
        }
        for (id, state) in states {
            if (id == first && state != b'Z' || state == b'R') && stop(self.threads[&id].0, id) {
                self.asked.insert(id, state == b'R');
            }
        }
    }

    /// Each new thread starts with a stop too.
    fn at_stop(&mut self, id: Pid) -> Option<()> {
        let Some(was_running) = self.asked.remove(&id) else {
            return self.meet(id);
        };
        let (process, registers) = (self.threads.get(&id)?.0, ptrace::getregs(id).ok()?);
        let memory = match self.processes.entry(process) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(Memory::open(process)?),
        };
        let stack = memory.stack(
            [registers.rip, registers.rsp, registers.rbp],
            &mut self.recording.files,
        );
        let state = match (was_running, registers.orig_rax.cast_signed() >= 0) {
            (false, _) => State::Waiting,
            (true, true) => State::InSystemCall,
            (true, false) => State::Computing,
        };
        self.taken.push((id, Thread { state, stack }));
        Some(())
    }
}

/// The letter after the program's name, which is in brackets and may hold any.
fn state_in(stat: &File) -> u8 {
    let mut bytes = [0; 64];
    _ = stat.read_at(&mut bytes, 0);
    let end = bytes.iter().rposition(|&byte| byte == b')');
    end.and_then(|end| bytes.get(end + 2).copied())
        .unwrap_or(b'Z')
}

fn stop(process: Pid, thread: Pid) -> bool {
    #[allow(unsafe_code)]
    // SAFETY: It passes only numbers.
    unsafe {
        libc::syscall(
            libc::SYS_tgkill,
            process.as_raw(),
            thread.as_raw(),
            libc::SIGSTOP,
        ) == 0
    }
}

/// A place among the files, and the shift of that file's addresses. Made-up code has none.
type Source = Option<(usize, u64)>;

/// That of one process.
struct Memory {
    process: Pid,
    file: File,
    unwinder: Unwinder,
    /// Where code is mapped.
    code: Vec<(Range<u64>, Source)>,
}

impl Memory {
    fn open(process: Pid) -> Option<Self> {
        Some(Self {
            process,
            file: File::open(format!("/proc/{process}/mem")).ok()?,
            unwinder: Unwinder::default(),
            code: Vec::new(),
        })
    }

    fn stack(&mut self, registers: [u64; 3], files: &mut Vec<PathBuf>) -> Vec<(usize, u64)> {
        let mut addresses = self.unwind(registers);
        // A library may have been loaded since the last look.
        if addresses
            .iter()
            .any(|address| self.mapping(*address).is_none())
        {
            self.read_mappings(files);
            addresses = self.unwind(registers);
        }
        let place = |&address: &u64| {
            let (file, shift) = self.mapping(address)??;
            Some((file, address.wrapping_sub(shift)))
        };
        addresses.iter().rev().filter_map(place).collect()
    }

    fn mapping(&self, address: u64) -> Option<Source> {
        Some(self.code.iter().find(|(all, _)| all.contains(&address))?.1)
    }

    fn unwind(&mut self, registers: [u64; 3]) -> Vec<u64> {
        let (mut start, mut page) = (None, [0; PAGE as usize]);
        self.unwinder.stack(registers, |address| {
            let own = address - address % PAGE;
            if start.take() != Some(own) {
                self.file.read_exact_at(&mut page, own).ok()?;
            }
            start = Some(own);
            Some(u64::from_ne_bytes(
                *page[(address - own) as usize..].first_chunk()?,
            ))
        })
    }

    fn read_mappings(&mut self, files: &mut Vec<PathBuf>) {
        let maps = std::fs::read_to_string(format!("/proc/{}/maps", self.process));
        for (all, offset, path) in maps.unwrap_or_default().lines().filter_map(code_mapping) {
            if self.mapping(all.start).is_some() {
                continue;
            }
            let place = self.unwinder.add(&path, all.clone(), offset).map(|shift| {
                if !files.contains(&path) {
                    files.push(path.clone());
                }
                (
                    files.iter().take_while(|known| **known != path).count(),
                    shift,
                )
            });
            self.code.push((all, place));
        }
    }
}

/// Reads `start-end rights offset device inode path`, where the rights allow running.
fn code_mapping(line: &str) -> Option<(Range<u64>, u64, PathBuf)> {
    let fields: Vec<_> = line.splitn(6, ' ').collect();
    let (start, end) = fields.first()?.split_once('-')?;
    let number = |text| u64::from_str_radix(text, 16).ok();
    let path = fields.get(5).map_or("", |path| path.trim_start());
    (fields.get(1)?.contains('x')).then_some((
        number(start)?..number(end)?,
        number(fields.get(2)?)?,
        path.into(),
    ))
}
