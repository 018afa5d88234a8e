//! Our end of the clock that is preloaded into a benchmark. `clock/lib.rs` is the other.

#[path = "../clock/page.rs"]
mod page;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Seek, SeekFrom, Write};
use std::process::Command;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use super::system::{nameless_file, path_for_children};

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/clock.so"));

pub const CAN_SET_CLOCK: bool = !LIBRARY.is_empty();

#[allow(dead_code, reason = "only the tracer needs it")]
pub(super) const STEP_SIGNAL: i32 = page::STEP_SIGNAL;
pub(super) const LOOK_SIGNAL: i32 = page::LOOK_SIGNAL;

const PRELOAD: &str = "LD_PRELOAD";

/// How a process is given the clock.
#[derive(Clone, Copy, Default)]
pub struct ClockSettings {
    /// A single write to stdout or stderr may announce a step if it holds the first text, and ends
    /// with the second. With an empty first one, none does.
    pub announcement: [&'static str; 2],
    /// How many times faster the clock runs until the first step. 0 counts as 1.
    pub speed: u32,
    pub is_traced: bool,
    /// Whether each step's `Reads` has the size of the heap.
    pub weighs_heap: bool,
}

/// How the clock behaves in one step. By default it is true.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pace {
    /// How many times faster it runs. 0 counts as 1.
    pub speed: u32,
    /// The step has one thread. It starts on a set core, and its stalls are left out.
    pub is_serial: bool,
    /// Each of the first reads gives the time of the very first, plus the time since then
    /// multiplied by `stretch`, plus its shift in nanoseconds. Later reads are true again. That
    /// makes a framework choose a short run, and changes none of its samples.
    pub shifts: Vec<i64>,
    pub stretch: u32,
    /// The process ends at the read of this number, if so much time lay between the first two reads,
    /// and also between the last two.
    pub early_end: Option<(u32, Duration)>,
}

/// What the clock saw of one step.
#[derive(Clone, Default)]
pub struct Reads {
    /// A static executable makes none, and nor does one that reads the processor's own counter.
    pub count: u64,
    /// The times of the last two thousand or so, in nanoseconds.
    pub times: Vec<u64>,
    /// From the first to the last.
    pub span: Duration,
    /// For how long the process's other threads ran.
    pub others_cpu: Duration,
    /// The bytes in the C library's heap when the step ended, if that was asked for.
    pub heap: u64,
}

/// The clock of one child and of all that it starts.
pub struct Clock {
    page: File,
    questions: (PipeReader, PipeWriter),
    answers: (PipeReader, PipeWriter),
    hidden: Duration,
    stops: u64,
}

impl Clock {
    /// What the command preloads already stays.
    pub fn give(command: &mut Command, settings: ClockSettings) -> io::Result<Self> {
        let clock = Self {
            page: nameless_file()?,
            questions: io::pipe()?,
            answers: io::pipe()?,
            hidden: Duration::ZERO,
            stops: 0,
        };
        clock.page.set_len(8 * page::WORDS as u64)?;
        let words = [
            settings.speed.into(),
            settings.is_traced.into(),
            settings.weighs_heap.into(),
        ];
        write(&clock.page, page::START_SPEED, &words)?;
        let [inside, end] = settings.announcement;
        let question = path_for_children(&clock.questions.1);
        let answer = path_for_children(&clock.answers.0);
        for (index, text) in [inside, end, &question, &answer].iter().enumerate() {
            at(&clock.page, page::TEXTS + index * page::TEXT_WORDS)?.write_all(text.as_bytes())?;
        }
        // A path in the cache would not do, since `LD_PRELOAD` can't hold a space.
        let mut preloaded = OsString::from(path_for_children(library()?));
        let own = command.get_envs().find(|(name, _)| *name == PRELOAD);
        if let Some((_, Some(own))) = own {
            // A sanitizer's library insists on being first.
            preloaded = [own, &preloaded].join(":".as_ref());
        }
        let variable = page::VARIABLE.to_string_lossy();
        (command.env(PRELOAD, preloaded)).env(&*variable, path_for_children(&clock.page));
        Ok(clock)
    }

