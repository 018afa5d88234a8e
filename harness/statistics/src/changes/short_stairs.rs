//! Stairs that are too short for the staircase, and too plain to be noise: at either end
//! of a series, and beside a step.

use super::staircase::{SHORTEST, Staircase};
use crate::{median, quantile};

/// In deviations of the noise.
const PLAINLY_APART: f64 = 8.0;
const OVERSHOOT: f64 = 2.5;

/// Where the newest two or three values start, if they stand much further out than any
/// value ever did.
pub(super) fn tail(values: &[f64], smallest: f64) -> Option<usize> {
    let starts = (2..SHORTEST)
        .rev()
        .filter_map(|length| values.len().checked_sub(length));
    starts
        .filter(|&start| start >= 3)
        .find(|&start| stands_out(values.split_at(start), smallest, 1.0))
}

/// The same for the oldest values: where they end.
pub(super) fn head(values: &[f64], smallest: f64) -> Option<usize> {
    let backwards: Vec<_> = values.iter().rev().copied().collect();
    Some(values.len() - tail(&backwards, smallest)?)
}

/// Where the newest values start that stand much further out than values do now and then.
pub fn newest_jump(values: &[f64], smallest: f64) -> Option<usize> {
    let starts = (1..SHORTEST).filter_map(|length| values.len().checked_sub(length));
    starts
        .filter(|&start| start >= 3)
        .find(|&start| stands_out(values.split_at(start), smallest, 0.98))
}

/// `tail` must be twice as far out as this `share` of the past's spikes.
fn stands_out((past, tail): (&[f64], &[f64]), smallest: f64, share: f64) -> bool {
    let level = median(&past[past.len().saturating_sub(SHORTEST)..]).unwrap_or_default();
    let moves: Vec<_> = past.windows(2).map(|two| (two[1] - two[0]).abs()).collect();
    // How far each value stood from both of its neighbours, which a step doesn't count in.
    let spikes: Vec<_> = moves.windows(2).map(|two| two[0].min(two[1])).collect();
    let spike = quantile(&spikes, share).unwrap_or_default();
    let least = (2.0 * spike.max(smallest)).max(PLAINLY_APART * median(&moves).unwrap_or_default());
    let (way, last) = ((tail[0] - level).signum(), past[past.len() - 1]);
    tail.iter()
        .all(|value| way * (value - level) > least && way * (value - last) > least)
}

/// Makes one border of the two around a stair that is only a step's overshoot: fewer than a
/// stair's values lie plainly outside both of the levels beside it.
pub(super) fn without_overshoots(values: &[f64], fit: &Staircase, borders: &[usize]) -> Vec<usize> {
    let (levels, margin) = (
        super::staircase::levels(values, borders),
        PLAINLY_APART / 2.0 * fit.noise,
    );
    let (mut all, mut rest) = (Vec::new(), borders);
    while let [start, later @ ..] = rest {
        let one_step = later.first().and_then(|&end| {
            let ([old, new], stair) = ([levels[start - 1], levels[end]], &values[*start..end]);
            let is_outside =
                |value: f64| !(old.min(new) - margin..old.max(new) + margin).contains(&value);
            let is_overshoot = is_outside(levels[*start])
                && (new - old).abs() > margin
                && stair.iter().filter(|&&value| is_outside(value)).count() < SHORTEST;
            let is_old = |value: &f64| (value - old).abs() < (value - new).abs();
            is_overshoot.then(|| start + stair.iter().rposition(is_old).map_or(0, |last| last + 1))
        });
        all.push(one_step.unwrap_or(*start));
        rest = &later[usize::from(one_step.is_some())..];
    }
    all
}

/// Moves each border past the values that overshoot beside it. The staircase gives them to
/// either stair at one price, though they belong to the one that they lie beyond.
pub(super) fn past_overshoots(values: &[f64], fit: &Staircase, borders: &[usize]) -> Vec<usize> {
    let (levels, mut all) = (super::staircase::levels(values, borders), borders.to_vec());
    for (index, &border) in borders.iter().enumerate() {
        let [old, new] = [levels[border - 1], levels[border]];
        let way = (new - old).signum();
        let is_plain = (new - old).abs() > PLAINLY_APART / 2.0 * fit.noise;
        let first = index.checked_sub(1).map_or(0, |before| all[before]) + SHORTEST;
        let last = borders.get(index + 1).unwrap_or(&values.len()) - SHORTEST;
        let early = (first..border).rev();
        let early = early.take_while(|&at| is_plain && way * (values[at] - new) > 0.0);
        let late = (border..last).take_while(|&at| is_plain && way * (old - values[at]) > 0.0);
        all[index] = early.last().unwrap_or(border + late.count());
    }
    all
}

/// The values, with those that overshoot beside a step put on their stair. They would pass
/// for a slope that starts higher than the level that lasts.
pub(super) fn with_level_edges(values: &[f64], fit: &Staircase, borders: &[usize]) -> Vec<f64> {
    let (levels, mut all) = (super::staircase::levels(values, borders), values.to_vec());
    for &border in borders {
        let size = levels[border] - levels[border - 1];
        if size.abs() <= PLAINLY_APART / 2.0 * fit.noise {
            continue;
        }
        let beyond = |at: usize| size.signum() * (values[at] - levels[at]) / fit.noise;
        let after = (border..values.len()).take(SHORTEST - 1);
        let before = (0..border).rev().take(SHORTEST - 1);
        let after = after.take_while(|&at| beyond(at) > OVERSHOOT);
        let before = before.take_while(|&at| beyond(at) < -OVERSHOOT);
        after.chain(before).for_each(|at| all[at] = levels[at]);
    }
    all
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
