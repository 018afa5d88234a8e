//! From stored samples to the report. Everything here is a pure function.

mod changes;
mod levels;
mod ratio;
mod report;
mod series;

pub(crate) use self::ratio::{log_ratio, median};
pub(crate) use self::report::report;