    /// Each byte from it is an announcement, and is the number of the stream that has it.
    pub(super) fn questions(&self) -> io::Result<PipeReader> {
        self.questions.0.try_clone()
    }

    /// Lets the child go on after an announcement: with a new step, or without a pace in the old.
    pub(super) fn answer(&self, pace: Option<&Pace>) -> io::Result<()> {
        if let Some(pace) = pace {
            let (last_read, longer) = pace.early_end.unwrap_or_default();
            let mut words = vec![
                pace.speed.into(),
                pace.is_serial.into(),
                last_read.into(),
                longer.as_nanos() as u64,
                pace.stretch.into(),
                pace.shifts.len() as u64,
            ];
            let shifts = pace.shifts.iter().take(page::MAX_SHIFTS);
            words.extend(shifts.map(|&shift| shift as u64));
            write(&self.page, page::SPEED, &words)?;
        }
        (&self.answers.1).write_all(&[pace.map_or(0, |_| page::NEW_STEP)])
    }

    /// The child must not be running.
    pub(super) fn hide(&mut self, time: Duration, was_stopped: bool) -> io::Result<()> {
        self.hidden += time;
        self.stops += u64::from(was_stopped);
        let words = [self.hidden.as_nanos() as u64, self.stops];
        write(&self.page, page::HIDDEN, &words)
    }

    /// Returns those of the step that has just ended.
    pub fn reads(&self) -> io::Result<Reads> {
        let words = read(&self.page, page::READS, page::TEXTS - page::READS)?;
        let word = |index| words[index - page::READS];
        let count = word(page::READS) as usize;
        let mut times = read(&self.page, page::TIMES, count.min(page::RING))?;
        times.rotate_left(count % page::RING);
        let span = (times.last()).map_or(0, |last| last.saturating_sub(word(page::FIRST)));
        Ok(Reads {
            count: word(page::READS),
            times,
            span: Duration::from_nanos(span),
            others_cpu: Duration::from_nanos(word(page::OTHERS_CPU)),
            heap: word(page::HEAP),
        })
    }
}

fn at(mut page: &File, index: usize) -> io::Result<&File> {
    page.seek(SeekFrom::Start(8 * index as u64))?;
    Ok(page)
}

fn write(page: &File, index: usize, words: &[u64]) -> io::Result<()> {
    at(page, index)?.write_all(&Vec::from_iter(
        words.iter().flat_map(|word| word.to_ne_bytes()),
    ))
}

fn read(page: &File, index: usize, count: usize) -> io::Result<Vec<u64>> {
    let mut bytes = vec![0; 8 * count];
    at(page, index)?.read_exact(&mut bytes)?;
    Ok(bytes
        .as_chunks()
        .0
        .iter()
        .map(|&word| u64::from_ne_bytes(word))
        .collect())
}

/// The time as a preloaded clock tells it. A static benchtrail loads no library, so its
/// launcher leaves the other side's turns out by itself.
pub(super) fn now() -> io::Result<Instant> {
    let path = std::env::var_os(&*page::VARIABLE.to_string_lossy());
    let Some(path) = path.filter(|_| cfg!(target_feature = "crt-static")) else {
        return Ok(Instant::now());
    };
    let page = File::options().read(true).write(true).open(path)?;
    write(&page, page::READS, &[1])?;
    // It may be suspended between the two readings.
    loop {
        let (hidden, now) = (read(&page, page::HIDDEN, 1)?, Instant::now());
        if read(&page, page::HIDDEN, 1)? == hidden {
            return Ok(now - Duration::from_nanos(hidden[0]));
        }
    }
}

fn library() -> io::Result<&'static File> {
    static FILE: OnceLock<File> = OnceLock::new();
    if let Some(file) = FILE.get() {
        return Ok(file);
    }
    let mut file = nameless_file()?;
    file.write_all(LIBRARY)?;
    Ok(FILE.get_or_init(|| file))
}
