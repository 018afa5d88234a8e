//! Tells which changes have since been undone, wholly or in part.

use model::Change;

/// A change is undone once no more than this share of it is left.
const LEFT: f64 = 0.25;

/// With more than this share left, a change counts as whole.
const MOST_LEFT: f64 = 0.9;

/// Takes a series' changes, oldest first. A redefinition rescales what follows, and
/// undoes nothing.
pub fn mark_recovered(changes: &mut [Change]) {
    let are_positive = changes
        .iter()
        .all(|change| change.from > 0.0 && change.to > 0.0);
    let size = |change: &Change| match change.code_ratio.or(change.ratio) {
        _ if change.code_has_no_part() => 0.0,
        Some(ratio) if are_positive && ratio > 0.0 => ratio.ln(),
        _ => change.to - change.from,
    };
    let sizes: Vec<_> = changes.iter().map(size).collect();
    // The rises and the falls that are in force, each with the level that would undo
    // it. The nearest is last.
    let (mut level, mut waiting) = (0.0, [Vec::<(f64, usize)>::new(), Vec::new()]);
    for (index, size) in sizes
        .iter()
        .copied()
        .enumerate()
        .filter(|&(_, size)| size != 0.0)
    {
        let (own, goal) = (usize::from(size < 0.0), level + LEFT * size);
        level += size;
        while let Some((_, undone)) =
            waiting[1 - own].pop_if(|&mut (goal, _)| (level - goal) * size >= 0.0)
        {
            changes[undone].recovered_at = Some(changes[index].last_commit().to_owned());
        }
        waiting[own].push((goal, index));
    }

    // Going back in time, with the lowest and the highest level that came later.
    let (mut lowest, mut highest) = (level, level);
    for (change, size) in changes.iter_mut().zip(sizes).rev() {
        level -= size;
        let left = if size > 0.0 { lowest } else { highest } - level;
        let is_partial = size != 0.0 && change.recovered_at.is_none() && left / size < MOST_LEFT;
        change.remaining = (are_positive && is_partial).then(|| left.exp());
        (lowest, highest) = (lowest.min(level), highest.max(level));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The index of the change that undid each one. That at `redefined` is the
    /// benchmark's own.
    fn undone_by(values: &[f64], redefined: usize) -> Vec<Option<usize>> {
        let numbered = |(index, change): (usize, Change)| Change {
            commit: (index - 1).to_string(),
            code_ratio: (index - 1 == redefined).then_some(1.0),
            ..change
        };
        let mut changes: Vec<_> = crate::changes::exact(values).map(numbered).collect();
        mark_recovered(&mut changes);
        changes
            .iter()
            .map(|change| change.recovered_at.as_ref()?.parse().ok())
            .collect()
    }

    #[test]
    fn a_change_is_recovered_once_most_of_it_is_gone() {
        assert_eq!(
            undone_by(&[100.0, 130.0, 120.0, 103.0], 9),
            [Some(2), None, None]
        );
        assert_eq!(
            undone_by(&[0.0, 4.0, 0.0, 4.0], 9),
            [Some(1), Some(2), None]
        );
    }

    #[test]
    fn a_change_that_is_partly_undone_says_what_is_left() {
        let steps = crate::changes::exact(&[1.0, 10.0, 2.0, 3.0]);
        let mut changes: Vec<_> = steps.map(|(_, change)| change).collect();
        mark_recovered(&mut changes);
        let left = |change: &Change| Some((change.remaining? * 10.0).round() / 10.0);
        assert_eq!(
            Vec::from_iter(changes.iter().map(left)),
            [Some(2.0), Some(0.3), None]
        );
    }

    #[test]
    fn a_smaller_input_hides_no_regression() {
        assert_eq!(undone_by(&[100.0, 130.0, 13.0], 1), [None, None]);
        assert_eq!(
            undone_by(&[100.0, 130.0, 1300.0, 1000.0], 1),
            [Some(2), None, None]
        );
    }
}
