//! Holds a change in time against the change in instructions.

use model::{Pair, Unexplained};

use crate::Estimate;

/// Without a count, a move up to this size may be due to layout.
pub const LARGEST_LAYOUT_MOVE: f64 = 1.25;

/// Whether a time, in nanoseconds, fell to what an empty loop takes.
pub fn is_optimised_away(time: Pair<f64>) -> bool {
    time.new < 0.7 && time.old >= 5.0 * time.new.max(0.2)
}

/// Whether most of a step, as a log ratio, is gone where the code is linked in other orders.
pub fn is_layout(size: f64, across_layouts: Estimate) -> bool {
    let left = across_layouts.value * size.signum();
    left < size.abs() / 2.0 && left + across_layouts.margin() < size.abs()
}

/// Takes times in nanoseconds.
///
/// They must fall short both as a share and in number, since a count also holds the
/// making of inputs, which dilutes the share. Real work runs at more than one
/// instruction in 4 ns.
pub fn unexplained_by_work(time: Pair<f64>, count: Pair<f64>) -> Option<Unexplained> {
    let share = count.ratio().ln() / time.ratio().ln();
    let rate = count.difference() / time.difference();
    let kind = if share < -0.25 {
        Unexplained::OppositeWork
    } else {
        Unexplained::SameWork
    };
    (share < 0.25 && rate < 0.25).then_some(kind)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_work_that_falls_far_short_points_elsewhere() {
        let note = |from, to| unexplained_by_work(Pair::new(100.0, 120.0), Pair::new(from, to));
        assert_eq!(note(300.0, 301.0), Some(Unexplained::SameWork));
        assert_eq!(note(300.0, 250.0), Some(Unexplained::OppositeWork));
        assert_eq!((note(300.0, 345.0), note(90_000.0, 90_060.0)), (None, None));
    }
}
