//! Our end of the clock that is preloaded into a benchmark. `clock/lib.rs` is the other.

#[path = "../../clock/page.rs"]
mod page;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::process::Command;
use std::sync::OnceLock;
use std::time::Duration;

use super::system::nameless_file;

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/clock.so"));

pub(crate) const CAN_SET_CLOCK: bool = !LIBRARY.is_empty();

const PRELOAD: &str = "LD_PRELOAD";

/// That of one child and all that it starts.
pub(crate) struct Clock {
    page: File,
    hidden: Duration,
}

impl Clock {
    /// The command's clock will run `speed` times as fast. What it preloads already stays.
    pub(crate) fn give(command: &mut Command, speed: u32) -> io::Result<Self> {
        let clock = Self {
            page: nameless_file()?,
            hidden: Duration::ZERO,
        };
        clock.page.set_len(8 * page::WORDS as u64)?;
        clock
            .word(page::SPEED)?
            .write_all(&u64::from(speed).to_ne_bytes())?;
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
    pub(crate) fn reads(&self) -> io::Result<u64> {
        let mut bytes = [0; 8];
        self.word(page::READS)?.read_exact(&mut bytes)?;
        Ok(u64::from_ne_bytes(bytes))
    }

    fn word(&self, index: usize) -> io::Result<&File> {
        (&self.page).seek(SeekFrom::Start(8 * index as u64))?;
        Ok(&self.page)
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
