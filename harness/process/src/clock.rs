//! Our end of the clock that is preloaded into a benchmark. `clock/lib.rs` is the other.

#[path = "../clock/page.rs"]
mod page;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::process::Command;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use super::system::nameless_file;

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/clock.so"));

pub const CAN_SET_CLOCK: bool = !LIBRARY.is_empty();

const PRELOAD: &str = "LD_PRELOAD";

/// Ways to end libtest's sampling early, while its clock keeps the true speed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Shortcut {
    /// After so much sampling the clock leaps, so that the round in hand is the last. That
    /// spoils one sample.
    pub leap_after: Duration,
    /// The process ends after so many samples, unless this is zero. Their times are then known
    /// only from [`Clock::times`].
    pub samples: u32,
    /// It ends only if those take this long on average.
    pub if_each_takes: Duration,
}

/// That of one child and all that it starts.
pub struct Clock {
    page: File,
    hidden: Duration,
}

impl Clock {
    /// The command's clock will run `speed` times as fast. What it preloads already stays.
    pub fn give(command: &mut Command, speed: u32, shortcut: Shortcut) -> io::Result<Self> {
        let clock = Self {
            page: nameless_file()?,
            hidden: Duration::ZERO,
        };
        clock.page.set_len(8 * page::WORDS as u64)?;
        let last_read = match u64::from(shortcut.samples) {
            0 => 0,
            samples => page::SETTLED_READ as u64 + 2 * samples,
        };
        let longer = shortcut.if_each_takes * shortcut.samples;
        for (word, value) in [
            (page::SPEED, u64::from(speed)),
            (page::LEAP_AFTER, shortcut.leap_after.as_nanos() as u64),
            (page::LAST_READ, last_read),
            (page::ENDS_IF_LONGER, longer.as_nanos() as u64),
        ] {
            clock.word(word)?.write_all(&value.to_ne_bytes())?;
        }
        let mut preloaded = path_of(library()?);
        let own = command.get_envs().find(|(name, _)| *name == PRELOAD);
        if let Some((_, Some(own))) = own {
            // A sanitizer's library insists on being first.
            preloaded = [own, &preloaded].join(":".as_ref());
        }
        command
            .env(PRELOAD, preloaded)
            .env(&*page::VARIABLE.to_string_lossy(), path_of(&clock.page));
        Ok(clock)
    }

    /// The child must be suspended.
    pub(super) fn hide(&mut self, time: Duration) -> io::Result<()> {
        self.hidden += time;
        let nanoseconds = self.hidden.as_nanos() as u64;
        self.word(page::HIDDEN)?
            .write_all(&nanoseconds.to_ne_bytes())
    }

    /// How often it was read. A static executable never does.
    pub fn reads(&self) -> io::Result<u64> {
        self.read(page::READS)
    }

    fn read(&self, index: usize) -> io::Result<u64> {
        let mut bytes = [0; 8];
        self.word(index)?.read_exact(&mut bytes)?;
        Ok(u64::from_ne_bytes(bytes))
    }

    /// Of the first reads of the monotonic clock, in nanoseconds.
    pub fn times(&self) -> io::Result<Vec<u64>> {
        let mut bytes = [0; 8 * (page::WORDS - page::TIMES)];
        self.word(page::TIMES)?.read_exact(&mut bytes)?;
        let times = bytes
            .as_chunks()
            .0
            .iter()
            .map(|word| u64::from_ne_bytes(*word));
        Ok(times.take_while(|&time| time > 0).collect())
    }

    fn word(&self, index: usize) -> io::Result<&File> {
        (&self.page).seek(SeekFrom::Start(8 * index as u64))?;
        Ok(&self.page)
    }
}

/// The time as a preloaded clock tells it. A static benchtrail loads no library, so its
/// launcher leaves the other side's turns out by itself.
pub(super) fn now() -> io::Result<Instant> {
    let path = std::env::var_os(&*page::VARIABLE.to_string_lossy());
    let Some(path) = path.filter(|_| cfg!(target_feature = "crt-static")) else {
        return Ok(Instant::now());
    };
    let page = File::options().read(true).write(true).open(path)?;
    let clock = Clock {
        page,
        hidden: Duration::ZERO,
    };
    let reads = clock.reads()? + 1;
    clock.word(page::READS)?.write_all(&reads.to_ne_bytes())?;
    // It may be suspended between the two readings.
    loop {
        let (hidden, now) = (clock.read(page::HIDDEN)?, Instant::now());
        if clock.read(page::HIDDEN)? == hidden {
            return Ok(now - Duration::from_nanos(hidden));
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

/// A path in the cache would not do, since `LD_PRELOAD` can't hold a space.
fn path_of(file: &File) -> OsString {
    super::system::path_for_children(file).into()
}
