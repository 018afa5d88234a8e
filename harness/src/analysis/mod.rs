//! From samples to levels, changes and decisions. Everything here is a pure function.

mod changes;
mod decision;
mod evidence;
mod levels;
mod ratio;
mod report;
mod resolution;
mod series;

pub(crate) use self::decision::{Decision, FEWEST_PAIRS, Limit, Shift, decide_budget};
pub(crate) use self::ratio::{log_ratio, median};
pub(crate) use self::report::report;
pub(crate) use self::resolution::smallest_change;
pub(crate) use self::series::NEGLIGIBLE_NS;
