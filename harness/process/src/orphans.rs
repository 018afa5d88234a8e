//! Processes that outlived their group: those of a killed run, and daemons that a
//! benchmark started.
//!
//! Each is known by a variable that it inherited from us.

use std::ffi::OsString;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

/// All that runs in a slot has the workspace's share of the cache in this.
pub const IN_CACHE: &str = "BENCHTRAIL_IN_CACHE";

/// A benchmark also has it in this. A build's own servers, such as sccache, may stay.
pub const IN_BENCHMARK: &str = "BENCHTRAIL_IN_BENCHMARK";

/// Kills them, and waits until they are gone. Only the holder of the share's lock may.
pub fn end(variable: &str, share: &Path) -> Result<()> {
    let mut mark = OsString::from(format!("{variable}="));
    mark.push(share);
    let start = Instant::now();
    loop {
        let mut system = System::new();
        let wanted = ProcessRefreshKind::nothing()
            .without_tasks()
            .with_environ(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
        let others = system
            .processes()
            .values()
            .filter(|one| one.pid().as_u32() != std::process::id());
        let orphans: Vec<_> = others.filter(|one| one.environ().contains(&mark)).collect();
        let Some(first) = orphans.first() else {
            return Ok(());
        };
        ensure!(
            start.elapsed() < Duration::from_secs(30),
            "process {} is left from a benchmark or a build, and doesn't end",
            first.pid()
        );
        orphans.iter().for_each(|one| _ = one.kill());
        std::thread::sleep(Duration::from_millis(10));
    }
}
