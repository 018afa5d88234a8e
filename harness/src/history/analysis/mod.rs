//! From samples to levels, changes and decisions. Everything here is a pure function.

mod findings;
mod graph;
mod imported;
mod report;
mod series;

pub(crate) use self::findings::NEGLIGIBLE_NS;
pub(crate) use self::imported::{Column, imported, take_failures, zeros_are_failures};
pub(crate) use self::report::report;
pub(crate) use self::series::{Line, Need, Suspect};
