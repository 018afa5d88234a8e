//! Where a series stands at each point, and how far it moved between any two.

use serde::Serialize;

use crate::{Better, Jump, Pair, Series, Verdict};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Level {
    pub value: f64,
    /// Half the width of its 95% interval, as a logarithm. It is infinite for a lone value.
    pub margin: f64,
}

/// A corner of the line that was fitted through another tool's values.
#[derive(Clone, Copy, Debug)]
pub struct Corner {
    /// The index of its point.
    pub point: usize,
    pub level: Level,
}

/// From one point to a later one. `assets/between.js` has the same rules.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Movement {
    pub verdict: Verdict,
    pub from: Option<f64>,
    pub to: Option<f64>,
    /// New over old, less what redefinitions did. It is absent from zero, and where nothing
    /// links the two.
    pub ratio: Option<f64>,
    /// The ratio's 95% interval. It is absent where the two are exact or equal.
    pub interval: Option<[f64; 2]>,
}

impl Series {
    /// At the point with this index.
    pub fn level(&self, index: usize) -> Level {
        let Some(last) = self.fitted.last() else {
            let point = &self.points[index];
            let is_estimate = point.value > 0.0 && point.interval[1] > point.value;
            let margin = is_estimate.then(|| (point.interval[1] / point.value).ln());
            return Level {
                value: point.value,
                margin: margin.unwrap_or_default(),
            };
        };
        let next = self.fitted.partition_point(|corner| corner.point < index);
        let (old, new) = (
            self.fitted[next.saturating_sub(1)],
            *self.fitted.get(next).unwrap_or(last),
        );
        if !(old.point..new.point).contains(&index) {
            return new.level;
        }
        let (from, to) = (old.level, new.level);
        if from.value <= 0.0 || to.value <= 0.0 {
            return from;
        }
        let share = (index - old.point) as f64 / (new.point - old.point) as f64;
        Level {
            value: from.value * (to.value / from.value).powf(share),
            margin: from.margin.max(to.margin),
        }
    }

    /// The index of the newest point that is no part of a jump. It needs a point.
    pub fn settled(&self) -> usize {
        let is_first = |jump: &Jump| {
            self.points
                .iter()
                .rposition(|one| *one.commit == jump.commit)
        };
        let end = self.jump.as_ref().and_then(is_first);
        end.unwrap_or(self.points.len()).saturating_sub(1)
    }

    /// The level at that point.
    pub fn current(&self) -> f64 {
        self.level(self.settled()).value
    }

    /// The smallest log ratio that counts between two estimates. `smallest` is the usual share.
    /// A quiet series reports smaller changes, and those count too.
    pub fn least(&self, smallest: f64) -> f64 {
        let changes = self.changes.iter().filter(|one| !one.code_has_no_part());
        let sizes = changes.map(|change| 0.9 * change.magnitude());
        let least = sizes.fold(f64::MAX, f64::min);
        least.min(smallest.ln_1p()).max(1e-12)
    }

    /// The index of each point at which the benchmark itself changed, with the factor that
    /// this made.
    pub fn redefinitions(&self) -> impl Iterator<Item = (usize, f64)> {
        self.changes.iter().filter_map(|change| {
            let factor = change.ratio? / change.code_ratio?;
            let mut points = self.points.iter();
            let index = points.position(|point| *point.commit == change.commit)?;
            Some((index, factor))
        })
    }

    /// Between the points with these indexes. `smallest` is the smallest change that counts,
    /// unless the values are exact.
    pub fn movement(&self, points: Pair<usize>, smallest: f64) -> Movement {
        let Pair { old, new } = points.map(|index| self.level(index));
        let mut movement = Movement {
            from: Some(old.value),
            to: Some(new.value),
            ..Movement::default()
        };
        let later = &self.points[points.old..=points.new][1..];
        if later.iter().any(|point| point.unpaired) {
            return movement;
        }
        let redefined = self.redefinitions();
        let redefined =
            redefined.filter(|(index, _)| (points.old + 1..=points.new).contains(index));
        let redefined: f64 = redefined.map(|(_, factor)| factor).product();
        let ratio = new.value / old.value / redefined;
        movement.ratio = Some(ratio).filter(|ratio| old.value > 0.0 && ratio.is_finite());

        // Each margin is against the newest point. What the two share counts twice, so the
        // interval is never too narrow.
        let margin = old.margin.hypot(new.margin);
        let is_estimate = margin > 0.0 && old.value != new.value;
        let size = match movement.ratio {
            Some(ratio) => ratio.max(0.0).ln(),
            None if old.value == new.value => 0.0,
            None => f64::INFINITY.copysign(new.value - old.value),
        };
        movement.interval = (is_estimate && margin.is_finite() && size.is_finite())
            .then(|| [size - margin, size + margin].map(f64::exp));
        let least = if is_estimate {
            self.least(smallest)
        } else {
            1e-12
        };
        movement.verdict = match size.abs() {
            _ if later.iter().any(|point| point.provisional) => Verdict::Inconclusive,
            far if far < least => Verdict::Unchanged,
            far if far <= margin && is_estimate => Verdict::Inconclusive,
            _ if (size > 0.0) == (self.better == Better::Lower) => Verdict::Regressed,
            _ => Verdict::Improved,
        };
        movement
    }

    /// From its first point to where it stands. It needs a point.
    pub fn since_first(&self, smallest: f64) -> Movement {
        self.movement(Pair::new(0, self.settled()), smallest)
    }

    /// A log ratio of it, turned so that above zero is worse.
    pub fn worsening(&self, log_ratio: f64) -> f64 {
        match self.better {
            Better::Lower => log_ratio,
            Better::Higher => -log_ratio,
        }
    }
}

impl Movement {
    /// Its log ratio, which is infinite from or to zero, and zero where nothing is known.
    pub fn rise(&self) -> f64 {
        match (self.ratio, self.from.zip(self.to)) {
            (Some(ratio), _) => ratio.max(0.0).ln(),
            (None, Some((from, to))) if self.has_moved() => f64::INFINITY.copysign(to - from),
            _ => 0.0,
        }
    }

    pub fn has_moved(&self) -> bool {
        matches!(self.verdict, Verdict::Regressed | Verdict::Improved)
    }
}
