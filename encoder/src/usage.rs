//! The CPU time and memory that a process has used.

use std::ops::Add;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// A field is `None` where the system doesn't tell.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Usage {
    /// User and system time, with that of children which have ended.
    pub cpu: Option<Duration>,
    /// The most memory that was resident at once.
    pub peak_bytes: Option<u64>,
}

impl Usage {
    pub(crate) fn of_this_process() -> Self {
        Self {
            cpu: cpu(),
            // Not `ru_maxrss`, which a child inherits from its parent.
            peak_bytes: status_bytes("self", "VmHWM"),
        }
    }

    /// The CPU time used since an earlier reading.
    pub fn cpu_since(self, earlier: Self) -> Option<Duration> {
        Some(self.cpu?.saturating_sub(earlier.cpu?))
    }
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            cpu: self.cpu.zip(other.cpu).map(|(a, b)| a + b),
            peak_bytes: self.peak_bytes.zip(other.peak_bytes).map(|(a, b)| a + b),
        }
    }
}

#[cfg(unix)]
fn cpu() -> Option<Duration> {
    use nix::sys::resource::{UsageWho, getrusage};
    use nix::sys::time::TimeValLike;

    let used = |who| {
        let usage = getrusage(who).ok()?;
        Some(Duration::from_micros(
            (usage.user_time() + usage.system_time()).num_microseconds() as u64,
        ))
    };
    Some(used(UsageWho::RUSAGE_SELF)? + used(UsageWho::RUSAGE_CHILDREN)?)
}

#[cfg(not(unix))]
fn cpu() -> Option<Duration> {
    None
}

/// An amount of memory from a process's status, on Linux.
pub(crate) fn status_bytes(process: &str, field: &str) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kibibytes = status.lines().find_map(|line| {
        line.strip_prefix(field)?
            .strip_prefix(':')?
            .strip_suffix("kB")
    })?;
    Some(kibibytes.trim().parse::<u64>().ok()? * 1024)
}
