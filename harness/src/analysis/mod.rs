//! From samples to levels, changes and decisions. Everything here is a pure function.

mod changes;
mod contradictions;
mod decision;
mod evidence;
mod findings;
mod fitted;
mod graph;
mod imported;
mod levels;
mod outlook;
mod recovery;
mod redundant_links;
mod report;
mod resolution;
mod series;
mod work;

pub(crate) use self::changes::{Smallest, Support, support};
pub(crate) use self::decision::{Decision, FEWEST_PAIRS, Limit, Shift, decide_budget};
pub(crate) use self::findings::NEGLIGIBLE_NS;
pub(crate) use self::imported::{Column, imported, take_failures, zeros_are_failures};
pub(crate) use self::outlook::BENEFIT_OF_DOUBT;
pub(crate) use self::report::report;
pub(crate) use self::resolution::smallest_change;
pub(crate) use self::series::{Line, Suspect};
pub(crate) use self::work::{LARGEST_LAYOUT_MOVE, is_optimised_away, unexplained_by_work};
