//! Takes the place of stdout and stderr, and keeps what this thread prints to them.

use std::cell::RefCell;
use std::io::{self, Write};
use std::thread::LocalKey;

type Buffer = LocalKey<RefCell<Vec<u8>>>;

thread_local! {
    static STDOUT: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
    static STDERR: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

pub(crate) struct Stream(&'static Buffer);

pub(crate) fn stdout() -> Stream {
    Stream(&STDOUT)
}

pub(crate) fn stderr() -> Stream {
    Stream(&STDERR)
}

impl Stream {
    /// Returns what was printed since the last call.
    pub(super) fn take(self) -> String {
        String::from_utf8(self.0.take()).unwrap()
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.with_borrow_mut(|buffer| buffer.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
