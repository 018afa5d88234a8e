//! Lets a test take the machine's place: it answers for child processes, and tells the time.
//! All that is above this crate then runs in the test's own process, on scripted numbers.

use std::cell::RefCell;
use std::process::Command;
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::{Environment, Finished};

thread_local! {
    static CURRENT: RefCell<Option<Rc<dyn Executor>>> = const { RefCell::new(None) };
}

pub trait Executor {
    /// Returns how the command ended, or `None` if it must really run.
    fn run(&self, command: &Command, limit: Duration) -> Option<Finished>;

    /// Returns the time that stopwatches and the deadline go by.
    fn now(&self) -> Instant;

    /// Returns the variables that benchtrail inherits.
    fn environment(&self) -> Environment;
}

/// Sets this thread's executor. With `None`, the thread uses the real machine again.
pub fn set(executor: Option<Rc<dyn Executor>>) {
    CURRENT.set(executor);
}

pub(super) fn current() -> Option<Rc<dyn Executor>> {
    CURRENT.with_borrow(Clone::clone)
}

/// Returns the time that the deadline is compared with.
pub fn now() -> Instant {
    current().map_or_else(Instant::now, |executor| executor.now())
}
