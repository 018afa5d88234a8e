//! Decisions, levels and change points, as pure functions. This crate does no I/O, and seeds
//! are passed in.

pub mod changes;
pub mod contradictions;
pub mod decision;
mod estimates;
mod evidence;
pub mod fitted;
pub mod levels;
mod outlook;
pub mod recovery;
pub mod redundant_links;
mod resolution;
pub mod work;

pub use self::changes::{Smallest, Support, support};
pub use self::decision::{
    Decision, FEWEST_PAIRS, Limit, Noise, Shift, decide_budget, failing_together,
};
pub use self::estimates::*;
pub use self::outlook::BENEFIT_OF_DOUBT;
pub use self::resolution::smallest_change;
pub use self::work::{LARGEST_LAYOUT_MOVE, is_optimised_away, unexplained_by_work};

/// The code that decides what stored samples add up to. A sum that is kept holds only for this code.
pub const SUMMING_CODE: &str = include_str!("estimates.rs");
