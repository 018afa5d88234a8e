//! Runs benchtrail in the test's own process, on a simulated machine.
//!
//! git and the database are real. cargo, rustc and the benchmarks are simulated, and so is the
//! clock: it moves only by the time that a simulated process says it took.

mod benchmark;
mod machine;
#[allow(dead_code, reason = "the integration tests use the rest of it")]
#[path = "../../benchtrail/outcome.rs"]
mod outcome;
mod project;
mod sources;
pub(crate) mod streams;
mod toolchain;

pub(crate) use self::benchmark::Call;
pub(crate) use self::outcome::Outcome;
pub(crate) use self::project::Project;
