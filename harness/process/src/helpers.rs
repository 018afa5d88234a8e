//! benchtrail starts its own program again as the launcher, the tracer, the sampler or the
//! watchdog. The first argument says which.

use std::ffi::OsString;

use anyhow::Result;

use super::{launcher, sampler, tracer, watchdog};

/// Runs the helper that `arguments` ask for, if they ask for one, and returns its exit code.
pub fn run_helper(arguments: &[OsString]) -> Option<Result<u8>> {
    launcher::remember_prefix(arguments);
    let (first, words) = arguments.split_first()?;
    match first.to_str()? {
        launcher::WORD => Some(launcher::run(words)),
        tracer::WORD => Some(tracer::run(words)),
        tracer::CHILD_WORD => Some(tracer::run_child(words)),
        sampler::WORD => Some(sampler::run(words)),
        watchdog::WORD => Some(watchdog::run(words)),
        _ => None,
    }
}
