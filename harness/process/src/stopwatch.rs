//! Measures time without the pauses in which benchtrail itself stood still, as after Ctrl-Z or
//! while the machine slept. Such a pause is no child's fault.

use std::sync::{LazyLock, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

const HEARTBEAT: Duration = Duration::from_millis(200);

/// A busy machine delays a sleeping thread by far less.
const MIN_PAUSE: Duration = Duration::from_secs(1);

/// A machine that stalls this often is measured as it is.
const MAX_REPEATS: usize = 2;

/// The last moment at which this process ran, and the sum of its pauses until then.
static PAUSES: LazyLock<Mutex<(Instant, Duration)>> = LazyLock::new(|| {
    let beat = || {
        loop {
            thread::sleep(HEARTBEAT);
            Stopwatch::start();
        }
    };
    // Where no thread can start, neither can a child, which reports that.
    _ = thread::Builder::new().spawn(beat);
    Mutex::new((Instant::now(), Duration::ZERO))
});

#[derive(Clone, Copy)]
pub struct Stopwatch {
    start: Instant,
    earlier_pauses: Duration,
}

impl Stopwatch {
    pub fn start() -> Self {
        if let Some(executor) = crate::executor::current() {
            return Self {
                start: executor.now(),
                earlier_pauses: Duration::ZERO,
            };
        }
        let mut pauses = PAUSES.lock().unwrap_or_else(PoisonError::into_inner);
        let start = Instant::now();
        let gap = start - std::mem::replace(&mut pauses.0, start);
        if gap > MIN_PAUSE {
            pauses.1 += gap;
        }
        Self {
            start,
            earlier_pauses: pauses.1,
        }
    }

    pub fn elapsed(self) -> Duration {
        let now = Self::start();
        (now.start - self.start).saturating_sub(now.earlier_pauses - self.earlier_pauses)
    }
}

/// Runs `work` again if a pause fell into it, since that spoils its timings.
pub fn without_pause<T>(mut work: impl FnMut() -> anyhow::Result<T>) -> anyhow::Result<T> {
    for _ in 0..MAX_REPEATS {
        let (before, result) = (Stopwatch::start(), work()?);
        if Stopwatch::start().earlier_pauses == before.earlier_pauses {
            return Ok(result);
        }
        tracing::debug!("running it again, since benchtrail was suspended meanwhile");
    }
    work()
}
