//! Stairs that are too short for the staircase, and too plain to be noise: at the
//! newest commits, and between two steps.

use super::staircase::{SHORTEST, Staircase};
use crate::statistics::median;

/// In deviations of the noise.
const PLAINLY_APART: f64 = 8.0;

/// Where the newest two or three values start, if they stand much further out than any
/// value ever did.
pub(super) fn tail(values: &[f64], smallest: f64) -> Option<usize> {
    let starts = (2..SHORTEST)
        .rev()
        .filter_map(|length| values.len().checked_sub(length));
    starts.filter(|&start| start >= 3).find(|&start| {
        let (past, tail) = values.split_at(start);
        let level = median(&past[start.saturating_sub(SHORTEST)..]).unwrap_or_default();
        // How far each value stood from both of its neighbours, which a step doesn't
        // count in.
        let spike = |three: &[f64]| (three[1] - three[0]).abs().min((three[1] - three[2]).abs());
        let usual = median(
            &past
                .windows(2)
                .map(|two| (two[1] - two[0]).abs())
                .collect::<Vec<_>>(),
        );
        let least = past.windows(3).map(spike).fold(smallest, f64::max) * 2.0;
        let least = least.max(PLAINLY_APART * usual.unwrap_or_default());
        let way = (tail[0] - level).signum();
        tail.iter()
            .all(|value| way * (value - level) > least && way * (value - past[start - 1]) > least)
    })
}

/// Adds a second border where a step pauses for a few values, plainly apart from both
/// of its levels.
pub(super) fn with_landings(values: &[f64], fit: &Staircase, borders: &[usize]) -> Vec<usize> {
    let (levels, margin) = (
        super::staircase::levels(values, borders),
        PLAINLY_APART * fit.noise,
    );
    let mut all = Vec::new();
    for &border in borders {
        let [old, new] = [levels[border - 1], levels[border]];
        let is_between =
            |value: &&f64| (old.min(new) + margin..old.max(new) - margin).contains(*value);
        let start = border - values[..border].iter().rev().take_while(is_between).count();
        let end = border + values[border..].iter().take_while(is_between).count();
        let fits = end - start < SHORTEST
            && start > all.last().copied().unwrap_or(0)
            && end < values.len();
        all.extend(if fits { [start, end] } else { [border; 2] });
    }
    all.sort_unstable();
    all.dedup();
    all
}
