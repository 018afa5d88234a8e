//! A differential flame graph, as nested boxes whose names are text.

use model::{Profile, ProfileFrame, text};
use serde::Serialize;

#[derive(Serialize)]
pub(super) struct FlameView<'a> {
    /// What the widths stand for.
    measure: &'static str,
    frames: Vec<FrameView<'a>>,
}

#[derive(Serialize)]
struct FrameView<'a> {
    name: &'a str,
    /// The name as far as it usually fits.
    label: String,
    /// In percent of its caller's.
    width: f64,
    from: f32,
    to: f32,
    /// Both costs, and their difference.
    words: String,
    /// `grew`, `shrank`, or nothing.
    change: &'static str,
    /// How strong its colour is, in percent.
    strength: f64,
    /// How many boxes end after its name: its own, unless it has callees, and then its callers'.
    ends: usize,
}

pub(super) fn view(profile: &Profile) -> Option<FlameView<'_>> {
    let frames = &profile.frames;
    let ProfileFrame(0, _, all_from, all_to) = *frames.first()? else {
        return None;
    };
    let callers = callers(frames)?;
    let widths = widths(frames);
    let difference = |frame: &ProfileFrame| f64::from(frame.3 - frame.2);
    let whole = f64::from(all_from.max(all_to));
    let largest = frames.iter().map(|frame| difference(frame).abs());
    let largest = largest.fold(0.02 * whole, f64::max);
    let is_time = profile.unit == "ns";
    let amount = |value: f64| match is_time {
        true => text::quantity(value, "ns"),
        false => text::grouped(value),
    };
    let view = |(index, frame): (usize, &ProfileFrame)| {
        let ProfileFrame(depth, name, from, to) = *frame;
        let share = difference(frame) / largest;
        let sign = if to < from { '−' } else { '+' };
        let [old, new, moved] = [from.into(), to.into(), difference(frame).abs()].map(amount);
        Some(FrameView {
            name: profile.names.get(name)?,
            label: text::without_modules(&profile.names[name]),
            width: (1e4 * widths[index] / widths[callers[index]]).floor() / 100.0,
            from,
            to,
            words: format!("{old} → {new} ({sign}{moved})"),
            change: match share {
                0.03.. => "grew",
                ..=-0.03 => "shrank",
                _ => "",
            },
            strength: (12.0 + 48.0 * share.abs()).round(),
            ends: depth + 1 - frames.get(index + 1).map_or(0, |next| next.0),
        })
    };
    Some(FlameView {
        measure: if is_time {
            "sampled time"
        } else {
            "instructions"
        },
        frames: frames.iter().enumerate().map(view).collect::<Option<_>>()?,
    })
}

/// Each one's place. The first is its own. `None` where the depths make no tree.
fn callers(frames: &[ProfileFrame]) -> Option<Vec<usize>> {
    let (mut callers, mut open) = (vec![0], vec![0]);
    for (index, &ProfileFrame(depth, ..)) in frames.iter().enumerate().skip(1) {
        callers.push(*open.get(depth.checked_sub(1)?)?);
        open.truncate(depth);
        open.push(index);
    }
    Some(callers)
}

/// Wide enough for the costs of both sides, so that what is gone shows beside what is new.
fn widths(frames: &[ProfileFrame]) -> Vec<f64> {
    // By depth, what the frames that were passed last add up to: width, before and after.
    let mut below = vec![[0.0; 3]; frames.len() + 1];
    let mut widths = vec![0.0; frames.len()];
    for (index, &ProfileFrame(depth, _, from, to)) in frames.iter().enumerate().rev() {
        let (from, to) = (f64::from(from), f64::from(to));
        let [callees, old, new] = std::mem::take(&mut below[depth + 1]);
        widths[index] = callees + (from - old).max(to - new).max(f64::MIN_POSITIVE);
        for (sum, own) in below[depth].iter_mut().zip([widths[index], from, to]) {
            *sum += own;
        }
    }
    widths
}

#[cfg(test)]
mod tests {
    use super::*;

    fn profile(frames: &[(usize, f32, f32)]) -> Profile {
        let frame = |&(depth, from, to): &_| ProfileFrame(depth, 0, from, to);
        Profile {
            unit: "count".into(),
            names: vec!["f".into()],
            frames: frames.iter().map(frame).collect(),
        }
    }

    #[test]
    fn what_is_gone_has_room_beside_what_is_new() {
        let profile = profile(&[
            (0, 40.0, 70.0),
            (1, 30.0, 0.0),
            (1, 0.0, 60.0),
            (2, 0.0, 15.0),
        ]);
        let frames = view(&profile).unwrap().frames;
        let shown = frames.iter().map(|one| (one.width, one.change, one.ends));
        assert_eq!(
            Vec::from_iter(shown),
            [
                (100.0, "grew", 0),
                (30.0, "shrank", 1),
                (60.0, "grew", 0),
                (25.0, "grew", 3)
            ]
        );
    }

    #[test]
    fn a_damaged_profile_is_left_out() {
        for depths in [[0, 2], [0, 0], [1, 2], [0, usize::MAX]] {
            assert!(view(&profile(&depths.map(|depth| (depth, 1.0, 2.0)))).is_none());
        }
    }
}
